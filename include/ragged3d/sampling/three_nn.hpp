#pragma once

#include <cstddef>

#include "ragged3d/neighbors/knn.hpp"

namespace ragged3d {

/// The scratch that three_nn() takes from the context's allocator.
template <class Context, class T>
std::size_t three_nn_workspace_size(const Context& ctx, const detail::non_deduced<detail::search_target<T>>& known,
                                    const points_view<T>& unknown) {
  return knn_workspace_size(ctx, known, unknown, {3});
}

/// knn() with k = 3: the three known points nearest to each unknown one, with squared distances. Errors name `known` as
/// the points and `unknown` as the queries.
template <class Context, class T>
status three_nn(const Context& ctx, const detail::non_deduced<detail::search_target<T>>& known,
                const points_view<T>& unknown, index_origin origin,
                const detail::non_deduced<knn_outputs<T>>& outputs) {
  knn_options options{3};
  options.origin = origin;
  return knn(ctx, known, unknown, options, outputs);
}

}  // namespace ragged3d
