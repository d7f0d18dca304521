cmake_minimum_required(VERSION 4.4)
project(ragged3d_torch LANGUAGES CXX)
include(../../cmake/wrapper.cmake)

# PyTorch's own CMake package would need a CUDA toolkit even for a build without CUDA.
ask_framework(torch "torch, torch.utils.cpp_extension as paths"
              "[torch.__version__, bool(torch.version.cuda), paths.library_paths()[0], *paths.include_paths()]")
list(POP_FRONT torch version has_cuda libraries)
if(version VERSION_LESS 2.10)
  message(FATAL_ERROR "ragged3d_torch needs PyTorch 2.10 or later, but ${version} is installed.")
endif()
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
choose_backends(${has_cuda})

add_wrapper(ragged3d_torch csrc/convolution.cpp csrc/neighbors.cpp csrc/pooling.cpp csrc/sampling.cpp csrc/voxels.cpp)
record_version(ragged3d_torch ${version})
target_sources(operators PRIVATE csrc/autocast.cpp csrc/autograd.cpp csrc/eager.cpp csrc/scene.cpp
                                 csrc/schemas.cpp ../support/lidar_scene.cpp)
target_include_directories(operators PRIVATE ..)
target_include_directories(operators SYSTEM PRIVATE ${torch})
target_link_directories(operators PRIVATE ${libraries})
target_link_libraries(operators PRIVATE Python::Module c10 torch_cpu torch_python $<$<BOOL:${with_cuda}>:c10_cuda>)
target_compile_options(operators PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(version VERSION_GREATER_EQUAL 2.12)
  # Its headers need that.
  set_target_properties(operators PROPERTIES CXX_STANDARD 20 CUDA_STANDARD 20)
endif()
