#include "tensors.hpp"

namespace ragged3d_torch {
namespace {

Tensor farthest_point_sample(const Tensor& points, const maybe_tensor& splits, std::int64_t samples,
                             const maybe_tensor& sample_splits, const maybe_tensor& starts) {
  call in(points, "points");
  Tensor indices;
  with_point_type(points, "points", [&](auto zero) {
    const auto cloud = in.points<decltype(zero)>(points, "points", splits, "splits");
    const bool is_flat = sample_splits || cloud.batch.is_default();
    count_of(samples, "samples");
    indices = is_flat ? in.empty<std::int64_t>(samples) : in.empty<std::int64_t>({cloud.batch.items(), samples});
    ragged3d::farthest_options options{points.dim() == 3 ? ragged3d::index_origin::item
                                                         : ragged3d::index_origin::packed};
    if (starts) {
      require_shape(starts->numel() == cloud.batch.items(), *starts, "starts", "(items,)");
      options.starts = in.indices(*starts, "starts");
    }
    const ragged3d::batch_view batch =
        sample_splits ? in.batch(*sample_splits, "sample_splits") : ragged3d::equal_items(cloud.batch.items());
    throw_if_error(ragged3d::farthest_point_sample(in.ctx(), cloud, options, {as_array<std::int64_t>(indices), batch}));
  });
  return indices;
}

Tensor inverse_distance_weights(const Tensor& indices, const Tensor& distances, bool squared) {
  call in(indices, "indices");
  require_shape(indices.dim() >= 1, indices, "indices", "(..., k)");
  require_shape(distances.sizes() == indices.sizes(), distances, "distances", "that of the indices");
  const ragged3d::neighbors_view neighbors{in.indices(indices, "indices").data, rows_of(indices), indices.size(-1)};
  const auto form = squared ? ragged3d::distance_form::squared : ragged3d::distance_form::plain;
  Tensor weights;
  with_point_type(distances, "distances", [&](auto zero) {
    using T = decltype(zero);
    const ragged3d::matrix_view<const T> given{in.array<T>(distances, "distances").data, neighbors.rows, neighbors.k};
    weights = in.empty<T>(indices.sizes());
    throw_if_error(ragged3d::inverse_distance_weights(in.ctx(), neighbors, given, form, as_matrix<T>(weights)));
  });
  return weights;
}

/// Indices into features that are (N, C), (B, N, C), or channels first (B, C, N). A result has the indices' shape,
/// without its last axis if that is summed over, and with the channels where the features have them.
class indexing {
 public:
  indexing(call& in, at::IntArrayRef feature_shape, const Tensor& indices, bool channels_first, bool sums_last_axis)
      : in_(in), channels_first_(channels_first) {
    const bool is_dense = feature_shape.size() == 3;
    TORCH_CHECK_VALUE(is_dense || (feature_shape.size() == 2 && !channels_first),
                      "features: its shape must be (N, C), (B, C, N) or (B, N, C), but is ", feature_shape);
    require_shape(indices.dim() >= (is_dense ? 2 : 1) + (sums_last_axis ? 1 : 0) &&
                      (!is_dense || indices.size(0) == feature_shape[0]),
                  indices, "indices", is_dense ? "(B, M, ...), with the features' B" : "(M, ...)");
    const bool has_k = indices.dim() > (is_dense ? 2 : 1);
    neighbors = {in.indices(indices, "indices").data, has_k ? rows_of(indices) : indices.numel(),
                 has_k ? indices.size(-1) : 1};
    if (is_dense) {
      neighbors.origin = ragged3d::index_origin::item;
      neighbors.batch = neighbors.source_batch = ragged3d::equal_items(feature_shape[0]);
    }
    result_shape = at::DimVector(sums_last_axis ? leading_sizes(indices) : indices.sizes());
    result_shape.insert(channels_first ? result_shape.begin() + 1 : result_shape.end(),
                        channels_first ? feature_shape[1] : feature_shape.back());
  }

  /// Calls work(a zero of the type, a function from inputs to their views, and one for outputs), which gives a status.
  template <class Work>
  void run(const Tensor& typed, const char* name, const Work& work) const {
    with_feature_type(typed, name, [&](auto zero) {
      using F = decltype(zero);
      const auto read_rows = [&](const Tensor& input, const char* own_name) { return in_.rows<F>(input, own_name); };
      const auto read_planes = [&](const Tensor& input, const char* own_name) {
        return planes_of(in_.array<F>(input, own_name).data, input);
      };
      const auto write_planes = [](const Tensor& output) { return planes_of(as_array<F>(output).data, output); };
      throw_if_error(channels_first_ ? work(zero, read_planes, write_planes) : work(zero, read_rows, as_matrix<F>));
    });
  }

  template <class F>
  ragged3d::matrix_view<const ragged3d::weight_t<F>> weights_of(const Tensor& weights, const Tensor& indices) const {
    require_shape(weights.sizes() == indices.sizes(), weights, "weights", "that of the indices");
    return {in_.array<ragged3d::weight_t<F>>(weights, "weights").data, neighbors.rows, neighbors.k};
  }

  ragged3d::neighbors_view neighbors;
  at::DimVector result_shape;

 private:
  template <class F>
  static ragged3d::channels_first_view<F> planes_of(F* data, const Tensor& tensor) {
    return {data, tensor.size(0), tensor.size(1), c10::multiply_integers(tensor.sizes().slice(2))};
  }

  call& in_;
  bool channels_first_;
};

Tensor group(const Tensor& features, const Tensor& indices, bool channels_first) {
  call in(features, "features");
  const indexing by(in, features.sizes(), indices, channels_first, /*sums_last_axis=*/false);
  Tensor grouped;
  by.run(features, "features", [&](auto zero, auto read, auto write) {
    grouped = in.empty<decltype(zero)>(by.result_shape);
    return ragged3d::group(in.ctx(), read(features, "features"), by.neighbors, write(grouped));
  });
  return grouped;
}

Tensor group_backward(const Tensor& grad, at::IntArrayRef shape, const Tensor& indices, bool channels_first) {
  call in(grad, "grad");
  const indexing by(in, shape, indices, channels_first, /*sums_last_axis=*/false);
  Tensor grad_features;
  by.run(grad, "grad", [&](auto zero, auto read, auto write) {
    grad_features = in.empty<decltype(zero)>(shape);
    return ragged3d::group_backward(in.ctx(), read(grad, "grad"), by.neighbors, write(grad_features));
  });
  return grad_features;
}

Tensor three_interpolate(const Tensor& features, const Tensor& weights, const Tensor& indices, bool channels_first) {
  call in(features, "features");
  const indexing by(in, features.sizes(), indices, channels_first, /*sums_last_axis=*/true);
  Tensor interpolated;
  by.run(features, "features", [&](auto zero, auto read, auto write) {
    interpolated = in.empty<decltype(zero)>(by.result_shape);
    return ragged3d::three_interpolate(in.ctx(), read(features, "features"), by.neighbors,
                                       by.weights_of<decltype(zero)>(weights, indices), write(interpolated));
  });
  return interpolated;
}

Tensor three_interpolate_backward(const Tensor& grad, at::IntArrayRef shape, const Tensor& weights,
                                  const Tensor& indices, bool channels_first) {
  call in(grad, "grad");
  const indexing by(in, shape, indices, channels_first, /*sums_last_axis=*/true);
  Tensor grad_features;
  by.run(grad, "grad", [&](auto zero, auto read, auto write) {
    grad_features = in.empty<decltype(zero)>(shape);
    return ragged3d::three_interpolate_backward(in.ctx(), read(grad, "grad"), by.neighbors,
                                                by.weights_of<decltype(zero)>(weights, indices), write(grad_features));
  });
  return grad_features;
}

Tensor three_interpolate_weights_backward(const Tensor& grad, const Tensor& features, const Tensor& indices,
                                          bool channels_first) {
  call in(grad, "grad");
  const indexing by(in, features.sizes(), indices, channels_first, /*sums_last_axis=*/true);
  Tensor grad_weights;
  by.run(grad, "grad", [&](auto zero, auto read, auto /*write*/) {
    using W = ragged3d::weight_t<decltype(zero)>;
    grad_weights = in.empty<W>(indices.sizes());
    return ragged3d::three_interpolate_weights_backward(in.ctx(), read(grad, "grad"), read(features, "features"),
                                                        by.neighbors, as_matrix<W>(grad_weights));
  });
  return grad_weights;
}

RAGGED3D_TORCH_KERNELS(RAGGED3D_TORCH_KEY, library) {
  library.impl("farthest_point_sample", farthest_point_sample);
  library.impl("inverse_distance_weights", inverse_distance_weights);
  library.impl("group", group);
  library.impl("group_backward", group_backward);
  library.impl("three_interpolate", three_interpolate);
  library.impl("three_interpolate_backward", three_interpolate_backward);
  library.impl("three_interpolate_weights_backward", three_interpolate_weights_backward);
}

}  // namespace
}  // namespace ragged3d_torch
