taskrun_schema(plan)
taskrun_schema(platform)
taskrun_embed(shipped_platforms platforms *.txtpb)

file(GLOB sources CONFIGURE_DEPENDS *.cpp fpga/*.cpp policies/*.cpp ranks/*.cpp)
taskrun_layer(scheduler ${sources} ${CMAKE_CURRENT_BINARY_DIR}/shipped_platforms.cpp)
target_link_libraries(taskrun_scheduler
  PUBLIC taskrun_graphs PRIVATE taskrun_plan_schema taskrun_platform_schema ZLIB::ZLIB)

install(DIRECTORY platforms DESTINATION ${CMAKE_INSTALL_DATADIR}/taskrun)
