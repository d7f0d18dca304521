#pragma once

// `Features` is a features_view, with a matrix_view for each output, or a channels_first_view, with the same for each
// output. On CUDA nothing here synchronises.

#include <cstddef>

#include "ragged3d/core/context.hpp"
#include "ragged3d/sampling/detail/mixing/backward.hpp"
#include "ragged3d/sampling/detail/mixing/cpu/backend.hpp"
#include "ragged3d/sampling/detail/mixing/forward.hpp"

namespace ragged3d {

/// The scratch that group() and gather() take from the context's allocator.
template <class Context, class Features>
std::size_t group_workspace_size(const Context& /*ctx*/, const Features& features, const neighbors_view& neighbors) {
  return detail::mix_workspace_size<Context>(features, neighbors);
}

/// The scratch that their gradients take, for features of this shape.
template <class Context, class Features>
std::size_t group_backward_workspace_size(const Context& /*ctx*/, const Features& features,
                                          const neighbors_view& neighbors) {
  return detail::gradient_workspace_size<Context>(features, neighbors, detail::row_for::each_index);
}

/// Copies the features that each index names, bit for bit, or zeros for -1. `grouped` has a row for each index, so it
/// is (rows, k, channels), or channels first (items, channels, rows, k).
template <class Context, class Features>
status group(const Context& ctx, const Features& features, const neighbors_view& neighbors,
             const detail::output_of<Features>& grouped) {
  using namespace detail;
  neighbor_table table{};
  RAGGED3D_TRY(read_table<Features>(ctx, neighbors, named{features, "features"}, named{grouped, "grouped"},
                                    row_for::each_index, table));
  return mix<false>(ctx, features, table, nullptr, grouped);
}

/// Overwrites `grad_features` with the gradient of group(). Its sums are in a fixed order, so they repeat bit for bit,
/// on any number of threads.
template <class Context, class Features>
status group_backward(const Context& ctx, const Features& grad_grouped, const neighbors_view& neighbors,
                      const detail::output_of<Features>& grad_features) {
  using namespace detail;
  neighbor_table table{};
  RAGGED3D_TRY(read_table<Features>(ctx, neighbors, named{grad_features, "grad_features"},
                                    named{grad_grouped, "grad_grouped"}, row_for::each_index, table));
  return source_gradient(ctx, grad_grouped, table, row_for::each_index, nullptr, grad_features);
}

/// group(), under the name that it has for one index a row, such as the samples of farthest_point_sample().
template <class Context, class Features>
status gather(const Context& ctx, const Features& features, const neighbors_view& neighbors,
              const detail::output_of<Features>& grouped) {
  return group(ctx, features, neighbors, grouped);
}

template <class Context, class Features>
status gather_backward(const Context& ctx, const Features& grad_grouped, const neighbors_view& neighbors,
                       const detail::output_of<Features>& grad_features) {
  return group_backward(ctx, grad_grouped, neighbors, grad_features);
}

}  // namespace ragged3d
