cmake_minimum_required(VERSION 4.4)
project(ragged3d_tensorflow LANGUAGES CXX)
include(../../cmake/wrapper.cmake)

ask_framework(tensorflow "tensorflow as tf" "[tf.__version__, tf.test.is_built_with_cuda(), tf.sysconfig.get_include(),
              tf.sysconfig.get_lib(), *(flag for flag in tf.sysconfig.get_compile_flags() if flag.startswith('-D'))]")
list(POP_FRONT tensorflow version has_cuda headers libraries)
choose_backends(${has_cuda})

add_wrapper(ragged3d_tensorflow kernels.cpp)
record_version(ragged3d_tensorflow ${version})
target_sources(operators PRIVATE ops.cpp)
target_include_directories(operators SYSTEM PRIVATE ${headers})
# Its headers must be read as they were for its own build, which is one without assertions.
target_compile_definitions(operators PRIVATE ${tensorflow} NDEBUG)
target_compile_options(operators PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
target_link_libraries(operators PRIVATE ${libraries}/libtensorflow_framework.so.2)
