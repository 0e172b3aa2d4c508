! taskrun for a Fortran host, over taskrun.h. docs/embedding.md is the guide.
!
! Each procedure takes `stat` and `errmsg`, as ALLOCATE does: without `stat`, a failure stops the
! program with its message.
module taskrun
  use, intrinsic :: iso_c_binding
  implicit none (type, external)
  private

  public :: taskrun_job, taskrun_report, taskrun_block, taskrun_port, taskrun_parameter
  public :: taskrun_scheme, taskrun_add_codelet, taskrun_add_plugin
  public :: taskrun_curve_order, taskrun_partition

  integer, parameter, public :: taskrun_ok = 0, taskrun_run_failed = 1, taskrun_bad_input = 2
  integer, parameter, public :: taskrun_read = 1, taskrun_write = 2, taskrun_read_write = 3
  integer, parameter, public :: taskrun_float32 = 1, taskrun_float64 = 2, taskrun_int32 = 3
  integer, parameter :: resident_flag = 1, fortran_order_flag = 4

  type :: taskrun_job
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: create, create_from_text, destroy, option, get, unbind, acquire, fill, use_stream
    procedure :: plan, save_plan, run, start, wait => wait_for_run, report => get_report
    procedure :: save_report, bind_address, use_communicator, own
    generic :: set => set_double, set_single, set_integer, set_logical, set_text
    generic :: bind => bind_double, bind_single, bind_integer
    generic :: read => read_double, read_single, read_integer
    procedure, private :: set_double, set_single, set_integer, set_logical, set_text
    procedure, private :: bind_double, bind_single, bind_integer
    procedure, private :: read_double, read_single, read_integer
  end type

  type :: taskrun_report
    real(c_double) :: seconds = 0, joules = 0, predicted_seconds = 0, predicted_joules = 0
    integer(c_int64_t) :: bytes_moved = 0, bytes_copied = 0, plans = 0
    logical :: joules_are_measured = .false.
    character(:), allocatable :: json
  end type

  type :: taskrun_port
    character(64) :: name
    integer :: intent
    character(128) :: dimensions = 'column,level'  ! in Fortran's order; blank for a scalar
    character(64) :: unit = ''
    logical :: is_integer = .false.
  end type

  type :: taskrun_parameter
    character(64) :: name
    real(c_double) :: default = -huge(1.0_c_double)  ! none
  end type

  ! One block of a task. `field` points at a port's (nproma, rows), or at its (nproma).
  type :: taskrun_block
    integer :: index, nproma  ! the first block is 1
    integer :: columns        ! those after them are padding, and must not be touched
    real(c_double), pointer :: parameters(:)
    type(c_ptr), pointer, private :: data(:)
    integer(c_int64_t), pointer, private :: rows(:)
    integer, private :: real_type
  contains
    generic :: field => double_rows, single_rows, integer_rows, double_row, single_row, integer_row
    procedure, private :: double_rows, single_rows, integer_rows
    procedure, private :: double_row, single_row, integer_row
  end type

  abstract interface
    ! Any status but 0, which it has on entry, fails the run.
    subroutine taskrun_scheme(block, status)
      import :: taskrun_block
      type(taskrun_block), intent(in) :: block
      integer, intent(inout) :: status
    end subroutine
  end interface

  type :: held_scheme
    procedure(taskrun_scheme), pointer, nopass :: call
  end type

  type, bind(c) :: c_array
    type(c_ptr) :: data
    integer(c_int) :: type, rank
    type(c_ptr) :: shape, strides
    integer(c_int) :: flags
  end type

  type, bind(c) :: c_report
    real(c_double) :: seconds, joules, predicted_seconds, predicted_joules
    integer(c_int64_t) :: bytes_moved, bytes_copied, plans
    integer(c_int) :: joules_are_measured
    type(c_ptr) :: json
  end type

  type, bind(c) :: c_block
    type(c_ptr) :: data, rows, parameters
    integer(c_int64_t) :: nproma, first_column, columns, blocks
    integer(c_int) :: port_count, parameter_count, real_type
    type(c_ptr) :: stream
  end type

  type, bind(c) :: c_port
    type(c_ptr) :: name
    integer(c_int) :: intent
    type(c_ptr) :: dimensions, unit
    integer(c_int) :: is_integer
  end type

  type, bind(c) :: c_parameter
    type(c_ptr) :: name
    integer(c_int) :: has_default
    real(c_double) :: default_value
  end type

  type, bind(c) :: c_codelet
    type(c_ptr) :: name, ports
    integer(c_int) :: port_count
    type(c_ptr) :: parameters
    integer(c_int) :: parameter_count
    type(c_funptr) :: cpu, cuda
    type(c_ptr) :: context
    integer(c_int) :: real_type, is_thread_safe
    real(c_double) :: flops
  end type

  abstract interface
    integer(c_int) function on_job(job) bind(c)
      import :: c_int, c_ptr
      type(c_ptr), value :: job
    end function

    integer(c_int) function on_name(job, name) bind(c)
      import :: c_int, c_ptr, c_char
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function on_array(job, name, array) bind(c)
      import :: c_int, c_ptr, c_char, c_array
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*)
      type(c_array), intent(in) :: array
    end function
  end interface

  procedure(on_job), bind(c, name='taskrun_destroy') :: c_destroy
  procedure(on_job), bind(c, name='taskrun_fill') :: c_fill
  procedure(on_job), bind(c, name='taskrun_plan') :: c_plan
  procedure(on_job), bind(c, name='taskrun_run') :: c_run
  procedure(on_job), bind(c, name='taskrun_start') :: c_start
  procedure(on_job), bind(c, name='taskrun_wait') :: c_wait
  procedure(on_name), bind(c, name='taskrun_unbind') :: c_unbind
  procedure(on_name), bind(c, name='taskrun_save_plan') :: c_save_plan
  procedure(on_name), bind(c, name='taskrun_save_report') :: c_save_report
  procedure(on_array), bind(c, name='taskrun_bind') :: c_bind
  procedure(on_array), bind(c, name='taskrun_read') :: c_read

  interface
    type(c_ptr) function c_error() bind(c, name='taskrun_error')
      import :: c_ptr
    end function

    integer(c_size_t) function c_length(text) bind(c, name='strlen')
      import :: c_ptr, c_size_t
      type(c_ptr), value :: text
    end function

    integer(c_int) function c_create(graph, job) bind(c, name='taskrun_create')
      import :: c_int, c_ptr, c_char
      character(kind=c_char), intent(in) :: graph(*)
      type(c_ptr), intent(out) :: job
    end function

    integer(c_int) function c_from_text(name, text, job) bind(c, name='taskrun_create_from_text')
      import :: c_int, c_ptr, c_char
      character(kind=c_char), intent(in) :: name(*), text(*)
      type(c_ptr), intent(out) :: job
    end function

    integer(c_int) function c_option(job, name, setting) bind(c, name='taskrun_option')
      import :: c_int, c_ptr, c_char
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*), setting(*)
    end function

    integer(c_int) function c_set_text(job, name, text) bind(c, name='taskrun_set_text')
      import
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*), text(*)
    end function
    integer(c_int) function c_set(job, name, number) bind(c, name='taskrun_set')
      import :: c_int, c_ptr, c_char, c_double
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: number
    end function

    integer(c_int) function c_get(job, name, number) bind(c, name='taskrun_get')
      import :: c_int, c_ptr, c_char, c_double
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(out) :: number
    end function

    integer(c_int) function c_acquire(job, name, access) bind(c, name='taskrun_acquire')
      import :: c_int, c_ptr, c_char
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: access
    end function

    integer(c_int) function c_use_stream(job, stream) bind(c, name='taskrun_use_stream')
      import :: c_int, c_ptr
      type(c_ptr), value :: job, stream
    end function

    integer(c_int) function c_use_communicator(job, handle) bind(c, name='taskrun_use_communicator')
      import :: c_int, c_ptr
      type(c_ptr), value :: job
      integer(c_int), value :: handle
    end function

    integer(c_int) function c_own(job, dimension, points, first) bind(c, name='taskrun_own')
      import :: c_int, c_int64_t, c_ptr, c_char
      type(c_ptr), value :: job
      character(kind=c_char), intent(in) :: dimension(*)
      integer(c_int64_t), value :: points
      integer(c_int64_t), intent(out) :: first
    end function

    integer(c_int) function c_curve_order(coordinates, axes, points, order) &
        bind(c, name='taskrun_curve_order')
      import :: c_int, c_int64_t, c_double
      real(c_double), intent(in) :: coordinates(*)
      integer(c_int), value :: axes
      integer(c_int64_t), value :: points
      integer(c_int64_t), intent(out) :: order(*)
    end function

    integer(c_int) function c_partition(coordinates, axes, points, weights, shares, count, parts) &
        bind(c, name='taskrun_partition')
      import :: c_int, c_int32_t, c_int64_t, c_double
      real(c_double), intent(in) :: coordinates(*), shares(*)
      real(c_double), intent(in), optional :: weights(*)
      integer(c_int), value :: axes, count
      integer(c_int64_t), value :: points
      integer(c_int32_t), intent(out) :: parts(*)
    end function

    integer(c_int) function c_get_report(job, report) bind(c, name='taskrun_get_report')
      import :: c_int, c_ptr, c_report
      type(c_ptr), value :: job
      type(c_report), intent(out) :: report
    end function

    integer(c_int) function c_add_codelet(codelet) bind(c, name='taskrun_add_codelet')
      import :: c_int, c_codelet
      type(c_codelet), intent(in) :: codelet
    end function

    integer(c_int) function c_add_plugin(path) bind(c, name='taskrun_add_plugin')
      import :: c_int, c_char
      character(kind=c_char), intent(in) :: path(*)
    end function
  end interface

contains

  ! Text and errors. No function gives text of a deferred length: gfortran keeps that length in a
  ! static variable, which threads would share.

  pure recursive function c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_text
    c_text = trim(text)//c_null_char
  end function

  recursive subroutine copy_text(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_length(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end subroutine

  recursive subroutine fail(status, message, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. present(stat)) error stop 'taskrun: '//message
    stat = status
    if (present(errmsg)) errmsg = message
  end subroutine

  recursive subroutine check(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: message
    if (present(stat)) stat = status
    if (status == taskrun_ok) return
    call copy_text(c_error(), message)
    call fail(status, message, stat, errmsg)
  end subroutine

  ! Jobs.

  recursive subroutine create(job, graph, stat, errmsg)
    class(taskrun_job), intent(out) :: job
    character(*), intent(in) :: graph
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_create(c_text(graph), job%handle), stat, errmsg)
  end subroutine

  recursive subroutine create_from_text(job, name, text, stat, errmsg)
    class(taskrun_job), intent(out) :: job
    character(*), intent(in) :: name, text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_from_text(c_text(name), c_text(text), job%handle), stat, errmsg)
  end subroutine

  recursive subroutine destroy(job, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_destroy(job%handle), stat, errmsg)
  end subroutine

  recursive subroutine option(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name, value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_option(job%handle, c_text(name), c_text(value)), stat, errmsg)
  end subroutine

  recursive subroutine set_double(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_set(job%handle, c_text(name), value), stat, errmsg)
  end subroutine

  recursive subroutine set_single(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_float), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call set_double(job, name, real(value, c_double), stat, errmsg)
  end subroutine

  recursive subroutine set_integer(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    integer, intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call set_double(job, name, real(value, c_double), stat, errmsg)
  end subroutine

  recursive subroutine set_logical(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    logical, intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call set_double(job, name, merge(1.0_c_double, 0.0_c_double, value), stat, errmsg)
  end subroutine

  recursive subroutine set_text(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    character(*), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_set_text(job%handle, c_text(name), c_text(value)), stat, errmsg)
  end subroutine

  recursive subroutine get(job, name, value, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_double), intent(out) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_get(job%handle, c_text(name), value), stat, errmsg)
  end subroutine

  recursive subroutine unbind(job, name, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_unbind(job%handle, c_text(name)), stat, errmsg)
  end subroutine

  recursive subroutine acquire(job, name, intent, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    integer, intent(in), optional :: intent
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: access
    access = taskrun_read_write
    if (present(intent)) access = intent
    call check(c_acquire(job%handle, c_text(name), access), stat, errmsg)
  end subroutine

  recursive subroutine use_stream(job, stream, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    type(c_ptr), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_use_stream(job%handle, stream), stat, errmsg)
  end subroutine

  ! With mpi_f08, the handle is the communicator's mpi_val.
  recursive subroutine use_communicator(job, handle, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(in) :: handle
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_use_communicator(job%handle, handle), stat, errmsg)
  end subroutine

  ! `first` counts from 1.
  recursive subroutine own(job, dimension, points, first, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: dimension
    integer, intent(in) :: points
    integer(c_int64_t), intent(out), optional :: first
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: start
    start = 0
    call check(c_own(job%handle, c_text(dimension), int(points, c_int64_t), start), stat, errmsg)
    if (present(first)) first = start + 1
  end subroutine

  ! The coordinates are (axis, point), and the points count from 1.
  recursive subroutine taskrun_curve_order(coordinates, order, stat, errmsg)
    real(c_double), intent(in) :: coordinates(:, :)
    integer(c_int64_t), allocatable, intent(out) :: order(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    allocate (order(size(coordinates, 2)), source=0_c_int64_t)
    call check(c_curve_order(coordinates, size(coordinates, 1), size(order, kind=c_int64_t), order), &
               stat, errmsg)
    order = order + 1
  end subroutine

  ! The parts count from 0, as ranks do.
  recursive subroutine taskrun_partition(coordinates, shares, parts, weights, stat, errmsg)
    real(c_double), intent(in) :: coordinates(:, :), shares(:)
    integer(c_int32_t), allocatable, intent(out) :: parts(:)
    real(c_double), intent(in), optional :: weights(size(coordinates, 2))
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    allocate (parts(size(coordinates, 2)))
    call check(c_partition(coordinates, size(coordinates, 1), size(parts, kind=c_int64_t), weights, &
                           shares, size(shares), parts), stat, errmsg)
  end subroutine

  recursive subroutine fill(job, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_fill(job%handle), stat, errmsg)
  end subroutine

  recursive subroutine plan(job, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_plan(job%handle), stat, errmsg)
  end subroutine

  recursive subroutine run(job, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_run(job%handle), stat, errmsg)
  end subroutine

  recursive subroutine start(job, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_start(job%handle), stat, errmsg)
  end subroutine

  recursive subroutine wait_for_run(job, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_wait(job%handle), stat, errmsg)
  end subroutine

  recursive subroutine save_plan(job, path, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_save_plan(job%handle, c_text(path)), stat, errmsg)
  end subroutine

  recursive subroutine save_report(job, path, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_save_report(job%handle, c_text(path)), stat, errmsg)
  end subroutine

  recursive subroutine get_report(job, report, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    type(taskrun_report), intent(out) :: report
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_report) :: got
    integer(c_int) :: status
    status = c_get_report(job%handle, got)
    call check(status, stat, errmsg)
    if (status /= taskrun_ok) return
    report = taskrun_report(got%seconds, got%joules, got%predicted_seconds, got%predicted_joules, &
                            got%bytes_moved, got%bytes_copied, got%plans, &
                            got%joules_are_measured /= 0)
    call copy_text(got%json, report%json)
  end subroutine

  ! Arrays.

  recursive subroutine pass_array(to, job, name, address, element, extents, resident, stat, errmsg)
    procedure(on_array) :: to
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: element, extents(:)
    logical, intent(in), optional :: resident
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), target :: lengths(size(extents) + 1)
    type(c_array) :: array
    lengths(:size(extents)) = extents
    array = c_array(address, element, size(extents), c_loc(lengths), c_null_ptr, fortran_order_flag)
    if (present(resident)) array%flags = array%flags + merge(resident_flag, 0, resident)
    call check(to(job%handle, c_text(name), array), stat, errmsg)
  end subroutine

  ! Only through C's descriptor does gfortran see the gaps in a component such as `cells%t`.
  recursive logical(c_bool) function is_dense(array) bind(c, name='')
    type(*), intent(in) :: array(..)
    is_dense = is_contiguous(array)
  end function

  recursive subroutine pass_dense(to, job, name, array, dense, element, resident, stat, errmsg)
    procedure(on_array) :: to
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    type(*), target :: array(..)
    logical(c_bool), intent(in) :: dense
    integer, intent(in) :: element
    logical, intent(in), optional :: resident
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (dense) then
      call pass_array(to, job, name, c_loc(array), element, shape(array), resident, stat, errmsg)
    else
      call fail(taskrun_bad_input, "'"//trim(name)//"' is not contiguous", stat, errmsg)
    end if
  end subroutine

  ! For memory that has no Fortran array, such as that from cudaMalloc.
  recursive subroutine bind_address(job, name, address, element, extents, resident, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: element, extents(:)
    logical, intent(in), optional :: resident
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_array(c_bind, job, name, address, element, extents, resident, stat, errmsg)
  end subroutine

  ! A pointer takes any target as it is, and keeps out whatever the compiler would copy.
  recursive subroutine bind_double(job, name, array, resident, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_double), pointer, intent(in) :: array(..)
    logical, intent(in), optional :: resident
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_dense(c_bind, job, name, array, is_dense(array), taskrun_float64, &
                    resident, stat, errmsg)
  end subroutine

  recursive subroutine bind_single(job, name, array, resident, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_float), pointer, intent(in) :: array(..)
    logical, intent(in), optional :: resident
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_dense(c_bind, job, name, array, is_dense(array), taskrun_float32, &
                    resident, stat, errmsg)
  end subroutine

  recursive subroutine bind_integer(job, name, array, resident, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    integer(c_int32_t), pointer, intent(in) :: array(..)
    logical, intent(in), optional :: resident
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_dense(c_bind, job, name, array, is_dense(array), taskrun_int32, &
                    resident, stat, errmsg)
  end subroutine

  recursive subroutine read_double(job, name, array, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_double), target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_dense(c_read, job, name, array, is_dense(array), taskrun_float64, &
                    .false., stat, errmsg)
  end subroutine

  recursive subroutine read_single(job, name, array, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    real(c_float), target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_dense(c_read, job, name, array, is_dense(array), taskrun_float32, &
                    .false., stat, errmsg)
  end subroutine

  recursive subroutine read_integer(job, name, array, stat, errmsg)
    class(taskrun_job), intent(in) :: job
    character(*), intent(in) :: name
    integer(c_int32_t), target, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pass_dense(c_read, job, name, array, is_dense(array), taskrun_int32, &
                    .false., stat, errmsg)
  end subroutine

  ! Codelets.

  subroutine taskrun_add_plugin(path, stat, errmsg)
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_add_plugin(c_text(path)), stat, errmsg)
  end subroutine

  ! The scheme's reals are of `real_kind`, by default double. Unless it is `thread_safe`, it gets
  ! one block at a time.
  subroutine taskrun_add_codelet(name, scheme, ports, parameters, real_kind, thread_safe, flops, &
                                 stat, errmsg)
    character(*), intent(in) :: name
    procedure(taskrun_scheme) :: scheme
    type(taskrun_port), intent(in) :: ports(:)
    type(taskrun_parameter), intent(in), optional :: parameters(:)
    integer, intent(in), optional :: real_kind
    logical, intent(in), optional :: thread_safe
    real(c_double), intent(in), optional :: flops
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(len(name) + 1, c_char), target :: own_name
    character(len(ports%dimensions) + 2, c_char), allocatable, target :: words(:, :), names(:)
    type(c_port), allocatable, target :: c_ports(:)
    type(c_parameter), allocatable, target :: c_parameters(:)
    type(held_scheme), pointer :: held
    type(c_codelet) :: codelet
    integer :: i

    allocate (words(3, size(ports)), c_ports(size(ports) + 1), held)
    do i = 1, size(ports)
      words(1, i) = c_text(ports(i)%name)
      words(2, i) = c_text(reversed(ports(i)%dimensions))
      words(3, i) = c_text(ports(i)%unit)
      c_ports(i) = c_port(c_loc(words(1, i)), ports(i)%intent, c_loc(words(2, i)), &
                          c_loc(words(3, i)), merge(1, 0, ports(i)%is_integer))
    end do
    own_name = c_text(name)
    held%call => scheme
    codelet = c_codelet(c_loc(own_name), c_loc(c_ports), size(ports), c_null_ptr, 0, &
                        c_funloc(call_scheme), c_null_funptr, c_loc(held), taskrun_float64, 0, 0)
    if (present(parameters)) then
      allocate (names(size(parameters)), c_parameters(size(parameters) + 1))
      do i = 1, size(parameters)
        names(i) = c_text(parameters(i)%name)
        associate (default => parameters(i)%default)
          c_parameters(i) = c_parameter(c_loc(names(i)), merge(1, 0, default > -huge(default)), &
                                        default)
        end associate
      end do
      codelet%parameters = c_loc(c_parameters)
      codelet%parameter_count = size(parameters)
    end if
    if (present(real_kind)) &
      codelet%real_type = merge(taskrun_float32, taskrun_float64, real_kind == c_float)
    if (present(thread_safe)) codelet%is_thread_safe = merge(1, 0, thread_safe)
    if (present(flops)) codelet%flops = flops
    call check(c_add_codelet(codelet), stat, errmsg)
  end subroutine

  ! Of a list with commas.
  pure function reversed(list)
    character(*), intent(in) :: list
    character(len(list) + 1) :: reversed
    integer :: comma, last
    reversed = ''
    last = len_trim(list)
    do while (last > 0)
      comma = index(list(:last), ',', back=.true.)
      reversed = trim(reversed)//','//list(comma + 1:last)
      last = comma - 1
    end do
  end function

  recursive integer(c_int) function call_scheme(given, context) bind(c, name='')
    type(c_block), intent(in) :: given
    type(c_ptr), value :: context
    type(held_scheme), pointer :: held
    type(taskrun_block) :: block
    integer :: status
    block%index = int(given%first_column/given%nproma) + 1
    block%nproma = int(given%nproma)
    block%columns = int(given%columns)
    block%real_type = given%real_type
    call c_f_pointer(given%data, block%data, [given%port_count])
    call c_f_pointer(given%rows, block%rows, [given%port_count])
    call c_f_pointer(given%parameters, block%parameters, [given%parameter_count])
    call c_f_pointer(context, held)
    status = 0
    call held%call(block, status)
    call_scheme = status
  end function

  ! Either is a fault of the program, which no later step could mend.
  recursive type(c_ptr) function address_of(block, port, element)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port, element
    if (port < 1 .or. port > size(block%data)) error stop 'taskrun: the codelet has no such port'
    if (element /= taskrun_int32 .and. element /= block%real_type) &
      error stop "taskrun: a field's kind is not the real_kind of its codelet"
    address_of = block%data(port)
  end function

  recursive subroutine double_rows(block, port, field)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port
    real(c_double), pointer, contiguous, intent(out) :: field(:, :)
    call c_f_pointer(address_of(block, port, taskrun_float64), field, &
                     [block%nproma, int(block%rows(port))])
  end subroutine

  recursive subroutine single_rows(block, port, field)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port
    real(c_float), pointer, contiguous, intent(out) :: field(:, :)
    call c_f_pointer(address_of(block, port, taskrun_float32), field, &
                     [block%nproma, int(block%rows(port))])
  end subroutine

  recursive subroutine integer_rows(block, port, field)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port
    integer(c_int32_t), pointer, contiguous, intent(out) :: field(:, :)
    call c_f_pointer(address_of(block, port, taskrun_int32), field, &
                     [block%nproma, int(block%rows(port))])
  end subroutine

  recursive subroutine double_row(block, port, field)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port
    real(c_double), pointer, contiguous, intent(out) :: field(:)
    call c_f_pointer(address_of(block, port, taskrun_float64), field, [block%nproma])
  end subroutine

  recursive subroutine single_row(block, port, field)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port
    real(c_float), pointer, contiguous, intent(out) :: field(:)
    call c_f_pointer(address_of(block, port, taskrun_float32), field, [block%nproma])
  end subroutine

  recursive subroutine integer_row(block, port, field)
    class(taskrun_block), intent(in) :: block
    integer, intent(in) :: port
    integer(c_int32_t), pointer, contiguous, intent(out) :: field(:)
    call c_f_pointer(address_of(block, port, taskrun_int32), field, [block%nproma])
  end subroutine

end module
