# All layers make one shared library, so that the command, hosts and plug-ins share one catalog and
# one cost cache, which is kept by the identity of the build.
get_property(objects GLOBAL PROPERTY taskrun_objects)
add_library(taskrun_library SHARED)
set_target_properties(taskrun_library PROPERTIES
  OUTPUT_NAME taskrun
  EXPORT_NAME taskrun
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exported.map)
target_link_libraries(taskrun_library PRIVATE ${objects})
target_link_options(taskrun_library PRIVATE LINKER:--build-id LINKER:-Bsymbolic-functions
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exported.map)
target_compile_features(taskrun_library INTERFACE cxx_std_20)
target_include_directories(taskrun_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/interfaces/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
add_library(taskrun::taskrun ALIAS taskrun_library)

# The library with every layer's headers, for programs of this tree.
add_library(taskrun_internals INTERFACE)
target_include_directories(taskrun_internals INTERFACE
  $<TARGET_PROPERTY:taskrun_tools,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(taskrun_internals INTERFACE
  $<TARGET_PROPERTY:taskrun_tools,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(taskrun_internals INTERFACE
  taskrun_library fmt::fmt Threads::Threads $<TARGET_NAME_IF_EXISTS:CUDA::cudart>)
