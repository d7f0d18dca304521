#pragma once

#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/voxels/detail/cpu/backend.hpp"
#include "ragged3d/voxels/options.hpp"

namespace ragged3d {

/// Writes each point's cell into `coords`, of shape (points, dims), or -1 on every axis for a point in no voxel.
///
/// The grid needs a range, since -1 would otherwise be a cell. It takes no scratch, and on CUDA does not synchronise.
template <class Context, class T>
status dynamic_voxelize(const Context& ctx, const points_view<T>& points, const voxel_grid& grid,
                        const matrix_view<std::int32_t>& coords) {
  using namespace detail;
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_points<Context>(points, "points"));
  RAGGED3D_TRY(require(grid.range.has_value(), "grid.range", "dynamic_voxelize needs one"));
  cell_rule<T> rule{};
  RAGGED3D_TRY(make_rule(grid, points.dims, rule));
  RAGGED3D_TRY(check_matrix<Context>(coords, points.rows, points.dims, "coords", "the shape must be (points, dims)"));
  return voxel_backend<Context>::write_cells(ctx, points, rule, {coords.data, points.dims, grid.order});
}

}  // namespace ragged3d
