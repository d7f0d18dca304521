#pragma once

// From the voxels that were found to those that are kept, for both back ends.

#include <cstdint>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/voxels/detail/cells.hpp"

namespace ragged3d::detail {

inline constexpr std::uint32_t no_cap = INT32_MAX;
inline constexpr std::uint32_t unbounded = UINT32_MAX;  ///< The capacity of an exact form.
inline constexpr std::uint32_t no_voxel = UINT32_MAX;

/// A number of voxels, and the points that they keep.
struct alignas(8) voxel_sums {
  std::uint32_t voxels;
  std::uint32_t points;

  RAGGED3D_HOST_DEVICE voxel_sums operator+(voxel_sums other) const {
    return {voxels + other.voxels, points + other.points};
  }
  RAGGED3D_HOST_DEVICE voxel_sums operator-(voxel_sums other) const {
    return {voxels - other.voxels, points - other.points};
  }
};

/// All that an exact form needs to allocate, side by side, so that one copy brings it.
struct voxel_totals {
  voxel_sums kept;
  std::uint32_t fullest;
  std::uint32_t faults;
  std::uint32_t cleared;  ///< The first so many rows of voxel_needs::zeroed are 0 already.
};

struct byte_rows {
  void* data = nullptr;
  std::uint32_t bytes = 0;  ///< Of each, or 0 if that does not fit.
};

/// What an operator needs beyond the voxels' numbers. Each costs a little.
struct voxel_needs {
  bool lists = false;     ///< The sums of kept points.
  bool fullest = false;   ///< The most points in a kept voxel.
  byte_rows zeroed = {};  ///< An output with a row for each voxel, which a back end may begin to zero.
};

struct voxel_numbering {
  std::uint32_t max_points;
  std::uint32_t max_voxels;
  std::uint32_t capacity;
  voxel_needs needs;
  std::int64_t* row_splits;
  std::int64_t* dropped;
  std::int64_t* needed;

  /// The voxels that an item keeps of those that were found in it.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t cap_item(std::uint32_t item, std::uint32_t found) const {
    if (dropped != nullptr) dropped[item] = found - lesser(found, max_voxels);
    return lesser(found, max_voxels);
  }

  RAGGED3D_HOST_DEVICE void begin_item(std::uint32_t item, voxel_sums kept_before) const {
    row_splits[item] = lesser(kept_before.voxels, capacity);
  }

  /// Returns the fault, if any.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t end_batch(std::uint32_t items, voxel_sums kept) const {
    begin_item(items, kept);
    if (needed != nullptr) *needed = kept.voxels;
    return kept.voxels > capacity ? output_overflow : 0U;
  }

  /// How many of an item's first voxels reach the outputs.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t room_in_item(voxel_sums kept_before) const {
    return lesser(max_voxels, capacity - lesser(kept_before.voxels, capacity));
  }
};

template <class T>
struct voxel_job {
  points_view<T> points;
  cell_rule<T> rule;
  voxel_numbering numbering;

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t items() const {
    return static_cast<std::uint32_t>(points.batch.items());
  }
};

}  // namespace ragged3d::detail
