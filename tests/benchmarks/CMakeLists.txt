set(drivers main.cpp clouds.cpp search.cpp voxels.cpp sampling.cpp pointnet.cpp convolution.cpp peers/python.cpp)
set(timed timed_voxels.cpp timed_pointnet.cpp timed_layers.cpp timed_lookups.cpp)
add_executable(ragged3d-benchmark ${drivers} ${timed})
# A driver that saw the timed templates would instantiate them for the GPU.
set_target_properties(ragged3d-benchmark PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${drivers} PROPERTIES UNITY_GROUP drivers)
set_source_files_properties(${timed} PROPERTIES UNITY_GROUP timed)
if(RAGGED3D_QUICK_BUILD)
  # GCC takes the sources of a unit for headers, where their unnamed namespaces would be a mistake.
  target_compile_options(ragged3d-benchmark PRIVATE ${quick_O1} $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
target_compile_definitions(ragged3d-benchmark PRIVATE RAGGED3D_PEERS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/peers")
if(with_cuda)
  list(TRANSFORM timed REPLACE cpp$ cu)
  target_sources(ragged3d-benchmark PRIVATE ${timed})
  set_source_files_properties(${timed} PROPERTIES UNITY_GROUP timed)
endif()
target_include_directories(ragged3d-benchmark PRIVATE .)
target_link_libraries(ragged3d-benchmark PRIVATE ragged3d_example_support)

if(with_cuda)
  add_library(ragged3d-direct-calls MODULE EXCLUDE_FROM_ALL pytorch/direct_calls.cu)
  set_target_properties(ragged3d-direct-calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                                         CUDA_VISIBILITY_PRESET hidden)
  target_link_libraries(ragged3d-direct-calls PRIVATE ragged3d::cuda)
endif()

# Peers get the flags that suit them best. ragged3d gets the build type's alone.
set(RAGGED3D_PEER_FLAGS "-O3;-march=native" CACHE STRING "Compiler flags for the benchmark's CPU peers")

# A peer is a library of its own, so that its headers and flags touch nothing else.
function(add_peer name sources)
  string(TOUPPER ${name} upper_name)
  list(TRANSFORM sources PREPEND peers/)
  add_library(ragged3d_peer_${name} STATIC ${sources})
  target_include_directories(ragged3d_peer_${name} PRIVATE .)
  target_compile_options(ragged3d_peer_${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${RAGGED3D_PEER_FLAGS}>"
                         ${quick_no_kernels})
  target_link_libraries(ragged3d_peer_${name} PRIVATE ragged3d::ragged3d ragged3d_example_data ${ARGN})
  target_link_libraries(ragged3d-benchmark PRIVATE ragged3d_peer_${name})
  target_compile_definitions(ragged3d-benchmark PRIVATE RAGGED3D_WITH_${upper_name})
  message(STATUS "Benchmark peer: ${name}")
endfunction()

if(with_cuda)
  add_peer(brute_force "brute_force.cpp;brute_force.cu" ragged3d::cuda)
else()
  add_peer(brute_force brute_force.cpp)
endif()

find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp)
if(NANOFLANN_INCLUDE_DIR)
  add_peer(nanoflann nanoflann.cpp)
  target_include_directories(ragged3d_peer_nanoflann SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
endif()

find_path(OPEN3D_INCLUDE_DIR open3d/core/nns/FixedRadiusSearchImpl.h)
find_package(Eigen3 QUIET NO_MODULE)
find_package(TBB QUIET)
if(OPEN3D_INCLUDE_DIR AND Eigen3_FOUND AND TBB_FOUND)
  add_peer(open3d_cpu "open3d.cpp;open3d_voxels.cpp;open3d_inversion.cpp;open3d_conv.cpp" Eigen3::Eigen TBB::tbb)
  target_include_directories(ragged3d_peer_open3d_cpu SYSTEM PRIVATE ${OPEN3D_INCLUDE_DIR})
  # GCC 12 gives this warning inside its own AVX-512 header, which Open3D's pooling reaches through Eigen.
  target_compile_options(ragged3d_peer_open3d_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
if(OPEN3D_INCLUDE_DIR AND with_cuda)
  add_peer(open3d_cuda "open3d.cu;open3d_voxels.cu;open3d_inversion.cu" ragged3d::cuda)
  target_include_directories(ragged3d_peer_open3d_cuda SYSTEM PRIVATE ${OPEN3D_INCLUDE_DIR})
  target_compile_options(ragged3d_peer_open3d_cuda PRIVATE --expt-relaxed-constexpr -w)
endif()

if(RAGGED3D_BUILD_TESTS)
  add_test(NAME benchmark.agrees_with_peers COMMAND ragged3d-benchmark --device cpu --only sweep/ --repeat 1)
endif()
