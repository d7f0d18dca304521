#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t transposed_side = 64;

/// A block for each square of each item.
template <class F>
__global__ void __launch_bounds__(plain_block_threads) transpose(const transposition<F> job) {
  constexpr std::uint32_t side = transposed_side;
  constexpr std::uint32_t step = plain_block_threads / side;
  // The odd length puts a column in different banks.
  __shared__ F square[side][side + (sizeof(F) < 4 ? 2 : 1)];
  const std::uint32_t across = divide_up(job.columns, side);
  const std::uint32_t down = divide_up(job.rows, side);
  const std::uint32_t column = blockIdx.x % across * side;
  const std::uint32_t row = blockIdx.x / across % down * side;
  const std::uint32_t item = blockIdx.x / across / down;
  const std::uint32_t along = threadIdx.x % side;
  const std::uint32_t first = threadIdx.x / side;
  await_previous_kernel();

  const F* const from = job.from + item * job.in_from.item + (row + first) * job.in_from.row + column + along;
  F loaded[side / step];
#pragma unroll
  for (std::uint32_t i = 0; i < side; i += step) {
    const bool exists = row + first + i < job.rows && column + along < job.columns;
    loaded[i / step] = exists ? from[i * job.in_from.row] : F{};
  }
#pragma unroll
  for (std::uint32_t i = 0; i < side; i += step) square[first + i][along] = loaded[i / step];
  __syncthreads();
  F* const to = job.to + item * job.in_to.item + (column + first) * job.in_to.row + row + along;
#pragma unroll
  for (std::uint32_t i = 0; i < side; i += step) {
    if (column + first + i < job.columns && row + along < job.rows) to[i * job.in_to.row] = square[along][first + i];
  }
}

}  // namespace ragged3d::detail::gpu
