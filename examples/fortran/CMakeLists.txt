cmake_minimum_required(VERSION 3.25)
project(model LANGUAGES Fortran)

find_package(taskrun 0.1 REQUIRED)
find_package(OpenMP REQUIRED)
add_executable(model model.f90)
target_link_libraries(model PRIVATE taskrun::fortran OpenMP::OpenMP_Fortran)
