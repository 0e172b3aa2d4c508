taskrun_layer(devices detect.cpp device.cpp
  cpu/cpu_device.cpp cpu/cpu_replay.cpp cpu/isa.cpp cpu/phases.cpp cpu/rapl.cpp cpu/stacks.cpp
  cpu/topology.cpp cuda/nvml.cpp patterns/median_dual.cpp patterns/mesh_codelet.cpp
  patterns/mesh_kernel.cpp patterns/strip_walk.cpp patterns/strips.cpp patterns/sweeping_kernel.cpp
  fpga/board_meter.cpp fpga/circuits.cpp fpga/columns_circuit.cpp fpga/dataflow.cpp
  fpga/detection.cpp fpga/fpga_device.cpp fpga/simulated_card.cpp fpga/traced.cpp
  optical/camera.cpp optical/filter_panel.cpp optical/modulators.cpp optical/optical_device.cpp)
target_link_libraries(taskrun_devices
  PUBLIC taskrun_graphs taskrun_patterns PRIVATE TBB::tbb PkgConfig::HWLOC
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

list(JOIN isas ",Isa::" built)
target_compile_definitions(taskrun_devices PRIVATE TASKRUN_BUILT_ISAS=Isa::${built})

if(with_cuda)
  target_sources(taskrun_devices PRIVATE cuda/branches.cpp cuda/capture.cu cuda/cuda_device.cpp
    cuda/host_interop.cpp)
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

if(TARGET taskrun_xrt)
  target_sources(taskrun_devices PRIVATE fpga/xrt_card.cpp)
  target_link_libraries(taskrun_devices PRIVATE taskrun_xrt)
else()
  target_sources(taskrun_devices PRIVATE fpga/without_xrt.cpp)
endif()
