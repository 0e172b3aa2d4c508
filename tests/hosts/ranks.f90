! A Fortran host whose ranks own uneven parts of a mesh. It prints the sum of squares of the tracer,
! and then how a square's corners are partitioned.
program ranks
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use mpi_f08
  use taskrun
  implicit none

  integer, parameter :: nodes = 544, levels = 3
  real(real64), parameter :: corners(2, 4) = reshape([0, 0, 1, 1, 0, 1, 1, 0], [2, 4])
  real(real64), allocatable, target :: psi(:, :)
  real(real64) :: squares
  integer(int64), allocatable :: order(:)
  integer(int32), allocatable :: parts(:)
  integer(int64) :: first
  integer :: provided, rank, count, own, node, step
  type(taskrun_job) :: job

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, count)
  own = merge(nodes - 37*(count - 1), 37, rank == 0)

  call job%create('mpdata')
  call job%option('devices', 'cpu')
  call job%option('standard-case', 'true')
  call job%option('quiet', 'true')
  call job%use_communicator(MPI_COMM_WORLD%mpi_val)
  call job%own('node', own, first)
  call job%set('grid', 'O8')
  call job%set('steps', 2)
  call job%set('dt', 3000)
  psi = spread([(sin(real(first + node, real64)), node=0, own - 1)], 1, levels)
  call job%bind('psi', psi)
  do step = 1, 3
    call job%run()
  end do
  call job%destroy()

  call MPI_Reduce(sum(psi**2), squares, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
  call taskrun_curve_order(corners, order)
  call taskrun_partition(corners, [1d0, 1d0], parts, weights=[3d0, 1d0, 1d0, 1d0])
  if (rank == 0) print '(f16.10, 8i2)', squares, order, parts
  call MPI_Finalize()
end program
