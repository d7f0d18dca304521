#pragma once

// Voxelization as mmcv defines it, one point after another. This file is compiled without fast-math flags.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <ragged3d/voxels/options.hpp>
#include <stdexcept>
#include <vector>

#include "support/cloud.hpp"

namespace reference {

using row_list = std::vector<std::int64_t>;

/// All rows and voxel numbers are packed.
struct voxels {
  std::vector<std::int32_t> coords;
  std::vector<row_list> rows;
  std::vector<std::int64_t> row_splits{0};
  std::vector<std::int64_t> point_voxels;
  std::vector<std::int64_t> dropped;
};

template <class T>
std::vector<std::int64_t> splits_of(const examples::cloud<T>& points) {
  return points.splits.empty() ? std::vector<std::int64_t>{0, points.rows()} : points.splits;
}

/// In the grid's order of axes. A cell that does not fit int32 throws std::out_of_range.
template <class T>
std::optional<std::vector<std::int32_t>> cell_of(const examples::cloud<T>& points, std::int64_t row,
                                                 const ragged3d::voxel_grid& grid) {
  const T* const at = points.values.data() + row * points.columns;
  if (!std::all_of(at, at + points.dims, [](T value) { return std::isfinite(value); })) return std::nullopt;
  std::vector<std::int32_t> coords;
  for (int axis = 0; axis < points.dims; ++axis) {
    const auto size = static_cast<T>(grid.size[axis]);
    const T low = grid.range ? static_cast<T>(grid.range->min[axis]) : 0;
    const T index = std::floor((at[axis] - low) / size);
    if (grid.range && (index < 0 || index >= std::round((static_cast<T>(grid.range->max[axis]) - low) / size))) {
      return std::nullopt;
    }
    if (std::abs(index) > 2147483648.0) throw std::out_of_range("cell");
    coords.push_back(static_cast<std::int32_t>(index));
  }
  if (grid.order == ragged3d::axis_order::zyx) std::reverse(coords.begin(), coords.end());
  return coords;
}

template <class T>
voxels voxelize(const examples::cloud<T>& points, const ragged3d::voxel_options& options) {
  voxels found;
  found.point_voxels.assign(points.rows(), -1);
  const std::vector<std::int64_t> splits = splits_of(points);
  for (std::size_t item = 0; item + 1 < splits.size(); ++item) {
    std::map<std::vector<std::int32_t>, std::int64_t> seen;
    for (std::int64_t row = splits[item]; row < splits[item + 1]; ++row) {
      const auto coords = cell_of(points, row, options.grid);
      if (!coords) continue;
      const auto [entry, is_new] = seen.emplace(*coords, seen.size());
      if (entry->second >= options.max_voxels.value_or(INT64_MAX)) continue;
      if (is_new) {
        found.coords.insert(found.coords.end(), coords->begin(), coords->end());
        found.rows.emplace_back();
      }
      row_list& list = found.rows[found.point_voxels[row] = found.row_splits.back() + entry->second];
      if (static_cast<std::int64_t>(list.size()) < options.max_points.value_or(INT64_MAX)) list.push_back(row);
    }
    const auto total = static_cast<std::int64_t>(found.rows.size());
    found.dropped.push_back(static_cast<std::int64_t>(seen.size()) - (total - found.row_splits.back()));
    found.row_splits.push_back(total);
  }
  return found;
}

/// (lists, length, channels) of the first `channels` columns.
template <class T>
std::vector<T> padded(const examples::cloud<T>& values, std::int64_t channels, const std::vector<row_list>& lists,
                      std::int64_t length, T fill = 0) {
  std::vector<T> dense;
  for (const row_list& list : lists) {
    for (std::int64_t slot = 0; slot < length; ++slot) {
      const std::int64_t row = slot < static_cast<std::int64_t>(list.size()) ? list[slot] : -1;
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        dense.push_back(row < 0 ? fill : values.values[row * values.columns + channel]);
      }
    }
  }
  return dense;
}

}  // namespace reference
