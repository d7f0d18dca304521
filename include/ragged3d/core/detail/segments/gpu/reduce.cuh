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

/// The blocks that share 32 probes. Gradients have rows that are scattered and often long lists, and so need more
/// loads in flight.
template <bool Weighted>
inline constexpr std::uint32_t blocks_a_probe = Weighted ? 2 : 1;

template <class F>
struct reduce_plan {
  reduce_job<F> job;
  row_packs<F> packs;
  std::uint32_t crew_lanes_log2;
  std::uint32_t tiles;  ///< A row of more than 32 packs is read in tiles, by different blocks.
  std::uint32_t piece_length;
  std::uint32_t probe_blocks;   ///< For each tile. A block has 32 probes, which it may share with others.
  std::uint32_t warp_segments;  ///< The short segments that a warp takes, at most 32.
  std::uint32_t* heads;         ///< For each probe, the segment of several pieces in which it is the first.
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

/// The rows that a crew has in flight: those at every `step`-th of `positions`, from the first on.
struct row_batch {
  static constexpr std::uint32_t size = 4;
  std::int32_t rows[size];

  template <bool Trusted>
  RAGGED3D_DEVICE static row_batch at(const index_list& listed, range positions, std::uint32_t step, bool& are_valid) {
    row_batch made{};
#pragma unroll
    for (std::uint32_t i = 0; i < size; ++i) {
      const std::uint32_t position = positions.begin + i * step;
      made.rows[i] = position >= positions.end ? no_index
                     : Trusted                 ? listed.trusted(position)
                                               : listed.at(position, are_valid);
    }
    return made;
  }
};

/// One pack of channels, part of the way through a segment.
template <reduction Kind, class F>
struct partial_pack {
  using wide = weight_t<F>;
  /// A plain sum in float has digits to spare for the mean of halves, whose kernel is short of instructions.
  static constexpr bool is_plain_mean = Kind == reduction::mean && sizeof(F) < sizeof(wide);
  using lane = accumulator<is_plain_mean ? reduction::sum : Kind, wide, wide, std::make_signed_t<bits_t<wide>>>;
  static constexpr int width = row_packs<F>::width;

  lane channels[width];
  std::uint32_t rows;

  RAGGED3D_DEVICE static partial_pack none() {
    partial_pack made{};
#pragma unroll
    for (int i = 0; i < width; ++i) made.channels[i] = lane::none();
    return made;
  }

  /// Of every `step`-th of `positions`, whose first batch the caller has read.
  template <bool Weighted>
  RAGGED3D_DEVICE static partial_pack of(const reduce_plan<F>& plan, range positions, std::uint32_t step,
                                         row_batch batch, std::uint32_t number, bool& are_valid) {
    const features_view<F>& values = plan.job.values;
    partial_pack made = none();
#pragma unroll 1
    while (positions.begin < positions.end) {
      pack<F, width> loaded[row_batch::size];
      plan.packs.specialize([&](const row_packs<F>& packs) {
        const auto load = packs.column(values, number);
#pragma unroll
        for (std::uint32_t i = 0; i < row_batch::size; ++i) {
          if (batch.rows[i] != no_index) loaded[i] = load(batch.rows[i]);
        }
      });
      wide weights[row_batch::size];
#pragma unroll
      for (std::uint32_t i = 0; i < row_batch::size; ++i) {
        const bool has_weight = Weighted && plan.job.weights != nullptr && batch.rows[i] != no_index;
        weights[i] = has_weight ? plan.job.weights[positions.begin + i * step] : 1;
      }
      const row_batch current = batch;
      positions.begin += row_batch::size * step;
      if (positions.begin < positions.end) {
        batch = row_batch::at<Weighted>(plan.job.lists.rows, positions, step, are_valid);
      }
#pragma unroll
      for (std::uint32_t i = 0; i < row_batch::size; ++i) {
        if (current.rows[i] != no_index) made.include<Weighted>(loaded[i], weights[i], current.rows[i]);
      }
    }
    return made;
  }

  template <bool Weighted>
  RAGGED3D_DEVICE void include(const pack<F, width>& loaded, wide weight, std::int32_t row) {
#pragma unroll
    for (int i = 0; i < width; ++i) {
      if constexpr (Weighted) {
        channels[i].total = fma(widen(loaded[i]), weight, channels[i].total);
      } else {
        channels[i].include(widen(loaded[i]), row);
      }
    }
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
    const auto result = [&](int i) {
      return Kind == reduction::mean ? mean_of<F>(channels[i].result(), max(rows, 1U))
                                     : narrow<F>(channels[i].result());
    };
    plan.packs.store(plan.job.out.reduced.data + offset, number, pack<F, width>::of(result));
    if constexpr (Kind == reduction::max) {
      if (plan.job.out.winners.data == nullptr) return;
      const auto winner = [&](int i) { return static_cast<std::int32_t>(channels[i].winner); };
      plan.packs.store(plan.job.out.winners.data + offset, number, pack<std::int32_t, width>::of(winner));
    }
  }

  RAGGED3D_DEVICE static partial_pack& in_slot(const reduce_plan<F>& plan, std::uint32_t slot, std::uint32_t number) {
    return static_cast<partial_pack*>(plan.slots)[std::int64_t{slot} * plan.packs.count + number];
  }
};

/// Each lane looks up one segment, so that the crews, which take them in turn, wait only for the features.
template <reduction Kind, bool Weighted, class F>
RAGGED3D_DEVICE void reduce_short_segments(const reduce_plan<F>& plan, std::uint32_t block, bool& rows_are_valid) {
  const std::uint32_t first = (block * reduce_warps + threadIdx.x / warp_size) * plan.warp_segments;
  bool splits_are_valid = true;
  const range own =
      lane_id() < plan.warp_segments ? plan.job.lists.positions(first + lane_id(), splits_are_valid) : range{};
  if (!splits_are_valid) atomicOr(plan.flags, bad_segment_splits);
  const row_batch own_batch = row_batch::at<Weighted>(plan.job.lists.rows, own, 1, rows_are_valid);
  const std::uint32_t number = plan.own_pack();
#pragma unroll 1
  for (std::uint32_t turn = 0; turn < plan.warp_segments; turn += plan.warp_crews()) {
    const std::uint32_t owner = turn + (lane_id() >> plan.crew_lanes_log2);
    const range positions = words_from_lane(own, owner);
    const row_batch batch = words_from_lane(own_batch, owner);
    if (first + owner < plan.job.out.reduced.rows && number < plan.packs.count && positions.size() <= longest_short) {
      partial_pack<Kind, F>::template of<Weighted>(plan, positions, 1, batch, number, rows_are_valid)
          .write(plan, first + owner, number);
    }
  }
}

/// A piece belongs to the first probe in it. Every warp of the block makes the same probes, and they share the pieces.
template <reduction Kind, bool Weighted, class F>
RAGGED3D_DEVICE void reduce_pieces(const reduce_plan<F>& plan, std::uint32_t block, bool& rows_are_valid) {
  constexpr std::uint32_t sharers = blocks_a_probe<Weighted>;
  const std::uint32_t probe = block / sharers * warp_size + lane_id();
  const std::uint32_t position = probe * longest_short;
  const std::uint32_t segment = plan.job.lists.segment_at(position);
  const segment_pieces pieces{plan.job.lists[segment], plan.piece_length};
  const std::uint32_t piece = pieces.piece_at(position);
  const bool has_piece = pieces.whole.size() > longest_short && position < pieces.whole.end &&
                         position - pieces[piece].begin < longest_short;
  if (threadIdx.x < warp_size && blockIdx.x % plan.tiles == 0 && block % sharers == 0) {
    plan.heads[probe] = has_piece && piece == 0 && pieces.count() > 1 ? segment : no_segment;
  }

  const std::uint32_t number = plan.own_pack();
  const std::uint32_t crew = plan.crew() % plan.warp_crews();
  const bool is_ours =
      rank_among(ballot(has_piece)) % (sharers * reduce_warps) == threadIdx.x / warp_size * sharers + block % sharers;
  for (std::uint32_t waiting = ballot(has_piece && is_ours); waiting != 0; waiting &= waiting - 1) {
    const std::uint32_t owner = lowest_bit(waiting);
    const range positions = words_from_lane(pieces[piece], owner);
    const bool is_whole = from_lane(pieces.count(), owner) == 1;
    const std::uint32_t destination = from_lane(pieces.count() == 1 ? segment : pieces.slot(piece), owner);
    const range own = number < plan.packs.count ? range{positions.begin + crew, positions.end} : range{};
    const row_batch batch = row_batch::at<Weighted>(plan.job.lists.rows, own, plan.warp_crews(), rows_are_valid);
    auto sums =
        partial_pack<Kind, F>::template of<Weighted>(plan, own, plan.warp_crews(), batch, number, rows_are_valid);
    sums.merge_crews(plan);
    if (crew != 0 || number >= plan.packs.count) continue;
    if (is_whole) {
      sums.write(plan, destination, number);
    } else {
      partial_pack<Kind, F>::in_slot(plan, destination, number) = sums;
    }
  }
}

/// The blocks that probe come early, because their work can take longest. Often they only search, and so every other
/// block beside them has short segments, to keep the memory busy.
template <reduction Kind, bool Weighted, class F>
__global__ void __launch_bounds__(plain_block_threads, sizeof(F) == 2 ? 3 : 4)
    reduce_segments(const __grid_constant__ reduce_plan<F> plan) {
  bool rows_are_valid = true;
  const std::uint32_t block = plan.block();
  const std::uint32_t short_blocks = gridDim.x / plan.tiles - plan.probe_blocks;
  const std::uint32_t pairs = min(plan.probe_blocks, short_blocks);
  const bool is_paired = block < 2 * pairs;
  const std::uint32_t of_its_kind = is_paired ? block / 2 : block - pairs;
  if (is_paired ? block % 2 == 0 : plan.probe_blocks > pairs) {
    reduce_pieces<Kind, Weighted>(plan, of_its_kind, rows_are_valid);
  } else {
    reduce_short_segments<Kind, Weighted>(plan, of_its_kind, rows_are_valid);
  }
  if (!rows_are_valid) atomicOr(plan.flags, plan.job.lists.rows.if_invalid);
}

template <reduction Kind, class F>
__global__ void __launch_bounds__(plain_block_threads) merge_pieces(const __grid_constant__ reduce_plan<F> plan) {
  using partial = partial_pack<Kind, F>;
  __shared__ partial of_warps[plain_block_threads];
  const std::uint32_t number = plan.own_pack();
  const bool has_pack = number < plan.packs.count;
  await_previous_kernel();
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
