#pragma once

// `Features` is a features_view, with a matrix_view for each output, or a channels_first_view, with the same for each
// output. Weights are (rows, k) of weight_t: float, or double for double features. On CUDA nothing here synchronises.

#include <cstddef>
#include <type_traits>

#include "ragged3d/core/context.hpp"
#include "ragged3d/sampling/detail/mixing/backward.hpp"
#include "ragged3d/sampling/detail/mixing/cpu/backend.hpp"
#include "ragged3d/sampling/detail/mixing/forward.hpp"

namespace ragged3d {

/// The scratch that three_interpolate() takes from the context's allocator.
template <class Context, class Features>
std::size_t three_interpolate_workspace_size(const Context& /*ctx*/, const Features& features,
                                             const neighbors_view& neighbors) {
  return detail::mix_workspace_size<Context>(features, neighbors);
}

/// The scratch that either gradient takes, for features of this shape.
template <class Context, class Features>
std::size_t three_interpolate_backward_workspace_size(const Context& /*ctx*/, const Features& features,
                                                      const neighbors_view& neighbors) {
  return detail::gradient_workspace_size<Context>(features, neighbors, detail::row_for::each_row);
}

/// Sets each row of `interpolated` to the weighted sum of its neighbours' features, for any k. A neighbour of -1 adds
/// nothing, whatever its weight.
template <class Context, class Features>
status three_interpolate(const Context& ctx, const Features& features, const neighbors_view& neighbors,
                         const matrix_view<const detail::weight_of<Features>>& weights,
                         const detail::output_of<Features>& interpolated) {
  using namespace detail;
  neighbor_table table{};
  RAGGED3D_TRY(read_table<Features>(ctx, neighbors, named{features, "features"}, named{interpolated, "interpolated"},
                                    row_for::each_row, table));
  RAGGED3D_TRY(check_entries<Context>(weights, neighbors, "weights"));
  return mix<true>(ctx, features, table, weights.data, interpolated);
}

/// Overwrites `grad_features` with the gradient of three_interpolate(). Its sums are in a fixed order, so they repeat
/// bit for bit, on any number of threads.
template <class Context, class Features>
status three_interpolate_backward(const Context& ctx, const Features& grad_interpolated,
                                  const neighbors_view& neighbors,
                                  const matrix_view<const detail::weight_of<Features>>& weights,
                                  const detail::output_of<Features>& grad_features) {
  using namespace detail;
  neighbor_table table{};
  RAGGED3D_TRY(read_table<Features>(ctx, neighbors, named{grad_features, "grad_features"},
                                    named{grad_interpolated, "grad_interpolated"}, row_for::each_row, table));
  RAGGED3D_TRY(check_entries<Context>(weights, neighbors, "weights"));
  return source_gradient(ctx, grad_interpolated, table, row_for::each_row, weights.data, grad_features);
}

/// Overwrites `grad_weights` with the gradient of three_interpolate() for its weights. A neighbour of -1 gets 0.
template <class Context, class Features, class Sources>
status three_interpolate_weights_backward(const Context& ctx, const Features& grad_interpolated,
                                          const Sources& features, const neighbors_view& neighbors,
                                          const matrix_view<detail::weight_of<Features>>& grad_weights) {
  using namespace detail;
  static_assert(std::is_same_v<output_of<Features>, output_of<Sources>>,
                "the features and their gradient must have one type and layout");
  neighbor_table table{};
  RAGGED3D_TRY(read_table<Features>(ctx, neighbors, named{features, "features"},
                                    named{grad_interpolated, "grad_interpolated"}, row_for::each_row, table));
  RAGGED3D_TRY(check_entries<Context>(grad_weights, neighbors, "grad_weights"));
  return weight_gradient(ctx, grad_interpolated, features, table, grad_weights.data);
}

}  // namespace ragged3d
