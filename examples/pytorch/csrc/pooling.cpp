#include <ATen/ScalarOps.h>

#include <cstring>

#include "tensors.hpp"

namespace ragged3d_torch {
namespace {

/// Calls reduce(the values' view, kind, outputs). Only a maximum has winners.
template <class Reduce>
std::tuple<Tensor, Tensor> reduced_by(call& in, const Tensor& values, const char* name, std::int64_t lists,
                                      std::string_view reduction, const Reduce& reduce) {
  const ragged3d::reduction kind = reduction_of(reduction);
  Tensor reduced;
  Tensor winners;
  with_feature_type(values, name, [&](auto feature) {
    using F = decltype(feature);
    const auto rows = in.rows<F>(values, name);
    reduced = in.empty<F>({lists, rows.channels});
    winners = in.empty<std::int32_t>({kind == ragged3d::reduction::max ? lists : 0, rows.channels});
    ragged3d::reduction_outputs<F> outputs{as_matrix<F>(reduced)};
    if (kind == ragged3d::reduction::max) outputs.winners = as_matrix<std::int32_t>(winners);
    throw_if_error(reduce(rows, kind, outputs));
  });
  return {reduced, winners};
}

/// Calls spread(the gradient's view, winners, kind, the values' gradient).
template <class Spread>
Tensor spread_by(call& in, const Tensor& grad, const Tensor& winners, at::IntArrayRef shape, std::string_view reduction,
                 const Spread& spread) {
  const ragged3d::reduction kind = reduction_of(reduction);
  ragged3d::matrix_view<const std::int32_t> won;
  if (kind == ragged3d::reduction::max) {
    won = {in.array<std::int32_t>(winners, "winners").data, winners.size(0), winners.size(1)};
  }
  Tensor grad_values;
  with_feature_type(grad, "grad", [&](auto feature) {
    using F = decltype(feature);
    grad_values = in.empty<F>(shape);
    throw_if_error(spread(in.rows<F>(grad, "grad"), won, kind, as_matrix<F>(grad_values)));
  });
  return grad_values;
}

std::tuple<Tensor, Tensor> segment_reduce(const Tensor& values, const Tensor& row_splits, const maybe_tensor& rows,
                                          std::string_view reduction) {
  call in(values, "values");
  const ragged3d::segments_view lists = in.segments(row_splits, rows, "rows");
  return reduced_by(in, values, "values", lists.splits.items(), reduction, [&](auto view, auto kind, auto outputs) {
    return ragged3d::segment_reduce(in.ctx(), view, lists, kind, outputs);
  });
}

Tensor segment_reduce_backward(const Tensor& grad, const Tensor& winners, at::IntArrayRef shape,
                               const Tensor& row_splits, const maybe_tensor& rows, std::string_view reduction) {
  call in(grad, "grad");
  return spread_by(in, grad, winners, shape, reduction, [&](auto view, auto won, auto kind, auto out) {
    return ragged3d::segment_reduce_backward(in.ctx(), view, won, in.segments(row_splits, rows, "rows"), kind, out);
  });
}

std::tuple<Tensor, Tensor> voxel_pool(const Tensor& features, const Tensor& point_voxels, std::int64_t voxels,
                                      std::string_view reduction) {
  call in(features, "features");
  return reduced_by(
      in, features, "features", count_of(voxels, "voxels"), reduction, [&](auto view, auto kind, auto outputs) {
        return ragged3d::voxel_pool(in.ctx(), view, in.indices(point_voxels, "point_voxels"), kind, outputs);
      });
}

Tensor voxel_pool_backward(const Tensor& grad, const Tensor& winners, at::IntArrayRef shape, const Tensor& point_voxels,
                           std::string_view reduction) {
  call in(grad, "grad");
  return spread_by(in, grad, winners, shape, reduction, [&](auto view, auto won, auto kind, auto out) {
    return ragged3d::voxel_pool_backward(in.ctx(), view, won, in.indices(point_voxels, "point_voxels"), kind, out);
  });
}

Tensor ragged_to_dense(const Tensor& values, const Tensor& row_splits, const maybe_tensor& rows, std::int64_t length,
                       const at::Scalar& fill) {
  call in(values, "values");
  const ragged3d::segments_view lists = in.segments(row_splits, rows, "rows");
  Tensor dense;
  with_word_type(values, "values", [&](auto word) {
    using E = decltype(word);
    const auto view = in.rows<E>(values, "values", values.scalar_type());
    dense = in.empty({lists.splits.items(), count_of(length, "length"), view.channels}, values.scalar_type());
    std::memcpy(&word, at::detail::scalar_tensor_static(fill, values.scalar_type(), at::kCPU).const_data_ptr(),
                sizeof(E));
    throw_if_error(ragged3d::ragged_to_dense(in.ctx(), view, lists, word, as_padded<E>(dense)));
  });
  return dense;
}

RAGGED3D_TORCH_KERNELS(RAGGED3D_TORCH_KEY, library) {
  library.impl("segment_reduce", segment_reduce);
  library.impl("segment_reduce_backward", segment_reduce_backward);
  library.impl("voxel_pool", voxel_pool);
  library.impl("voxel_pool_backward", voxel_pool_backward);
  library.impl("ragged_to_dense", ragged_to_dense);
}

}  // namespace
}  // namespace ragged3d_torch
