#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::gpu {

/// A box and a range of rows as eight unsigned minima, which warp reductions and atomics can take. Upper ends are
/// complemented.
template <class T>
struct alignas(16) extent {
  static constexpr std::uint32_t box_words = 6;
  static constexpr std::uint32_t summary_words = 7;
  static constexpr std::uint32_t size = 8;

  bits_t<T> words[size];

  RAGGED3D_DEVICE static extent of(const summary<T>& content, std::uint32_t highest_row = 0) {
    const auto& [low, high] = content.bounds;
    return {{to_ordered(low.x), to_ordered(low.y), to_ordered(low.z), ~to_ordered(high.x), ~to_ordered(high.y),
             ~to_ordered(high.z), content.lowest_row, ~highest_row}};
  }
  RAGGED3D_DEVICE static extent empty() { return of({}); }

  [[nodiscard]] RAGGED3D_DEVICE summary<T> to_summary() const {
    return {{{from_ordered<T>(words[0]), from_ordered<T>(words[1]), from_ordered<T>(words[2])},
             {from_ordered<T>(~words[3]), from_ordered<T>(~words[4]), from_ordered<T>(~words[5])}},
            static_cast<std::uint32_t>(words[6])};
  }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t highest_row() const { return ~static_cast<std::uint32_t>(words[7]); }

  /// The union of the members' extents, in its first `Words`. At least one lane must be a member.
  template <std::uint32_t Words = size>
  [[nodiscard]] RAGGED3D_DEVICE extent over_warp(bool is_member) const {
    extent all{};
#pragma unroll
    for (std::uint32_t word = 0; word < Words; ++word) {
      all.words[word] = warp_min(is_member ? words[word] : ~bits_t<T>{0});
    }
    return all;
  }

  /// Widens this extent, in shared or global memory, by one that every lane passes. It takes one atomic instruction.
  RAGGED3D_DEVICE void include(const extent& more) {
    bits_t<T> own = 0;
#pragma unroll
    for (std::uint32_t word = 0; word < size; ++word) own = lane_id() == word ? more.words[word] : own;
    if (lane_id() < size) atomic_min(words + lane_id(), own);
  }
};

/// The box around the members' points.
template <class T>
RAGGED3D_DEVICE box<T> warp_bounds(const xyz<T>& at, bool is_member) {
  return extent<T>::of({{at, at}}).template over_warp<extent<T>::box_words>(is_member).to_summary().bounds;
}

}  // namespace ragged3d::detail::gpu
