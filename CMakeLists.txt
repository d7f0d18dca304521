cmake_minimum_required(VERSION 4.4)
project(ragged3d VERSION 0.0.1 DESCRIPTION "Point-cloud operators for CPU and CUDA" LANGUAGES CXX)

include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_library(ragged3d INTERFACE)
add_library(ragged3d::ragged3d ALIAS ragged3d)
target_include_directories(ragged3d INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ragged3d INTERFACE cxx_std_17)
target_link_libraries(ragged3d INTERFACE Threads::Threads)

# CUB, Thrust and the runtime come with nvcc, so this target needs no search for a toolkit and always exists.
add_library(ragged3d_cuda INTERFACE)
add_library(ragged3d::cuda ALIAS ragged3d_cuda)
set_target_properties(ragged3d_cuda PROPERTIES EXPORT_NAME cuda)
target_compile_features(ragged3d_cuda INTERFACE cuda_std_17)
target_link_libraries(ragged3d_cuda INTERFACE ragged3d)

option(RAGGED3D_BUILD_TESTS "Build the tests (needs Catch2 and Eigen)" OFF)
option(RAGGED3D_BUILD_EXAMPLES "Build the examples and ragged3d-run" OFF)
option(RAGGED3D_BUILD_BENCHMARKS "Build ragged3d-benchmark" OFF)
set(RAGGED3D_ENABLE_CUDA AUTO CACHE STRING "Build the CUDA side of those programs: ON, OFF, or AUTO for where nvcc is")
option(RAGGED3D_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(RAGGED3D_INSTALL)
  include(cmake/install.cmake)
endif()

if(RAGGED3D_BUILD_TESTS OR RAGGED3D_BUILD_EXAMPLES OR RAGGED3D_BUILD_BENCHMARKS)
  include(cmake/programs.cmake)
  add_subdirectory(examples/support)
endif()
if(RAGGED3D_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RAGGED3D_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RAGGED3D_BUILD_BENCHMARKS)
  add_subdirectory(tests/benchmarks)
endif()
