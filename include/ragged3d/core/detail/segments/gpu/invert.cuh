#pragma once

// Inverts any list of indices, by a stable radix sort of (index, position) in one cooperative launch. For the few
// hundred thousand entries of a network's layer, cub::DeviceRadixSort would spend longer on its launches alone.

#include <cstdint>
#include <cub/block/block_radix_rank.cuh>
#include <cuda/std/utility>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::gpu {

/// An entry of -1 has the limit as its index, and so goes last.
struct alignas(8) sorted_entry {
  std::uint32_t index;
  std::uint32_t position;
};

struct invert_scratch {
  static constexpr std::uint32_t most_digit_bits = 9;
  static constexpr std::uint32_t least_block_entries = 1024;

  grid_team::mailbox mail;
  sorted_entry* entries;
  sorted_entry* spare;
  std::uint32_t* counts;  ///< For each block, of each digit.

  static std::uint32_t most_blocks(std::int64_t size, std::int64_t limit) {
    return static_cast<std::uint32_t>(
        lesser<std::int64_t>(greater(size, limit) / least_block_entries + 1, grid_team::block_threads));
  }

  static invert_scratch carve(carver& memory, std::int64_t size, std::int64_t limit) {
    return {grid_team::mailbox::carve(memory), memory.take<sorted_entry>(size), memory.take<sorted_entry>(size),
            memory.take<std::uint32_t>(most_blocks(size, limit) << most_digit_bits)};
  }
};

/// The bits of an index that one pass sorts by.
struct radix_digit {
  std::uint32_t shift;
  std::uint32_t bits;

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t values() const { return 1U << bits; }
  // NOLINTNEXTLINE(readability-identifier-naming): CUB calls it.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t Digit(std::uint32_t index) const {
    return index >> shift & (values() - 1);
  }
};

inline constexpr int entries_per_thread = 6;

/// The whole block calls work(first, held), where held[i] is value_at(first + 32 * i) unless that is past the share.
template <class ValueAt, class Work>
RAGGED3D_DEVICE void for_each_entry_tile(range share, const ValueAt& value_at, const Work& work) {
#pragma unroll 1
  for (std::uint32_t tile = share.begin; tile < share.end; tile += grid_team::block_threads * entries_per_thread) {
    const std::uint32_t first = tile + (threadIdx.x - lane_id()) * entries_per_thread + lane_id();
    decltype(value_at(first)) held[entries_per_thread];
#pragma unroll
    for (int i = 0; i < entries_per_thread; ++i) held[i] = value_at(lesser(first + i * warp_size, share.end - 1));
    work(first, held);
  }
}

/// One pass, as a block takes it for its share of the entries.
class radix_pass {
 public:
  static constexpr std::uint32_t threads = grid_team::block_threads;
  static constexpr int per_thread = entries_per_thread;
  using ranker = cub::BlockRadixRankMatch<threads, invert_scratch::most_digit_bits, false>;
  static_assert(threads == 1U << invert_scratch::most_digit_bits, "a thread looks after each digit");

  struct shared_storage {
    union {
      ranker::TempStorage for_ranks;
      sorted_entry ranked[threads * per_thread];
    };
    std::uint32_t of_digits[threads];
    std::uint32_t totals[threads];
    std::uint32_t digit_starts[threads + 1];  ///< Among all the entries, once scatter() has run.
  };

  RAGGED3D_DEVICE radix_pass(radix_digit digit, range share, std::uint32_t* counts, shared_storage& shared)
      : digit_(digit), share_(share), counts_(counts), shared_(shared) {}

  /// Counts the digits of entry_at(i), and keeps those entries in `copy` unless that is null.
  template <class EntryAt>
  RAGGED3D_DEVICE void count(const EntryAt& entry_at, sorted_entry* copy) const {
    shared_.of_digits[threadIdx.x] = 0;
    __syncthreads();
    for_each_entry_tile(share_, entry_at, [&](std::uint32_t first, const sorted_entry(&held)[per_thread]) {
#pragma unroll
      for (int i = 0; i < per_thread; ++i) {
        if (first + i * warp_size >= share_.end) break;
        atomicAdd(shared_.of_digits + digit_.Digit(held[i].index), 1U);
        if (copy != nullptr) copy[first + i * warp_size] = held[i];
      }
    });
    __syncthreads();
    if (threadIdx.x < digit_.values()) {
      counts_[(blockIdx.x << digit_.bits) + threadIdx.x] = shared_.of_digits[threadIdx.x];
    }
  }

  /// Once every block has counted.
  RAGGED3D_DEVICE void scatter(grid_team& team, const sorted_entry* from, sorted_entry* to) const {
    std::uint32_t next_place = first_place(team);
    const auto entry_at = [&](std::uint32_t i) { return from[i]; };
    for_each_entry_tile(share_, entry_at, [&](std::uint32_t first, const sorted_entry(&held)[per_thread]) {
      std::uint32_t indices[per_thread];
      int ranks[per_thread];
      int lower_digits[1];
#pragma unroll
      for (int i = 0; i < per_thread; ++i) indices[i] = first + i * warp_size < share_.end ? held[i].index : UINT32_MAX;
      __syncthreads();
      ranker(shared_.for_ranks).RankKeys(indices, ranks, digit_, lower_digits);
      shared_.totals[threadIdx.x] = lower_digits[0];
      shared_.of_digits[threadIdx.x] = next_place - lower_digits[0];
      __syncthreads();
      next_place +=
          (threadIdx.x + 1 < threads ? shared_.totals[threadIdx.x + 1] : threads * per_thread) - lower_digits[0];
      // Through shared memory, so that the entries of a digit leave together. The tile's padding ranks last.
#pragma unroll
      for (int i = 0; i < per_thread; ++i) shared_.ranked[ranks[i]] = held[i];
      __syncthreads();
      const std::uint32_t size = share_.end - (first - (threadIdx.x - lane_id()) * per_thread - lane_id());
#pragma unroll
      for (std::uint32_t rank = threadIdx.x; rank < threads * per_thread; rank += threads) {
        if (rank >= size) break;
        const sorted_entry entry = shared_.ranked[rank];
        to[shared_.of_digits[digit_.Digit(entry.index)] + rank] = entry;
      }
    });
  }

 private:
  /// Where this block's entries of this thread's digit begin. Each block adds up all the counts for itself, which is
  /// quicker than another synchronisation.
  RAGGED3D_DEVICE std::uint32_t first_place(grid_team& team) const {
    std::uint32_t* const totals = shared_.totals;
    totals[threadIdx.x] = shared_.of_digits[threadIdx.x] = 0;
    __syncthreads();
    using four = pack<std::uint32_t, 4>;
    four all{};
    four before{};
#pragma unroll 8
    for (std::uint32_t i = threadIdx.x; 4 * i < gridDim.x << digit_.bits; i += threads) {
      const four counted = load_whole(reinterpret_cast<const four*>(counts_) + i);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        all.words[j] += counted.words[j];
        before.words[j] += 4 * i < blockIdx.x << digit_.bits ? counted.words[j] : 0;
      }
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const std::uint32_t digit = (4 * threadIdx.x + j) & (digit_.values() - 1);
      atomicAdd(totals + digit, all.words[j]);
      atomicAdd(shared_.of_digits + digit, before.words[j]);
    }
    __syncthreads();
    std::uint32_t total = 0;
    const std::uint32_t start = team.scan_block(totals[threadIdx.x], total);
    shared_.digit_starts[threadIdx.x] = start;
    if (threadIdx.x == 0) shared_.digit_starts[threads] = total;
    return start + shared_.of_digits[threadIdx.x];
  }

  radix_digit digit_;
  range share_;
  std::uint32_t* counts_;
  shared_storage& shared_;
};

/// The first place in `within` whose entry is not below `index`. Each step makes seven probes at once.
RAGGED3D_DEVICE std::uint32_t first_not_below(const sorted_entry* sorted, range within, std::uint32_t index) {
  constexpr std::uint32_t ways = 8;
  for (std::uint32_t step = 1U << (highest_bit(within.size() | 1U) / 3 * 3); step > 0; step /= ways) {
    const std::uint32_t probes = within.size() / step;
    std::uint32_t passed = 0;
#pragma unroll
    for (std::uint32_t probe = 1; probe < ways; ++probe) {
      passed += (probe <= probes ? sorted[within.begin + probe * step - 1].index : index) < index ? 1 : 0;
    }
    within.begin += passed * step;
  }
  return within.begin;
}

struct invert_storage {
  grid_team::shared_storage for_team;
  radix_pass::shared_storage for_passes;
};

template <class Indices, class Sink>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    invert(const __grid_constant__ Indices indices, const __grid_constant__ invert_scratch scratch,
           const __grid_constant__ Sink out, std::uint32_t* const flags) {
  __shared__ invert_storage shared;
  grid_team team({0, gridDim.x}, scratch.mail, shared.for_team);
  const range share = team.share(indices.size);
  const std::uint32_t bits = highest_bit(indices.limit | 2U) + 1;
  radix_digit digit{0, divide_up(bits, divide_up(bits, invert_scratch::most_digit_bits))};
  sorted_entry* entries = scratch.entries;
  sorted_entry* spare = scratch.spare;

  bool are_valid = true;
  const auto given_at = [&](std::uint32_t i) {
    return sorted_entry{lesser(static_cast<std::uint32_t>(indices.at(i, are_valid)), indices.limit), i};
  };
  const auto entry_at = [&](std::uint32_t i) { return entries[i]; };
#pragma unroll 1
  for (;; digit.shift += digit.bits) {
    const radix_pass pass(digit, share, scratch.counts, shared.for_passes);
    if (digit.shift == 0) pass.count(given_at, entries);
    if (digit.shift != 0) pass.count(entry_at, nullptr);
    team.sync();
    pass.scatter(team, entries, spare);
    team.sync();
    cuda::std::swap(entries, spare);
    if (digit.shift + digit.bits >= bits) break;
  }
  if (!are_valid) atomicOr(flags, indices.if_invalid);

  const auto fetched_at = [&](std::uint32_t place) {
    const sorted_entry entry = entries[place];
    return cuda::std::make_pair(entry.index < indices.limit, out.fetch(entry.position));
  };
  for_each_entry_tile(share, fetched_at, [&](std::uint32_t first, const auto& held) {
#pragma unroll
    for (int i = 0; i < entries_per_thread; ++i) {
      if (first + i * warp_size >= share.end) break;
      if (held[i].first) out.put(first + i * warp_size, held[i].second);
      if (!held[i].first) out.pad(first + i * warp_size);
    }
  });
  team.for_each(indices.limit + 1, [&](std::uint32_t index) {
    const std::uint32_t* const start = shared.for_passes.digit_starts + digit.Digit(index);
    out.splits[index] = first_not_below(entries, {start[0], start[1]}, index);
  });
}

}  // namespace ragged3d::detail::gpu
