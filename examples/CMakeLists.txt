add_executable(own-policy own_policy.cpp)
target_link_libraries(own-policy PRIVATE taskrun_internals)
taskrun_warnings(own-policy)

# The folders are projects of their own, for an installed taskrun. The linters see them here.
if(TASKRUN_TESTS)
  taskrun_add_plugin(relaxation plugin/relaxation.cpp)
  taskrun_warnings(relaxation)
  add_library(host_example OBJECT cpp/host.cpp)
  target_link_libraries(host_example PRIVATE taskrun::taskrun)
  taskrun_warnings(host_example)
endif()
