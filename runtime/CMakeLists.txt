file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
taskrun_layer(runtime ${sources})
target_link_libraries(taskrun_runtime
  PUBLIC taskrun_codelets taskrun_scheduler Threads::Threads
  PRIVATE CLI11::CLI11 PkgConfig::STARPU PkgConfig::NETCDF hdf5::hdf5 hdf5::hdf5_hl ${CMAKE_DL_LIBS})
if(eccodes_to_load) # it is loaded when a run needs it
  set_source_files_properties(files/grib_message.cpp PROPERTIES
    INCLUDE_DIRECTORIES ${ECCODES_INCLUDE_DIR}
    COMPILE_DEFINITIONS TASKRUN_ECCODES="${eccodes_to_load}")
endif()
set_source_files_properties(starpu_session.cpp PROPERTIES
  COMPILE_DEFINITIONS TASKRUN_OWN_STARPU=$<BOOL:${has_own_starpu}>)
