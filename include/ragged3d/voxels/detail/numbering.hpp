#pragma once

// From the voxels that were found to those that are kept, for both back ends. A back end finds each voxel's first row,
// and sums, over the rows, the voxels that begin there and the points that they keep.

#include <cstdint>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/voxels/detail/cells.hpp"

namespace ragged3d::detail {

inline constexpr std::uint32_t no_cap = INT32_MAX;
inline constexpr std::uint32_t unbounded = UINT32_MAX;  ///< The capacity of an exact form.
inline constexpr std::uint32_t no_voxel = UINT32_MAX;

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

/// The sums over the batch items before one.
struct alignas(16) item_sums {
  voxel_sums found;
  voxel_sums kept;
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
  bool lists = false;    ///< The sums of kept points.
  bool fullest = false;  ///< The most points in a kept voxel.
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

  /// What the item with `rows` keeps. found_before(row) gives the sums over the lower rows.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class FoundBefore>
  RAGGED3D_HOST_DEVICE voxel_sums cap_item(std::uint32_t item, range rows, const FoundBefore& found_before,
                                           item_sums& sums) const {
    const voxel_sums before = sums.found = found_before(rows.begin);
    const voxel_sums found = found_before(rows.end) - before;
    if (dropped != nullptr) dropped[item] = found.voxels - lesser(found.voxels, max_voxels);
    if (found.voxels <= max_voxels) return found;
    if (!needs.lists) return {max_voxels, 0};
    const leaves_room<FoundBefore> is_uncut{found_before, rows.begin, before.voxels + max_voxels};
    return found_before(rows.begin + last_that(rows.size(), is_uncut)) - before;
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

  /// A voxel's number, or no_voxel, and where its list begins, from the sums before its first row.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE voxel_sums renumber(const item_sums& item, voxel_sums found) const {
    const voxel_sums in_item = found - item.found;
    const voxel_sums kept = item.kept + in_item;
    return {in_item.voxels < max_voxels && kept.voxels < capacity ? kept.voxels : no_voxel, kept.points};
  }

 private:
  /// Not a lambda, which nvcc would not let call either side.
  template <class FoundBefore>
  struct leaves_room {
    const FoundBefore& found_before;
    std::uint32_t first_row;
    std::uint32_t most_voxels;

    RAGGED3D_CALLS_EITHER_SIDE
    RAGGED3D_HOST_DEVICE bool operator()(std::uint32_t rows) const {
      return found_before(first_row + rows).voxels <= most_voxels;
    }
  };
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
