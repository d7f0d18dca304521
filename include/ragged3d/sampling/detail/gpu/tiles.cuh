#pragma once

// The steps of a round of rounds.cuh that every point takes. A block calls them together, for a tile of sorted points.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/sampling/detail/gpu/contest.cuh"
#include "ragged3d/sampling/detail/gpu/window.cuh"

namespace ragged3d::detail::gpu {

/// What a large item carries from step to step.
template <class T>
struct item_round {
  struct alignas(16) progress {
    window<T> claims;
    std::uint32_t taken;
    std::uint32_t fresh;  ///< Of those, the last round's.
    bool goes_on;
  };

  progress now;
  std::uint32_t candidate_count;
  claim<T> best;  ///< Its row is found only if there are no candidates.
  typename window<T>::histogram histogram;
  point<T> candidates[most_candidates];
  reach_t<T> candidate_reaches[most_candidates];
  point<T> fresh_samples[most_candidates];
};

/// A thread's point of a tile. It is out if it is not in the item.
template <class T>
struct tile_member {
  std::uint32_t position;
  point<T> own;
  reach_t<T> reach;
  bool is_in_item;

  [[nodiscard]] RAGGED3D_DEVICE claim<T> as_claim() const { return {reach, static_cast<std::uint32_t>(own.row)}; }
};

inline constexpr std::uint32_t tile_warps = grid_team::block_threads / warp_size;

template <class T>
struct tile_storage {
  typename window<T>::histogram histogram;
  reach_t<T> greatest_of_warps[tile_warps];
};

template <class Reach>
RAGGED3D_DEVICE void raise(Reach& greatest, Reach reach) {
  using word = std::conditional_t<sizeof(Reach) == 4, int, long long>;
  atomicMax(reinterpret_cast<word*>(&greatest), static_cast<word>(reach));
}

template <class Reach>
RAGGED3D_DEVICE void exchange(Reach& held, Reach reach) {
  using word = std::conditional_t<sizeof(Reach) == 4, unsigned, unsigned long long>;
  atomicExch(reinterpret_cast<word*>(&held), static_cast<word>(reach));
}

template <class T>
RAGGED3D_DEVICE box<T> box_of_warp(const xyz<T>& at, bool counts) {
  const auto least = [&](T value) { return from_ordered<T>(warp_min(counts ? to_ordered(value) : ~bits_t<T>{0})); };
  return {{least(at.x), least(at.y), least(at.z)}, {-least(-at.x), -least(-at.y), -least(-at.z)}};
}

/// Step 1. A lane for each sample tests it against the box of the warp's points, which few come near.
template <class T>
RAGGED3D_DEVICE void absorb_and_count(item_round<T>& round, const typename item_round<T>::progress& now,
                                      tile_member<T> tiled, reach_t<T>* reaches, tile_storage<T>& shared) {
  const point<T>& own = tiled.own;
  reach_t<T>& reach = tiled.reach;
  const auto sample_at = [&](std::uint32_t first) {
    return load_whole(round.fresh_samples + lesser(first + lane_id(), now.fresh - 1));
  };
  point<T> next = now.fresh != 0 ? sample_at(0) : point<T>{};
  const reach_t<T> most = greatest_reach(reach);
  const box<T> bounds = box_of_warp(own.at, reach >= 0);
  for (std::uint32_t first = 0; most >= 0 && first < now.fresh; first += warp_size) {
    const point<T> sample = next;
    next = sample_at(first + warp_size);
    const auto gap = static_cast<reach_t<T>>(least_distance(squared_norm{}, bounds, sample.at));
    for (std::uint32_t near = ballot(first + lane_id() < now.fresh && gap <= most); near != 0; near &= near - 1) {
      const point<T> taken = words_from_lane(sample, lowest_bit(near));
      reach = taken.row == own.row ? out_of_reach : reach_after(reach, own.at, taken.at);
    }
  }
  if (tiled.is_in_item) reaches[tiled.position] = reach;

  std::uint32_t* const counts = shared.histogram.counts;
  if (threadIdx.x < window<T>::bins) counts[threadIdx.x] = 0;
  __syncthreads();
  const std::uint32_t bin = now.claims.bin_of(tiled.as_claim());
  if (bin < window<T>::bins) atomicAdd(counts + bin, 1U);
  const reach_t<T> of_warp = greatest_reach(reach);
  // A plain store would do. But once some warps of a block have used a named barrier, as a contest's do, racecheck no
  // longer sees that __syncthreads() orders plain accesses, and reports them.
  if (lane_id() == 0) exchange(shared.greatest_of_warps[threadIdx.x / warp_size], of_warp);
  __syncthreads();
  const reach_t<T> of_tile = greatest_reach(shared.greatest_of_warps[lane_id() % tile_warps]);
  if (threadIdx.x == 0) raise(round.best.reach, of_tile);
  if (threadIdx.x < window<T>::bins && counts[threadIdx.x] != 0) {
    atomicAdd(round.histogram.counts + threadIdx.x, counts[threadIdx.x]);
  }
}

/// Step 2. The order of the candidates changes no result.
template <class T>
RAGGED3D_DEVICE void nominate(item_round<T>& round, const typename item_round<T>::progress& now,
                              const tile_member<T>& tiled) {
  const auto cut = window<T>::cut_of(round.histogram);
  if (cut.points == 0) {
    const bool is_best = tiled.reach >= 0 && tiled.reach == round.best.reach;
    const std::uint32_t lowest = warp_min(is_best ? tiled.as_claim().row : no_row);
    if (lane_id() == 0 && lowest != no_row) atomicMin(&round.best.row, lowest);
    return;
  }
  const std::uint32_t nominees = ballot(now.claims.bin_of(tiled.as_claim()) < cut.bins);
  if (nominees == 0) return;
  std::uint32_t first = 0;
  if (lane_id() == 0) first = atomicAdd(&round.candidate_count, __popc(nominees));
  const std::uint32_t place = from_lane(first, 0) + rank_among(nominees);
  if (!has_lane(nominees)) return;
  round.candidates[place] = tiled.own;
  round.candidate_reaches[place] = tiled.reach;
}

}  // namespace ragged3d::detail::gpu
