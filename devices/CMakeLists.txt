taskrun_layer(devices detect.cpp device.cpp
  cpu/cpu_device.cpp cpu/cpu_replay.cpp cpu/isa.cpp cpu/phases.cpp cpu/rapl.cpp cpu/stacks.cpp
  cpu/topology.cpp cuda/nvml.cpp patterns/sweeping_kernel.cpp)
target_link_libraries(taskrun_devices
  PUBLIC taskrun_graphs taskrun_patterns PRIVATE TBB::tbb PkgConfig::HWLOC ${CMAKE_DL_LIBS})

list(JOIN isas ",Isa::" built)
target_compile_definitions(taskrun_devices PRIVATE TASKRUN_BUILT_ISAS=Isa::${built})

if(with_cuda)
  target_sources(taskrun_devices PRIVATE cuda/branches.cpp cuda/cuda_device.cpp cuda/host_interop.cpp)
  target_compile_definitions(taskrun_devices PUBLIC TASKRUN_CUDA)
  string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(SORT architectures COMPARE NATURAL)
  list(APPEND architectures 0) # for "native" and "all"
  list(GET architectures 0 oldest)
  set_source_files_properties(cuda/branches.cpp cuda/cuda_device.cpp PROPERTIES
    COMPILE_DEFINITIONS TASKRUN_OLDEST_GPU=${oldest})
  target_link_libraries(taskrun_devices PUBLIC CUDA::cudart)
else()
  target_sources(taskrun_devices PRIVATE cuda/without_cuda.cpp)
endif()
