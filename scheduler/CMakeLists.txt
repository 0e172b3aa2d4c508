taskrun_layer(scheduler accesses.cpp fusion.cpp placement.cpp plan.cpp stages.cpp storage.cpp)
target_link_libraries(taskrun_scheduler PUBLIC taskrun_graphs)
