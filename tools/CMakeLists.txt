taskrun_embed(kernel_headers ${PROJECT_SOURCE_DIR} graphs/coefficients.hpp graphs/wiring.hpp
  devices/fpga/chip/*.hpp devices/patterns/*.hpp codelets/*/*.hpp codelets/*/*.inc)

file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp command/*.cpp vitis/*.cpp)
taskrun_layer(tools ${sources} ${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.cpp)
target_link_libraries(taskrun_tools
  PUBLIC taskrun_interfaces PRIVATE CLI11::CLI11 TBB::tbb)
if(TASKFLOW_INCLUDE_DIR)
  target_include_directories(taskrun_tools SYSTEM PRIVATE ${TASKFLOW_INCLUDE_DIR})
  set_source_files_properties(bench/peers.cpp PROPERTIES COMPILE_DEFINITIONS TASKRUN_TASKFLOW)
endif()
set_source_files_properties(bench/peers.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

add_executable(taskrun main.cpp)
target_link_libraries(taskrun PRIVATE taskrun_internals)
taskrun_warnings(taskrun)

set(graph_folder ${PROJECT_BINARY_DIR}/share/taskrun/graphs)
file(MAKE_DIRECTORY ${graph_folder})
file(GLOB shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/graphs/shipped/*.txtpb)
foreach(graph ${shipped})
  cmake_path(GET graph STEM name)
  add_custom_command(OUTPUT ${graph_folder}/${name}.pb DEPENDS taskrun
    COMMAND taskrun convert ${name} ${graph_folder}/${name}.pb)
  list(APPEND binary_graphs ${graph_folder}/${name}.pb)
endforeach()
add_custom_target(shipped_graphs ALL DEPENDS ${binary_graphs})
install(FILES ${binary_graphs} DESTINATION ${CMAKE_INSTALL_DATADIR}/taskrun/graphs)
