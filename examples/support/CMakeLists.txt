# What the demo, ragged3d-run, the tests and the benchmark share.

add_library(ragged3d_example_data STATIC arguments.cpp cloud_files.cpp lidar_scene.cpp npy.cpp)
target_include_directories(ragged3d_example_data PUBLIC ..)

add_library(ragged3d_example_support STATIC EXCLUDE_FROM_ALL timed_operators.cpp)
target_link_libraries(ragged3d_example_support PUBLIC ragged3d::ragged3d ragged3d_example_data)
target_compile_options(ragged3d_example_support PRIVATE ${quick_O1} ${quick_no_kernels})
if(with_cuda)
  target_sources(ragged3d_example_support PRIVATE timed_operators.cu)
  target_compile_definitions(ragged3d_example_support PUBLIC RAGGED3D_EXAMPLES_WITH_CUDA)
  target_link_libraries(ragged3d_example_support PRIVATE ragged3d::cuda)
endif()
