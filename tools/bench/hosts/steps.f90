! For `taskrun bench`: prints the seconds of each timed step of a graph, through Fortran.
!   steps GRAPH DEVICE THREADS COLUMNS NPROMA REPEATS
program steps
  use, intrinsic :: iso_fortran_env, only: real64, int64
  use taskrun
  implicit none

  real(real64), allocatable, target :: t(:, :, :), q(:, :, :), a(:, :, :), water(:, :, :, :), y(:)
  character(4096) :: words(6)
  type(taskrun_job) :: job
  integer :: i, columns, nproma, blocks, repeats
  integer(int64) :: before, after, rate
  logical :: on_gpu

  do i = 1, size(words)
    call get_command_argument(i, words(i))
  end do
  read (words(4:6), *) columns, nproma, repeats
  blocks = (columns + nproma - 1)/nproma
  on_gpu = words(2) (:4) == 'cuda'

  call job%create(words(1))
  call job%option('devices', words(2))
  call job%option('threads', words(3))
  call job%option('standard-case', 'true')
  call job%set('columns', columns)
  if (words(1) == 'physics') then
    allocate (t(nproma, 137, blocks), water(nproma, 137, 5, blocks))
    allocate (q, a, mold=t)
    call job%set('steps', 1)
    call job%bind('PT', t, on_gpu)
    call job%bind('PQ', q, on_gpu)
    call job%bind('PA', a, on_gpu)
    call job%bind('PCLV', water, on_gpu)
  else
    allocate (y(columns))
    call job%bind('y', y, on_gpu)
  end if
  call job%fill()
  call job%run()
  do i = 1, repeats
    call system_clock(before, rate)
    call job%run()
    call system_clock(after)
    print *, real(after - before, real64)/real(rate, real64)
  end do
  call job%destroy()
end program
