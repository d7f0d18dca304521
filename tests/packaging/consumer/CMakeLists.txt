# A user's project. run.sh copies it out of the checkout, with the quickstarts, and gets ragged3d in each way.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(WAY STREQUAL "find_package")
  find_package(ragged3d REQUIRED)
elseif(WAY STREQUAL "submodule")
  add_subdirectory(ragged3d)
elseif(WAY STREQUAL "fetch_content")
  include(FetchContent)
  FetchContent_Declare(ragged3d GIT_REPOSITORY ${RAGGED3D_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ragged3d)
endif()

add_executable(quickstart quickstart.cpp)
target_link_libraries(quickstart PRIVATE ragged3d::ragged3d)

if(WITH_CUDA)
  enable_language(CUDA)
  add_executable(quickstart-cuda quickstart.cu)
  target_link_libraries(quickstart-cuda PRIVATE ragged3d::cuda)
endif()
