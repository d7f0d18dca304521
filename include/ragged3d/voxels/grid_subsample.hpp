#pragma once

// Voxelization and pooling in one call, with no padded array in between.

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/detail/segments/cpu/backend.hpp"
#include "ragged3d/core/reduction.hpp"
#include "ragged3d/voxels/detail/voxelizer.hpp"
#include "ragged3d/voxels/options.hpp"

namespace ragged3d {

template <class T, class F>
struct grid_subsample_outputs {
  voxel_outputs voxels;
  output_allocator<T> points;              ///< Optional, (V, dims): the mean of each voxel's points.
  output_allocator<F> features = nullptr;  ///< (V, channels). Not needed if there are no channels.
};

/// Rows past the last voxel are 0.
template <class T, class F>
struct bounded_grid_subsample_outputs {
  bounded_voxel_outputs voxels;
  matrix_view<T> points;         ///< Optional, (capacity, dims).
  matrix_view<F> features = {};  ///< (capacity, channels). Not needed if there are no channels.
};

struct subsample_options {
  voxel_options voxels;
  reduction of_features = reduction::mean;
};

namespace detail {

template <class Context, class T, class F>
auto subsample_layout(const points_view<T>& points, const features_view<F>& features) {
  using backend = list_backend<Context>;
  return [=](carver& memory) {
    return memory.overlay(
        [&](carver& part) { return backend::template reduce_scratch<T>::carve(part, points.rows, points.dims); },
        [&](carver& part) { return backend::template reduce_scratch<F>::carve(part, points.rows, features.channels); });
  };
}

/// Lists each voxel's points in scratch, and reduces them into the outputs that have memory.
template <class Context, class T, class F, class Voxels, class Scratch>
status reduce_voxels(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                     const subsample_options& options, const Voxels& voxels, const Scratch& scratch, T* centroids,
                     F* reduced) {
  using backend = list_backend<Context>;
  const auto rows = static_cast<std::uint32_t>(points.rows);
  const std::uint32_t count = lesser(voxels.out.rows, rows);
  const list_storage storage = voxels.found.lists();
  RAGGED3D_TRY(voxels.write(list_writer{storage.splits, storage.rows, count, index_origin::packed}));
  segment_lists lists = storage.view(Context::space, count, rows);
  lists.longest = static_cast<std::uint32_t>(lesser<std::int64_t>(options.voxels.max_points.value_or(rows), rows));
  if (centroids != nullptr) {
    const reduce_job<T> job{{points.data, points.rows, points.dims, points.stride},
                            lists,
                            reduction::mean,
                            {{centroids, voxels.out.rows, points.dims}}};
    RAGGED3D_TRY(backend::reduce(ctx, job, scratch.first));
  }
  if (reduced == nullptr) return {};
  const reduce_job<F> job{features, lists, options.of_features, {{reduced, voxels.out.rows, features.channels}}};
  return backend::reduce(ctx, job, scratch.second);
}

template <class Context, class T, class F>
status check_subsampled(const points_view<T>& points, const features_view<F>& features,
                        const subsample_options& options) {
  RAGGED3D_TRY(check_point_features<Context>(points, features));
  return check_reduction(options.of_features);
}

}  // namespace detail

/// The scratch that grid_subsample() and voxelize_mean() take from the context's allocator, in either form.
template <class Context, class T, class F = T>
std::size_t grid_subsample_workspace_size(const Context& /*ctx*/, const points_view<T>& points,
                                          const features_view<F>& features) {
  if (!detail::check_shape(features, "features").ok()) return 0;
  return detail::voxelizer_workspace_size<Context>(points, detail::subsample_layout<Context>(points, features));
}

/// Replaces the points that each voxel keeps by their mean, and reduces their features, for which `{}` means none.
///
/// On CUDA it synchronises once, as voxelize() does.
template <class Context, class T, class F = T>
status grid_subsample(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                      const subsample_options& options,
                      const detail::non_deduced<grid_subsample_outputs<T, F>>& outputs) {
  using namespace detail;
  voxelizer call(ctx, points, options.voxels, outputs.voxels);
  RAGGED3D_TRY(call.check());
  RAGGED3D_TRY(check_subsampled<Context>(points, features, options));
  if (features.channels != 0) RAGGED3D_TRY(require_allocator(outputs.features, "outputs.features"));
  const auto finish = [&](const auto& voxels, const auto& scratch) -> status {
    const std::int64_t count = voxels.out.rows;
    T* centroids = nullptr;
    F* reduced = nullptr;
    if (outputs.points != nullptr) {
      RAGGED3D_TRY(allocate_output<Context>(outputs.points, count * points.dims, "outputs.points", centroids));
    }
    if (outputs.features != nullptr) {
      RAGGED3D_TRY(allocate_output<Context>(outputs.features, count * features.channels, "outputs.features", reduced));
    }
    return reduce_voxels(ctx, points, features, options, voxels, scratch, centroids, reduced);
  };
  return call.run({/*lists=*/true}, subsample_layout<Context>(points, features), finish);
}

/// As grid_subsample(), into arrays of a fixed capacity, as voxelize_bounded() does.
template <class Context, class T, class F = T>
status grid_subsample_bounded(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                              const subsample_options& options,
                              const detail::non_deduced<bounded_grid_subsample_outputs<T, F>>& outputs) {
  using namespace detail;
  voxelizer call(ctx, points, options.voxels, outputs.voxels);
  RAGGED3D_TRY(call.check());
  RAGGED3D_TRY(check_subsampled<Context>(points, features, options));
  const std::int64_t capacity = outputs.voxels.coords.rows;
  if (is_given(outputs.points)) {
    RAGGED3D_TRY(check_matrix<Context>(outputs.points, capacity, points.dims, "outputs.points",
                                       "the shape must be (capacity, dims)"));
  }
  if (is_given(outputs.features) || features.channels != 0) {
    RAGGED3D_TRY(check_matrix<Context>(outputs.features, capacity, features.channels, "outputs.features",
                                       "the shape must be (capacity, channels)"));
  }
  const auto finish = [&](const auto& voxels, const auto& scratch) {
    return reduce_voxels(ctx, points, features, options, voxels, scratch, outputs.points.data, outputs.features.data);
  };
  return call.run({/*lists=*/true}, subsample_layout<Context>(points, features), finish);
}

template <class F>
struct voxelize_mean_outputs {
  voxel_outputs voxels;
  output_allocator<F> features;  ///< (V, channels)
};

template <class F>
struct bounded_voxelize_mean_outputs {
  bounded_voxel_outputs voxels;
  matrix_view<F> features;  ///< (capacity, channels). Rows past the last voxel are 0.
};

/// The mean of the features that each voxel keeps: hard_voxelize() and CenterPoint's voxel encoder in one.
template <class Context, class T, class F>
status voxelize_mean(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                     const voxel_options& options, const detail::non_deduced<voxelize_mean_outputs<F>>& outputs) {
  return grid_subsample(ctx, points, features, {options}, {outputs.voxels, nullptr, outputs.features});
}

template <class Context, class T, class F>
status voxelize_mean_bounded(const Context& ctx, const points_view<T>& points, const features_view<F>& features,
                             const voxel_options& options,
                             const detail::non_deduced<bounded_voxelize_mean_outputs<F>>& outputs) {
  return grid_subsample_bounded(ctx, points, features, {options}, {outputs.voxels, {}, outputs.features});
}

}  // namespace ragged3d
