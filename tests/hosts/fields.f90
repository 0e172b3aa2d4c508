! Whole fields in a Fortran host's own arrays. It prints two points of the second field.
program fields
  use, intrinsic :: iso_fortran_env, only: real64
  use taskrun
  implicit none

  real(real64), target, save :: spec(20, 2) = 0, grid(32, 2)
  type(taskrun_job) :: job

  spec(1, :) = [1, 280]
  spec(3, 2) = 1/sqrt(3d0)  ! the sine of latitude
  call job%create('sh-inverse')
  call job%option('devices', 'cpu')
  call job%set('grid', 'f2')
  call job%bind('spec', spec)
  call job%bind('grid', grid)
  call job%run()
  call job%destroy()
  print '(2f11.6)', grid(1, 2), grid(32, 2)
end program
