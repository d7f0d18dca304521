#pragma once

// Blocks of a cooperative launch as a team. A kernel made of many short steps, whose number depends on the data, then
// costs one launch and no synchronisation with the host. A launch may hold several teams, each with its own job.

#include <cooperative_groups.h>

#include <cstdint>
#include <cuda/atomic>
#include <utility>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/gpu/loads.cuh"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

struct nothing {
  RAGGED3D_DEVICE void operator()() const {}
};

/// Its scans add up values of `Sum`, which is one 32-bit count or a struct of them.
template <class Sum>
class basic_grid_team {
 public:
  static constexpr std::uint32_t block_threads = 512;

  /// Kernels must promise this in their launch bounds. Every architecture from sm_75 on can keep the promise.
  static constexpr std::uint32_t blocks_per_multiprocessor = 2;

  /// Global memory through which the blocks talk. It needs no initial value.
  struct mailbox {
    std::uint32_t* arrivals;
    Sum* totals;

    static mailbox carve(carver& memory) {
      return {memory.take<std::uint32_t>(1), memory.take<Sum>(2 * block_threads)};
    }
  };

  /// A mailbox for each team of a launch, however its blocks divide.
  struct mailboxes {
    /// A sector each, so that teams do not queue for one.
    static constexpr std::uint32_t spacing = 8;
    mailbox all;

    static mailboxes carve(carver& memory) {
      return {{memory.take<std::uint32_t>(spacing * block_threads), memory.take<Sum>(2 * block_threads)}};
    }
    RAGGED3D_DEVICE mailbox operator[](range blocks) const {
      return {all.arrivals + spacing * blocks.begin, all.totals + blocks.begin};
    }
  };

  struct shared_storage {
    Sum warp_totals[block_threads / warp_size];
    Sum block_offsets[block_threads];
  };

  /// The blocks that can run at once.
  static status most_blocks(std::uint32_t& blocks) {
    RAGGED3D_TRY(multiprocessor_count(blocks));
    blocks = lesser(blocks * blocks_per_multiprocessor, block_threads);
    return {};
  }

  /// The blocks that give a thread to each element.
  static std::uint32_t blocks_for(std::uint32_t elements) { return greater(divide_up(elements, block_threads), 1U); }

  /// The launch of one team for so many elements. A spare block, with no share, is free at once to go on alone.
  static status shape_for(std::uint32_t elements, launch_shape& shape) {
    shape = {0, block_threads, launch_kind::cooperative};
    RAGGED3D_TRY(most_blocks(shape.blocks));
    shape.blocks = lesser(shape.blocks, blocks_for(elements) + (elements > block_threads ? 1 : 0));
    return {};
  }

  /// `blocks` are those of the launch that make up this team. Every team of the launch must synchronise at least once.
  RAGGED3D_DEVICE basic_grid_team(range blocks, mailbox mail, shared_storage& shared)
      : mail_(mail), shared_(shared), block_(blockIdx.x - blocks.begin), blocks_(blocks.size()) {
    if (is_first_thread()) *mail_.arrivals = 0;
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t block() const { return block_; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t blocks() const { return blocks_; }
  [[nodiscard]] RAGGED3D_DEVICE bool is_first_thread() const { return block_ == 0 && threadIdx.x == 0; }

  /// Lets one block go on alone, which is quicker for little work. The others must return if this is false. It is the
  /// last, whose share of the step before was the smallest.
  RAGGED3D_DEVICE bool shrink_to_one_block() {
    const bool goes_on = block_ == blocks_ - 1;
    block_ = 0;
    blocks_ = 1;
    return goes_on;
  }

  /// Waits for the whole team, and makes its writes visible.
  RAGGED3D_DEVICE void sync() {
    if (arrivals_so_far_ == never_met) return meet(nothing{});
    __syncthreads();
    if (blocks_ == 1) return;
    arrivals_so_far_ += blocks_;
    if (threadIdx.x == 0) {
      const cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device> arrivals(*mail_.arrivals);
      arrivals.fetch_add(1, cuda::memory_order_release);
      while (arrivals.load(cuda::memory_order_acquire) < arrivals_so_far_) {
      }
    }
    __syncthreads();
  }

  /// This block's consecutive share of [0, size). It begins at a multiple of `alignment`.
  [[nodiscard]] RAGGED3D_DEVICE range share(std::uint32_t size, std::uint32_t alignment = warp_size) const {
    const std::uint32_t each = share_size(size, alignment);
    return {lesser(block_ * each, size), lesser((block_ + 1) * each, size)};
  }

  /// Calls work(i) for every i in [0, size), each from one thread.
  template <class Work>
  RAGGED3D_DEVICE void for_each(std::uint32_t size, const Work& work) const {
    const range own = share(size);
#pragma unroll 1
    for (std::uint32_t i = own.begin + threadIdx.x; i < own.end; i += block_threads) work(i);
  }

  /// Stores where each item of `batch` starts, synchronises, and tells whether its splits are valid. If not, it sets
  /// `fault` in `flags`, and from the next synchronisation on every item is empty. It must be the team's first
  /// synchronisation, during which it calls meanwhile().
  template <class Work = nothing>
  RAGGED3D_DEVICE bool copy_starts(const batch_view& batch, std::int64_t rows, std::uint32_t* starts,
                                   std::uint32_t fault, std::uint32_t* flags, const Work& meanwhile = {}) {
    const auto count = static_cast<std::uint32_t>(batch.items()) + 1;
    // Each block can check a few splits for itself, which is quicker than hearing from the others.
    const bool are_few = count <= block_threads;
    bool are_valid = !are_few || threadIdx.x >= count || item_start_is_valid(batch, rows, threadIdx.x);
    for_each(count, [&](std::uint32_t item) { are_valid &= copy_item_start(batch, rows, item, starts); });
    meet(meanwhile);
    are_valid = are_few ? __syncthreads_and(are_valid) != 0 : !any(!are_valid);
    if (are_valid) return true;
    for_each(count, [&](std::uint32_t item) { starts[item] = 0; });
    if (threadIdx.x == 0) atomicOr(flags, fault);
    return false;
  }

  /// Synchronises, and tells whether any thread voted.
  RAGGED3D_DEVICE bool any(bool vote) {
    const bool block_votes = __syncthreads_or(vote) != 0;
    if (blocks_ == 1 && arrivals_so_far_ != never_met) return block_votes;
    return __syncthreads_or(exchange(block_votes ? 1U : 0U) != 0) != 0;
  }

  /// Where a scan keeps each element's sum within its block's share. Any type with these functions will do.
  struct sum_array {
    Sum* sums;

    RAGGED3D_DEVICE void store(std::uint32_t i, const Sum& before, const Sum& /*own*/) const { sums[i] = before; }
    [[nodiscard]] RAGGED3D_DEVICE Sum load(std::uint32_t i) const { return load_whole(sums + i); }
  };

  /// The sums of the values before each element, valid until the next scan.
  template <class Storage>
  struct prefix_sums_in {
    Storage within_share;
    const Sum* block_offsets;
    std::uint32_t share_size;
    Sum total;

    RAGGED3D_DEVICE Sum operator[](std::uint32_t i) const {
      return block_offsets[i / share_size] + within_share.load(i);
    }
  };
  using prefix_sums = prefix_sums_in<sum_array>;

  /// Scans value_of(i) over [0, size), and synchronises. Each block reads share(size, alignment), once.
  template <class Storage = sum_array, class ValueOf>
  RAGGED3D_DEVICE prefix_sums_in<Storage> scan(std::uint32_t size, std::uint32_t alignment, const Storage& storage,
                                               const ValueOf& value_of) {
    constexpr std::uint32_t per_thread = 16 / sizeof(Sum);
    const range own = share(size, alignment);
    Sum block_total{};
    for (std::uint32_t tile = own.begin; tile < own.end; tile += block_threads * per_thread) {
      const std::uint32_t first = tile + threadIdx.x * per_thread;
      Sum values[per_thread];
      Sum own_total{};
#pragma unroll
      for (std::uint32_t i = 0; i < per_thread; ++i) {
        values[i] = first + i < own.end ? value_of(first + i) : Sum{};
      }
#pragma unroll
      for (std::uint32_t i = 0; i < per_thread; ++i) own_total = own_total + values[i];
      Sum tile_total{};
      Sum before = block_total + scan_block(own_total, tile_total);
#pragma unroll
      for (std::uint32_t i = 0; i < per_thread; ++i) {
        if (first + i < own.end) storage.store(first + i, before, values[i]);
        before = before + values[i];
      }
      block_total = block_total + tile_total;
      __syncthreads();
    }
    Sum offset{};
    Sum total = block_total;
    if (blocks_ > 1) offset = scan_block(exchange(block_total), total);
    shared_.block_offsets[threadIdx.x] = offset;
    __syncthreads();
    return {storage, shared_.block_offsets, share_size(size, alignment), total};
  }

  /// The sum of the values of the block's lower threads. cub::BlockScan has every thread add up the warps' totals one
  /// by one, which takes four times the instructions of two warp reductions.
  RAGGED3D_DEVICE Sum scan_block(Sum value, Sum& total) {
    const Sum within_warp = map_words(value, [](std::uint32_t word) { return sum_up_to_here(word) - word; });
    const std::uint32_t warp = threadIdx.x / warp_size;
    if (lane_id() == warp_size - 1) shared_.warp_totals[warp] = within_warp + value;
    __syncthreads();
    const Sum of_warp = lane_id() < block_threads / warp_size ? shared_.warp_totals[lane_id()] : Sum{};
    total = map_words(of_warp, [](std::uint32_t word) { return warp_sum(word); });
    return within_warp + map_words(of_warp, [&](std::uint32_t word) { return warp_sum(lane_id() < warp ? word : 0); });
  }

 private:
  static constexpr std::uint32_t never_met = UINT32_MAX;
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t share_size(std::uint32_t size, std::uint32_t alignment) const {
    return round_up(divide_up(size, blocks_), alignment);
  }

  /// The first synchronisation, which is the launch's: the team's own counter can be used only once every block has
  /// seen it cleared. It does not cover the writes of meanwhile(), which it calls during the wait.
  template <class Work>
  RAGGED3D_DEVICE void meet(const Work& meanwhile) {
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    auto arrival = grid.barrier_arrive();
    meanwhile();
    grid.barrier_wait(std::move(arrival));  // NOLINT(performance-move-const-arg): it takes an rvalue.
    arrivals_so_far_ = 0;
  }

  /// Synchronises, and gives thread b the value of block b, or 0. The mailbox's halves take turns, so that a block
  /// that is ahead cannot overwrite what another has yet to read.
  template <class Value>
  RAGGED3D_DEVICE Value exchange(Value block_value) {
    auto* const totals = reinterpret_cast<Value*>(mail_.totals + mail_half_);
    mail_half_ ^= block_threads;
    if (threadIdx.x == 0) totals[block_] = block_value;
    sync();
    return threadIdx.x < blocks_ ? totals[threadIdx.x] : Value{};
  }

  mailbox mail_;
  shared_storage& shared_;
  std::uint32_t block_;
  std::uint32_t blocks_;
  std::uint32_t arrivals_so_far_ = never_met;
  std::uint32_t mail_half_ = 0;
};

using grid_team = basic_grid_team<std::uint32_t>;

}  // namespace ragged3d::detail::gpu
