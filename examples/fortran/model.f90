! A model with OpenMP that steps `physics` in its own arrays, with a scheme of its own in between.
program model
  use, intrinsic :: iso_fortran_env, only: real64
  use taskrun
  implicit none

  integer, parameter :: columns = 500, levels = 60, nproma = 24, steps = 6
  integer, parameter :: blocks = (columns + nproma - 1)/nproma
  real(real64), parameter :: dt = 450
  real(real64), allocatable, target :: t(:, :, :), q(:, :, :), precipitation(:)
  type(taskrun_job) :: job
  integer :: step, block

  allocate (t(nproma, levels, blocks), q(nproma, levels, blocks), precipitation(columns))

  call job%create('physics')
  call job%option('cpus', 'all')            ! OMP_PROC_BIND leaves this thread one core
  call job%option('standard-case', 'true')  ! for the arrays that this model does not have
  call job%set('columns', columns)
  call job%set('steps', 1)
  call job%set('dt', dt)
  call job%bind('PT', t)
  call job%bind('PQ', q)
  call job%bind('precipitation', precipitation)
  call job%fill()

  do step = 1, steps
    call job%run()
    !$omp parallel do
    do block = 1, blocks
      call moisten(min(nproma, columns - (block - 1)*nproma), t(:, :, block), q(:, :, block))
    end do
    print '(a, i2, a, f8.3, a, f8.5, a)', 'step', step, ':', t(1, levels, 1), ' K,', &
      sum(precipitation)/columns, ' mm of precipitation'
  end do
  call job%destroy()

contains

  ! Evaporation from a wet surface relaxes the lowest layer towards saturation.
  pure subroutine moisten(valid, t, q)
    integer, intent(in) :: valid
    real(real64), intent(in) :: t(:, :)
    real(real64), intent(inout) :: q(:, :)
    real(real64), parameter :: day = 86400
    real(real64) :: saturation(valid)
    saturation = 3.8e-3_real64*exp(17.5_real64*(t(:valid, levels) - 273)/(t(:valid, levels) - 32))
    q(:valid, levels) = q(:valid, levels) + dt/day*max(saturation - q(:valid, levels), 0.0_real64)
  end subroutine

end program
