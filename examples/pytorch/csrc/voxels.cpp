#include "tensors.hpp"

namespace ragged3d_torch {
namespace {

using sizes_ref = at::ArrayRef<double>;
using range_ref = std::optional<at::ArrayRef<double>>;
using five_tensors = std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor>;

/// The first arguments of every voxelizer. The points' first columns, one for each size, are their position.
struct voxel_inputs {
  const Tensor& points;
  const maybe_tensor& splits;
  sizes_ref size;
  range_ref range;
  std::string_view order;
  maybe_count max_points = std::nullopt;
  maybe_count max_voxels = std::nullopt;

  [[nodiscard]] int dims() const { return static_cast<int>(size.size()); }

  [[nodiscard]] ragged3d::voxel_options options() const {
    using ragged3d::axis_order;
    ragged3d::voxel_grid grid;
    grid.order = choice_of<axis_order>(order, "order", {{"zyx", axis_order::zyx}, {"xyz", axis_order::xyz}});
    std::copy(size.begin(), size.end(), grid.size.begin());
    if (range) {
      TORCH_CHECK_VALUE(range->size() == 2 * size.size(), "point_range: it must have ", dims(),
                        " minima and then as many maxima");
      ragged3d::voxel_range& bounds = grid.range.emplace();
      std::copy_n(range->begin(), dims(), bounds.min.begin());
      std::copy_n(range->begin() + dims(), dims(), bounds.max.begin());
    }
    return {grid, max_points, max_voxels};
  }

  /// Calls work(the call, a zero of the points' type, their view), which gives a status.
  template <class Work>
  void run(const Work& work) const {
    TORCH_CHECK_VALUE(!size.empty() && size.size() <= 3, "voxel_size: it must have 1, 2 or 3 numbers");
    call in(points, "points");
    with_point_type(points, "points", [&](auto zero) {
      auto cloud = in.points<decltype(zero)>(points, "points", splits, "splits");
      require_shape(cloud.dims >= dims(), points, "points", "at least as wide as voxel_size");
      cloud.dims = dims();
      throw_if_error(work(in, zero, cloud));
    });
  }

  /// As run(), with a zero of the features' type and their view as two more arguments.
  template <class Work>
  void run_with(const Tensor& features, const Work& work) const {
    run([&](call& in, auto zero, const auto& cloud) {
      ragged3d::status outcome;
      with_feature_type(features, "features", [&](auto feature) {
        outcome = work(in, zero, cloud, feature, in.rows<decltype(feature)>(features, "features"));
      });
      return outcome;
    });
  }
};

/// The outputs that every voxelizer has. Those that are not asked for stay undefined.
struct voxel_tensors {
  bool has_counts;
  Tensor coords = {};
  Tensor counts = {};
  Tensor row_splits = {};
  Tensor point_voxels = {};

  template <class T>
  ragged3d::voxel_outputs exact(call& in, const ragged3d::points_view<T>& cloud) {
    row_splits = in.empty<std::int64_t>(cloud.batch.items() + 1);
    ragged3d::voxel_outputs outputs{as_array<std::int64_t>(row_splits),
                                    in.allocating<std::int32_t>(coords, cloud.dims)};
    if (has_counts) outputs.counts = in.allocating<std::int64_t>(counts);
    if (point_voxels.defined()) outputs.point_voxels = as_array<std::int64_t>(point_voxels);
    return outputs;
  }

  template <class T>
  ragged3d::bounded_voxel_outputs bounded(call& in, const ragged3d::points_view<T>& cloud, std::int64_t capacity) {
    row_splits = in.empty<std::int64_t>(cloud.batch.items() + 1);
    coords = in.empty<std::int32_t>({count_of(capacity, "capacity"), cloud.dims});
    ragged3d::bounded_voxel_outputs outputs{as_array<std::int64_t>(row_splits), as_matrix<std::int32_t>(coords)};
    if (has_counts) outputs.counts = as_array<std::int64_t>(counts = in.empty<std::int64_t>(capacity));
    if (point_voxels.defined()) outputs.point_voxels = as_array<std::int64_t>(point_voxels);
    return outputs;
  }
};

Tensor dynamic_voxelize(const Tensor& points, sizes_ref size, sizes_ref range, std::string_view order) {
  const maybe_tensor no_splits;
  const voxel_inputs inputs{points, no_splits, size, range, order};
  Tensor coords;
  inputs.run([&](call& in, auto /*zero*/, const auto& cloud) {
    coords = in.empty<std::int32_t>(followed_by(leading_sizes(points), cloud.dims));
    return ragged3d::dynamic_voxelize(in.ctx(), cloud, inputs.options().grid, as_matrix<std::int32_t>(coords));
  });
  return coords;
}

five_tensors voxelize(const Tensor& points, const maybe_tensor& splits, sizes_ref size, range_ref range,
                      std::string_view order, maybe_count max_points, maybe_count max_voxels, maybe_count capacity) {
  const voxel_inputs inputs{points, splits, size, range, order, max_points, max_voxels};
  voxel_tensors voxels{/*has_counts=*/false};
  Tensor point_splits;
  Tensor point_rows;
  inputs.run([&](call& in, auto /*zero*/, const auto& cloud) {
    voxels.point_voxels = in.empty<std::int64_t>(leading_sizes(points));
    if (!capacity) {
      return ragged3d::voxelize(in.ctx(), cloud, inputs.options(),
                                {voxels.exact(in, cloud), in.allocating<std::int64_t>(point_splits),
                                 in.allocating<std::int64_t>(point_rows)});
    }
    const auto outputs = voxels.bounded(in, cloud, *capacity);
    point_splits = in.empty<std::int64_t>(*capacity + 1);
    point_rows = in.empty<std::int64_t>(cloud.rows);
    return ragged3d::voxelize_bounded(
        in.ctx(), cloud, inputs.options(),
        {outputs, as_array<std::int64_t>(point_splits), as_array<std::int64_t>(point_rows), /*clears_unused=*/true});
  });
  return {voxels.coords, voxels.row_splits, point_splits, point_rows, voxels.point_voxels};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> hard_voxelize(const Tensor& points, const maybe_tensor& splits,
                                                         sizes_ref size, range_ref range, std::string_view order,
                                                         maybe_count max_points, maybe_count max_voxels,
                                                         maybe_count capacity, const Tensor& features) {
  const voxel_inputs inputs{points, splits, size, range, order, max_points, max_voxels};
  voxel_tensors voxels{/*has_counts=*/true};
  Tensor padded;
  inputs.run_with(features, [&](call& in, auto /*zero*/, const auto& cloud, auto feature, const auto& rows) {
    using F = decltype(feature);
    require_shape(rows.channels > 0, features, "features", "at least one channel wide");
    if (!capacity) {
      // The coordinates are allocated first, and tell the number of voxels.
      const auto allocate = [&](std::int64_t count) {
        const std::int64_t lists = voxels.coords.size(0);
        padded =
            in.empty<F>({lists, lists == 0 ? max_points.value_or(0) : count / lists / rows.channels, rows.channels});
        return as_array<F>(padded).data;
      };
      return ragged3d::hard_voxelize(in.ctx(), cloud, rows, inputs.options(), {voxels.exact(in, cloud), allocate});
    }
    const auto outputs = voxels.bounded(in, cloud, *capacity);
    padded = in.empty<F>({*capacity, count_of(max_points.value_or(0), "max_points"), rows.channels});
    return ragged3d::hard_voxelize_bounded(in.ctx(), cloud, rows, inputs.options(),
                                           {outputs, as_padded<F>(padded), /*clears_unused=*/true});
  });
  return {padded, voxels.coords, voxels.counts, voxels.row_splits};
}

/// Without `has_centroids` it is voxelize_mean(), and gives the counts in their place.
five_tensors grid_subsample(const Tensor& points, const maybe_tensor& splits, sizes_ref size, range_ref range,
                            std::string_view order, maybe_count max_points, maybe_count max_voxels,
                            maybe_count capacity, const Tensor& features, std::string_view reduction,
                            bool has_centroids) {
  const voxel_inputs inputs{points, splits, size, range, order, max_points, max_voxels};
  voxel_tensors voxels{/*has_counts=*/!has_centroids};
  Tensor centroids;
  Tensor reduced;
  inputs.run_with(features, [&](call& in, auto zero, const auto& cloud, auto feature, const auto& rows) {
    using T = decltype(zero);
    using F = decltype(feature);
    const ragged3d::subsample_options options{inputs.options(), reduction_of(reduction)};
    voxels.point_voxels = in.empty<std::int64_t>(leading_sizes(points));
    if (!capacity) {
      ragged3d::grid_subsample_outputs<T, F> outputs{voxels.exact(in, cloud), nullptr};
      if (has_centroids) outputs.points = in.allocating<T>(centroids, cloud.dims);
      outputs.features = [&](std::int64_t /*count*/) {
        return as_array<F>(reduced = in.empty<F>({voxels.coords.size(0), rows.channels})).data;
      };
      return ragged3d::grid_subsample(in.ctx(), cloud, rows, options, outputs);
    }
    ragged3d::bounded_grid_subsample_outputs<T, F> outputs{voxels.bounded(in, cloud, *capacity), {}};
    if (has_centroids) outputs.points = as_matrix<T>(centroids = in.empty<T>({*capacity, cloud.dims}));
    outputs.features = as_matrix<F>(reduced = in.empty<F>({*capacity, rows.channels}));
    return ragged3d::grid_subsample_bounded(in.ctx(), cloud, rows, options, outputs);
  });
  return {has_centroids ? centroids : voxels.counts, reduced, voxels.coords, voxels.row_splits, voxels.point_voxels};
}

RAGGED3D_TORCH_KERNELS(RAGGED3D_TORCH_KEY, library) {
  library.impl("dynamic_voxelize", dynamic_voxelize);
  library.impl("voxelize", voxelize);
  library.impl("hard_voxelize", hard_voxelize);
  library.impl("grid_subsample", grid_subsample);
}

}  // namespace
}  // namespace ragged3d_torch
