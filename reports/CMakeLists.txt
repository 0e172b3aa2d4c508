file(GLOB sources CONFIGURE_DEPENDS *.cpp)
taskrun_layer(reports ${sources})
target_link_libraries(taskrun_reports PUBLIC taskrun_runtime PRIVATE nlohmann_json::nlohmann_json PNG::PNG)
