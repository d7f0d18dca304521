#pragma once

// Launches the kernel. cpu/backend.hpp has the contracts of these functions.

#include <cstdint>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/validation.cuh"
#include "ragged3d/sampling/detail/gpu/rounds.cuh"

namespace ragged3d::detail {

template <>
struct farthest_backend<cuda_context> {
  template <class T>
  using scratch = gpu::farthest_scratch<T>;

  template <class T>
  static status sample(const cuda_context& ctx, const farthest_job<T>& job, const scratch<T>& memory) {
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    const std::uint32_t elements = greater(job.cloud.rows, static_cast<std::uint32_t>(job.samples.size));
    const std::uint32_t wanted = greater(gpu::grid_team::blocks_for(elements), job.cloud.items);
    const gpu::launch_shape shape{lesser(lesser(wanted, multiprocessors), gpu::grid_team::block_threads),
                                  gpu::grid_team::block_threads, gpu::launch_kind::cooperative};
    return gpu::launch(gpu::sample_farthest<T>, shape, ctx.stream(), job, memory, ctx.flags());
  }
};

}  // namespace ragged3d::detail
