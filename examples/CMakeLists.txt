add_compile_options(${quick_O0} ${quick_no_kernels})

add_executable(ragged3d-quickstart quickstart.cpp)
target_link_libraries(ragged3d-quickstart PRIVATE ragged3d::ragged3d)

if(with_cuda)
  add_executable(ragged3d-quickstart-cuda quickstart.cu)
  target_link_libraries(ragged3d-quickstart-cuda PRIVATE ragged3d::cuda)
  add_executable(ragged3d-pillars pillars.cu)
  target_link_libraries(ragged3d-pillars PRIVATE ragged3d::cuda ragged3d_example_data)
endif()

foreach(network pointnet unet)
  add_executable(ragged3d-${network} ${network}.cpp)
  target_link_libraries(ragged3d-${network} PRIVATE ragged3d::ragged3d ragged3d_example_data)
endforeach()

add_executable(ragged3d-run run/main.cpp run/command.cpp run/conv.cpp)
target_link_libraries(ragged3d-run PRIVATE ragged3d_example_support)

add_executable(ragged3d-demo demo.cpp)
target_link_libraries(ragged3d-demo PRIVATE ragged3d_example_support)
add_custom_target(demo COMMAND ragged3d-demo USES_TERMINAL)
