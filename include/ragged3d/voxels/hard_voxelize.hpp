#pragma once

#include <cstddef>
#include <cstdint>

#include "ragged3d/voxels/detail/voxelizer.hpp"
#include "ragged3d/voxels/voxelize.hpp"

namespace ragged3d {

template <class F>
struct hard_voxelize_outputs {
  voxel_outputs voxels;
  /// (V, max_points, channels), padded with zeros. Without max_points, the greatest count stands in its place.
  output_allocator<F> features;
};

template <class F>
struct bounded_hard_voxelize_outputs {
  bounded_voxel_outputs voxels;
  padded_view<F> features;  ///< (capacity, max_points, channels), padded with zeros.
  /// Whether to zero the features of the rows past the last voxel. Otherwise they are not written.
  bool clears_unused = false;
};

/// Finds the voxels that hold points, and copies the features of each one's points into a padded array, as mmcv's
/// deterministic hard voxelization does.
///
/// `features` has a row for each point, and is usually the points' own array with all its columns. The scratch is
/// voxelize_workspace_size(). On CUDA it synchronises once, as voxelize() does.
template <class Context, class T, class F>
status hard_voxelize(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                     const voxel_options& options, const detail::non_deduced<hard_voxelize_outputs<F>>& outputs) {
  using namespace detail;
  voxelizer call(ctx, points, options, outputs.voxels);
  RAGGED3D_TRY(call.check());
  RAGGED3D_TRY(check_point_features<Context>(points, features));
  RAGGED3D_TRY(check_count(options.max_points.value_or(0), "options.max_points"));
  RAGGED3D_TRY(require_allocator(outputs.features, "outputs.features"));
  const voxel_needs needs{/*lists=*/false, /*fullest=*/!options.max_points};
  return call.run(needs, no_own_scratch, [&](const auto& voxels, std::nullptr_t) -> status {
    padded_view<F> padded{nullptr, voxels.out.rows, options.max_points.value_or(voxels.totals.fullest),
                          features.channels};
    const std::int64_t slots = padded.lists * padded.length;
    RAGGED3D_TRY(check_product(slots, padded.channels, "outputs.features"));
    RAGGED3D_TRY(allocate_output<Context>(outputs.features, slots * padded.channels, "outputs.features", padded.data));
    return voxels.write(padded_writer<F>{features, padded, false});
  });
}

/// As hard_voxelize(), into arrays of a fixed capacity. It needs both caps, and items times max_voxels is a capacity
/// that always suffices; voxelize_bounded() says what a smaller one does. On CUDA it never synchronises.
template <class Context, class T, class F>
status hard_voxelize_bounded(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                             const voxel_options& options,
                             const detail::non_deduced<bounded_hard_voxelize_outputs<F>>& outputs) {
  using namespace detail;
  voxelizer call(ctx, points, options, outputs.voxels);
  RAGGED3D_TRY(call.check());
  RAGGED3D_TRY(check_point_features<Context>(points, features));
  RAGGED3D_TRY(require(options.max_points.has_value(), "options.max_points", "the bounded form needs it"));
  RAGGED3D_TRY(require(options.max_voxels.has_value(), "options.max_voxels", "the bounded form needs it"));
  RAGGED3D_TRY(check_padded<Context>(outputs.features, outputs.voxels.coords.rows, options.max_points.value_or(0),
                                     features.channels, "outputs.features",
                                     "the shape must be (capacity, max_points, channels)"));
  const padded_writer<F> padded{features, outputs.features, outputs.clears_unused};
  return call.run({/*lists=*/false, /*fullest=*/false, padded.as_bytes()}, no_own_scratch,
                  [&](const auto& voxels, std::nullptr_t) { return voxels.write(padded); });
}

}  // namespace ragged3d
