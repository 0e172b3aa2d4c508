file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
taskrun_layer(runtime ${sources})
target_link_libraries(taskrun_runtime
  PUBLIC taskrun_codelets taskrun_scheduler Threads::Threads
  PRIVATE CLI11::CLI11 PkgConfig::STARPU PkgConfig::NETCDF hdf5::hdf5 hdf5::hdf5_hl)
set_source_files_properties(starpu_session.cpp PROPERTIES
  COMPILE_DEFINITIONS TASKRUN_OWN_STARPU=$<BOOL:${has_own_starpu}>)
