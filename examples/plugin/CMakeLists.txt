cmake_minimum_required(VERSION 3.25)
project(relaxation LANGUAGES CXX)

find_package(taskrun 0.1 REQUIRED)
taskrun_add_plugin(relaxation relaxation.cpp)
