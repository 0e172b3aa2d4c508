set(generated ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT graph.pb.cc graph.pb.h DEPENDS graph.proto
  COMMAND protobuf::protoc --cpp_out=${generated} -I${CMAKE_CURRENT_SOURCE_DIR} graph.proto)
add_library(taskrun_schema STATIC graph.pb.cc graph.pb.h)
target_include_directories(taskrun_schema SYSTEM PUBLIC ${generated})
target_link_libraries(taskrun_schema PUBLIC protobuf::libprotobuf)

# The shipped graphs are compiled in, so that a name works wherever the program lies.
file(GLOB shipped CONFIGURE_DEPENDS shipped/*.txtpb)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
set(entries "")
foreach(graph ${shipped})
  cmake_path(GET graph STEM name)
  file(READ ${graph} text)
  string(APPEND entries "      {\"${name}\", R\"graph(${text})graph\"},\n")
endforeach()
configure_file(shipped.cpp.in shipped.cpp @ONLY)

taskrun_layer(graphs dataflow.cpp dot.cpp error.cpp expression.cpp graph.cpp graph_file.cpp
  parameters.cpp problem.cpp scope.cpp shapes.cpp units.cpp ${generated}/shipped.cpp)
target_include_directories(taskrun_graphs SYSTEM PRIVATE ${UDUNITS_INCLUDE_DIR})
target_link_libraries(taskrun_graphs PUBLIC fmt::fmt
  PRIVATE taskrun_schema nlohmann_json::nlohmann_json ${UDUNITS_LIBRARY})
target_compile_definitions(taskrun_graphs PUBLIC TASKRUN_VERSION="${PROJECT_VERSION}")

install(FILES graph.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/taskrun)
install(FILES ${shipped} DESTINATION ${CMAKE_INSTALL_DATADIR}/taskrun/graphs)
