# shellcheck shell=bash
# Builds StarPU 1.4 from Debian's source package. Debian's binary has no CUDA driver, stops at
# four CPU workers and spins when idle.

# build_starpu PREFIX [CUDA_DIR] [MPICC]: works in the current folder.
build_starpu() {
  local prefix=$1 cuda=${2:-} mpicc=${3:-} with_cuda=(--disable-cuda) with_mpi=(--disable-mpi)
  [[ -z $mpicc ]] || with_mpi=(--with-mpicc="$mpicc")
  [[ -z $cuda ]] || with_cuda=(--with-cuda-dir="$cuda" --enable-maxcudadev=8)

  debian13_apt source --download-only starpu
  tar xf starpu_*.orig.tar.*
  cd starpu-*/ || return

  # CUDA 13 dropped cudaDeviceProp::computeMode; the mode that this line tests for is long gone.
  sed -i 's/props\[devid\].computeMode == cudaComputeModeExclusive/0/' src/drivers/cuda/driver_cuda.c
  # The first bus calibration resets every GPU, which would free a host model's device arrays.
  sed -i '/^\tcudaDeviceReset();$/d' src/core/perfmodel/perfmodel_bus.c
  # With workers that may sleep, StarPU waits out each kernel, and starts no copy meanwhile. It need
  # not: a worker stays awake while it has tasks.
  sed -i 's/if (worker->pipeline_length >= 1)$/if (0)/' src/drivers/cuda/driver_cuda.c
  # A worker must not sleep while a copy waits on any memory that it drives, a card's included.
  sed -i 's/if (!_starpu_check_that_no_data_request_exists(memnode))/\
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++)\
      if (_starpu_worker_drives_memory[worker->workerid][node] \&\&\
          !_starpu_check_that_no_data_request_exists(node))/' src/core/workers.c
  # Loading cuBLAS for helpers that taskrun never calls would cost each start 0.1 s and 200 MB.
  sed -i 's/^#ifdef STARPU_USE_CUDA/#if 0/' src/drivers/cuda/starpu_cublas{,_v2}.c
  sed -i 's/-lcudart -lcublas"/-lcudart"/' configure
  # A moved installation would warn at each start about a folder of sample models.
  sed -i '/_perf_model_add_dir(STARPU_SAMPLING_DIR/d' src/core/perfmodel/perfmodel.c
  # An idle worker and MPI's thread both poll, and a rank may have one core for all.
  sed -i 's/^\twhile(delay--)$/\tsched_yield();\n&/' src/drivers/driver_common/driver_common.c
  sed -i 's/STARPU_VALGRIND_YIELD();/sched_yield();/' mpi/src/mpi/starpu_mpi_mpi.c

  # Blocking drivers let idle workers sleep. The default limits are those of the building machine.
  ./configure --prefix="$prefix" "${with_cuda[@]}" "${with_mpi[@]}" --enable-blocking-drivers \
    --enable-maxcpus=256 --enable-maxnumanodes=4 --enable-maxnodes=16 --enable-blas-lib=none \
    --disable-{opencl,hip,fortran,openmp,papi,glpk,socl,starpufft,starpupy,parallel-worker,static} \
    --disable-build-{tests,examples,doc} CFLAGS=-O2 \
    ac_cv_lib_cusparse_cusparseCreate=no ac_cv_lib_cusolver_cusolverDnCreate=no
  make -j"$(nproc)" -C src install
  make install-data-am
  [[ -z $mpicc ]] || make -j"$(nproc)" -C mpi install
}
