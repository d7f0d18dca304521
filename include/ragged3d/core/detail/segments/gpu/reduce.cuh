#pragma once

// The segment reduction on CUDA, with no atomics. A *crew* of lanes reads a row, a pack each. A short segment is one
// crew's. A longer one is cut into pieces, each for a whole warp, and a second launch merges those.
//
// Longer segments are found by probing every `longest_short`-th position, which needs no queue and no cleared memory.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::gpu {

#define RAGGED3D_LANE_FUNCTION RAGGED3D_DEVICE
#include "ragged3d/core/detail/segments/accumulators.inl"
#undef RAGGED3D_LANE_FUNCTION

inline constexpr std::uint32_t longest_short = 32;
inline constexpr std::uint32_t reduce_warps = plain_block_threads / warp_size;
inline constexpr std::uint32_t no_segment = UINT32_MAX;

template <class F>
struct reduce_plan {
  reduce_job<F> job;
  row_packs<F> packs;
  std::uint32_t crew_lanes_log2;
  std::uint32_t tiles;  ///< A row of more than 32 packs is read in tiles, by different blocks.
  std::uint32_t piece_length;
  std::uint32_t probe_blocks;  ///< For each tile. A block has 32 probes.
  std::uint32_t turns;         ///< The short segments that a crew takes.
  std::uint32_t* heads;        ///< For each probe, the segment of several pieces in which it is the first.
  void* slots;
  std::uint32_t* flags;

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t crew() const { return threadIdx.x >> crew_lanes_log2; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t warp_crews() const { return warp_size >> crew_lanes_log2; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t block_crews() const { return plain_block_threads >> crew_lanes_log2; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t block() const { return blockIdx.x / tiles; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t own_pack() const {
    return blockIdx.x % tiles * warp_size + (threadIdx.x & ((1U << crew_lanes_log2) - 1));
  }
};

/// One pack of channels, part of the way through a segment.
template <reduction Kind, class F>
struct partial_pack {
  using wide = wide_t<F>;
  using lane = accumulator<Kind, wide, wide, std::make_signed_t<bits_t<wide>>>;
  static constexpr int width = row_packs<F>::width;

  lane channels[width];
  std::uint32_t rows;

  RAGGED3D_DEVICE static partial_pack none() {
    partial_pack made{};
#pragma unroll
    for (int i = 0; i < width; ++i) made.channels[i] = lane::none();
    return made;
  }

  /// Of every `step`-th of `positions`.
  RAGGED3D_DEVICE static partial_pack of(const reduce_plan<F>& plan, range positions, std::uint32_t step,
                                         std::uint32_t number) {
    constexpr std::uint32_t in_flight = 4;
    const features_view<F>& values = plan.job.values;
    partial_pack made = none();
    if (number >= plan.packs.count) return made;
    bool are_valid = true;
    for (std::uint32_t first = positions.begin; first < positions.end; first += in_flight * step) {
      std::int32_t row[in_flight];
      pack<F, width> loaded[in_flight];
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        row[i] = first + i * step < positions.end ? plan.job.lists.rows.at(first + i * step, are_valid) : no_index;
      }
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        if (row[i] != no_index) loaded[i] = plan.packs.load(values.data + row[i] * values.stride, number);
      }
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        if (row[i] != no_index) made.include(loaded[i], row[i]);
      }
    }
    if (!are_valid) atomicOr(plan.flags, plan.job.lists.rows.if_invalid);
    return made;
  }

  RAGGED3D_DEVICE void include(const pack<F, width>& loaded, std::int32_t row) {
#pragma unroll
    for (int i = 0; i < width; ++i) channels[i].include(widen(loaded.values[i]), row);
    ++rows;
  }

  RAGGED3D_DEVICE void merge(const partial_pack& other) {
#pragma unroll
    for (int i = 0; i < width; ++i) channels[i].merge(other.channels[i]);
    rows += other.rows;
  }

  /// Leaves the result in the warp's first crew.
  RAGGED3D_DEVICE void merge_crews(const reduce_plan<F>& plan) {
    for (std::uint32_t apart = 1U << plan.crew_lanes_log2; apart < warp_size; apart *= 2) {
      merge(words_from_lane_xor(*this, apart));
    }
  }

  RAGGED3D_DEVICE void write(const reduce_plan<F>& plan, std::uint32_t segment, std::uint32_t number) const {
    const std::int64_t offset = std::int64_t{segment} * plan.packs.channels;
    pack<F, width> results;
#pragma unroll
    for (int i = 0; i < width; ++i) results.values[i] = narrow<F>(channels[i].result(static_cast<wide>(max(rows, 1U))));
    plan.packs.store(plan.job.out.reduced.data + offset, number, results);
    if constexpr (Kind == reduction::max) {
      if (plan.job.out.winners.data == nullptr) return;
      pack<std::int32_t, width> winners;
#pragma unroll
      for (int i = 0; i < width; ++i) winners.values[i] = static_cast<std::int32_t>(channels[i].winner);
      plan.packs.store(plan.job.out.winners.data + offset, number, winners);
    }
  }

  RAGGED3D_DEVICE static partial_pack& in_slot(const reduce_plan<F>& plan, std::uint32_t slot, std::uint32_t number) {
    return static_cast<partial_pack*>(plan.slots)[std::int64_t{slot} * plan.packs.count + number];
  }
};

template <reduction Kind, class F>
RAGGED3D_DEVICE void reduce_short_segments(const reduce_plan<F>& plan, std::uint32_t block) {
  const std::uint32_t number = plan.own_pack();
  bool are_valid = true;
  for (std::uint32_t turn = 0; turn < plan.turns; ++turn) {
    const std::uint32_t segment = (block * plan.turns + turn) * plan.block_crews() + plan.crew();
    const range positions = plan.job.lists.positions(segment, are_valid);
    if (segment >= plan.job.out.reduced.rows || number >= plan.packs.count || positions.size() > longest_short) continue;
    partial_pack<Kind, F>::of(plan, positions, 1, number).write(plan, segment, number);
  }
  if (!are_valid) atomicOr(plan.flags, bad_segment_splits);
}

/// A piece belongs to the first probe in it. Every warp of the block makes the same probes, and they share the pieces.
template <reduction Kind, class F>
RAGGED3D_DEVICE void reduce_pieces(const reduce_plan<F>& plan, std::uint32_t block) {
  const std::uint32_t probe = block * warp_size + lane_id();
  const std::uint32_t position = probe * longest_short;
  const std::uint32_t segment = plan.job.lists.segment_at(position);
  const segment_pieces pieces{plan.job.lists[segment], plan.piece_length};
  const std::uint32_t piece = pieces.piece_at(position);
  const bool has_piece = pieces.whole.size() > longest_short && position < pieces.whole.end &&
                         position - pieces[piece].begin < longest_short;
  if (threadIdx.x < warp_size && blockIdx.x % plan.tiles == 0) {
    plan.heads[probe] = has_piece && piece == 0 && pieces.count() > 1 ? segment : no_segment;
  }

  const std::uint32_t number = plan.own_pack();
  const std::uint32_t crew = plan.crew() % plan.warp_crews();
  const bool is_ours = rank_among(ballot(has_piece)) % reduce_warps == threadIdx.x / warp_size;
  for (std::uint32_t waiting = ballot(has_piece && is_ours); waiting != 0; waiting &= waiting - 1) {
    const std::uint32_t owner = lowest_bit(waiting);
    const range positions = words_from_lane(pieces[piece], owner);
    const bool is_whole = from_lane(pieces.count(), owner) == 1;
    const std::uint32_t destination = from_lane(pieces.count() == 1 ? segment : pieces.slot(piece), owner);
    auto sums = partial_pack<Kind, F>::of(plan, {positions.begin + crew, positions.end}, plan.warp_crews(), number);
    sums.merge_crews(plan);
    if (crew != 0 || number >= plan.packs.count) continue;
    if (is_whole) {
      sums.write(plan, destination, number);
    } else {
      partial_pack<Kind, F>::in_slot(plan, destination, number) = sums;
    }
  }
}

/// The blocks that probe come first, because their work takes longest.
template <reduction Kind, class F>
__global__ void __launch_bounds__(plain_block_threads) reduce_segments(const __grid_constant__ reduce_plan<F> plan) {
  if (plan.block() < plan.probe_blocks) return reduce_pieces<Kind>(plan, plan.block());
  reduce_short_segments<Kind>(plan, plan.block() - plan.probe_blocks);
}

template <reduction Kind, class F>
__global__ void __launch_bounds__(plain_block_threads) merge_pieces(const __grid_constant__ reduce_plan<F> plan) {
  using partial = partial_pack<Kind, F>;
  __shared__ partial of_warps[plain_block_threads];
  const std::uint32_t number = plan.own_pack();
  const bool has_pack = number < plan.packs.count;
  const std::uint32_t head = plan.heads[plan.block() * warp_size + lane_id()];
  for (std::uint32_t waiting = ballot(head != no_segment); waiting != 0; waiting &= waiting - 1) {
    const std::uint32_t segment = from_lane(head, lowest_bit(waiting));
    const segment_pieces pieces{plan.job.lists[segment], plan.piece_length};
    partial sums = partial::none();
#pragma unroll 4
    for (std::uint32_t piece = plan.crew(); piece < (has_pack ? pieces.count() : 0); piece += plan.block_crews()) {
      sums.merge(partial::in_slot(plan, pieces.slot(piece), number));
    }
    sums.merge_crews(plan);
    of_warps[threadIdx.x] = sums;
    __syncthreads();
    if (plan.crew() == 0 && has_pack) {
#pragma unroll 1
      for (std::uint32_t warp = 1; warp < reduce_warps; ++warp) sums.merge(of_warps[warp * warp_size + threadIdx.x]);
      sums.write(plan, segment, number);
    }
    __syncthreads();
  }
}

}  // namespace ragged3d::detail::gpu
