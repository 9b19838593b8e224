! Checks the Fortran module against TensorFlow's stored results. Usage: calls MODELS [unchecked]
program calls
  use, intrinsic :: iso_fortran_env, only: error_unit, int16, int32, int64, real32, real64
  use tapegrad
  implicit none

  character(4096) :: models
  character(:), allocatable :: folder
  character(500) :: message
  type(tapegrad_model) :: model
  real(real64) :: tolerance
  integer :: stat, failures = 0

  call get_command_argument(1, models)
  if (command_argument_count() > 1) call model%load('absent.onnx')
  call in_real32()
  call in_real64()
  call in_float64()
  call with_integer_inputs()
  call with_several_inputs()
  call with_images()
  call with_options()
  call with_mistakes()
  call with_traps()
  call from_threads()
  call model%free()
  call model%free()
  deallocate (folder)
  if (failures > 0) error stop 'some checks failed'

contains

  subroutine in_real32()
    integer, parameter :: n = 12, m = 3, points = 200
    real(real32) :: x(n, points), w(m, points), y(m, points), g(n, points), p(m, points)
    real(real32), allocatable :: jacobian(:, :, :), hessian(:, :, :)
    real(real64), allocatable :: slopes(:, :, :), outputs(:), gradients(:), hessians(:)
    integer :: k

    call open_case('csv_mlp', 1e-4_real64)
    allocate (jacobian(m, n, points), hessian(n, n, points))
    x = reshape(real(stored('input.layer_0'), real32), shape(x))
    w = reshape(real(stored('weights'), real32), shape(w))
    allocate (outputs, source=stored('output.layer_3'))
    allocate (gradients, source=stored('gradient.layer_0'))
    allocate (hessians, source=stored('hessian'))
    allocate (slopes, source=reshape(stored('jacobian'), [m, n, points], order=[2, 1, 3]))

    call model%value(x, y)
    call check_close('values', [real(y, real64)], outputs)
    call model%vjp(x, y, g, w)
    call check_close('vjps', [real(g, real64)], gradients)
    call model%jvp(x, g, y, p)
    call check_close('jvps', [real(p, real64)], [(matmul(slopes(:, :, k), real(g(:, k), real64)), k=1, points)])
    call model%jacobian(x, y, jacobian)
    call check_close('jacobians', [real(jacobian, real64)], [slopes])
    call model%hessian(x, y, g, hessian, w)
    call check_close('hessians', [real(hessian, real64)], hessians)

    ! Each result goes where another point's was.
    call model%value(x(:, 1), y(:, 2))
    call check_close('value', real(y(:, 2), real64), outputs(:m))
    call model%vjp(x(:, 1), y(:, 2), g(:, 2), w(:, 1))
    call check_close('vjp', real(g(:, 2), real64), gradients(:n))
    call model%jvp(x(:, 1), g(:, 1), y(:, 2), p(:, 2))
    call check_close('jvp', real(p(:, 2), real64), matmul(slopes(:, :, 1), gradients(:n)))
    call model%jacobian(x(:, 1), y(:, 2), jacobian(:, :, 2))
    call check_close('jacobian', [real(jacobian(:, :, 2), real64)], [slopes(:, :, 1)])
    call model%hessian(x(:, 1), y(:, 2), g(:, 2), hessian(:, :, 2), w(:, 1))
    call check_close('hessian', [real(hessian(:, :, 2), real64)], hessians(:n * n))
  end subroutine

  subroutine in_real64()
    integer, parameter :: n = 5, m = 2, points = 6
    real(real64) :: x(n, points), w(m, points), y(m, points), g(n, points), p(m, points), outputs(m, points)
    real(real64) :: jacobian(m, n, points), slopes(m, n, points), hessian(n, n, points), hessians(n, n, points)
    integer :: k

    call open_case('mlp_float64', 1e-9_real64)
    x = reshape(stored('input.x'), shape(x))
    w = reshape(stored('weights'), shape(w))
    outputs = reshape(stored('output.layer_3'), shape(y))
    hessians = reshape(stored('hessian'), shape(hessian))
    slopes = reshape(stored('jacobian'), shape(slopes), order=[2, 1, 3])

    call model%value(x, y)
    call check_close('values', [y], [outputs])
    call model%vjp(x, y, g)
    call check_close('vjps with weights of one', [g], [sum(slopes, 1)])
    call model%jvp(x, x, y, p)
    call check_close('jvps', [p], [(matmul(slopes(:, :, k), x(:, k)), k=1, points)])
    call model%jacobian(x, y, jacobian)
    call check_close('jacobians', [jacobian], [slopes])
    call model%hessian(x, y, g, hessian, w)
    call check_close('hessians', [hessian], [hessians])
    call check_close('gradients beside them', [g], stored('gradient.x'))

    call model%value(x(:, 1), y(:, 2))
    call check_close('value', y(:, 2), outputs(:, 1))
    call model%vjp(x(:, 1), y(:, 2), g(:, 2), weights=w(:, 1))
    call check_close('vjp', g(:, 2), matmul(w(:, 1), slopes(:, :, 1)))
    call model%jvp(x(:, 1), x(:, 3), y(:, 2), p(:, 2))
    call check_close('jvp', p(:, 2), matmul(slopes(:, :, 1), x(:, 3)))
    call model%jacobian(x(:, 1), y(:, 2), jacobian(:, :, 2))
    call check_close('jacobian', [jacobian(:, :, 2)], [slopes(:, :, 1)])
    call model%hessian(x(:, 1), y(:, 2), g(:, 2), hessian(:, :, 2), w(:, 1))
    call check_close('hessian', [hessian(:, :, 2)], [hessians(:, :, 1)])

    jacobian = 0
    call model%jacobian(x(:, 5:1:-2), y(:, 2::2), jacobian(:, :, 2::2))
    call check_close('sections', [y(:, 2::2), jacobian(:, :, 2::2)], [outputs(:, 5:1:-2), slopes(:, :, 5:1:-2)])
    call check('what lies between them', maxval(abs(jacobian(:, :, 1::2))) <= 0)
    call model%jacobian(x(:, :0), y(:, :0), jacobian(:, :, :0), stat, message)
    call check('an empty batch: '//message, stat == tapegrad_ok)
  end subroutine

  subroutine in_float64()
    real(real64), parameter :: step = 1e-5_real64
    real(real64) :: x(12), moved(12), above(3), below(3), jacobian(3, 12)
    integer :: j

    call open_case('csv_mlp', 1e-8_real64)
    call check('the dtype of the file', model%inputs(1)%dtype == tapegrad_float32)
    call model%load(folder//'model', float64=.true., threads=2)
    call check('the converted dtype', model%inputs(1)%dtype == tapegrad_float64)
    x = reshape(stored('input.layer_0'), shape(x))
    call model%jacobian(x, above, jacobian)
    do j = 1, size(x)
      moved = 0
      moved(j) = step
      call model%value(x + moved, above)
      call model%value(x - moved, below)
      call check_close('a column by differences', jacobian(:, j), (above - below) / (2 * step))
    end do
  end subroutine

  subroutine with_integer_inputs()
    real(real64), target :: positions(3, 8), gradient(3, 8), energy, weight, slope, hessian(3, 8, 3, 8)
    integer(int32), target :: pairs(2, 56)
    integer(int64), target :: species(0:7)
    type(tapegrad_array) :: inputs(3), gradients(3), outputs(2), hessians(3, 3), none
    integer(int64), allocatable :: extents(:)

    call open_case('pair_potential', 1e-9_real64)
    call check('counts', size(model%inputs) == 3 .and. size(model%outputs) == 2)
    call check('a name', model%inputs(2)%name == 'positions' .and. len(model%inputs(2)%name) == 9)
    call check('shapes', all(model%inputs(2)%shape == [3, -1]) .and. size(model%outputs(2)%shape) == 0)
    call check('an integer dtype', model%inputs(1)%dtype == tapegrad_int32)
    call check('an index', model%input_index('species  ') == 3)

    positions = reshape(stored('input.positions'), shape(positions))
    pairs = reshape(nint(stored('input.pairs')), shape(pairs))
    species = nint(stored('input.species'))
    weight = sum(stored('weights'))
    inputs = [tapegrad_array(pairs), tapegrad_array(positions), tapegrad_array(species)]
    outputs(model%output_index('energy')) = tapegrad_array(energy)
    gradients(2) = tapegrad_array(gradient)

    call model%output_shape(inputs, 1, extents)
    call check('the shape of an output', size(extents) == 1 .and. all(extents == 8))
    call model%vjp(inputs, outputs, gradients, [tapegrad_array(), tapegrad_array(weight)])
    call check_close('the energy', [energy], stored('output.energy'))
    call check_close('its gradient', [gradient], stored('gradient.positions'))
    call model%jvp(inputs, [none, inputs(2), none], outputs, [none, tapegrad_array(slope)])
    call check_close('its slope', [slope * weight], [dot_product([positions], stored('gradient.positions'))])

    ! Moving all the atoms together changes no force.
    hessians(2, 2) = tapegrad_array(hessian)
    call model%hessian(inputs, outputs, gradients, hessians, [none, tapegrad_array(weight)])
    call check('its Hessian', maxval(abs(sum(hessian, 4))) < 1e-12_real64 * maxval(abs(hessian)))
  end subroutine

  subroutine with_several_inputs()
    real(real64), parameter :: step = 1e-5_real64
    real(real64), target :: action(2, 4), context(3, 4), state(5, 4), value(2, 4), w(2, 4), above(2, 4), below(2, 4)
    real(real64), target :: by_action(2, 2, 4), by_state(2, 5, 4), mixed(2, 5, 4)
    type(tapegrad_array) :: inputs(3), jacobians(2, 3), hessians(3, 3), none
    integer :: k

    call open_case('multi_input_output', 1e-4_real64)
    call model%load(folder//'model', float64=.true.)
    action = reshape(stored('input.action'), shape(action))
    context = reshape(stored('input.context'), shape(context))
    state = reshape(stored('input.state'), shape(state))
    w = reshape(stored('weights'), shape(w))
    inputs = [tapegrad_array(action), tapegrad_array(context), tapegrad_array(state)]
    jacobians(2, 1) = tapegrad_array(by_action)
    jacobians(2, 3) = tapegrad_array(by_state)
    call model%jacobian(inputs, [none, tapegrad_array(value)], jacobians, points=4)
    call check_close('the second output', [value], stored('output.value'))
    call check_close('a square block', [(matmul(w(:, k), by_action(:, :, k)), k=1, 4)], stored('gradient.action'))
    call check_close('a wide block', [(matmul(w(:, k), by_state(:, :, k)), k=1, 4)], stored('gradient.state'))

    hessians(1, 3) = tapegrad_array(mixed)
    call model%hessian(inputs, [none, none], [none, none, none], hessians, [none, tapegrad_array(w)], points=4)
    state(4, :) = state(4, :) + step
    call model%vjp(inputs, [none, none], [tapegrad_array(above), none, none], [none, tapegrad_array(w)])
    state(4, :) = state(4, :) - 2 * step
    call model%vjp(inputs, [none, none], [tapegrad_array(below), none, none], [none, tapegrad_array(w)])
    call check_close('mixed derivatives', [mixed(:, 4, :)], [above - below] / (2 * step))
  end subroutine

  subroutine with_images()
    real(real64), target :: images(1, 28, 28, 8), y(10, 8), flat(10, 8)

    call open_case('fashion_cnn_keras3', 1e-4_real64)
    images = reshape(stored('input.image'), shape(images))
    call model%value([tapegrad_array(images)], [tapegrad_array(y)])
    call check_close('images', [y], stored('output.output_0'))
    call model%value(reshape(images, [784, 8]), flat)
    call check_close('images as columns', [flat], stored('output.output_0'))
  end subroutine

  subroutine with_options()
    real(real64) :: y(4, 3)
    real(real64), target :: x(1, 1), t(1, 1), difference(1, 1)

    x = 6
    t = 2
    call model%load(trim(models)//'/../../import/stored/signatures_functions')
    call model%value([tapegrad_array(x), tapegrad_array(t)], [tapegrad_array(difference)], stat, message)
    call check_failure(tapegrad_error_value, 'could swap')
    call model%load(trim(models)//'/../../import/stored/signatures_functions', inputs=['x', 't'])
    call model%value([tapegrad_array(x), tapegrad_array(t)], [tapegrad_array(difference)])
    call check('inputs in a chosen order', nint(difference(1, 1)) == 4)

    call open_case('control_flow_second_signature', 1e-4_real64)
    call model%load(folder//'model   ', signature='shrink', tags=['serve'], inputs=['x'], outputs=['y    '])
    call model%value(reshape(stored('input.x'), [4, 3]), y)
    call check_close('a chosen output', [y], stored('output.y'))
    call model%load(folder//'model', tags=['serve', 'tpu  '], stat=stat, errmsg=message)
    call check_failure(tapegrad_error_value, '"tpu"')
    call check('a failed load keeps the model', size(model%outputs) == 1)
  end subroutine

  ! The build also gives the whole program gfortran's -ffpe-trap.
  subroutine with_traps()
    use, intrinsic :: ieee_exceptions
    real(real64) :: x(8), y(2), gradient(8), hessian(8, 8)
    logical :: raised(size(ieee_all)), halting(size(ieee_all)), halting_after(size(ieee_all))

    x = 0
    call ieee_get_halting_mode(ieee_all, halting)
    call ieee_set_flag(ieee_all, .false.)
    call open_case('normalized_mlp', 0.0_real64)
    call model%hessian(x, y, gradient, hessian)
    call ieee_get_flag(ieee_all, raised)
    call ieee_get_halting_mode(ieee_all, halting_after)
    call check('no flag is raised', .not. any(raised))
    call check('the traps are as they were', all(halting .eqv. halting_after))
  end subroutine

  subroutine with_mistakes()
    real(real64), target :: x(5, 3), y(2, 3), flipped(3, 2), jacobian(5, 2), stack(2, 5, 2)
    integer, target :: whole(2, 5)
    integer(int64), allocatable :: extents(:)
    type(tapegrad_model) :: unloaded
    type(tapegrad_array) :: blocks(2, 1)
    character(4) :: short

    call open_case('mlp_float64', 0.0_real64)
    x = 1
    call unloaded%value(x, y, stat, message)
    call check_failure(tapegrad_error_null, 'no model is loaded')
    call unloaded%load('absent.onnx', stat=stat, errmsg=message)
    call check_failure(tapegrad_error_file, 'absent.onnx')
    call unloaded%load('absent.onnx', stat=stat, errmsg=short)
    call check('a short errmsg', index(message, short) == 1)
    call unloaded%load(folder//'model', threads=-1, stat=stat, errmsg=message)
    call check_failure(tapegrad_error_value, '-1')
    call check('an unknown name', model%input_index('z', stat, message) == 0)
    call check_failure(tapegrad_error_value, '"z"')

    call model%value(transpose(x), y, stat, message)
    call check_failure(tapegrad_error_shape, '"x" must have the shape (5, :), not (3, 5)')
    call model%value(x, flipped, stat, message)
    call check_failure(tapegrad_error_shape, 'must have the shape (2, :), not (3, 2)')
    call model%value(x(:, 1), flipped(:, 1), stat, message)
    call check_failure(tapegrad_error_length, '3')
    call model%jacobian(x(:, 1), y(:, 1), jacobian, stat, message)
    call check_failure(tapegrad_error_shape, 'jacobian(size(y), size(x))')
    call model%jacobian(x, y, stack, stat, message)
    call check_failure(tapegrad_error_shape, '(2, 5, 2)')
    call model%vjp([tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array ::], stat=stat, errmsg=message)
    call check_failure(tapegrad_error_length, 'gradients must list')
    call model%jacobian([tapegrad_array(x)], [tapegrad_array(y)], blocks, stat=stat, errmsg=message)
    call check_failure(tapegrad_error_length, '1 by 1 arrays, not 2 by 1')
    blocks = tapegrad_array(whole)
    call model%jacobian([tapegrad_array(x(:, 1))], [tapegrad_array()], blocks(:1, :), stat=stat, errmsg=message)
    call check_failure(tapegrad_error_dtype, 'int32')
    call model%output_shape([tapegrad_array(x)], 0, extents, stat, message)
    call check_failure(tapegrad_error_index, 'from 1 to 1, not 0')

    message = 'untouched'
    call model%value(x, y, stat, message)
    call check_failure(tapegrad_ok, 'untouched')
  end subroutine

  subroutine from_threads()
    real(real64), allocatable :: x(:, :), y(:, :), jacobians(:, :, :)
    integer :: k

    call open_case('csv_mlp', 1e-4_real64)
    allocate (x(12, 200), y(3, 200), jacobians(3, 12, 200))
    x = reshape(stored('input.layer_0'), shape(x))
    !$omp parallel do num_threads(4)
    do k = 1, 200
      call model%jacobian(x(:, k), y(:, k), jacobians(:, :, k))
    end do
    call check_close('threads', [jacobians], [reshape(stored('jacobian'), shape(jacobians), order=[2, 1, 3])])
  end subroutine

  subroutine open_case(name, its_tolerance)
    character(*), intent(in) :: name
    real(real64), intent(in) :: its_tolerance
    folder = trim(models)//'/'//name//'/'
    tolerance = its_tolerance
    call model%load(folder//'model')
  end subroutine

  ! The elements of a .npy file of float32, float64 or int32, in their stored order.
  function stored(name) result(values)
    character(*), intent(in) :: name
    real(real64), allocatable :: values(:)
    character(:), allocatable :: header, bytes
    integer(int16) :: header_length
    integer :: unit, total

    open (newunit=unit, file=folder//name//'.npy', access='stream', action='read', status='old')
    inquire (unit, size=total)
    read (unit, pos=9) header_length
    allocate (character(header_length) :: header)
    allocate (character(total - 10 - header_length) :: bytes)
    read (unit) header, bytes
    close (unit)
    if (index(header, '<f8') > 0) then
      values = transfer(bytes, [0.0_real64])
    else if (index(header, '<f4') > 0) then
      values = transfer(bytes, [0.0_real32])
    else
      values = transfer(bytes, [0_int32])
    end if
  end function

  subroutine check(what, holds)
    character(*), intent(in) :: what
    logical, intent(in) :: holds
    if (holds) return
    write (error_unit, '(3a)') folder, ': wrong: ', trim(what)
    failures = failures + 1
  end subroutine

  subroutine check_close(what, actual, expected)
    character(*), intent(in) :: what
    real(real64), intent(in) :: actual(:), expected(:)
    call check(what//' (the size)', size(actual) == size(expected))
    if (size(actual) /= size(expected)) return
    call check(what, all(abs(actual - expected) < tolerance * maxval(abs(expected))))
  end subroutine

  subroutine check_failure(status, fragment)
    integer, intent(in) :: status
    character(*), intent(in) :: fragment
    call check(fragment//', in: '//message, stat == status .and. index(message, fragment) > 0)
  end subroutine

end program
