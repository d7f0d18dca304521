#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/core/output_allocator.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/detail/search_setup.hpp"
#include "ragged3d/neighbors/index.hpp"
#include "ragged3d/neighbors/metric.hpp"

namespace ragged3d {

/// One radius for all the queries, or an array with one for each. Radii are inclusive, above 0, and never squared.
template <class T>
struct search_radius {
  search_radius(double radius) : common(radius) {}
  search_radius(const T* radii, std::int64_t queries) : each{radii, queries} {}

  std::optional<double> common;
  array_view<const T> each;
};

struct radius_options {
  ragged3d::metric metric = ragged3d::metric::l2;
  /// Orders each row by (distance, row). Otherwise the order is repeatable, but differs between the back ends.
  bool sorted = false;
  /// Drops every point whose coordinates equal the query's, as Open3D does.
  bool ignore_query_point = false;
  /// Drops each query's own row. The queries must be the very view passed as the points.
  bool exclude_self = false;
  index_origin origin = index_origin::packed;
};

/// The neighbours of query q are elements [row_splits[q], row_splits[q + 1]) of the other outputs.
template <class T>
struct radius_outputs {
  array_view<std::int64_t> row_splits;  ///< (queries + 1)
  index_output_allocator indices;
  output_allocator<T> distances = nullptr;  ///< Optional; squared for L2.
};

template <class T>
struct bounded_radius_outputs {
  array_view<std::int64_t> row_splits;  ///< (queries + 1), clamped to the capacity.
  index_array_view indices;             ///< Its size is the capacity.
  array_view<T> distances = {};         ///< Optional, and as long as the indices; squared for L2.
  std::int64_t* needed = nullptr;       ///< Optional: the capacity that would have held every neighbour.
  /// Whether to set the elements past the last split to -1 and infinity. Otherwise they are not written.
  bool clears_unused = false;
};

namespace detail {

template <class Context>
using count_scratch_of = typename search_backend<Context>::count_scratch;

template <class Context, class T>
status check_radius_search(const Context& ctx, const search_target<T>& points, const points_view<T>& queries,
                           const search_radius<T>& radius, const radius_options& options,
                           const array_view<std::int64_t>& row_splits) {
  RAGGED3D_TRY(check_search(ctx, points, queries, options));
  RAGGED3D_TRY(radius.common
                   ? check_radius<T>(*radius.common, "radius")
                   : check_array<Context>(radius.each, queries.rows, "radius", "it must have one element a query"));
  return check_array<Context>(row_splits, queries.rows + 1, "outputs.row_splits", "it must have queries + 1 elements");
}

template <class T>
neighbor_rule<T> rule_of(const search_radius<T>& radius, const radius_options& options) {
  return {options.metric, static_cast<T>(radius.common.value_or(0)), radius.each.data, options.exclude_self,
          options.ignore_query_point};
}

/// A sorted row is a nearest-neighbour search for as many as were counted, so it needs no memory to sort in.
template <class Context, class T>
status write_radius_rows(const Context& ctx, const search<T>& job, const count_scratch_of<Context>& scratch,
                         bool sorted, const neighbor_rows<T>& rows) {
  return sorted ? search_backend<Context>::write_nearest(ctx, job, scratch, rows)
                : search_backend<Context>::write_within(ctx, job, scratch, rows);
}

}  // namespace detail

/// The scratch that radius_search() and radius_search_bounded() take from the context's allocator.
template <class Context, class T>
std::size_t radius_search_workspace_size(const Context& /*ctx*/,
                                         const detail::non_deduced<detail::search_target<T>>& points,
                                         const points_view<T>& queries, const radius_options& /*options*/) {
  return detail::search_workspace_size<Context, detail::count_scratch_of<Context>>(points, queries);
}

/// Finds every point within the radius of each query, in its batch item, and asks the output allocators for just the
/// room that they need.
///
/// `points` is a points_view, which is indexed in scratch, or a spatial_index. A point or query with a coordinate that
/// is not finite takes no part. On CUDA it synchronises once, to learn the size, and there does what ctx.check() does;
/// the indices and distances are still being written when it returns.
template <class Context, class T>
status radius_search(const Context& ctx, const detail::non_deduced<detail::search_target<T>>& points,
                     const points_view<T>& queries, const detail::non_deduced<search_radius<T>>& radius,
                     const radius_options& options, const detail::non_deduced<radius_outputs<T>>& outputs) {
  using namespace detail;
  RAGGED3D_TRY(check_radius_search(ctx, points, queries, radius, options, outputs.row_splits));
  RAGGED3D_TRY(require_allocator(outputs.indices, "outputs.indices"));

  const auto count_and_write = [&](const search<T>& job, const count_scratch_of<Context>& scratch) -> status {
    std::int64_t total = 0;
    RAGGED3D_TRY(search_backend<Context>::count_exact(ctx, job, scratch, outputs.row_splits.data, total));
    neighbor_rows<T> rows{nullptr, nullptr, nullptr, 0, outputs.row_splits.data};
    RAGGED3D_TRY(allocate_output<Context>(outputs.indices, total, "outputs.indices", rows.indices));
    if (outputs.distances != nullptr) {
      RAGGED3D_TRY(allocate_output<Context>(outputs.distances, total, "outputs.distances", rows.distances));
    }
    return write_radius_rows(ctx, job, scratch, options.sorted, rows);
  };
  return run_search<count_scratch_of<Context>>(ctx, points, queries, rule_of(radius, options), options.origin,
                                               no_shortcut, count_and_write);
}

/// As radius_search(), into arrays of a fixed capacity. On CUDA it never synchronises, and can be captured in a graph.
///
/// If the neighbours do not fit, the outputs hold the first `capacity` elements of the full result, and the status, or
/// on CUDA ctx.check(), is status_code::capacity_exceeded.
template <class Context, class T>
status radius_search_bounded(const Context& ctx, const detail::non_deduced<detail::search_target<T>>& points,
                             const points_view<T>& queries, const detail::non_deduced<search_radius<T>>& radius,
                             const radius_options& options,
                             const detail::non_deduced<bounded_radius_outputs<T>>& outputs) {
  using namespace detail;
  const std::int64_t capacity = outputs.indices.size;
  RAGGED3D_TRY(check_radius_search(ctx, points, queries, radius, options, outputs.row_splits));
  RAGGED3D_TRY(require(capacity >= 0, "outputs.indices", "the size must not be negative"));
  RAGGED3D_TRY(check_memory<Context>(outputs.indices.data.address(), capacity, "outputs.indices"));
  RAGGED3D_TRY(
      check_optional<Context>(outputs.distances, capacity, "outputs.distances", "it must be as long as the indices"));
  if (outputs.needed != nullptr) RAGGED3D_TRY(check_memory<Context>(outputs.needed, 1, "outputs.needed"));

  const neighbor_rows<T> rows{outputs.indices.data, outputs.distances.data, nullptr, 0, outputs.row_splits.data};
  const auto count_and_write = [&](const search<T>& job, const count_scratch_of<Context>& scratch) -> status {
    const status counted =
        search_backend<Context>::count_bounded(ctx, job, scratch, outputs.row_splits.data, capacity, outputs.needed);
    if (counted.code() != status_code::capacity_exceeded) RAGGED3D_TRY(counted);
    RAGGED3D_TRY(write_radius_rows(ctx, job, scratch, options.sorted, rows));
    if (outputs.clears_unused) {
      RAGGED3D_TRY(clear_unused(ctx, outputs.row_splits, outputs.indices, outputs.distances.data));
    }
    return counted;
  };
  return run_search<count_scratch_of<Context>>(ctx, points, queries, rule_of(radius, options), options.origin,
                                               no_shortcut, count_and_write);
}

}  // namespace ragged3d
