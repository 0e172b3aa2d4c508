taskrun_layer(runtime cache_folder.cpp chain_kernel.cpp cost_cache.cpp engine.cpp execution.cpp
  free_memory.cpp job.cpp metering.cpp recorder.cpp report.cpp script.cpp soundness.cpp starpu_session.cpp workspace.cpp
  calibration/calibrate.cpp calibration/curves.cpp calibration/overheads.cpp calibration/probe.cpp
  files/encoding.cpp files/array_file.cpp files/atomic_file.cpp files/classic_netcdf_file.cpp
  files/hdf5_file.cpp files/inputs.cpp files/matched_dataset.cpp files/output.cpp files/reference.cpp
  files/slabs.cpp files/write_queue.cpp)
target_link_libraries(taskrun_runtime
  PUBLIC taskrun_codelets taskrun_scheduler Threads::Threads
  PRIVATE PkgConfig::STARPU PkgConfig::NETCDF hdf5::hdf5 hdf5::hdf5_hl)
# The cost cache is kept by the identity of the build.
target_link_options(taskrun_runtime INTERFACE LINKER:--build-id)
