taskrun_layer(runtime engine.cpp execution.cpp finite.cpp job.cpp metering.cpp rotations.cpp
  script.cpp starpu_session.cpp workspace.cpp
  files/encoding.cpp files/array_file.cpp files/atomic_file.cpp files/classic_netcdf_file.cpp
  files/hdf5_file.cpp files/inputs.cpp files/matched_dataset.cpp files/output.cpp files/reference.cpp)
target_link_libraries(taskrun_runtime
  PUBLIC taskrun_codelets taskrun_scheduler Threads::Threads
  PRIVATE PkgConfig::STARPU PkgConfig::NETCDF hdf5::hdf5 hdf5::hdf5_hl)
