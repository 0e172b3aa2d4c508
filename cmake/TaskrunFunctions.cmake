# For projects that use taskrun, installed or through FetchContent, and for taskrun itself.
include(CheckLanguage)

macro(taskrun_enable_cuda)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # unknown to CMake 3.25.1
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endmacro()

# The Fortran module, compiled by the project's own compiler, as taskrun::fortran.
function(taskrun_add_fortran source)
  add_library(taskrun_fortran STATIC ${source})
  add_library(taskrun::fortran ALIAS taskrun_fortran)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/taskrun-modules)
  set_target_properties(taskrun_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(taskrun_fortran INTERFACE ${modules})
  target_link_libraries(taskrun_fortran PUBLIC taskrun::taskrun)
endfunction()

# Makes an object library of the sources for each instruction set, and lists them in RESULT.
function(taskrun_for_each_isa target result)
  get_target_property(isas taskrun::patterns TASKRUN_ISAS)
  foreach(isa ${isas})
    add_library(${target}_${isa} OBJECT ${ARGN})
    target_link_libraries(${target}_${isa} PRIVATE taskrun::isa_${isa})
    taskrun_compile_like(${target}_${isa} ${target})
  endforeach()
  list(TRANSFORM isas PREPEND ${target}_)
  set(${result} ${isas} PARENT_SCOPE)
endfunction()

function(taskrun_compile_like objects target)
  target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${objects} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_STANDARD 20)
endfunction()

function(taskrun_add_codelet_objects target gpus)
  target_sources(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE taskrun::patterns taskrun::taskrun)
  taskrun_for_each_isa(${target} parts ${ARGN})
  if(gpus AND CMAKE_CUDA_COMPILER)
    set(includes "")
    foreach(source ${ARGN})
      cmake_path(ABSOLUTE_PATH source)
      string(APPEND includes "#include \"${source}\"\n")
    endforeach()
    file(CONFIGURE OUTPUT ${target}_cuda.cu CONTENT "${includes}")
    add_library(${target}_cuda OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}_cuda.cu)
    taskrun_compile_like(${target}_cuda ${target})
    target_compile_options(${target}_cuda PRIVATE --expt-relaxed-constexpr)
    target_compile_definitions(${target} PRIVATE TASKRUN_CUDA)
    set_target_properties(${target} ${target}_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Shared
      CUDA_STANDARD 20 CUDA_ARCHITECTURES "${gpus}" INSTALL_RPATH_USE_LINK_PATH ON)
    list(APPEND parts ${target}_cuda)
  elseif(gpus)
    message(WARNING "The codelets of ${target} will not run on GPUs: there is no nvcc")
  endif()
  target_link_libraries(${target} PRIVATE ${parts})
endfunction()

# taskrun_target_codelets(TARGET SOURCE...) adds files of TASKRUN_COLUMNS_CODELET to a program or a
# shared library, once. Both are macros, since a function cannot enable a language.
macro(taskrun_target_codelets target)
  get_target_property(taskrun_gpus taskrun::patterns TASKRUN_CUDA_ARCHITECTURES)
  if(taskrun_gpus)
    check_language(CUDA)
  endif()
  if(taskrun_gpus AND CMAKE_CUDA_COMPILER)
    taskrun_enable_cuda()
  endif()
  taskrun_add_codelet_objects(${target} "${taskrun_gpus}" ${ARGN})
endmacro()

# taskrun_add_plugin(NAME SOURCE...) makes NAME.so of them, for --plugin.
macro(taskrun_add_plugin name)
  add_library(${name} MODULE)
  set_target_properties(${name} PROPERTIES PREFIX "")
  taskrun_target_codelets(${name} ${ARGN})
endmacro()
