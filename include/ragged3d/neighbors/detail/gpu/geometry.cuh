#pragma once

// Distances, keys and boxes on the device.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/norms.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::gpu {

#define RAGGED3D_DISTANCE_FUNCTION RAGGED3D_DEVICE
#include "ragged3d/neighbors/detail/distance.inl"
#undef RAGGED3D_DISTANCE_FUNCTION

/// Above every bound.
template <class T>
inline constexpr bits_t<T> unreachable = ~bits_t<T>{0};

/// A neighbour, ordered by (distance, row).
template <class T>
struct alignas(2 * sizeof(T)) key {
  std::uint32_t row;
  bits_t<T> distance;

  RAGGED3D_DEVICE static key last() { return {no_row, unreachable<T>}; }

  RAGGED3D_DEVICE bool operator<(const key& other) const {
    if constexpr (sizeof(T) == 4) {
      return bit_cast<std::uint64_t>(*this) < bit_cast<std::uint64_t>(other);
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
RAGGED3D_DEVICE xyz<T> from_lane(const xyz<T>& own, std::uint32_t lane) {
  return {from_lane(own.x, lane), from_lane(own.y, lane), from_lane(own.z, lane)};
}

/// The box around every lane's box.
template <class T>
RAGGED3D_DEVICE box<T> warp_bounds(const box<T>& own) {
  const auto least = [](T value) { return from_ordered<T>(warp_min(to_ordered(value))); };
  const auto most = [](T value) { return from_ordered<T>(warp_max(to_ordered(value))); };
  return {{least(own.low.x), least(own.low.y), least(own.low.z)},
          {most(own.high.x), most(own.high.y), most(own.high.z)}};
}

/// Loads a point or a node in whole 16-byte words. Left to itself, the compiler loads the members one by one.
template <class Record>
RAGGED3D_DEVICE Record load_whole(const Record* from) {
  struct words {
    uint4 word[sizeof(Record) / sizeof(uint4)];
  };
  return bit_cast<Record>(*reinterpret_cast<const words*>(from));
}

/// A lane for each point of a leaf. The lanes beyond it get an absent point.
template <class T>
RAGGED3D_DEVICE point<T> load_leaf(const tree<T>& index, std::uint32_t first, std::uint32_t count) {
  return lane_id() < count ? load_whole(index.cloud.points + first + lane_id()) : absent_point<T>(no_row);
}

/// The least distance to a node. Skipping a mass of points that ignore_query_point would drop one by one keeps the
/// search from taking quadratic time.
template <class T, class Norm>
RAGGED3D_DEVICE bits_t<T> gap_to(Norm norm, const node<T>& target, const xyz<T>& at, bool ignore_query_point) {
  const bits_t<T> gap = least_distance(norm, target.bounds, at);
  return ignore_query_point && coincide(target.bounds, at) ? unreachable<T> : gap;
}

}  // namespace ragged3d::detail::gpu
