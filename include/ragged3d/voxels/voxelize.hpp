#pragma once

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/voxels/detail/voxelizer.hpp"
#include "ragged3d/voxels/options.hpp"

namespace ragged3d {

/// The points of voxel v are elements [point_splits[v], point_splits[v + 1]) of point_rows, in ascending order.
struct voxelize_outputs {
  voxel_outputs voxels;
  output_allocator<std::int64_t> point_splits;  ///< (V + 1)
  index_output_allocator point_rows;
};

struct bounded_voxelize_outputs {
  bounded_voxel_outputs voxels;
  array_view<std::int64_t> point_splits;  ///< (capacity + 1). The lists past the last voxel are empty.
  index_array_view point_rows;            ///< (points)
  /// Whether to set the rows past the last split to -1. Otherwise they are not written.
  bool clears_unused = false;
};

/// The scratch that voxelize() and hard_voxelize() take from the context's allocator, in either form.
template <class Context, class T>
std::size_t voxelize_workspace_size(const Context& /*ctx*/, const points_view<T>& points) {
  return detail::voxelizer_workspace_size<Context>(points, detail::no_own_scratch);
}

/// Finds the voxels that hold points, and lists the rows of each one's points.
///
/// Results are the same on every back end. On CUDA it synchronises once, to learn the sizes, and there does what
/// ctx.check() does; the outputs are still being written when it returns.
template <class Context, class T>
status voxelize(const Context& ctx, const points_view<T>& points, const voxel_options& options,
                const voxelize_outputs& outputs) {
  using namespace detail;
  voxelizer call(ctx, points, options, outputs.voxels);
  RAGGED3D_TRY(call.check());
  RAGGED3D_TRY(require_allocator(outputs.point_splits, "outputs.point_splits"));
  RAGGED3D_TRY(require_allocator(outputs.point_rows, "outputs.point_rows"));
  return call.run({/*lists=*/true}, no_own_scratch, [&](const auto& voxels, std::nullptr_t) -> status {
    const voxel_sums kept = voxels.totals.kept;
    list_writer lists{nullptr, nullptr, kept.voxels, options.origin};
    RAGGED3D_TRY(allocate_output<Context>(outputs.point_splits, kept.voxels + 1, "outputs.point_splits", lists.splits));
    RAGGED3D_TRY(allocate_output<Context>(outputs.point_rows, kept.points, "outputs.point_rows", lists.rows));
    return voxels.write(lists);
  });
}

/// As voxelize(), into arrays of a fixed capacity. On CUDA it never synchronises, and can be captured in a graph.
///
/// If the voxels do not fit, the outputs hold the first `capacity` of them, and the status, or on CUDA ctx.check(), is
/// status_code::capacity_exceeded.
template <class Context, class T>
status voxelize_bounded(const Context& ctx, const points_view<T>& points, const voxel_options& options,
                        const bounded_voxelize_outputs& outputs) {
  using namespace detail;
  voxelizer call(ctx, points, options, outputs.voxels);
  RAGGED3D_TRY(call.check());
  RAGGED3D_TRY(check_array<Context>(outputs.point_splits, outputs.voxels.coords.rows + 1, "outputs.point_splits",
                                    "it must have capacity + 1 elements"));
  RAGGED3D_TRY(
      check_array<Context>(outputs.point_rows, points.rows, "outputs.point_rows", "it must have one element a point"));
  return call.run({/*lists=*/true}, no_own_scratch, [&](const auto& voxels, std::nullptr_t) -> status {
    RAGGED3D_TRY(
        voxels.write(list_writer{outputs.point_splits.data, outputs.point_rows.data, voxels.out.rows, options.origin}));
    return outputs.clears_unused ? clear_unused(ctx, outputs.point_splits, outputs.point_rows) : status{};
  });
}

}  // namespace ragged3d
