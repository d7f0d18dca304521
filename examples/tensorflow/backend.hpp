#pragma once

// A ragged3d context on TensorFlow's allocator, and on its threads or its stream. kernels.cpp is compiled once for each
// back end, and this is all that differs.

#ifdef __CUDACC__
#define EIGEN_USE_GPU
#include <ragged3d/neighbors/radius_search.cuh>
#include <ragged3d/sampling/three_interpolate.cuh>
#include <ragged3d/sampling/three_nn.cuh>
#else
#include <ragged3d/interop/scheduler.hpp>
#include <ragged3d/neighbors/radius_search.hpp>
#include <ragged3d/sampling/three_interpolate.hpp>
#include <ragged3d/sampling/three_nn.hpp>
#endif

#include <tensorflow/core/framework/op_kernel.h>
#include <tensorflow/core/platform/threadpool.h>

namespace ragged3d_tensorflow {

namespace tf = tensorflow;

/// One temporary tensor. TensorFlow's allocators order its release on the stream.
struct scratch_allocator {
  tf::OpKernelContext* op;
  tf::Tensor held = {};

  void* allocate(std::size_t bytes, std::size_t /*alignment*/) {
    return op->allocate_temp(tf::DT_UINT8, {static_cast<std::int64_t>(bytes)}, &held).ok() ? held.data() : nullptr;
  }
};

#ifdef __CUDACC__

inline namespace on_cuda {

using context = ragged3d::cuda_context;
inline constexpr const char* device_name = "GPU";
inline constexpr auto splits_at = ragged3d::device_splits;

/// Returns work(a context).
template <class Work>
ragged3d::status with_context(tf::OpKernelContext* op, const Work& work) {
  const cudaStream_t stream = op->eigen_gpu_device().stream();
  scratch_allocator for_flags{op};
  scratch_allocator scratch{op};
  auto* const flags = static_cast<std::uint32_t*>(for_flags.allocate(sizeof(std::uint32_t), alignof(std::uint32_t)));
  if (flags == nullptr) return {ragged3d::status_code::out_of_memory, "allocator", "it gave no memory for the flags"};
  const cudaError_t cleared = cudaMemsetAsync(flags, 0, sizeof(*flags), stream);
  if (cleared != cudaSuccess) return {ragged3d::status_code::cuda_error, "flags", cudaGetErrorString(cleared), cleared};
  return work(context{stream, scratch, flags});
}

}  // namespace on_cuda

#else

inline namespace on_cpu {

using context = ragged3d::cpu_context;
inline constexpr const char* device_name = "CPU";
inline constexpr auto splits_at = ragged3d::host_splits;

template <class Work>
ragged3d::status with_context(tf::OpKernelContext* op, const Work& work) {
  const auto& pool = *op->device()->tensorflow_cpu_worker_threads();
  const ragged3d::scheduling_executor threads(pool.num_threads,
                                              [&](auto job) { pool.workers->Schedule(std::move(job)); });
  scratch_allocator scratch{op};
  return work(context{threads, scratch});
}

}  // namespace on_cpu

#endif

}  // namespace ragged3d_tensorflow
