cmake_minimum_required(VERSION 4.4)
project(ragged3d_jax LANGUAGES CXX)
include(../../cmake/wrapper.cmake)

ask_framework(jax "jax, importlib.util as modules" "[bool(modules.find_spec('jax_plugins')), jax.ffi.include_dir()]")
list(POP_FRONT jax has_gpu_plugin)
choose_backends(${has_gpu_plugin})
add_wrapper(ragged3d_jax handlers.cpp)
target_include_directories(operators SYSTEM PRIVATE ${jax})
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # XLA's C header names members after their types, which GCC refuses in C++.
  target_compile_options(operators PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-fpermissive)
endif()
