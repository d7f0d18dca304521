find_package(Catch2 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP COMPONENTS CXX)
find_package(TBB QUIET)

option(RAGGED3D_TEST_OTHER_FLAGS "Also test the library as built with fast-math flags and for the oldest GPU" ON)

add_library(ragged3d_test_support OBJECT support/main.cpp support/random_clouds.cpp)
target_include_directories(ragged3d_test_support PUBLIC .)
target_link_libraries(ragged3d_test_support PUBLIC Catch2::Catch2 ragged3d::ragged3d ragged3d_example_data)
set_target_properties(ragged3d_test_support PROPERTIES UNITY_BUILD OFF)
set_property(SOURCE support/main.cpp PROPERTY COMPILE_OPTIONS ${quick_O0})

# The operators' tests are compiled once, and linked with each back end.
add_library(ragged3d_operator_tests OBJECT neighbors/arguments.cpp neighbors/hard_inputs.cpp neighbors/index.cpp
            neighbors/knn.cpp neighbors/memory.cpp neighbors/radius_search.cpp neighbors/scans.cpp
            voxels/arguments.cpp voxels/hard_inputs.cpp voxels/memory.cpp voxels/pooling.cpp voxels/scans.cpp
            voxels/voxelize.cpp sampling/farthest_point_sample.cpp sampling/interpolate.cpp sampling/mixing.cpp
            sampling/mixing_arguments.cpp neighbors/ball_query.cpp neighbors/invert_neighbors.cpp
            convolution/arguments.cpp convolution/conv_sites.cpp convolution/scans.cpp convolution/sparse_conv.cpp
            support/sites.cpp)
target_link_libraries(ragged3d_operator_tests PUBLIC ragged3d_test_support)
if(NOT RAGGED3D_QUICK_BUILD)
  target_precompile_headers(ragged3d_operator_tests PRIVATE support/calls.hpp)
endif()

function(add_backend name)
  add_executable(ragged3d-tests-${name} ${ARGN})
  target_link_libraries(ragged3d-tests-${name} PRIVATE ragged3d_operator_tests ragged3d_test_support)
endfunction()

# A run that lacks a GPU, an instruction set or the data exits with 77, and shows as skipped.
function(add_run name backend)
  add_test(NAME ${name} COMMAND ragged3d-tests-${backend} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_library(ragged3d_cpu_backend OBJECT support/cpu_backend.cpp)
target_link_libraries(ragged3d_cpu_backend PUBLIC ragged3d_test_support)

add_backend(cpu support/cpu_convolution.cpp convolution/cpu_only.cpp
            core/allocators.cpp core/executors.cpp core/status.cpp neighbors/cpu_only.cpp
            voxels/cpu_only.cpp sampling/cpu_only.cpp interop/eigen.cpp interop/executors.cpp)
target_link_libraries(ragged3d-tests-cpu PRIVATE ragged3d_cpu_backend Eigen3::Eigen)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ragged3d-tests-cpu PRIVATE OpenMP::OpenMP_CXX)
endif()
if(TBB_FOUND)
  target_link_libraries(ragged3d-tests-cpu PRIVATE TBB::tbb)
  target_compile_definitions(ragged3d-tests-cpu PRIVATE RAGGED3D_WITH_TBB)
endif()
set(backends cpu)

if(RAGGED3D_TEST_OTHER_FLAGS)
  add_backend(cpu-fast-math support/cpu_backend.cpp support/cpu_convolution.cpp)
  target_compile_options(ragged3d-tests-cpu-fast-math PRIVATE -O3 -ffast-math -march=native)
  list(APPEND backends cpu-fast-math)
endif()

foreach(backend ${backends})
  foreach(simd portable avx2 avx512)
    add_run(${backend}.${simd} ${backend})
    set_tests_properties(${backend}.${simd} PROPERTIES ENVIRONMENT RAGGED3D_TEST_SIMD=${simd})
  endforeach()
  add_run(${backend}.scans ${backend} [scans])
endforeach()
if(RAGGED3D_TEST_OTHER_FLAGS)
  set_property(TEST cpu-fast-math.portable cpu-fast-math.avx2 cpu-fast-math.avx512 APPEND PROPERTY ENVIRONMENT
               RAGGED3D_TEST_SEEDS=48)
endif()
add_run(cpu.adapters cpu [adapters])

if(with_cuda)
  # These call no kernel themselves, so both CUDA back ends share them.
  add_library(ragged3d_cuda_convolution_tests OBJECT convolution/cuda_only.cu)
  target_link_libraries(ragged3d_cuda_convolution_tests PUBLIC ragged3d::cuda ragged3d_test_support)

  add_backend(cuda support/cuda_backend.cu neighbors/cuda_only.cu voxels/cuda_only.cu sampling/cuda_only.cu
              support/cuda_convolution.cu interop/thrust.cu)
  target_link_libraries(ragged3d-tests-cuda PRIVATE ragged3d_cuda_convolution_tests)
  target_compile_definitions(ragged3d-tests-cuda PRIVATE RAGGED3D_TEST_HALVES)
  add_run(cuda cuda)
  add_run(cuda.scans cuda [scans])
  add_run(cuda.huge cuda [huge])

  if(RAGGED3D_TEST_OTHER_FLAGS)
    # Any newer GPU compiles this PTX when it loads it, and so runs the paths that are written for sm_75.
    add_backend(cuda-fast-math support/cuda_backend.cu support/cuda_convolution.cu)
    target_link_libraries(ragged3d-tests-cuda-fast-math PRIVATE ragged3d_cuda_convolution_tests)
    target_compile_options(ragged3d-tests-cuda-fast-math PRIVATE --use_fast_math)
    set_target_properties(ragged3d-tests-cuda-fast-math PROPERTIES CUDA_ARCHITECTURES 75-virtual)
    add_run(cuda-fast-math cuda-fast-math ~[denormals]~[.])
    add_run(cuda-fast-math.scans cuda-fast-math [scans])

    add_executable(ragged3d-tests-wrong-gpu packaging/wrong_gpu.cu)
    target_link_libraries(ragged3d-tests-wrong-gpu PRIVATE ragged3d::cuda ragged3d_example_data)
    set_target_properties(ragged3d-tests-wrong-gpu PROPERTIES CUDA_ARCHITECTURES 75-real)
    add_run(cuda.wrong_gpu wrong-gpu)
  endif()
endif()

if(RAGGED3D_BUILD_EXAMPLES)
  add_executable(ragged3d-tests-examples examples/npy.cpp examples/run.cpp)
  target_link_libraries(ragged3d-tests-examples PRIVATE ragged3d_cpu_backend ragged3d_test_support)
  target_compile_options(ragged3d-tests-examples PRIVATE ${quick_O0})
  add_dependencies(ragged3d-tests-examples ragged3d-run)
  add_run(examples examples)
  set_tests_properties(examples PROPERTIES ENVIRONMENT RAGGED3D_RUN=$<TARGET_FILE:ragged3d-run>)
  add_test(NAME demo COMMAND ragged3d-demo)
  add_test(NAME pointnet COMMAND ragged3d-pointnet)
  add_test(NAME unet COMMAND ragged3d-unet)
  if(with_cuda)
    add_test(NAME pillars COMMAND ragged3d-pillars)
    set_tests_properties(pillars PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()
