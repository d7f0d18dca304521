#pragma once

// Distances, keys and boxes on the device.

#include <cstdint>

#include "ragged3d/core/detail/gpu/loads.cuh"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/norms.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::gpu {

#define RAGGED3D_LANE_FUNCTION RAGGED3D_DEVICE
#include "ragged3d/neighbors/detail/distance.inl"
#undef RAGGED3D_LANE_FUNCTION

/// Above every bound.
template <class T>
inline constexpr bits_t<T> unreachable = nan_bits<T>;

/// A neighbour, ordered by (distance, row).
template <class T>
struct alignas(2 * sizeof(T)) key {
  std::uint32_t row;
  bits_t<T> distance;

  RAGGED3D_DEVICE static key last() { return {no_row, unreachable<T>}; }

  RAGGED3D_DEVICE bool operator<(const key& other) const {
    if constexpr (sizeof(T) == 4) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
      // These GPUs compare doubles at speed, in one instruction and on a pipe that is otherwise idle.
      return bit_cast<double>(*this) < bit_cast<double>(other);
#else
      return bit_cast<std::uint64_t>(*this) < bit_cast<std::uint64_t>(other);
#endif
    } else {
      return distance < other.distance || (distance == other.distance && row < other.row);
    }
  }
};

template <class T>
RAGGED3D_DEVICE key<T> from_lane(const key<T>& own, std::uint32_t lane) {
  return {from_lane(own.row, lane), from_lane(own.distance, lane)};
}

template <class T>
RAGGED3D_DEVICE key<T> from_lane_xor(const key<T>& own, std::uint32_t lane_xor) {
  return {from_lane_xor(own.row, lane_xor), from_lane_xor(own.distance, lane_xor)};
}

template <class T>
RAGGED3D_DEVICE xyz<T> from_lane(const xyz<T>& own, std::uint32_t lane) {
  return {from_lane(own.x, lane), from_lane(own.y, lane), from_lane(own.z, lane)};
}

/// A child's place in the order of visits: the leading bits of its distance, then its lane.
using visit_order = std::uint32_t;
inline constexpr visit_order never = UINT32_MAX;

/// The first word of a distance, which orders no differently but for ties.
template <class Bits>
RAGGED3D_DEVICE std::uint32_t leading_bits(Bits distance) {
  return static_cast<std::uint32_t>(distance >> (8 * sizeof(Bits) - 32));
}

/// The last visit_order that a distance can have.
template <class Bits>
RAGGED3D_DEVICE visit_order last_order_at(Bits distance) {
  return leading_bits(distance) | (warp_size - 1);
}

template <class Bits>
RAGGED3D_DEVICE visit_order order_at(Bits distance) {
  return last_order_at(distance) - (warp_size - 1) + lane_id();
}

/// A lane for each point of a leaf, which may be empty. The lanes beyond it get some other point, or padding.
template <class T>
RAGGED3D_DEVICE point<T> load_lane_point(const tree<T>& index, std::uint32_t first, std::uint32_t count) {
  return load_whole(index.cloud.points + (first + lesser(lane_id(), count)));
}

/// The least distance to a node. Skipping a mass of points that ignore_query_point would drop one by one keeps the
/// search from taking quadratic time.
template <class T, class Norm>
RAGGED3D_DEVICE bits_t<T> gap_to(Norm norm, const node<T>& target, const xyz<T>& at, bool ignore_query_point) {
  const bits_t<T> gap = least_distance(norm, target.bounds, at);
  return ignore_query_point && coincide(target.bounds, at) ? unreachable<T> : gap;
}

}  // namespace ragged3d::detail::gpu
