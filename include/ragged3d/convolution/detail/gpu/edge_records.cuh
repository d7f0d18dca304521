#pragma once

// From the caller's edge list to a record for each entry. A thread takes one entry, however long the rows are.

#include <cstdint>
#include <cub/block/block_reduce.cuh>

#include "ragged3d/convolution/detail/gpu/step_table.cuh"
#include "ragged3d/convolution/detail/routes.hpp"
#include "ragged3d/core/detail/gpu/each.cuh"

namespace ragged3d::detail::gpu {

/// All ones for an entry that is no edge.
struct alignas(16) edge {
  std::uint32_t source;
  std::uint32_t target;
  std::uint32_t tap;
  std::uint32_t position;  ///< In the piece of the caller's list, and so among the weights.

  RAGGED3D_HOST_DEVICE static edge none() { return {UINT32_MAX, UINT32_MAX, no_tap, UINT32_MAX}; }
};

/// A thread for each output. The whole block takes those whose rows are long, one after another.
template <class W>
__global__ void sum_importances(const __grid_constant__ edge_rule<W> rule, W* const row_sums) {
  using reducer = cub::BlockReduce<double, plain_block_threads>;
  __shared__ reducer::TempStorage for_sums;
  __shared__ std::uint32_t long_lanes[plain_block_threads / warp_size];
  const range own = rule.lists[thread_number()];
  const bool is_needed = own.begin < rule.piece.end && own.end > rule.piece.begin;
  const bool is_long = is_needed && own.size() > 2 * plain_block_threads;
  if (is_needed && !is_long) row_sums[thread_number()] = static_cast<W>(rule.importance_sum(own));
  const std::uint32_t of_warp = ballot(is_long);
  if (lane_id() == 0) long_lanes[threadIdx.x / warp_size] = of_warp;
  __syncthreads();
  for (std::uint32_t warp = 0; warp < plain_block_threads / warp_size; ++warp) {
    for (std::uint32_t lanes = long_lanes[warp]; lanes != 0; lanes &= lanes - 1) {
      const std::uint32_t output = blockIdx.x * blockDim.x + warp * warp_size + lowest_bit(lanes);
      const range row = rule.lists[output];
      const double sum = reducer(for_sums).Sum(rule.importance_sum({row.begin + threadIdx.x, row.end}, blockDim.x));
      if (threadIdx.x == 0) row_sums[output] = static_cast<W>(sum);
      __syncthreads();
    }
  }
}

/// The work that checks the splits of output i, and records entry i of the piece.
template <class W>
struct edge_recorder {
  edge_route<W> route;
  W* row_sums;
  edge* edges;
  W* weights;  ///< Null if the rule has none.

  status run(const cuda_context& ctx) const {
    const edge_rule<W>& rule = route.rule;
    if (rule.divides_by_rows) {
      RAGGED3D_TRY(launch(sum_importances<W>, threads_for(rule.lists.count()), ctx.stream(), rule, row_sums));
    }
    // A list without outputs still has a split.
    return each_backend<cuda_context>::run(ctx, greater(greater(rule.lists.count(), rule.piece.size()), 1U), *this);
  }

  RAGGED3D_DEVICE fault operator()(std::uint32_t i) const {
    bool splits_are_valid = true;
    route.rule.lists.positions(i, splits_are_valid);
    std::uint32_t faults = splits_are_valid ? no_fault : bad_neighbor_splits;
    if (i < route.rule.piece.size()) edges[i] = record(i, faults);
    return static_cast<fault>(faults);
  }

 private:
  RAGGED3D_DEVICE edge record(std::uint32_t place, std::uint32_t& faults) const {
    const edge_rule<W>& rule = route.rule;
    const std::uint32_t position = rule.piece.begin + place;
    const std::uint32_t output = rule.lists.segment_at(position);
    if (!rule.lists[output].holds(position)) return edge::none();
    const auto entry = rule.entry_at(position, faults);
    if (!entry.is_edge) return edge::none();
    if (weights != nullptr) {
      weights[place] =
          rule.weight_of(output, position, entry.input, rule.divides_by_rows ? row_sums[output] : 0, faults);
    }
    return route.is_backward ? edge{output, entry.input, entry.tap, place}
                             : edge{entry.input, output, entry.tap, place};
  }
};

}  // namespace ragged3d::detail::gpu
