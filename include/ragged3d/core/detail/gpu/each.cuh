#pragma once

#include <cstdint>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/validation.cuh"

namespace ragged3d::detail::gpu {

template <class Work>
__global__ void run_each(const std::uint32_t count, Work work, std::uint32_t* const flags) {
  if (thread_number() >= count) return;
  const fault found = work(thread_number());
  if (found != no_fault) atomicOr(flags, found);
}

}  // namespace ragged3d::detail::gpu

namespace ragged3d::detail {

template <>
struct each_backend<cuda_context> {
  template <class Work>
  static status run(const cuda_context& ctx, std::uint32_t count, const Work& work) {
    return gpu::launch(gpu::run_each<Work>, gpu::threads_for(count), ctx.stream(), count, work, ctx.flags());
  }
};

}  // namespace ragged3d::detail
