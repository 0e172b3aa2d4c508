function(taskrun_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;$<$<BOOL:${TASKRUN_WERROR}>:-Werror>>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra;$<$<BOOL:${TASKRUN_WERROR}>:-Werror=all-warnings>>")
endfunction()

# Makes the current folder the library taskrun_NAME. Its headers are reached as NAME/header.hpp
# through a link that only its users have on their path, so a wrong include fails to build.
function(taskrun_layer name)
  add_library(taskrun_${name} STATIC ${ARGN})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(taskrun_${name} PUBLIC ${view})
  taskrun_warnings(taskrun_${name})
endfunction()
