# The installed tree, which can be moved, and the .deb.
include(CMakePackageConfigHelpers)

set(libdir ${CMAKE_INSTALL_LIBDIR})
set(datadir ${CMAKE_INSTALL_DATADIR}/taskrun)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_target_properties(taskrun PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} EXPORT_NAME command)
add_executable(taskrun::command ALIAS taskrun)

# Our StarPU and CUDA's runtime go into a folder of their own, out of other programs' way. A StarPU
# of the system's stays where it is.
set_target_properties(taskrun_library PROPERTIES INSTALL_RPATH $ORIGIN/taskrun)
function(taskrun_bundle library)
  file(REAL_PATH ${library} file)
  cmake_path(GET file FILENAME name)
  string(REGEX MATCH ".*\\.so\\.[0-9]+" soname ${name})
  install(FILES ${file} DESTINATION ${libdir}/taskrun RENAME ${soname})
endfunction()
if(has_own_starpu)
  taskrun_bundle(${STARPU_LIBDIR}/libstarpu-1.4.so)
  if(with_mpi)
    taskrun_bundle(${STARPU_MPI_LIBRARY})
  endif()
else()
  set_target_properties(taskrun_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
if(has_own_starpu AND STARPU_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  taskrun_bundle(${CUDA_cudart_LIBRARY})
  target_link_libraries(taskrun_library PRIVATE -Wl,--no-as-needed CUDA::cudart -Wl,--as-needed)
endif()

if(SKBUILD) # a wheel cannot hold links
  set(namelink NAMELINK_SKIP)
endif()
list(TRANSFORM isas PREPEND taskrun_isa_ OUTPUT_VARIABLE isa_targets)
install(TARGETS taskrun_library EXPORT taskrunTargets LIBRARY ${namelink})
install(TARGETS taskrun taskrun_patterns ${isa_targets} EXPORT taskrunTargets)
install(DIRECTORY interfaces/include/ TYPE INCLUDE)
foreach(header
    devices/choose_runner.hpp devices/device.hpp devices/kernel.hpp
    devices/cpu/columns_simd.hpp devices/cpu/isa.hpp devices/cpu/lanes.hpp devices/cpu/simd_math.hpp
    devices/cuda/check.hpp devices/cuda/columns.cuh devices/cuda/launch.cuh devices/cuda/math.cuh
    devices/patterns/columns.hpp devices/patterns/columns_kernel.hpp devices/patterns/inline.hpp
    devices/patterns/lane.hpp devices/patterns/profiles.hpp devices/patterns/sweeping_kernel.hpp
    devices/patterns/columns_body.hpp devices/patterns/columns_codelet.hpp devices/patterns/signature.hpp
    devices/fpga/circuits.hpp devices/fpga/columns_circuit.hpp devices/fpga/testbench.hpp devices/fpga/traced.hpp
    devices/fpga/chip/columns.hpp devices/fpga/chip/profiles.hpp devices/fpga/chip/word.hpp
    graphs/blocks.hpp graphs/circuit.hpp graphs/codelet.hpp graphs/design.hpp graphs/optics.hpp
    graphs/platform.hpp graphs/wiring.hpp)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/taskrun/detail/${folder})
endforeach()
install(FILES interfaces/fortran/taskrun.f90 DESTINATION ${datadir})
install(FILES LICENSE NOTICE tools/setup/starpu.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/taskrun)

set(config ${libdir}/cmake/taskrun)
configure_package_config_file(cmake/taskrunConfig.cmake.in package/taskrunConfig.cmake
  INSTALL_DESTINATION ${config} PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(package/taskrunConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT taskrunTargets NAMESPACE taskrun:: DESTINATION ${config})
install(FILES cmake/TaskrunFunctions.cmake ${PROJECT_BINARY_DIR}/package/taskrunConfig.cmake
  ${PROJECT_BINARY_DIR}/package/taskrunConfigVersion.cmake DESTINATION ${config})

function(taskrun_pkg_config package libraries module_folder)
  configure_file(cmake/taskrun.pc.in package/${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${package}.pc DESTINATION ${libdir}/pkgconfig)
endfunction()
if(NOT SKBUILD)
  taskrun_pkg_config(taskrun -ltaskrun "")
  if(NOT CMAKE_Fortran_COMPILER) # one may have been installed since the last look
    unset(CMAKE_Fortran_COMPILER CACHE)
  endif()
  check_language(Fortran)
endif()
if(CMAKE_Fortran_COMPILER AND NOT SKBUILD)
  enable_language(Fortran)
  taskrun_add_fortran(interfaces/fortran/taskrun.f90)
  taskrun_warnings(taskrun_fortran)
  install(TARGETS taskrun_fortran)
  install(FILES ${PROJECT_BINARY_DIR}/taskrun-modules/taskrun.mod
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/taskrun/fortran)
  taskrun_pkg_config(taskrun-fortran "-ltaskrun_fortran -ltaskrun" /taskrun/fortran)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The taskrun project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libeccodes0, libxsimd-dev, python3-numpy")
  include(CPack)
endif()
