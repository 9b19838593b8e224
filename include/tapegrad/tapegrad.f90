! The Fortran interface: the value and the derivatives of a model from a file. It is Fortran 2008. Compile it
! with your own sources, since a .mod file suits only the compiler that wrote it.
!
! - Arrays are passed as they lie in memory, so their axes are the model's in reverse: [batch, n] is x(n, batch).
! - jacobian(i, j) is dy(i)/dx(j), where i and j count elements in array element order. Indices start at 1.
! - A call that fails sets stat and errmsg. Without stat, it prints the message and stops the program.
! - Any number of threads may use one model at once.
module tapegrad
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, int32, int64, real32, real64
  implicit none
  private

  !> The values of stat, as in tapegrad.h.
  integer, parameter, public :: tapegrad_ok = 0, tapegrad_error_null = 1, tapegrad_error_length = 2, &
    tapegrad_error_shape = 3, tapegrad_error_dtype = 4, tapegrad_error_index = 5, tapegrad_error_value = 6, &
    tapegrad_error_file = 7, tapegrad_error_unsupported = 8, tapegrad_error_gradient = 9, tapegrad_error_memory = 10, &
    tapegrad_error_other = 11

  !> The types of elements, as in tapegrad.h.
  integer, parameter, public :: tapegrad_unknown_dtype = 0, tapegrad_float32 = 1, tapegrad_float64 = 2, &
    tapegrad_int32 = 3, tapegrad_int64 = 4, tapegrad_uint8 = 5, tapegrad_bool = 6

  integer, parameter :: highest_rank = 5

  !> What a model says of an input or an output.
  type, public :: tapegrad_spec
    character(:), allocatable :: name
    integer :: dtype = tapegrad_unknown_dtype
    !> In Fortran's order, with -1 for a free axis. It is not allocated if the file does not give the rank.
    integer(int64), allocatable :: shape(:)
  end type

  !> Points to an array of the caller's. One that is not set, such as tapegrad_array(), is left out of a call.
  type, public :: tapegrad_array
    private
    type(c_ptr) :: data = c_null_ptr
    integer :: dtype = tapegrad_unknown_dtype
    integer :: rank = -1
    integer(c_int64_t) :: reversed_shape(highest_rank) = 1
  end type

  !> Points to a scalar or a contiguous array that has the target attribute.
  interface tapegrad_array
    module procedure real32_0, real32_1, real32_2, real32_3, real32_4, real32_5
    module procedure real64_0, real64_1, real64_2, real64_3, real64_4, real64_5
    module procedure int32_0, int32_1, int32_2, int32_3
    module procedure int64_0, int64_1, int64_2, int64_3
    module procedure bool_0, bool_1, bool_2, bool_3
  end interface

  !> A handle to a loaded model. A copy names the same model, so free only one of them.
  type, public :: tapegrad_model
    type(c_ptr), private :: handle = c_null_ptr
    !> In the order in which calls list them. They are for reading only.
    type(tapegrad_spec), allocatable :: inputs(:), outputs(:)
  contains
    procedure :: load, input_index, output_index, output_shape
    procedure :: free => free_model  ! `free` itself would hide an intrinsic of gfortran's
    !> Each takes one point x(:), a batch x(:, :) with a point in each column, or lists of tapegrad_array.
    generic :: value => value_any, value_32, value_64, values_32, values_64
    generic :: vjp => vjp_any, vjp_32, vjp_64, vjps_32, vjps_64
    generic :: jvp => jvp_any, jvp_32, jvp_64, jvps_32, jvps_64
    generic :: jacobian => jacobian_any, jacobian_32, jacobian_64, jacobians_32, jacobians_64
    generic :: hessian => hessian_any, hessian_32, hessian_64, hessians_32, hessians_64
    procedure, private :: value_any, value_32, value_64, values_32, values_64
    procedure, private :: vjp_any, vjp_32, vjp_64, vjps_32, vjps_64
    procedure, private :: jvp_any, jvp_32, jvp_64, jvps_32, jvps_64
    procedure, private :: jacobian_any, jacobian_32, jacobian_64, jacobians_32, jacobians_64
    procedure, private :: hessian_any, hessian_32, hessian_64, hessians_32, hessians_64
  end type

  ! The first failure of a call.
  type :: outcome
    integer :: status = tapegrad_ok
    character(:), allocatable :: message
  end type

  type, bind(c) :: c_spec
    type(c_ptr) :: name
    integer(c_int) :: dtype, rank
    type(c_ptr) :: shape
  end type

  type, bind(c) :: c_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_size_t) :: length = 0
    integer(c_int) :: dtype = 0, rank = 0
    type(c_ptr) :: shape = c_null_ptr
  end type

  type, bind(c) :: c_buffer
    type(c_ptr) :: data = c_null_ptr
    integer(c_size_t) :: length = 0
    integer(c_int) :: dtype = 0
  end type

  abstract interface
    subroutine releasing(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
    integer(c_int) function setting_text(options, text) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: text(*)
    end function
    integer(c_int) function setting_number(options, number) bind(c)
      import
      type(c_ptr), value :: options
      integer(c_int), value :: number
    end function
    integer(c_int) function counting(model, count) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_size_t), intent(inout) :: count
    end function
    integer(c_int) function describing(model, index, spec) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_size_t), value :: index
      type(c_spec), intent(out) :: spec
    end function
    integer(c_int) function finding(model, name, index) bind(c)
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), intent(out) :: index
    end function
  end interface

  procedure(releasing), bind(c, name='tapegrad_free') :: c_free
  procedure(releasing), bind(c, name='tapegrad_options_free') :: c_options_free
  procedure(setting_text), bind(c, name='tapegrad_options_set_signature') :: c_set_signature
  procedure(setting_text), bind(c, name='tapegrad_options_add_tag') :: c_add_tag
  procedure(setting_text), bind(c, name='tapegrad_options_add_input') :: c_add_input
  procedure(setting_text), bind(c, name='tapegrad_options_add_output') :: c_add_output
  procedure(setting_number), bind(c, name='tapegrad_options_set_float64') :: c_set_float64
  procedure(setting_number), bind(c, name='tapegrad_options_set_threads') :: c_set_threads
  procedure(counting), bind(c, name='tapegrad_input_count') :: c_input_count
  procedure(counting), bind(c, name='tapegrad_output_count') :: c_output_count
  procedure(describing), bind(c, name='tapegrad_input_spec') :: c_input_spec
  procedure(describing), bind(c, name='tapegrad_output_spec') :: c_output_spec
  procedure(finding), bind(c, name='tapegrad_input_index') :: c_input_index
  procedure(finding), bind(c, name='tapegrad_output_index') :: c_output_index

  interface
    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
    type(c_ptr) function c_last_error() bind(c, name='tapegrad_last_error')
      import
    end function
    integer(c_int) function c_options_create(options) bind(c, name='tapegrad_options_create')
      import
      type(c_ptr), intent(inout) :: options
    end function
    integer(c_int) function c_load(path, options, model) bind(c, name='tapegrad_load')
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), value :: options
      type(c_ptr), intent(inout) :: model
    end function
    integer(c_int) function c_output_shape(model, inputs, input_count, index, rank, shape, capacity) &
      bind(c, name='tapegrad_output_shape')
      import
      type(c_ptr), value :: model
      type(c_array) :: inputs(*)
      integer(c_size_t), value :: input_count, index, capacity
      integer(c_int), intent(out) :: rank
      integer(c_int64_t), intent(out) :: shape(*)
    end function
    ! The lists have no intent, lest a compiler take what they point to as unchanged.
    integer(c_int) function c_value(model, inputs, input_count, outputs, output_count) bind(c, name='tapegrad_value')
      import
      type(c_ptr), value :: model
      type(c_array) :: inputs(*)
      type(c_buffer) :: outputs(*)
      integer(c_size_t), value :: input_count, output_count
    end function
    integer(c_int) function c_vjp(model, inputs, input_count, weights, outputs, output_count, gradients) &
      bind(c, name='tapegrad_vjp')
      import
      type(c_ptr), value :: model, weights
      type(c_array) :: inputs(*)
      type(c_buffer) :: outputs(*), gradients(*)
      integer(c_size_t), value :: input_count, output_count
    end function
    integer(c_int) function c_jvp(model, inputs, input_count, tangents, outputs, output_count, products) &
      bind(c, name='tapegrad_jvp')
      import
      type(c_ptr), value :: model
      type(c_array) :: inputs(*), tangents(*)
      type(c_buffer) :: outputs(*), products(*)
      integer(c_size_t), value :: input_count, output_count
    end function
    integer(c_int) function c_jacobian(model, rows, inputs, input_count, outputs, output_count, jacobians) &
      bind(c, name='tapegrad_jacobian')
      import
      type(c_ptr), value :: model
      type(c_array) :: inputs(*)
      type(c_buffer) :: outputs(*), jacobians(*)
      integer(c_size_t), value :: rows, input_count, output_count
    end function
    integer(c_int) function c_hessian(model, rows, inputs, input_count, weights, outputs, output_count, gradients, &
      hessians) bind(c, name='tapegrad_hessian')
      import
      type(c_ptr), value :: model, weights
      type(c_array) :: inputs(*)
      type(c_buffer) :: outputs(*), gradients(*), hessians(*)
      integer(c_size_t), value :: rows, input_count, output_count
    end function
  end interface

contains

  ! Loading and inspecting

  !> Loads a SavedModel, a frozen graph, or a Keras or ONNX file, and then frees the model that this held, if any.
  subroutine load(self, path, float64, threads, signature, tags, inputs, outputs, stat, errmsg)
    class(tapegrad_model), intent(inout) :: self
    character(*), intent(in) :: path
    logical, intent(in), optional :: float64
    integer, intent(in), optional :: threads
    character(*), intent(in), optional :: signature, tags(:), inputs(:), outputs(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_ptr) :: options, handle

    options = c_null_ptr
    handle = c_null_ptr
    call note(state, c_options_create(options))
    if (present(float64)) call note(state, c_set_float64(options, merge(1_c_int, 0_c_int, float64)))
    if (present(threads)) call note(state, c_set_threads(options, int(threads, c_int)))
    if (present(signature)) call note(state, c_set_signature(options, trim(signature)//c_null_char))
    if (present(tags)) call add_each(c_add_tag, tags)
    if (present(inputs)) call add_each(c_add_input, inputs)
    if (present(outputs)) call add_each(c_add_output, outputs)
    if (fine(state)) call note(state, c_load(trim(path)//c_null_char, options, handle))
    call c_options_free(options)
    if (fine(state)) then
      call self%free()
      self%handle = handle
      call read_specs(state, handle, c_input_count, c_input_spec, self%inputs)
      call read_specs(state, handle, c_output_count, c_output_spec, self%outputs)
    end if
    call report(state, stat, errmsg)
  contains
    subroutine add_each(add, names)
      procedure(setting_text) :: add
      character(*), intent(in) :: names(:)
      integer :: i
      do i = 1, size(names)
        call note(state, add(options, trim(names(i))//c_null_char))
      end do
    end subroutine
  end subroutine

  subroutine read_specs(state, handle, count_them, describe, specs)
    type(outcome), intent(inout) :: state
    type(c_ptr), intent(in) :: handle
    procedure(counting) :: count_them
    procedure(describing) :: describe
    type(tapegrad_spec), allocatable, intent(out) :: specs(:)
    integer(c_size_t) :: total, i
    integer(c_int64_t), pointer :: extents(:)
    type(c_spec) :: spec

    total = 0
    call note(state, count_them(handle, total))
    allocate (specs(total))
    do i = 1, total
      call note(state, describe(handle, i - 1, spec))
      if (.not. fine(state)) return
      call copy_text(spec%name, specs(i)%name)
      specs(i)%dtype = spec%dtype
      if (spec%rank >= 0) allocate (specs(i)%shape(spec%rank))
      if (spec%rank <= 0) cycle
      call c_f_pointer(spec%shape, extents, [spec%rank])
      specs(i)%shape(:) = extents(spec%rank:1:-1)
    end do
  end subroutine

  !> Frees the model, if one is loaded. No thread may be using it.
  subroutine free_model(self)
    class(tapegrad_model), intent(inout) :: self
    call c_free(self%handle)
    self%handle = c_null_ptr
    if (allocated(self%inputs)) deallocate (self%inputs)
    if (allocated(self%outputs)) deallocate (self%outputs)
  end subroutine

  !> The place of an input among the inputs, or 0 on failure.
  integer function input_index(self, name, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    input_index = index_by(c_input_index, self, name, stat, errmsg)
  end function

  !> The place of an output among the outputs, or 0 on failure.
  integer function output_index(self, name, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    output_index = index_by(c_output_index, self, name, stat, errmsg)
  end function

  integer function index_by(find, self, name, stat, errmsg)
    procedure(finding) :: find
    class(tapegrad_model), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    integer(c_size_t) :: place

    index_by = 0
    if (.not. is_loaded(self, stat, errmsg)) return
    call note(state, find(self%handle, trim(name)//c_null_char, place))
    if (fine(state)) index_by = int(place) + 1
    call report(state, stat, errmsg)
  end function

  !> The shape that output `index` has for these inputs, found by running the model.
  subroutine output_shape(self, inputs, index, shape, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    type(tapegrad_array), intent(in), target :: inputs(:)
    integer, intent(in) :: index
    integer(int64), allocatable, intent(out) :: shape(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_array) :: x(size(inputs))
    integer(c_int64_t) :: extents(64)
    integer(c_int) :: rank
    character(80) :: words

    if (.not. is_loaded(self, stat, errmsg)) return
    call list_arrays(state, 'inputs', inputs, self%inputs, x)
    if (index < 1 .or. index > size(self%outputs)) then
      write (words, '(a, i0, a, i0, a)') 'index must be from 1 to ', size(self%outputs), ', not ', index, '.'
      call refuse(state, tapegrad_error_index, words)
    end if
    if (fine(state)) call note(state, c_output_shape(self%handle, x, size(x, kind=c_size_t), int(index - 1, c_size_t), &
      rank, extents, size(extents, kind=c_size_t)))
    if (fine(state)) shape = extents(rank:1:-1)
    call report(state, stat, errmsg)
  end subroutine

  ! Any model. A list has an entry for each input, or for each output, in the model's order.

  !> The outputs.
  subroutine value_any(self, inputs, outputs, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    type(tapegrad_array), intent(in), target :: inputs(:), outputs(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_array) :: x(size(inputs))
    type(c_buffer) :: y(size(outputs))

    if (.not. is_loaded(self, stat, errmsg)) return
    call list_arrays(state, 'inputs', inputs, self%inputs, x)
    call list_buffers(state, 'outputs', outputs, self%outputs, y)
    if (fine(state)) call note(state, c_value(self%handle, x, size(x, kind=c_size_t), y, size(y, kind=c_size_t)))
    call report(state, stat, errmsg)
  end subroutine

  !> The outputs, and the gradients of the sum of weights * outputs. The weights are ones by default.
  subroutine vjp_any(self, inputs, outputs, gradients, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    type(tapegrad_array), intent(in), target :: inputs(:), outputs(:), gradients(:)
    type(tapegrad_array), intent(in), target, optional :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_array), target :: x(size(inputs)), w(size(outputs))
    type(c_buffer) :: y(size(outputs)), g(size(gradients))
    type(c_ptr) :: given_weights

    if (.not. is_loaded(self, stat, errmsg)) return
    call list_arrays(state, 'inputs', inputs, self%inputs, x)
    call list_buffers(state, 'outputs', outputs, self%outputs, y)
    call list_buffers(state, 'gradients', gradients, self%inputs, g)
    call list_weights(state, weights, self%outputs, w, given_weights)
    if (fine(state)) call note(state, c_vjp(self%handle, x, size(x, kind=c_size_t), given_weights, y, &
      size(y, kind=c_size_t), g))
    call report(state, stat, errmsg)
  end subroutine

  !> The outputs, and their derivatives along the tangents.
  subroutine jvp_any(self, inputs, tangents, outputs, products, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    type(tapegrad_array), intent(in), target :: inputs(:), tangents(:), outputs(:), products(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_array) :: x(size(inputs)), t(size(tangents))
    type(c_buffer) :: y(size(outputs)), p(size(products))

    if (.not. is_loaded(self, stat, errmsg)) return
    call list_arrays(state, 'inputs', inputs, self%inputs, x)
    call list_arrays(state, 'tangents', tangents, self%inputs, t)
    call list_buffers(state, 'outputs', outputs, self%outputs, y)
    call list_buffers(state, 'products', products, self%outputs, p)
    if (fine(state)) call note(state, c_jvp(self%handle, x, size(x, kind=c_size_t), t, y, size(y, kind=c_size_t), p))
    call report(state, stat, errmsg)
  end subroutine

  !> The outputs, and in jacobians(o, i) the Jacobian of output o by input i, for each of `points` points.
  subroutine jacobian_any(self, inputs, outputs, jacobians, points, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    type(tapegrad_array), intent(in), target :: inputs(:), outputs(:), jacobians(:, :)
    integer, intent(in), optional :: points
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_array) :: x(size(inputs))
    type(c_buffer) :: y(size(outputs)), blocks(size(inputs), size(outputs))
    integer(c_size_t) :: rows

    if (.not. is_loaded(self, stat, errmsg)) return
    call list_arrays(state, 'inputs', inputs, self%inputs, x)
    call list_buffers(state, 'outputs', outputs, self%outputs, y)
    call list_matrices(state, 'jacobians', jacobians, x, points, rows, blocks)
    if (fine(state)) call note(state, c_jacobian(self%handle, rows, x, size(x, kind=c_size_t), y, &
      size(y, kind=c_size_t), blocks))
    if (fine(state)) call transpose_matrices(blocks, x, rows)
    call report(state, stat, errmsg)
  end subroutine

  !> All that vjp gives, and in hessians(i, j) the Jacobian of gradient i by input j, for each of `points` points.
  subroutine hessian_any(self, inputs, outputs, gradients, hessians, weights, points, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    type(tapegrad_array), intent(in), target :: inputs(:), outputs(:), gradients(:), hessians(:, :)
    type(tapegrad_array), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: points
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    type(c_array), target :: x(size(inputs)), w(size(outputs))
    type(c_buffer) :: y(size(outputs)), g(size(gradients)), blocks(size(inputs), size(inputs))
    type(c_ptr) :: given_weights
    integer(c_size_t) :: rows

    if (.not. is_loaded(self, stat, errmsg)) return
    call list_arrays(state, 'inputs', inputs, self%inputs, x)
    call list_buffers(state, 'outputs', outputs, self%outputs, y)
    call list_buffers(state, 'gradients', gradients, self%inputs, g)
    call list_weights(state, weights, self%outputs, w, given_weights)
    call list_matrices(state, 'hessians', hessians, x, points, rows, blocks)
    if (fine(state)) call note(state, c_hessian(self%handle, rows, x, size(x, kind=c_size_t), given_weights, y, &
      size(y, kind=c_size_t), g, blocks))
    if (fine(state)) call transpose_matrices(blocks, x, rows)
    call report(state, stat, errmsg)
  end subroutine

  ! Models with one input and one output. Each of these only makes lists of one.

  subroutine value_32(self, x, y, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:)
    real(real32), contiguous, target, intent(out) :: y(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call value_any(self, [tapegrad_array(x)], [tapegrad_array(y)], stat, errmsg)
  end subroutine

  subroutine value_64(self, x, y, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:)
    real(real64), contiguous, target, intent(out) :: y(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call value_any(self, [tapegrad_array(x)], [tapegrad_array(y)], stat, errmsg)
  end subroutine

  subroutine values_32(self, x, y, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:, :)
    real(real32), contiguous, target, intent(out) :: y(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call value_any(self, [tapegrad_array(x)], [tapegrad_array(y)], stat, errmsg)
  end subroutine

  subroutine values_64(self, x, y, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:, :)
    real(real64), contiguous, target, intent(out) :: y(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call value_any(self, [tapegrad_array(x)], [tapegrad_array(y)], stat, errmsg)
  end subroutine

  subroutine vjp_32(self, x, y, gradient, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:)
    real(real32), contiguous, target, intent(out) :: y(:), gradient(:)
    real(real32), contiguous, target, intent(in), optional :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call vjp_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], w, stat, errmsg)
  end subroutine

  subroutine vjp_64(self, x, y, gradient, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:)
    real(real64), contiguous, target, intent(out) :: y(:), gradient(:)
    real(real64), contiguous, target, intent(in), optional :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call vjp_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], w, stat, errmsg)
  end subroutine

  subroutine vjps_32(self, x, y, gradient, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:, :)
    real(real32), contiguous, target, intent(out) :: y(:, :), gradient(:, :)
    real(real32), contiguous, target, intent(in), optional :: weights(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call vjp_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], w, stat, errmsg)
  end subroutine

  subroutine vjps_64(self, x, y, gradient, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:, :)
    real(real64), contiguous, target, intent(out) :: y(:, :), gradient(:, :)
    real(real64), contiguous, target, intent(in), optional :: weights(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call vjp_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], w, stat, errmsg)
  end subroutine

  subroutine jvp_32(self, x, tangent, y, product, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:), tangent(:)
    real(real32), contiguous, target, intent(out) :: y(:), product(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jvp_any(self, [tapegrad_array(x)], [tapegrad_array(tangent)], [tapegrad_array(y)], &
      [tapegrad_array(product)], stat, errmsg)
  end subroutine

  subroutine jvp_64(self, x, tangent, y, product, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:), tangent(:)
    real(real64), contiguous, target, intent(out) :: y(:), product(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jvp_any(self, [tapegrad_array(x)], [tapegrad_array(tangent)], [tapegrad_array(y)], &
      [tapegrad_array(product)], stat, errmsg)
  end subroutine

  subroutine jvps_32(self, x, tangent, y, product, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:, :), tangent(:, :)
    real(real32), contiguous, target, intent(out) :: y(:, :), product(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jvp_any(self, [tapegrad_array(x)], [tapegrad_array(tangent)], [tapegrad_array(y)], &
      [tapegrad_array(product)], stat, errmsg)
  end subroutine

  subroutine jvps_64(self, x, tangent, y, product, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:, :), tangent(:, :)
    real(real64), contiguous, target, intent(out) :: y(:, :), product(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jvp_any(self, [tapegrad_array(x)], [tapegrad_array(tangent)], [tapegrad_array(y)], &
      [tapegrad_array(product)], stat, errmsg)
  end subroutine

  subroutine jacobian_32(self, x, y, jacobian, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:)
    real(real32), contiguous, target, intent(out) :: y(:), jacobian(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jacobian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], reshape([tapegrad_array(jacobian)], [1, 1]), &
      1, stat, errmsg)
  end subroutine

  subroutine jacobian_64(self, x, y, jacobian, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:)
    real(real64), contiguous, target, intent(out) :: y(:), jacobian(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jacobian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], reshape([tapegrad_array(jacobian)], [1, 1]), &
      1, stat, errmsg)
  end subroutine

  subroutine jacobians_32(self, x, y, jacobian, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:, :)
    real(real32), contiguous, target, intent(out) :: y(:, :), jacobian(:, :, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jacobian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], reshape([tapegrad_array(jacobian)], [1, 1]), &
      size(x, 2), stat, errmsg)
  end subroutine

  subroutine jacobians_64(self, x, y, jacobian, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:, :)
    real(real64), contiguous, target, intent(out) :: y(:, :), jacobian(:, :, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call jacobian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], reshape([tapegrad_array(jacobian)], [1, 1]), &
      size(x, 2), stat, errmsg)
  end subroutine

  subroutine hessian_32(self, x, y, gradient, hessian, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:)
    real(real32), contiguous, target, intent(out) :: y(:), gradient(:), hessian(:, :)
    real(real32), contiguous, target, intent(in), optional :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call hessian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], &
      reshape([tapegrad_array(hessian)], [1, 1]), w, 1, stat, errmsg)
  end subroutine

  subroutine hessian_64(self, x, y, gradient, hessian, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:)
    real(real64), contiguous, target, intent(out) :: y(:), gradient(:), hessian(:, :)
    real(real64), contiguous, target, intent(in), optional :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call hessian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], &
      reshape([tapegrad_array(hessian)], [1, 1]), w, 1, stat, errmsg)
  end subroutine

  subroutine hessians_32(self, x, y, gradient, hessian, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real32), contiguous, target, intent(in) :: x(:, :)
    real(real32), contiguous, target, intent(out) :: y(:, :), gradient(:, :), hessian(:, :, :)
    real(real32), contiguous, target, intent(in), optional :: weights(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call hessian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], &
      reshape([tapegrad_array(hessian)], [1, 1]), w, size(x, 2), stat, errmsg)
  end subroutine

  subroutine hessians_64(self, x, y, gradient, hessian, weights, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    real(real64), contiguous, target, intent(in) :: x(:, :)
    real(real64), contiguous, target, intent(out) :: y(:, :), gradient(:, :), hessian(:, :, :)
    real(real64), contiguous, target, intent(in), optional :: weights(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tapegrad_array), allocatable :: w(:)
    if (present(weights)) allocate (w(1), source=tapegrad_array(weights))
    call hessian_any(self, [tapegrad_array(x)], [tapegrad_array(y)], [tapegrad_array(gradient)], &
      reshape([tapegrad_array(hessian)], [1, 1]), w, size(x, 2), stat, errmsg)
  end subroutine

  ! Pointing to arrays. As the dummy argument is a pointer, the compiler refuses an array that it would have to copy.

  type(tapegrad_array) function real32_0(x) result(array)
    real(real32), pointer, intent(in) :: x
    array = shaped(tapegrad_float32, shape(x, c_int64_t))
    array%data = c_loc(x)
  end function

  type(tapegrad_array) function real32_1(x) result(array)
    real(real32), contiguous, pointer, intent(in) :: x(:)
    array = shaped(tapegrad_float32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real32_2(x) result(array)
    real(real32), contiguous, pointer, intent(in) :: x(:, :)
    array = shaped(tapegrad_float32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real32_3(x) result(array)
    real(real32), contiguous, pointer, intent(in) :: x(:, :, :)
    array = shaped(tapegrad_float32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real32_4(x) result(array)
    real(real32), contiguous, pointer, intent(in) :: x(:, :, :, :)
    array = shaped(tapegrad_float32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real32_5(x) result(array)
    real(real32), contiguous, pointer, intent(in) :: x(:, :, :, :, :)
    array = shaped(tapegrad_float32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real64_0(x) result(array)
    real(real64), pointer, intent(in) :: x
    array = shaped(tapegrad_float64, shape(x, c_int64_t))
    array%data = c_loc(x)
  end function

  type(tapegrad_array) function real64_1(x) result(array)
    real(real64), contiguous, pointer, intent(in) :: x(:)
    array = shaped(tapegrad_float64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real64_2(x) result(array)
    real(real64), contiguous, pointer, intent(in) :: x(:, :)
    array = shaped(tapegrad_float64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real64_3(x) result(array)
    real(real64), contiguous, pointer, intent(in) :: x(:, :, :)
    array = shaped(tapegrad_float64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real64_4(x) result(array)
    real(real64), contiguous, pointer, intent(in) :: x(:, :, :, :)
    array = shaped(tapegrad_float64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function real64_5(x) result(array)
    real(real64), contiguous, pointer, intent(in) :: x(:, :, :, :, :)
    array = shaped(tapegrad_float64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function int32_0(x) result(array)
    integer(int32), pointer, intent(in) :: x
    array = shaped(tapegrad_int32, shape(x, c_int64_t))
    array%data = c_loc(x)
  end function

  type(tapegrad_array) function int32_1(x) result(array)
    integer(int32), contiguous, pointer, intent(in) :: x(:)
    array = shaped(tapegrad_int32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function int32_2(x) result(array)
    integer(int32), contiguous, pointer, intent(in) :: x(:, :)
    array = shaped(tapegrad_int32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function int32_3(x) result(array)
    integer(int32), contiguous, pointer, intent(in) :: x(:, :, :)
    array = shaped(tapegrad_int32, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function int64_0(x) result(array)
    integer(int64), pointer, intent(in) :: x
    array = shaped(tapegrad_int64, shape(x, c_int64_t))
    array%data = c_loc(x)
  end function

  type(tapegrad_array) function int64_1(x) result(array)
    integer(int64), contiguous, pointer, intent(in) :: x(:)
    array = shaped(tapegrad_int64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function int64_2(x) result(array)
    integer(int64), contiguous, pointer, intent(in) :: x(:, :)
    array = shaped(tapegrad_int64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function int64_3(x) result(array)
    integer(int64), contiguous, pointer, intent(in) :: x(:, :, :)
    array = shaped(tapegrad_int64, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function bool_0(x) result(array)
    logical(c_bool), pointer, intent(in) :: x
    array = shaped(tapegrad_bool, shape(x, c_int64_t))
    array%data = c_loc(x)
  end function

  type(tapegrad_array) function bool_1(x) result(array)
    logical(c_bool), contiguous, pointer, intent(in) :: x(:)
    array = shaped(tapegrad_bool, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function bool_2(x) result(array)
    logical(c_bool), contiguous, pointer, intent(in) :: x(:, :)
    array = shaped(tapegrad_bool, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function bool_3(x) result(array)
    logical(c_bool), contiguous, pointer, intent(in) :: x(:, :, :)
    array = shaped(tapegrad_bool, shape(x, c_int64_t))
    if (size(x) > 0) array%data = c_loc(x)
  end function

  type(tapegrad_array) function shaped(dtype, extents) result(array)
    integer, intent(in) :: dtype
    integer(c_int64_t), intent(in) :: extents(:)
    array%dtype = dtype
    array%rank = size(extents)
    array%reversed_shape(:size(extents)) = extents(size(extents):1:-1)
  end function

  ! From Fortran's lists to C's

  ! C sees neither the lengths of most lists nor the shapes of results, so they are checked here.
  subroutine check_list(state, role, arrays, specs)
    type(outcome), intent(inout) :: state
    character(*), intent(in) :: role
    type(tapegrad_array), intent(in) :: arrays(:)
    type(tapegrad_spec), intent(in) :: specs(:)
    character(300) :: words
    integer :: i

    if (size(arrays) /= size(specs)) then
      write (words, '(2a, i0, a, i0, a)') role, ' must list as many arrays as the model has, ', size(specs), ', not ', &
        size(arrays), '.'
      call refuse(state, tapegrad_error_length, words)
      return
    end if
    do i = 1, size(arrays)
      if (.not. allocated(specs(i)%shape)) cycle
      if (arrays(i)%rank /= size(specs(i)%shape)) cycle
      associate (wanted => specs(i)%shape, given => arrays(i)%reversed_shape(arrays(i)%rank:1:-1))
        if (all(wanted < 0 .or. wanted == given)) cycle
        write (words, '(5a)') '" must have the shape ', trim(shape_text(wanted)), ', not ', trim(shape_text(given)), &
          '. In Fortran the axes are the model''s in reverse.'
      end associate
      call refuse(state, tapegrad_error_shape, role//': "'//specs(i)%name//words)
    end do
  end subroutine

  subroutine list_arrays(state, role, arrays, specs, list)
    type(outcome), intent(inout) :: state
    character(*), intent(in) :: role
    type(tapegrad_array), intent(in), target :: arrays(:)
    type(tapegrad_spec), intent(in) :: specs(:)
    type(c_array), intent(out) :: list(:)
    integer :: i

    call check_list(state, role, arrays, specs)
    if (.not. fine(state)) return
    do i = 1, size(arrays)
      if (arrays(i)%rank < 0) cycle
      list(i) = c_array(arrays(i)%data, length_of(arrays(i)), arrays(i)%dtype)
      ! An array of another rank than the model's takes its shape from the model.
      if (allocated(specs(i)%shape)) then
        if (arrays(i)%rank /= size(specs(i)%shape)) cycle
      end if
      list(i)%rank = arrays(i)%rank
      list(i)%shape = c_loc(arrays(i)%reversed_shape)
    end do
  end subroutine

  subroutine list_weights(state, weights, specs, list, address)
    type(outcome), intent(inout) :: state
    type(tapegrad_array), intent(in), target, optional :: weights(:)
    type(tapegrad_spec), intent(in) :: specs(:)
    type(c_array), intent(out), target :: list(:)
    type(c_ptr), intent(out) :: address
    address = c_null_ptr
    if (.not. present(weights) .or. size(list) == 0) return
    call list_arrays(state, 'weights', weights, specs, list)
    address = c_loc(list(1))
  end subroutine

  subroutine list_buffers(state, role, arrays, specs, list)
    type(outcome), intent(inout) :: state
    character(*), intent(in) :: role
    type(tapegrad_array), intent(in) :: arrays(:)
    type(tapegrad_spec), intent(in) :: specs(:)
    type(c_buffer), intent(out) :: list(:)
    call check_list(state, role, arrays, specs)
    list = buffer_of(arrays)
  end subroutine

  ! A matrix's last axes must be those of its input, which catches one that was declared transposed.
  subroutine list_matrices(state, role, matrices, inputs, points, rows, list)
    type(outcome), intent(inout) :: state
    character(*), intent(in) :: role
    type(tapegrad_array), intent(in) :: matrices(:, :)
    type(c_array), intent(in) :: inputs(:)
    integer, intent(in), optional :: points
    integer(c_size_t), intent(out) :: rows
    type(c_buffer), intent(out) :: list(:, :)
    character(300) :: words
    integer :: i, j, axes

    rows = 1
    if (present(points)) rows = points
    if (rows < 0) call refuse(state, tapegrad_error_value, 'points must not be negative.')
    if (size(matrices, 1) /= size(list, 2) .or. size(matrices, 2) /= size(list, 1)) then
      write (words, '(2a, 4(i0, a))') role, ' must list ', size(list, 2), ' by ', size(list, 1), ' arrays, not ', &
        size(matrices, 1), ' by ', size(matrices, 2), '.'
      call refuse(state, tapegrad_error_length, words)
    end if
    if (.not. fine(state)) return
    do j = 1, size(matrices, 2)
      do i = 1, size(matrices, 1)
        list(j, i) = buffer_of(matrices(i, j))
        associate (rank => matrices(i, j)%rank, reversed => matrices(i, j)%reversed_shape)
          if (rank < 2 .or. any([(product(reversed(:axes)) == inputs(j)%length, axes=0, rank)])) cycle
          write (words, '(4a, i0, a)') role, ': the last axes of the shape ', trim(shape_text(reversed(rank:1:-1))), &
            ' must hold the input''s ', inputs(j)%length, ' elements, as in jacobian(size(y), size(x)).'
        end associate
        call refuse(state, tapegrad_error_shape, words)
      end do
    end do
  end subroutine

  ! C writes each matrix by rows.
  subroutine transpose_matrices(list, inputs, rows)
    type(c_buffer), intent(in) :: list(:, :)
    type(c_array), intent(in) :: inputs(:)
    integer(c_size_t), intent(in) :: rows
    real(real32), contiguous, pointer :: singles(:, :), single_rows(:, :, :)
    real(real64), contiguous, pointer :: doubles(:, :), double_rows(:, :, :)
    integer(c_size_t) :: m, n, row
    integer :: i, j

    do i = 1, size(list, 2)
      do j = 1, size(list, 1)
        if (list(j, i)%length == 0) cycle
        m = list(j, i)%length / inputs(j)%length
        n = inputs(j)%length / rows
        if (min(m, n) == 1) cycle
        do row = 1, rows
          if (list(j, i)%dtype == tapegrad_float32) then
            call c_f_pointer(list(j, i)%data, single_rows, [n, m, rows])
            singles(1:m, 1:n) => single_rows(:, :, row)
            singles = transpose(single_rows(:, :, row))
          else
            call c_f_pointer(list(j, i)%data, double_rows, [n, m, rows])
            doubles(1:m, 1:n) => double_rows(:, :, row)
            doubles = transpose(double_rows(:, :, row))
          end if
        end do
      end do
    end do
  end subroutine

  elemental type(c_buffer) function buffer_of(array)
    type(tapegrad_array), intent(in) :: array
    buffer_of%data = array%data
    buffer_of%length = length_of(array)
    buffer_of%dtype = array%dtype
  end function

  pure integer(c_size_t) function length_of(array)
    type(tapegrad_array), intent(in) :: array
    length_of = merge(product(array%reversed_shape), 0_c_int64_t, array%rank >= 0)
  end function

  ! Failures. No function gives a string of deferred length, which gfortran keeps in memory that threads share.

  pure logical function fine(state)
    type(outcome), intent(in) :: state
    fine = state%status == tapegrad_ok
  end function

  subroutine note(state, status)
    type(outcome), intent(inout) :: state
    integer(c_int), intent(in) :: status
    if (status == tapegrad_ok .or. .not. fine(state)) return
    state%status = status
    call copy_text(c_last_error(), state%message)
  end subroutine

  subroutine refuse(state, status, message)
    type(outcome), intent(inout) :: state
    integer, intent(in) :: status
    character(*), intent(in) :: message
    if (.not. fine(state)) return
    state%status = status
    state%message = trim(message)
  end subroutine

  subroutine report(state, stat, errmsg)
    type(outcome), intent(in) :: state
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = state%status
    if (fine(state)) return
    if (present(errmsg)) errmsg = state%message
    if (present(stat)) return
    write (error_unit, '(2a)') 'tapegrad: ', state%message
    flush (error_unit)
    error stop 1
  end subroutine

  logical function is_loaded(self, stat, errmsg)
    class(tapegrad_model), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: state
    is_loaded = c_associated(self%handle)
    if (.not. is_loaded) call refuse(state, tapegrad_error_null, 'no model is loaded. Call load first.')
    call report(state, stat, errmsg)
  end function

  subroutine copy_text(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    text(:) = transfer(letters, text)
  end subroutine

  ! As "(3, :)".
  pure character(22*highest_rank) function shape_text(extents) result(text)
    integer(int64), intent(in) :: extents(:)
    character(20) :: extent
    integer :: axis
    text = ''
    do axis = 1, size(extents)
      extent = ':'
      if (extents(axis) >= 0) write (extent, '(i0)') extents(axis)
      text = trim(text)//', '//extent
    end do
    text = '('//trim(text(3:))//')'
  end function

end module
