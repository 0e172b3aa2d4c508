find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 2.4 CONFIG REQUIRED)

nanobind_add_module(taskrun_python NOMINSIZE NB_SUPPRESS_WARNINGS
  module.cpp job_binding.cpp policy_binding.cpp)
target_link_libraries(taskrun_python PRIVATE taskrun_internals)
taskrun_warnings(taskrun_python)

# build/python is a folder for PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/taskrun)
file(GLOB files CONFIGURE_DEPENDS taskrun/*.py taskrun/*.pyi taskrun/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD) # the package's folder is the prefix
  set(destination .)
  install(FILES taskrun_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
else()
  set(destination lib/python3/dist-packages/taskrun)
endif()
file(RELATIVE_PATH to_lib ${CMAKE_INSTALL_PREFIX}/${destination} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(taskrun_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${to_lib})
install(TARGETS taskrun_python DESTINATION ${destination})
install(FILES ${files} DESTINATION ${destination})
