#pragma once

// Chooses the candidates of a round: all the points whose claim is above some edge, and nearly as many as fit.
//
// Claims are numbered in the order in which they win. A *window* is 256 equal bins of those numbers, below a ceiling
// that no claim reaches. The edge is put between two bins. The window follows the claims down, and zooms in or out, so
// even masses of equal distances are cut, by their rows.

#include <cstdint>
#include <cub/warp/warp_scan.cuh>
#include <type_traits>

#include "ragged3d/core/detail/gpu/loads.cuh"
#include "ragged3d/sampling/detail/farthest.hpp"

namespace ragged3d::detail::gpu {

/// More would take fewer rounds, but longer for each sample.
inline constexpr std::uint32_t most_candidates = 512;

template <class T>
struct window {
  using number = std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t>;
  static constexpr std::uint32_t bins = 256;
  static constexpr int widest = 8 * sizeof(T) - 1 + 31 - 8;

  struct alignas(16) histogram {
    std::uint32_t counts[bins];
  };

  /// The leading bins whose points all fit among the candidates.
  struct cut {
    std::uint32_t bins;
    std::uint32_t points;
  };

  number ceiling;
  int bin_bits;

  RAGGED3D_DEVICE static window over_all() { return {number{bins} << widest, widest}; }

  /// It must not be out.
  RAGGED3D_DEVICE static number number_of(claim<T> own) {
    return static_cast<number>(own.reach) << 31U | (no_row - own.row);
  }

  /// The best claim that is below the ceiling, or one that only those beat that are not out.
  [[nodiscard]] RAGGED3D_DEVICE claim<T> first_below() const {
    if (ceiling == 0) return {out_of_reach, 0};
    return {static_cast<reach_t<T>>((ceiling - 1) >> 31U), no_row - (static_cast<std::uint32_t>(ceiling - 1) & no_row)};
  }

  /// `bins` for one that is out, or below the window.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t bin_of(claim<T> own) const {
    return own.reach < 0 ? bins
                         : static_cast<std::uint32_t>(lesser<number>((ceiling - 1 - number_of(own)) >> bin_bits, bins));
  }

  /// The whole warp must call it.
  RAGGED3D_DEVICE static cut cut_of(const histogram& whole) {
    struct alignas(16) lane_bins {
      std::uint32_t counts[bins / warp_size];
    };
    const lane_bins own = load_whole(reinterpret_cast<const lane_bins*>(&whole) + lane_id());
    std::uint32_t points = 0;
#pragma unroll
    for (std::uint32_t i = 0; i < bins / warp_size; ++i) points += own.counts[i];
    cub::WarpScan<std::uint32_t>::TempStorage none;
    cub::WarpScan<std::uint32_t>(none).ExclusiveSum(points, points);
    cut fits{};
#pragma unroll
    for (std::uint32_t i = 0; i < bins / warp_size; ++i) {
      points += own.counts[i];
      if (points <= most_candidates) fits = {fits.bins + 1, points};
    }
    return {warp_sum(fits.bins), warp_max(fits.points)};
  }

  /// The window once no claim is left above the cut, so its ceiling is the cut's edge.
  [[nodiscard]] RAGGED3D_DEVICE window after(cut made) const {
    int zoom = 0;
    if (made.bins == bins) {
      zoom = made.points < most_candidates / 16 ? 3 : 1;
    } else if (made.points < most_candidates / 2) {
      zoom = made.points == 0 ? -6 : -3;
    }
    return {ceiling - lesser(ceiling, number{made.bins} << bin_bits), min(max(bin_bits + zoom, 0), widest)};
  }
};

}  // namespace ragged3d::detail::gpu
