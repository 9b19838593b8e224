! Prints the 3 outputs and the Jacobian of a model with 12 inputs. Usage: fortran_jacobian MODEL X1 ... X12
program fortran_jacobian
  use, intrinsic :: iso_fortran_env, only: real64
  use tapegrad, only: tapegrad_model
  implicit none
  type(tapegrad_model) :: model
  character(4096) :: argument
  real(real64) :: x(12), y(3), jacobian(3, 12)
  integer :: j

  do j = 1, 12
    call get_command_argument(1 + j, argument)
    read (argument, *) x(j)
  end do
  call get_command_argument(1, argument)
  call model%load(argument)
  call model%jacobian(x, y, jacobian)
  call model%free()
  print '(es17.9)', y, transpose(jacobian)
end program
