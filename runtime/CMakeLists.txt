file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(mpi_ranks|without_mpi).cpp")
taskrun_layer(runtime ${sources} ranks/$<IF:$<BOOL:${with_mpi}>,mpi_ranks,without_mpi>.cpp)
if(with_mpi)
  target_link_libraries(taskrun_runtime PRIVATE ${STARPU_MPI_LIBRARY} MPI::MPI_CXX)
endif()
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
