! As replay.c.
program replay
  use, intrinsic :: iso_fortran_env, only: real64
  use taskrun
  implicit none

  real(real64), target, save :: temperature(24, 137, 5)
  character(4096) :: plan, input
  type(taskrun_job) :: job
  integer :: file

  call get_command_argument(1, plan)
  call get_command_argument(2, input)
  call job%create('physics')
  call job%option('plan', plan)
  call job%option('input', input)
  call job%set('columns', 100)
  call job%set('steps', 2)
  call job%bind('PT', temperature)
  call job%fill()
  call job%run()
  call job%destroy()
  open (newunit=file, file='state.raw', access='stream', status='replace')
  write (file) temperature
  close (file)
end program
