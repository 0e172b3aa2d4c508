taskrun_schema(graph)
taskrun_embed(shipped_graphs shipped *.txtpb)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
taskrun_layer(graphs ${sources} ${CMAKE_CURRENT_BINARY_DIR}/shipped_graphs.cpp)
target_include_directories(taskrun_graphs SYSTEM PRIVATE ${UDUNITS_INCLUDE_DIR})
target_link_libraries(taskrun_graphs PUBLIC fmt::fmt
  PRIVATE taskrun_graph_schema nlohmann_json::nlohmann_json ${UDUNITS_LIBRARY})
target_compile_definitions(taskrun_graphs PUBLIC TASKRUN_VERSION="${PROJECT_VERSION}")

install(DIRECTORY shipped/ DESTINATION ${CMAKE_INSTALL_DATADIR}/taskrun/graphs)
