taskrun_layer(devices detect.cpp device.cpp
  cpu/cpu_device.cpp cpu/cpu_replay.cpp cpu/isa.cpp cpu/phases.cpp cpu/topology.cpp)
target_link_libraries(taskrun_devices PUBLIC taskrun_graphs PRIVATE TBB::tbb PkgConfig::HWLOC)

list(GET isas 0 narrowest)
list(TRANSFORM isas PREPEND TASKRUN_HAS_ OUTPUT_VARIABLE has_isas)
list(JOIN isas ",Isa::" built)
target_compile_definitions(taskrun_devices
  PUBLIC ${has_isas} TASKRUN_NARROWEST_ISA=${narrowest} PRIVATE TASKRUN_BUILT_ISAS=Isa::${built})

if(with_cuda)
  target_sources(taskrun_devices PRIVATE cuda/cuda_device.cpp)
  target_compile_definitions(taskrun_devices PUBLIC TASKRUN_CUDA)
  target_link_libraries(taskrun_devices PUBLIC CUDA::cudart)
else()
  target_sources(taskrun_devices PRIVATE cuda/without_cuda.cpp)
endif()
