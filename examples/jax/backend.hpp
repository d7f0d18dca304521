#pragma once

// A ragged3d context on XLA's threads, or on its stream and its scratch memory. handlers.cpp is compiled once for each
// back end, and this is all that differs.

#include <xla/ffi/api/ffi.h>

#ifdef __CUDACC__
#include <ragged3d/neighbors/knn.cuh>
#include <ragged3d/neighbors/radius_search.cuh>
#include <ragged3d/voxels/hard_voxelize.cuh>
#define RAGGED3D_JAX_SYMBOL(name) ragged3d_cuda_##name
#else
#include <ragged3d/interop/scheduler.hpp>
#include <ragged3d/neighbors/knn.hpp>
#include <ragged3d/neighbors/radius_search.hpp>
#include <ragged3d/voxels/hard_voxelize.hpp>
#define RAGGED3D_JAX_SYMBOL(name) ragged3d_cpu_##name
#endif

namespace ragged3d_jax {

namespace ffi = xla::ffi;

/// An output that overflows is no error here, since only the CPU could raise one. The caller gets the size it needs.
inline ffi::Error error_of(const ragged3d::status& outcome) {
  using ragged3d::status_code;
  if (outcome.ok() || outcome.code() == status_code::capacity_exceeded) return ffi::Error::Success();
  if (outcome.code() == status_code::out_of_memory) return {ffi::ErrorCode::kResourceExhausted, outcome.message()};
  return {outcome.code() == status_code::cuda_error ? ffi::ErrorCode::kInternal : ffi::ErrorCode::kInvalidArgument,
          outcome.message()};
}

#ifdef __CUDACC__

inline namespace on_cuda {

using context = ragged3d::cuda_context;

struct scratch_allocator {
  ffi::ScratchAllocator& from;

  void* allocate(std::size_t bytes, std::size_t alignment) { return from.Allocate(bytes, alignment).value_or(nullptr); }
};

inline auto bind_backend() {
  return ffi::Ffi::Bind().Ctx<ffi::PlatformStream<cudaStream_t>>().Ctx<ffi::ScratchAllocator>();
}

/// A handler that calls work(a context, its other arguments). Nothing reads the flag word, so nothing clears it: these
/// calls take no data that can be bad.
template <class... Arguments>
auto with_context(ragged3d::status (*work)(const context&, Arguments...)) {
  return [work](cudaStream_t stream, ffi::ScratchAllocator scratch, Arguments... arguments) {
    scratch_allocator allocator{scratch};
    auto* const flags = static_cast<std::uint32_t*>(allocator.allocate(sizeof(std::uint32_t), alignof(std::uint32_t)));
    if (flags == nullptr) return ffi::Error(ffi::ErrorCode::kResourceExhausted, "there is no memory for the scratch");
    return error_of(work({stream, allocator, flags}, arguments...));
  };
}

}  // namespace on_cuda

#else

inline namespace on_cpu {

using context = ragged3d::cpu_context;

inline auto bind_backend() { return ffi::Ffi::Bind().Ctx<ffi::ThreadPool>(); }

template <class... Arguments>
auto with_context(ragged3d::status (*work)(const context&, Arguments...)) {
  return [work](ffi::ThreadPool pool, Arguments... arguments) {
    const ragged3d::scheduling_executor threads(static_cast<int>(pool.num_threads()),
                                                [&](auto job) { pool.Schedule(std::move(job)); });
    return error_of(work(context{threads}, arguments...));
  };
}

}  // namespace on_cpu

#endif

}  // namespace ragged3d_jax
