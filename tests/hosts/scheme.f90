! The Fortran module's callbacks, errors and threads. It stops with a message at the first fault.
module legacy
  use, intrinsic :: iso_fortran_env, only: real32
  use omp_lib
  use taskrun
  implicit none

  integer :: verdict = 0
  logical :: cpu_was_used(0:4095) = .false.

  interface
    integer function sched_getcpu() bind(c)
    end function
  end interface

contains

  ! A scheme as a model has it.
  subroutine heat(kidia, kfdia, klon, klev, dt, land, t)
    integer, intent(in) :: kidia, kfdia, klon, klev, land(klon)
    real(real32), intent(in) :: dt
    real(real32), intent(inout) :: t(klon, klev)
    t(kidia:kfdia, klev) = t(kidia:kfdia, klev) + dt*real(land(kidia:kfdia), real32)
  end subroutine

  subroutine heat_block(block, status)
    type(taskrun_block), intent(in) :: block
    integer, intent(inout) :: status
    real(real32), pointer, contiguous :: t(:, :)
    integer, pointer, contiguous :: land(:)
    double precision :: began
    call block%field(1, t)
    call block%field(2, land)
    call heat(1, block%columns, block%nproma, size(t, 2), real(block%parameters(1), real32), land, t)
    began = omp_get_wtime()
    do while (omp_get_wtime() < began + 2d-3)
    end do
    cpu_was_used(sched_getcpu()) = .true.
    if (block%index == 3) status = verdict
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: '//what
  end subroutine

end module

program scheme
  use legacy
  implicit none

  real(real32), target, save :: t(8, 3, 60) = 0, short(8, 2, 60) = 0
  real(real32), target, save :: plain(475, 3)
  integer, target, save :: land(8, 60) = 2
  type :: cell
    real(real32) :: t, q
  end type
  type(cell), target, save :: cells(8, 3, 60)
  real(real32), target, allocatable :: never(:, :, :)
  character(300) :: message, cpus
  type(taskrun_job) :: job
  type(taskrun_report) :: report
  integer :: stat

  call taskrun_add_codelet('heat', heat_block, &
                           [taskrun_port('T', taskrun_read_write, unit='K'), &
                            taskrun_port('land', taskrun_read, 'column', is_integer=.true.)], &
                           [taskrun_parameter('dt'), taskrun_parameter('unused', 1d0)], &
                           real_kind=real32, thread_safe=.true., flops=1d6)
  call job%create_from_text('heating', 'parameters { name: "dt" default: "1" } '// &
                            'dimensions [{ name: "column" size: "475" }, { name: "level" size: "3" }] '// &
                            'inputs: ["T", "land"] outputs: "T" steps { task { codelet: "heat" } } '// &
                            'format_version: 1')
  call get_command_argument(1, cpus)
  if (cpus /= '') call job%option('cpus', cpus)
  call job%bind('land', land)

  call job%bind('T', t(:, 1:2, :), stat=stat, errmsg=message)
  call expect(stat == taskrun_bad_input .and. message == "'T' is not contiguous", message)
  call job%bind('T', cells%t, stat=stat, errmsg=message)
  call expect(stat == taskrun_bad_input .and. message == "'T' is not contiguous", message)
  call job%bind('T', never, stat=stat, errmsg=message)
  call expect(stat == taskrun_bad_input .and. index(message, "'T'") > 0, message)
  call job%bind('T', short)
  call job%run(stat, message)
  call expect(stat == taskrun_bad_input .and. index(message, "'T' has the shape (8, 2, 60)") > 0, message)

  call job%bind('T', t)
  call job%run()
  call job%set('dt', 10)
  call job%start()
  call job%wait()
  call job%read('T', plain)
  call expect(all(nint(plain(:, 3)) == 22) .and. all(nint(plain(:, :2)) == 0), 'the heating')
  call expect(all(nint(t(4:, :, 60)) == 0), 'the padding')
  call job%report(report)
  call expect(report%plans == 1 .and. index(report%json, '"single"') > 0, report%json)

  verdict = 5
  call job%run(stat, message)
  call expect(stat == taskrun_run_failed .and. index(message, "'heat' failed: it returned 5") > 0, message)
  verdict = 0
  call job%run()
  call job%destroy()
  call job%run(stat, message)
  call expect(stat == taskrun_bad_input .and. index(message, 'stale') > 0, message)
  print '(i0)', count(cpu_was_used)
end program
