#pragma once

// Orders targets so that neighbours in the order have nearly the same taps: a tensor core multiplies 16 rows or more
// by a tap's matrix if any one of them has the tap. On a LiDAR sweep, groups of 32 rows do 3.8 times the useful work
// in their own order, and 1.5 times in this one.
//
// Rows stay within their window, so that tiles that run together still share features in the L2 cache.
// Each window is sorted by its own team.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/step_table.cuh"
#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/radix_sort.cuh"

namespace ragged3d::detail::gpu {

/// The taps of a row in one word. Of more than 32, consecutive ones share a bit.
struct tap_summary {
  std::uint32_t taps;
  std::uint32_t taps_per_bit = divide_up(taps, warp_size);

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t bits() const { return divide_up(taps, taps_per_bit); }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t bit_of(std::uint32_t tap) const {
    return 1U << (taps_per_bit == 1 ? tap : tap / taps_per_bit);
  }
};

struct rows_to_order {
  std::uint32_t rows;
  const std::uint32_t* summaries;
  std::uint32_t* order;
  std::uint32_t longest_window;

  /// A few taps make few kinds of row, of which a short window has whole tiles.
  static rows_to_order of(std::uint32_t rows, std::uint32_t taps, const std::uint32_t* summaries,
                          std::uint32_t* order) {
    return {rows, summaries, order, taps <= 9 ? 1U << 17U : 1U << 19U};
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t windows() const { return divide_up(rows, longest_window); }

  /// No tile of any kernel lies in two windows.
  [[nodiscard]] RAGGED3D_HOST_DEVICE range window(std::uint32_t number) const {
    const std::uint32_t length = round_up(divide_up(rows, windows()), step_table::tile_rows);
    return {lesser(number * length, rows), lesser((number + 1) * length, rows)};
  }
};

struct order_scratch {
  grid_team::mailboxes mail;
  radix_scratch for_sort;
  std::uint32_t most_blocks;

  static order_scratch carve(carver& memory, std::int64_t rows) {
    // Fewer blocks meet sooner, and have fewer counts to add up.
    constexpr std::int64_t block_rows = grid_team::block_threads * entries_per_thread;
    const auto blocks =
        static_cast<std::uint32_t>(lesser<std::int64_t>(rows / block_rows + 2, grid_team::block_threads));
    return {grid_team::mailboxes::carve(memory), radix_scratch::carve(memory, rows, blocks), blocks};
  }
};

/// Turns a summary into the key to sort by. The rarest tap is its highest bit, so that those few rows come together.
/// As a Gray code, keys that follow each other differ in one tap. Rows with rare taps, which have many, come first, so
/// that the slowest tiles start first.
class order_key {
 public:
  /// Three passes of the sort.
  static constexpr std::uint32_t most_bits = 3 * radix_scratch::most_digit_bits;

  /// A whole block calls it. Every block of a team draws the same sample, and so has the same keys.
  RAGGED3D_DEVICE order_key(const std::uint32_t* summaries, std::uint32_t size, std::uint32_t summary_bits,
                            std::uint32_t (&shared)[warp_size])
      : bits_(greater(lesser(summary_bits, most_bits), 2U)), key_bits_(shared) {
    constexpr std::uint32_t per_thread = 4;
    std::uint32_t sample[per_thread];
#pragma unroll
    for (std::uint32_t i = 0; i < per_thread; ++i) {
      sample[i] = summaries[(i * blockDim.x + threadIdx.x) * size / (per_thread * grid_team::block_threads)];
    }
    if (threadIdx.x < warp_size) shared[threadIdx.x] = 0;
    __syncthreads();
    std::uint32_t count = 0;
    for (std::uint32_t bit = 0; bit < summary_bits; ++bit) {
      std::uint32_t own = 0;
#pragma unroll
      for (const std::uint32_t summary : sample) own += summary >> bit & 1U;
      own = warp_sum(own);
      if (lane_id() == bit) count = own;
    }
    atomicAdd(shared + lane_id(), count);
    __syncthreads();
    if (threadIdx.x < warp_size) {
      const std::uint32_t rarity = lane_id() < summary_bits ? shared[lane_id()] * warp_size + lane_id() : UINT32_MAX;
      std::uint32_t rarer = 0;
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) rarer += from_lane(rarity, lane) < rarity ? 1 : 0;
      // A tap flips its own bit of a Gray code's number, and all below.
      shared[lane_id()] = low_bits(bits_) >> rarer;
    }
    __syncthreads();
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t bits() const { return bits_; }

  RAGGED3D_DEVICE std::uint32_t operator()(std::uint32_t summary) const {
    std::uint32_t key = low_bits(bits_);
    for (; summary != 0; summary &= summary - 1) key ^= key_bits_[lowest_bit(summary)];
    return key;
  }

 private:
  std::uint32_t bits_;
  const std::uint32_t* key_bits_;
};

/// The two directions of a map share a launch. The second may have no rows.
struct order_job {
  rows_to_order lists[2];
  tap_summary summary;
};

template <class Job>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    order_rows(const __grid_constant__ Job job, const __grid_constant__ order_scratch scratch,
               const std::uint32_t team_blocks) {
  __shared__ radix_storage shared;
  __shared__ std::uint32_t for_keys[warp_size];
  const std::uint32_t first_block = blockIdx.x - blockIdx.x % team_blocks;
  const range blocks{first_block, first_block + team_blocks};
  grid_team team(blocks, scratch.mail[blocks], shared.for_team);
  const std::uint32_t of_first = job.lists[0].windows();
  for (std::uint32_t i = blockIdx.x / team_blocks; i < of_first + job.lists[1].windows();
       i += gridDim.x / team_blocks) {
    const rows_to_order& list = job.lists[i < of_first ? 0 : 1];
    const range rows = list.window(i < of_first ? i : i - of_first);
    const order_key key_of(list.summaries + lesser(rows.begin, list.rows - 1), rows.size(), job.summary.bits(),
                           for_keys);
    const auto entry_of = [&](std::uint32_t place) {
      return sorted_entry{key_of(list.summaries[rows.begin + place]), rows.begin + place};
    };
    const std::uint32_t offset = rows.begin + (i < of_first ? 0 : job.lists[0].rows);
    const radix_scratch own{scratch.for_sort.entries + offset, scratch.for_sort.spare + offset,
                            scratch.for_sort.counts + (first_block << radix_scratch::most_digit_bits)};
    const radix_result sorted = radix_sort(team, rows.size(), key_of.bits(), entry_of, own, shared.for_passes);
    team.for_each(rows.size(),
                  [&](std::uint32_t place) { list.order[rows.begin + place] = sorted.entries[place].position; });
  }
}

/// The scratch must be for the rows of both lists.
template <class Job>
status launch_order_rows(const cuda_context& ctx, const Job& job, const order_scratch& scratch) {
  const std::uint32_t windows = job.lists[0].windows() + job.lists[1].windows();
  if (windows == 0) return {};
  std::uint32_t blocks = 0;
  std::uint32_t multiprocessors = 0;
  RAGGED3D_TRY(multiprocessor_count(multiprocessors));
  RAGGED3D_TRY(most_sorting_blocks(order_rows<Job>, multiprocessors, blocks));
  blocks = lesser(blocks, scratch.most_blocks);
  const std::uint32_t teams = lesser(windows, blocks);
  constexpr std::uint32_t largest_team = 128;
  const std::uint32_t team_blocks = lesser(blocks / teams, largest_team);
  return launch(order_rows<Job>, {teams * team_blocks, grid_team::block_threads, launch_kind::cooperative},
                ctx.stream(), job, scratch, team_blocks);
}

}  // namespace ragged3d::detail::gpu
