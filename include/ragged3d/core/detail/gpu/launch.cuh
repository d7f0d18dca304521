#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/gpu/runtime.cuh"
#include "ragged3d/core/status.hpp"

namespace ragged3d::detail::gpu {

enum class launch_kind {
  plain,
  cooperative,  ///< All the blocks run at once, and may wait for each other.
  /// It starts as soon as the blocks of the kernel before it have ended, while that one's writes are still on their
  /// way, which saves about a microsecond. Each thread must call await_previous_kernel() before it reads them.
  early,
};

struct launch_shape {
  std::uint32_t blocks;
  std::uint32_t threads;
  launch_kind kind = launch_kind::plain;
  std::uint32_t shared_bytes = 0;  ///< Dynamic shared memory.

  [[nodiscard]] launch_shape early() const { return {blocks, threads, launch_kind::early, shared_bytes}; }
};

__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// Lets an early launch start while this kernel still runs. What that reads before it awaits this one must be older.
__device__ __forceinline__ void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// For kernels with no needs of their own.
inline constexpr std::uint32_t plain_block_threads = 256;

/// What any kernel may have. One that takes more must have no static shared memory.
inline constexpr std::uint32_t plain_shared_bytes = 48 * 1024;

/// A thread for each element, or for each `per_thread` of them.
inline launch_shape threads_for(std::int64_t elements, std::int64_t per_thread = 1) {
  return {static_cast<std::uint32_t>(divide_up(elements, per_thread * plain_block_threads)), plain_block_threads};
}

__device__ __forceinline__ std::uint32_t thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Reports this launch's own error, whatever an earlier call left in the runtime's last-error slot.
template <class... Parameters, class... Arguments>
status launch(void (*kernel)(Parameters...), launch_shape shape, cudaStream_t stream, const Arguments&... arguments) {
  if (shape.blocks == 0) return {};
  if (shape.shared_bytes > plain_shared_bytes) {
    // Always the device's limit, so that calls from other threads cannot lower it.
    int most = 0;
    RAGGED3D_TRY(device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, most));
    RAGGED3D_TRY(status_of(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
                           "launching a kernel"));
  }
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeIgnore;
  if (shape.kind == launch_kind::cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else if (shape.kind == launch_kind::early) {
    // A newer GPU may be running code that was compiled for an older one, and so cannot wait.
    cudaFuncAttributes compiled = {};
    RAGGED3D_TRY(status_of(cudaFuncGetAttributes(&compiled, kernel), "launching a kernel"));
    if (compiled.ptxVersion >= 90) attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const unsigned attributes = attribute.id == cudaLaunchAttributeIgnore ? 0 : 1;
  const cudaLaunchConfig_t config = {dim3(shape.blocks), dim3(shape.threads), shape.shared_bytes, stream,
                                     &attribute,         attributes};
  return status_of(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

inline status multiprocessor_count(std::uint32_t& count) {
  int value = 0;
  RAGGED3D_TRY(device_attribute(cudaDevAttrMultiProcessorCount, value));
  count = static_cast<std::uint32_t>(value);
  return {};
}

}  // namespace ragged3d::detail::gpu
