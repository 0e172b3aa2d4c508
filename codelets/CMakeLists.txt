# Each folder is a family of codelets. Its codelets.cpp defines add_FOLDER_codelets(Catalog&), its
# simd.cpp is compiled once for each instruction set, and its .cu files where there is CUDA.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS */simd.cpp)
file(GLOB cuda_sources CONFIGURE_DEPENDS */*.cu)
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */codelets.cpp)
list(REMOVE_ITEM sources ${simd_sources})

foreach(family ${families})
  cmake_path(GET family PARENT_PATH name)
  string(APPEND declarations "void add_${name}_codelets(Catalog&);\n")
  string(APPEND calls "    add_${name}_codelets(catalog);\n")
endforeach()
configure_file(catalog.cpp.in catalog.cpp @ONLY)

taskrun_layer(codelets ${sources} ${CMAKE_CURRENT_BINARY_DIR}/catalog.cpp)
target_link_libraries(taskrun_codelets PUBLIC taskrun_devices PRIVATE Eigen3::Eigen)
# As an FPGA's operators round.
target_compile_options(taskrun_codelets PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
# A mesh's cell is compiled in several manners, and tiles decide which one runs. GCC would fuse
# different products in each.
set_source_files_properties(mesh/simd.cpp mpdata/simd.cpp gcr/simd.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=off)
taskrun_for_each_isa(taskrun_codelets kernels ${simd_sources})
set_property(GLOBAL APPEND PROPERTY taskrun_objects ${kernels})
foreach(objects ${kernels})
  target_compile_options(${objects} PRIVATE -Wno-psabi) # wide vectors pass only between inlined functions
  taskrun_warnings(${objects})
endforeach()
if(with_cuda)
  target_sources(taskrun_codelets PRIVATE ${cuda_sources})
  target_compile_options(taskrun_codelets PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo>")
endif()
