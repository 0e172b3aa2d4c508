function(taskrun_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-Wall;-Wextra;$<$<BOOL:${TASKRUN_WERROR}>:-Werror>>"
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;$<$<BOOL:${TASKRUN_WERROR}>:-Werror>>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra;$<$<BOOL:${TASKRUN_WERROR}>:-Werror=all-warnings>>")
endfunction()

# Parsing these takes a third of a file's time.
function(taskrun_precompile target)
  foreach(header algorithm chrono cmath filesystem functional map memory mutex numeric optional set
      span string thread vector fmt/format.h ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

# Makes the current folder the library taskrun_NAME. Its headers are reached as NAME/header.hpp
# through a link that only its users have on their path, so a wrong include fails to build.
function(taskrun_layer name)
  add_library(taskrun_${name} OBJECT ${ARGN})
  set_property(GLOBAL APPEND PROPERTY taskrun_objects taskrun_${name})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(taskrun_${name} PUBLIC ${view})
  taskrun_warnings(taskrun_${name})
  taskrun_precompile(taskrun_${name})
endfunction()

# Makes NAME.proto of the current folder the library taskrun_NAME_schema, and installs the file.
# Protobuf knows it as taskrun/NAME.proto, since it aborts if a host has a file of the same name.
function(taskrun_schema name)
  add_custom_command(OUTPUT taskrun/${name}.pb.cc taskrun/${name}.pb.h DEPENDS ${name}.proto
    COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
      -Itaskrun=${CMAKE_CURRENT_SOURCE_DIR} taskrun/${name}.proto)
  add_library(taskrun_${name}_schema STATIC taskrun/${name}.pb.cc taskrun/${name}.pb.h)
  target_include_directories(taskrun_${name}_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(taskrun_${name}_schema PUBLIC protobuf::libprotobuf)
  install(FILES ${name}.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/taskrun)
endfunction()

# Writes GETTER.cpp, whose function gives the text of each file in FOLDER that matches a pattern, by
# its path there, without .txtpb. Such files are compiled in, so that they are found wherever the
# program lies.
function(taskrun_embed getter folder)
  cmake_path(ABSOLUTE_PATH folder OUTPUT_VARIABLE base)
  list(TRANSFORM ARGN PREPEND ${base}/)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file ${files})
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${base} OUTPUT_VARIABLE name)
    string(REPLACE .txtpb "" name ${name})
    file(READ ${file} text)
    string(APPEND entries "      {\"${name}\", R\"text(${text})text\"},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${getter}.cpp @ONLY)
endfunction()
