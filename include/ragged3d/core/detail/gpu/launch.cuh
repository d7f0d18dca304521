#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/gpu/runtime.cuh"
#include "ragged3d/core/status.hpp"

namespace ragged3d::detail::gpu {

struct launch_shape {
  std::uint32_t blocks;
  std::uint32_t threads;
  bool is_cooperative = false;  ///< All the blocks run at once, and may wait for each other.
};

/// For kernels with no needs of their own.
inline constexpr std::uint32_t plain_block_threads = 256;

/// A thread for each element, or for each `per_thread` of them.
inline launch_shape threads_for(std::int64_t elements, std::int64_t per_thread = 1) {
  return {static_cast<std::uint32_t>(divide_up(elements, per_thread * plain_block_threads)), plain_block_threads};
}

__device__ __forceinline__ std::uint32_t thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Reports this launch's own error, whatever an earlier call left in the runtime's last-error slot.
template <class... Parameters, class... Arguments>
status launch(void (*kernel)(Parameters...), launch_shape shape, cudaStream_t stream, const Arguments&... arguments) {
  if (shape.blocks == 0) return {};
  cudaLaunchAttribute cooperative = {};
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config = {dim3(shape.blocks), dim3(shape.threads),           0, stream,
                                     &cooperative,       shape.is_cooperative ? 1U : 0U};
  return status_of(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

inline status multiprocessor_count(std::uint32_t& count) {
  int value = 0;
  RAGGED3D_TRY(device_attribute(cudaDevAttrMultiProcessorCount, value));
  count = static_cast<std::uint32_t>(value);
  return {};
}

}  // namespace ragged3d::detail::gpu
