#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/detail/search_setup.hpp"
#include "ragged3d/neighbors/index.hpp"
#include "ragged3d/neighbors/metric.hpp"

namespace ragged3d {

struct knn_options {
  std::int64_t k = 1;
  ragged3d::metric metric = ragged3d::metric::l2;
  /// Inclusive, and not squared.
  std::optional<double> max_radius = std::nullopt;
  /// Leaves out each query's own row, and still finds k. The queries must be the very view passed as the points.
  bool exclude_self = false;
  index_origin origin = index_origin::packed;
};

template <class T>
struct knn_outputs {
  index_matrix_view indices;     ///< (queries, k)
  matrix_view<T> distances;      ///< (queries, k); squared for L2.
  index_array_view counts = {};  ///< Optional, (queries): the real neighbours in each row.
};

/// The scratch that knn() takes from the context's allocator.
template <class Context, class T>
std::size_t knn_workspace_size(const Context& /*ctx*/, const detail::non_deduced<detail::search_target<T>>& points,
                               const points_view<T>& queries, const knn_options& /*options*/) {
  return detail::search_workspace_size<Context, typename detail::search_backend<Context>::knn_scratch>(points, queries);
}

/// Finds, exactly, the k points nearest to each query within its batch item, ascending by (distance, row).
///
/// `points` is a points_view, which is indexed in scratch, or a spatial_index. A missing neighbour is index -1 at
/// distance +infinity. A point or query with a coordinate that is not finite takes no part. Results are the same bits
/// on every back end. On CUDA it does not synchronise.
template <class Context, class T>
status knn(const Context& ctx, const detail::non_deduced<detail::search_target<T>>& points,
           const points_view<T>& queries, const knn_options& options,
           const detail::non_deduced<knn_outputs<T>>& outputs) {
  using namespace detail;
  RAGGED3D_TRY(check_search(ctx, points, queries, options));
  RAGGED3D_TRY(require(options.k >= 0, "options.k", "it must not be negative"));
  if (options.max_radius) RAGGED3D_TRY(check_radius<T>(*options.max_radius, "options.max_radius"));
  constexpr const char* shape_rule = "the shape must be (queries, k)";
  RAGGED3D_TRY(check_matrix<Context>(outputs.indices, queries.rows, options.k, "outputs.indices", shape_rule));
  RAGGED3D_TRY(check_matrix<Context>(outputs.distances, queries.rows, options.k, "outputs.distances", shape_rule));
  RAGGED3D_TRY(
      check_optional<Context>(outputs.counts, queries.rows, "outputs.counts", "it must have one element a query"));

  const T radius = options.max_radius ? static_cast<T>(*options.max_radius) : bit_cast<T>(infinity_bits<T>);
  const neighbor_rule<T> rule{options.metric, radius, nullptr, options.exclude_self, false};
  const neighbor_rows<T> rows{outputs.indices.data, outputs.distances.data, outputs.counts.data, options.k, nullptr};
  using backend = search_backend<Context>;
  return run_search<typename backend::knn_scratch>(
      ctx, points, queries, rule, options.origin,
      [&](const direct_search<T>& job, std::uint32_t* verdict, shortcut& quick) {
        return backend::try_direct_knn(ctx, job, rows, verdict, quick);
      },
      [&](const search<T>& job, const auto& scratch) { return backend::write_nearest(ctx, job, scratch, rows); });
}

}  // namespace ragged3d
