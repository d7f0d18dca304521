#pragma once

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/voxels/detail/cells.hpp"

namespace ragged3d::detail::gpu {

#define RAGGED3D_LANE_FUNCTION RAGGED3D_DEVICE
#include "ragged3d/voxels/detail/cell.inl"
#undef RAGGED3D_LANE_FUNCTION

template <class T>
RAGGED3D_DEVICE cell_key cell_at(const T (&at)[3], const cell_rule<T>& rule, std::uint32_t item) {
  std::int32_t outside = 0;
  const cell_key cell{cell_along(rule.axes[0], at[0], outside), cell_along(rule.axes[1], at[1], outside),
                      cell_along(rule.axes[2], at[2], outside), item};
  return outside == 0 ? cell : cell_key::none();
}

template <class T>
RAGGED3D_DEVICE cell_key cell_of(const points_view<T>& points, const cell_rule<T>& rule, std::uint32_t row,
                                 std::uint32_t item) {
  return cell_at<T>({coordinate(points, row, 0), coordinate(points, row, 1), coordinate(points, row, 2)}, rule, item);
}

/// A thread for each row and for each split. Of the splits, only the last decides a result.
template <class T>
__global__ void write_cells(const points_view<T> points, const cell_rule<T> rule, const coords_writer out,
                            std::uint32_t* const flags) {
  const std::uint32_t row = thread_number();
  const auto items = static_cast<std::uint32_t>(points.batch.items());
  if (row <= items && !item_start_is_valid(points.batch, points.rows, row)) atomicOr(flags, bad_point_splits);
  if (row >= points.rows) return;
  out.store(row, row < item_start(points.batch, points.rows, items) ? cell_of(points, rule, row, 0) : cell_key::none());
}

}  // namespace ragged3d::detail::gpu
