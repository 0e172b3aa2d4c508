file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
taskrun_layer(runtime ${sources})
target_link_libraries(taskrun_runtime
  PUBLIC taskrun_codelets taskrun_scheduler Threads::Threads
  PRIVATE PkgConfig::STARPU PkgConfig::NETCDF hdf5::hdf5 hdf5::hdf5_hl)
