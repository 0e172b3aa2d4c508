# CPU kernels are compiled once for each instruction set in `isas`, and chosen at run time.
include(CheckCXXSourceCompiles)

set(isa_flags_portable "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(isa_flags_portable -mno-avx) # whatever other flags allow, each has its own register width
endif()
set(isa_flags_avx2 -mavx2 -mfma -mno-avx512f)
set(isa_flags_avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512cd -mfma
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>) # GCC 12 warns about its own intrinsics

set(wanted ${TASKRUN_ISAS})
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(wanted portable)
elseif(wanted STREQUAL "all")
  set(wanted portable avx2 avx512)
elseif(wanted STREQUAL "native")
  set(CMAKE_REQUIRED_FLAGS -march=native)
  set(wanted portable)
  foreach(pair "avx2;__AVX2__ && __FMA__" "avx512;__AVX512DQ__ && __AVX512BW__ && __AVX512VL__")
    list(GET pair 0 isa)
    list(GET pair 1 condition)
    check_cxx_source_compiles("#if ${condition}\nint main() {}\n#endif" NATIVE_HAS_${isa})
    if(NATIVE_HAS_${isa})
      set(wanted ${isa})
    endif()
  endforeach()
  unset(CMAKE_REQUIRED_FLAGS)
endif()

set(isas "") # narrowest first
foreach(isa portable avx2 avx512)
  if(isa IN_LIST wanted)
    list(APPEND isas ${isa})
  endif()
endforeach()
if(NOT isas)
  message(FATAL_ERROR "TASKRUN_ISAS is native, all, or some of portable;avx2;avx512")
endif()

# What a body of a pattern needs, a user's too: headers, and flags for each instruction set.
list(GET isas 0 narrowest)
list(TRANSFORM isas PREPEND TASKRUN_HAS_ OUTPUT_VARIABLE has_isas)
set(gpus "")
if(with_cuda)
  set(gpus ${CMAKE_CUDA_ARCHITECTURES})
endif()
add_library(taskrun_patterns INTERFACE)
add_library(taskrun::patterns ALIAS taskrun_patterns)
target_compile_definitions(taskrun_patterns INTERFACE ${has_isas} TASKRUN_NARROWEST_ISA=${narrowest})
target_include_directories(taskrun_patterns INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/graphs;${PROJECT_BINARY_DIR}/include/devices>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/taskrun/detail>)
target_include_directories(taskrun_patterns SYSTEM INTERFACE $<BUILD_INTERFACE:${XSIMD_INCLUDE_DIR}>)
set_target_properties(taskrun_patterns PROPERTIES
  TASKRUN_ISAS "${isas}" TASKRUN_CUDA_ARCHITECTURES "${gpus}"
  EXPORT_NAME patterns EXPORT_PROPERTIES "TASKRUN_ISAS;TASKRUN_CUDA_ARCHITECTURES")

foreach(isa ${isas})
  add_library(taskrun_isa_${isa} INTERFACE)
  add_library(taskrun::isa_${isa} ALIAS taskrun_isa_${isa})
  set_target_properties(taskrun_isa_${isa} PROPERTIES EXPORT_NAME isa_${isa})
  target_compile_definitions(taskrun_isa_${isa} INTERFACE TASKRUN_ISA=${isa})
  target_compile_options(taskrun_isa_${isa} INTERFACE ${isa_flags_${isa}}
    -O3 -ffp-contract=fast -fno-math-errno -fopenmp-simd)
  if(TASKRUN_SANITIZE) # checking each temporary of an inlined body takes GCC over ten minutes
    target_compile_options(taskrun_isa_${isa} INTERFACE
      -O1 -g0 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
  endif()
endforeach()
