# CPU kernels are compiled once for each instruction set in `isas`, and chosen at run time.
include(CheckCXXSourceCompiles)

set(isa_flags_portable "")
set(isa_flags_avx2 -mavx2 -mfma)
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

# Adds the sources to TARGET once for each instruction set.
function(taskrun_simd_sources target)
  foreach(isa ${isas})
    add_library(${target}_${isa} OBJECT ${ARGN})
    target_include_directories(${target}_${isa} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_link_libraries(${target}_${isa} PRIVATE taskrun_devices xsimd)
    target_compile_definitions(${target}_${isa} PRIVATE TASKRUN_ISA=${isa})
    target_compile_options(${target}_${isa} PRIVATE ${isa_flags_${isa}}
      -O3 -ffp-contract=fast -fno-math-errno -fopenmp-simd)
    if(TASKRUN_SANITIZE) # checking each temporary of an inlined body takes GCC over ten minutes
      target_compile_options(${target}_${isa} PRIVATE
        -O1 -g0 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
    endif()
    taskrun_warnings(${target}_${isa})
    set_property(GLOBAL APPEND PROPERTY taskrun_objects ${target}_${isa})
  endforeach()
endfunction()
