#pragma once

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/detail/ball/cpu/backend.hpp"
#include "ragged3d/neighbors/detail/search_setup.hpp"
#include "ragged3d/neighbors/index.hpp"

namespace ragged3d {

/// What fills a row after its hits.
enum class ball_padding {
  none,  ///< -1.
  /// The first hit, as mmcv has it, or for an empty ball the item's first row. Where there is no such row it is -1.
  first_hit,
};

struct ball_options {
  /// Exclusive, and not squared.
  double radius = 0;
  std::int64_t max_samples = 1;
  ball_padding padding = ball_padding::none;
  index_origin origin = index_origin::packed;
  /// A hit is at least this far away, or at distance 0. It must be below `radius`.
  double min_radius = 0;
};

struct ball_outputs {
  index_matrix_view indices;     ///< (queries, max_samples)
  index_array_view counts = {};  ///< Optional, (queries): the hits in each row.
};

/// The scratch that ball_query() takes from the context's allocator.
template <class Context, class T>
std::size_t ball_query_workspace_size(const Context& /*ctx*/,
                                      const detail::non_deduced<detail::search_target<T>>& points,
                                      const points_view<T>& queries) {
  return detail::search_workspace_size<Context, detail::no_search_scratch>(points, queries);
}

/// Finds, for each query, the lowest `max_samples` rows of its batch item whose squared distance is below the squared
/// radius, in ascending order.
///
/// `points` is a points_view or a spatial_index. A point or query with a coordinate that is not finite takes no part.
/// Results are the same on every back end. On CUDA it does not synchronise.
template <class Context, class T>
status ball_query(const Context& ctx, const detail::non_deduced<detail::search_target<T>>& points,
                  const points_view<T>& queries, const ball_options& options, const ball_outputs& outputs) {
  using namespace detail;
  const auto radius = static_cast<T>(options.radius);
  const T min_radius = magnitude(static_cast<T>(options.min_radius));
  RAGGED3D_TRY(check_clouds(ctx, points, queries));
  RAGGED3D_TRY(check_radius<T>(options.radius, "options.radius"));
  RAGGED3D_TRY(require(!is_positive(-options.min_radius) && bits_of(min_radius) < bits_of(radius), "options.min_radius",
                       "it must be at least 0, and below the radius"));
  RAGGED3D_TRY(check_count(options.max_samples, "options.max_samples"));
  RAGGED3D_TRY(require(options.padding == ball_padding::none || options.padding == ball_padding::first_hit,
                       "options.padding", "it must be none or first_hit"));
  RAGGED3D_TRY(check_origin(options.origin));
  RAGGED3D_TRY(check_matrix<Context>(outputs.indices, queries.rows, options.max_samples, "outputs.indices",
                                     "the shape must be (queries, max_samples)"));
  RAGGED3D_TRY(
      check_optional<Context>(outputs.counts, queries.rows, "outputs.counts", "it must have one element a query"));

  const ball_job<T> balls{
      {greater<bits_t<T>>(bound_of_radius(metric::l2, min_radius), 1), bound_of_radius(metric::l2, radius)},
      {outputs.indices.data, outputs.counts.data, static_cast<std::uint32_t>(options.max_samples),
       options.padding == ball_padding::first_hit},
      points.index == nullptr};
  using backend = ball_backend<Context>;
  return run_search<no_search_scratch>(
      ctx, points, queries, neighbor_rule<T>{metric::l2, radius, nullptr, false, false}, options.origin,
      [&](const direct_search<T>& job, std::uint32_t* verdict, shortcut& quick) {
        return backend::scan(ctx, job, balls, verdict, quick);
      },
      [&](const search<T>& job, no_search_scratch /*scratch*/) { return backend::walk(ctx, job, balls); });
}

}  // namespace ragged3d
