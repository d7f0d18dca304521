#pragma once

// Takes one sample after another from up to 1,024 candidates in the registers of four warps, one for each scheduler.
// Each sample waits for the one before, so this loop's latency is most of the whole time.

#include <cstdint>
#include <cuda/std/utility>
#include <type_traits>

#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/sampling/detail/farthest.hpp"

namespace ragged3d::detail::gpu {

/// What `reach` becomes for a point `at` once `sample` is taken. That the sample itself is out is left to the caller.
template <class T>
RAGGED3D_DEVICE reach_t<T> reach_after(reach_t<T> reach, const xyz<T>& at, const xyz<T>& sample) {
  return lesser(reach, static_cast<reach_t<T>>(distance(squared_norm{}, at, sample)));
}

/// Of the warp's reaches.
template <class Reach>
RAGGED3D_DEVICE Reach greatest_reach(Reach own) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Reach) == 4) return __reduce_max_sync(all_lanes, own);
#endif
  using bits = std::make_unsigned_t<Reach>;
  constexpr bits sign = bits{1} << (8 * sizeof(Reach) - 1);
  return static_cast<Reach>(warp_max(static_cast<bits>(own) ^ sign) ^ sign);
}

/// Folds value_at(i) over [First, First + Count) as a balanced tree, whose steps need not wait for each other.
template <std::uint32_t Count, std::uint32_t First = 0, class ValueAt, class Join>
RAGGED3D_DEVICE auto fold_tree(const ValueAt& value_at, const Join& join) {
  if constexpr (Count == 1) {
    return value_at(First);
  } else {
    return join(fold_tree<Count / 2, First>(value_at, join),
                fold_tree<Count - Count / 2, First + Count / 2>(value_at, join));
  }
}

inline constexpr std::uint32_t contest_warps = 4;
inline constexpr std::uint32_t contest_threads = contest_warps * warp_size;
inline constexpr std::uint32_t largest_contest = 1024;

template <class T>
struct contest_storage {
  struct alignas(16) entry {
    claim<T> best;
    std::uint32_t slot;
  };

  point<T> points[largest_contest];
  entry of_warps[2][contest_warps];  ///< The halves take turns, which saves a barrier.
  std::uint16_t winners[largest_contest];
};

/// The block's first `contest_threads` must make each call together.
template <class T, std::uint32_t Capacity>
class contest {
 public:
  /// The candidates are points[i] with reach_of(i, that point).
  template <class ReachOf>
  RAGGED3D_DEVICE contest(contest_storage<T>& shared, const point<T>* points, std::uint32_t count,
                          const ReachOf& reach_of)
      : shared_(shared) {
#pragma unroll
    for (std::uint32_t i = 0; i < per_thread; ++i) {
      const std::uint32_t slot = i * threads + threadIdx.x;
      points_[i] = slot < count ? load_whole(points + slot) : absent_point<T>(no_row);
      reaches_[i] = slot < count ? reach_of(slot, points_[i]) : out_of_reach;
    }
    wait();
#pragma unroll
    for (std::uint32_t i = 0; i < per_thread; ++i) shared.points[i * threads + threadIdx.x] = points_[i];
  }

  /// Takes up to `most` winners, for as long as they beat `last_loser`. Then calls keep(number, point) for each, and
  /// returns how many.
  template <class Keep>
  RAGGED3D_DEVICE std::uint32_t run(std::uint32_t most, claim<T> last_loser, const Keep& keep) {
    // A winner's own reach falls to 0. Only once nothing better is left must it be told from its duplicates.
    std::uint32_t count = take<false>(0, most, last_loser.reach > 0 ? last_loser : claim<T>{0, 0});
    wait();
    if (last_loser.reach <= 0 && count < most) {
#pragma unroll 1
      for (std::uint32_t i = 0; i < count; ++i) strike(shared_.winners[i]);
      count = take<true>(count, most, last_loser);
      wait();
    }
    for (std::uint32_t i = threadIdx.x; i < count; i += threads) keep(i, shared_.points[shared_.winners[i]]);
    return count;
  }

 private:
  using entry = typename contest_storage<T>::entry;
  static constexpr std::uint32_t threads = contest_threads;
  static constexpr std::uint32_t per_thread = Capacity / threads;

  template <bool Strikes>
  RAGGED3D_DEVICE std::uint32_t take(std::uint32_t count, std::uint32_t most, claim<T> last_loser) {
    entry* half = shared_.of_warps[0];
    entry* other_half = shared_.of_warps[1];
    for (; count < most; ++count) {
      const entry winner = decide(half);
      const xyz<T> at = load_whole(shared_.points + winner.slot).at;
      // A loser is absorbed too, which is harmless here, so that the test holds nothing up.
#pragma unroll
      for (std::uint32_t i = 0; i < per_thread; ++i) reaches_[i] = reach_after(reaches_[i], points_[i].at, at);
      if (!winner.best.beats(last_loser)) break;
      if (Strikes) strike(winner.slot);
      if (threadIdx.x == 0) shared_.winners[count] = static_cast<std::uint16_t>(winner.slot);
      cuda::std::swap(half, other_half);
    }
    return count;
  }

  RAGGED3D_DEVICE void strike(std::uint32_t slot) {
#pragma unroll
    for (std::uint32_t i = 0; i < per_thread; ++i) {
      reaches_[i] = slot == i * threads + threadIdx.x ? out_of_reach : reaches_[i];
    }
  }

  /// Gives every thread the best claim. What a lane can find alone, it finds while a reduction is under way.
  RAGGED3D_DEVICE entry decide(entry* of_warps) const {
    const auto row_at = [&](std::uint32_t i) { return static_cast<std::uint32_t>(points_[i].row); };
    const auto most =
        fold_tree<per_thread>([&](std::uint32_t i) { return reaches_[i]; }, [](auto a, auto b) { return max(a, b); });
    const reach_t<T> of_warp = greatest_reach(most);
    const auto row =
        fold_tree<per_thread>([&](std::uint32_t i) { return pinned(reaches_[i] == most ? row_at(i) : UINT32_MAX); },
                              [](auto a, auto b) { return min(a, b); });
    const std::uint32_t lowest = warp_min(most == of_warp ? row : UINT32_MAX);
    const auto slot =
        fold_tree<per_thread>([&](std::uint32_t i) { return pinned(row_at(i) == row ? i * threads + threadIdx.x : 0); },
                              [](auto a, auto b) { return a | b; });
    // Only empty slots share a row, and where one is the best, any claim is out. A branch here costs 15% of the time.
    const bool speaks = pinned(lowest == no_row ? lane_id() : row - lowest) == 0;
    if (speaks) of_warps[threadIdx.x / warp_size] = {{most, row}, slot};
    wait();
    return fold_tree<contest_warps>([&](std::uint32_t warp) { return load_whole(of_warps + warp); },
                                    [](const entry& a, const entry& b) {
                                      const bool is_b = b.best.beats(a.best);
                                      return entry{{is_b ? b.best.reach : a.best.reach, is_b ? b.best.row : a.best.row},
                                                   is_b ? b.slot : a.slot};
                                    });
  }

  /// Keeps the compiler from turning a selection into a branch, or independent ones into one chain.
  RAGGED3D_DEVICE static std::uint32_t pinned(std::uint32_t value) {
    asm volatile("" : "+r"(value));
    return value;
  }

  RAGGED3D_DEVICE static void wait() { asm volatile("bar.sync 1, %0;" : : "n"(threads) : "memory"); }

  contest_storage<T>& shared_;
  point<T> points_[per_thread];
  reach_t<T> reaches_[per_thread];
};

}  // namespace ragged3d::detail::gpu
