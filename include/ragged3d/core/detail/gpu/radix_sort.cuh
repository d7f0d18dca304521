#pragma once

// A stable radix sort of (index, position) entries, as a step of a cooperative launch. For the few hundred thousand
// entries of a network's layer, cub::DeviceRadixSort would spend longer on its launches alone.

#include <cstdint>
#include <cub/block/block_radix_rank.cuh>
#include <cuda/std/utility>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/core/detail/gpu/packs.cuh"

namespace ragged3d::detail::gpu {

struct alignas(8) sorted_entry {
  std::uint32_t index;
  std::uint32_t position;
};

struct radix_scratch {
  static constexpr std::uint32_t most_digit_bits = 9;
  static constexpr std::uint32_t least_block_entries = 1024;

  sorted_entry* entries;
  sorted_entry* spare;
  std::uint32_t* counts;  ///< For each block, of each digit.

  static std::uint32_t most_blocks(std::int64_t size) {
    return static_cast<std::uint32_t>(lesser<std::int64_t>(size / least_block_entries + 1, grid_team::block_threads));
  }

  static radix_scratch carve(carver& memory, std::int64_t size, std::uint32_t blocks) {
    return {memory.take<sorted_entry>(size), memory.take<sorted_entry>(size),
            memory.take<std::uint32_t>(blocks << most_digit_bits)};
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
  using ranker = cub::BlockRadixRankMatch<threads, radix_scratch::most_digit_bits, false>;
  static_assert(threads == 1U << radix_scratch::most_digit_bits, "a thread looks after each digit");

  struct shared_storage {
    union {
      ranker::TempStorage for_ranks;
      sorted_entry ranked[threads * per_thread];
    };
    std::uint32_t of_digits[threads];
    std::uint32_t totals[threads];
    std::uint32_t digit_starts[threads + 1];  ///< Among all the entries, once scatter() has run.
  };

  RAGGED3D_DEVICE radix_pass(grid_team& team, radix_digit digit, range share, std::uint32_t* counts,
                             shared_storage& shared)
      : team_(team), digit_(digit), share_(share), counts_(counts), shared_(shared) {}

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
      counts_[(team_.block() << digit_.bits) + threadIdx.x] = shared_.of_digits[threadIdx.x];
    }
  }

  /// Once every block has counted.
  RAGGED3D_DEVICE void scatter(const sorted_entry* from, sorted_entry* to) const {
    std::uint32_t next_place = first_place();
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
  RAGGED3D_DEVICE std::uint32_t first_place() const {
    std::uint32_t* const totals = shared_.totals;
    totals[threadIdx.x] = shared_.of_digits[threadIdx.x] = 0;
    __syncthreads();
    using four = pack<std::uint32_t, 4>;
    four all{};
    four before{};
    const std::uint32_t size = team_.blocks() << digit_.bits >> 2U;
    constexpr std::uint32_t in_flight = 6;
#pragma unroll 1
    for (std::uint32_t first = threadIdx.x; first < size; first += in_flight * threads) {
      four counted[in_flight];
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        counted[i] = load_whole(reinterpret_cast<const four*>(counts_) + lesser(first + i * threads, size - 1));
      }
#pragma unroll
      for (std::uint32_t i = 0; i < 4 * in_flight; ++i) {
        const std::uint32_t place = first + i / 4 * threads;
        all.words[i % 4] += place < size ? counted[i / 4].words[i % 4] : 0;
        before.words[i % 4] += 4 * place < team_.block() << digit_.bits ? counted[i / 4].words[i % 4] : 0;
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
    const std::uint32_t start = team_.scan_block(totals[threadIdx.x], total);
    shared_.digit_starts[threadIdx.x] = start;
    if (threadIdx.x == 0) shared_.digit_starts[threads] = total;
    return start + shared_.of_digits[threadIdx.x];
  }

  grid_team& team_;
  radix_digit digit_;
  range share_;
  std::uint32_t* counts_;
  shared_storage& shared_;
};

struct radix_storage {
  grid_team::shared_storage for_team;
  radix_pass::shared_storage for_passes;
};

struct radix_result {
  const sorted_entry* entries;
  radix_digit top_digit;  ///< The passes' digit_starts are its.
};

/// Sorts given_at(i), for i below `size`, by the lowest `bits` of the index, which must be at least 2. It synchronises.
template <class GivenAt>
RAGGED3D_DEVICE radix_result radix_sort(grid_team& team, std::uint32_t size, std::uint32_t bits,
                                        const GivenAt& given_at, radix_scratch scratch,
                                        radix_pass::shared_storage& shared) {
  const auto entry_at = [&](std::uint32_t i) { return scratch.entries[i]; };
  radix_digit digit{0, divide_up(bits, divide_up(bits, radix_scratch::most_digit_bits))};
#pragma unroll 1
  for (;; digit.shift += digit.bits) {
    const radix_pass pass(team, digit, team.share(size), scratch.counts, shared);
    if (digit.shift == 0) pass.count(given_at, scratch.entries);
    if (digit.shift != 0) pass.count(entry_at, nullptr);
    team.sync();
    pass.scatter(scratch.entries, scratch.spare);
    team.sync();
    cuda::std::swap(scratch.entries, scratch.spare);
    if (digit.shift + digit.bits >= bits) return {scratch.entries, digit};
  }
}

/// The blocks of a kernel with radix_storage that can run at once. On sm_75 a second has no room in shared memory.
template <class Kernel>
status most_sorting_blocks(Kernel kernel, std::uint32_t multiprocessors, std::uint32_t& blocks) {
  int fitting = 0;
  RAGGED3D_TRY(status_of(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, kernel, grid_team::block_threads, 0),
                         "launching a kernel"));
  blocks = multiprocessors * lesser<std::uint32_t>(fitting, grid_team::blocks_per_multiprocessor);
  return {};
}

}  // namespace ragged3d::detail::gpu
