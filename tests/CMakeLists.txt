find_package(GTest REQUIRED)

add_library(auditor_objects OBJECT support/auditor.cpp support/plan_checker.cpp)
target_include_directories(auditor_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(auditor_objects PUBLIC taskrun_internals)
add_library(auditor MODULE)
target_link_libraries(auditor PRIVATE auditor_objects)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(taskrun-tests ${sources} support/support.cpp)
target_include_directories(taskrun-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(taskrun-tests PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1;-ffp-contract=off>")
taskrun_precompile(taskrun-tests gmock/gmock.h)
target_link_libraries(taskrun-tests PRIVATE auditor_objects GTest::gmock_main hdf5::hdf5 hdf5::hdf5_hl)
set_source_files_properties(devices/median_dual_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TASKRUN_SOURCE="${PROJECT_SOURCE_DIR}")
if(with_cuda)
  target_sources(taskrun-tests PRIVATE support/test_kernels.cu)
endif()

add_subdirectory(hosts)
add_subdirectory(vitis)

find_program(TASKRUN_PYTHON python3 HINTS /usr/bin REQUIRED
  DOC "A Python with pytest, pytest-xdist, h5py, xarray, netCDF4 and Matplotlib")
add_test(NAME library COMMAND taskrun-tests)
add_test(NAME command COMMAND ${TASKRUN_PYTHON} -m pytest -n 2 ${CMAKE_CURRENT_SOURCE_DIR}/command)
set_tests_properties(command PROPERTIES ENVIRONMENT TASKRUN=$<TARGET_FILE:taskrun>)
