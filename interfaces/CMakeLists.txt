file(GLOB sources CONFIGURE_DEPENDS c/*.cpp cpp/*.cpp)
taskrun_layer(interfaces ${sources})
target_include_directories(taskrun_interfaces PUBLIC include)
target_link_libraries(taskrun_interfaces
  PUBLIC taskrun_reports PRIVATE taskrun_graph_schema CLI11::CLI11 nlohmann_json::nlohmann_json)
