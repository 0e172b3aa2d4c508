# What `taskrun bench` starts to time the other languages. It finds them in the build tree.
if(TARGET taskrun::fortran)
  add_executable(bench-steps steps.f90)
  target_link_libraries(bench-steps PRIVATE taskrun::fortran)
  taskrun_warnings(bench-steps)
endif()

if(TASKRUN_PYTHON_MODULE)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS steps.py)
  file(READ steps.py script)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/python/bench-steps
    CONTENT "#!${Python_EXECUTABLE}\n${script}" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()
