add_executable(own-policy own_policy.cpp)
target_link_libraries(own-policy PRIVATE taskrun_internals)
taskrun_warnings(own-policy)
