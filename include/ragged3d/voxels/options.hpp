#pragma once

// What every voxelizer takes and gives.

#include <array>
#include <cstdint>
#include <optional>

#include "ragged3d/core/output_allocator.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d {

/// In x, y, z order, as sizes are. Axes that the points lack are ignored.
struct voxel_range {
  std::array<double, 3> min;
  std::array<double, 3> max;
};

/// The order of the columns of voxel coordinates.
enum class axis_order { zyx, xyz };

/// On each axis a point is in cell floor((p - min) / size), with a true division in the points' type. The grid has
/// round((max - min) / size) cells, and a point outside them, or one that is not finite, is in no voxel.
struct voxel_grid {
  std::array<double, 3> size = {};
  /// Without one, min is 0 and cells may be negative. A point whose cell does not fit int32 is then an error.
  std::optional<voxel_range> range = std::nullopt;
  axis_order order = axis_order::zyx;
};

/// Voxels are numbered by first appearance, item after item, and their points keep their order.
struct voxel_options {
  voxel_grid grid;
  /// A voxel keeps its first so many points.
  std::optional<std::int64_t> max_points = std::nullopt;
  /// A batch item keeps its first so many voxels, which go on filling after the later ones are dropped.
  std::optional<std::int64_t> max_voxels = std::nullopt;
  /// What the point rows and the voxel numbers in the outputs count from.
  index_origin origin = index_origin::packed;
};

/// The V voxels of an exact form. Their allocators are called before a voxelizer's others, which can so know V.
struct voxel_outputs {
  array_view<std::int64_t> row_splits;              ///< (items + 1): the voxels of each batch item.
  output_allocator<std::int32_t> coords = nullptr;  ///< Optional, (V, dims).
  index_output_allocator counts = nullptr;          ///< Optional, (V): the points that each voxel keeps.
  /// Optional, (points): each point's voxel, also if that was full, or -1 if it has none or that was dropped.
  index_array_view point_voxels = {};
  array_view<std::int64_t> dropped = {};  ///< Optional, (items): the voxels beyond max_voxels.
};

/// As voxel_outputs, for a bounded form. Rows past the last voxel get coordinates -1 and count 0.
struct bounded_voxel_outputs {
  array_view<std::int64_t> row_splits;  ///< Clamped to the capacity.
  matrix_view<std::int32_t> coords;     ///< Its rows are the capacity.
  index_array_view counts = {};
  index_array_view point_voxels = {};
  array_view<std::int64_t> dropped = {};
  std::int64_t* needed = nullptr;  ///< Optional: the capacity that would have held every voxel.
};

}  // namespace ragged3d
