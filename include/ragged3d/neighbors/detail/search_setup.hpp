#pragma once

// What every search does before its kernels: check the points and queries, take scratch, build the index unless one
// was given, and sort the queries unless they are the points.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/search.hpp"
#include "ragged3d/neighbors/index.hpp"

namespace ragged3d::detail {

/// What is searched: points, or an index of them.
template <class T>
struct search_target {
  search_target(const points_view<T>& source) : points(source) {}
  search_target(const spatial_index<T>& built) : points(index_access::source_of(built)), index(&built) {}

  points_view<T> points;
  const spatial_index<T>* index = nullptr;
};

template <class T>
bool same_view(const points_view<T>& a, const points_view<T>& b) {
  return a.data == b.data && a.rows == b.rows && a.dims == b.dims && a.stride == b.stride &&
         a.batch.items() == b.batch.items() && a.batch.splits() == b.batch.splits();
}

/// A radius is rounded to the points' type first, so one that rounds to 0 is refused too.
template <class T>
status check_radius(double radius, const char* argument) {
  return require(is_positive(static_cast<T>(radius)), argument, "it must be above 0");
}

template <class Context, class T>
status check_clouds(const Context& ctx, const search_target<T>& target, const points_view<T>& queries) {
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  if (target.index != nullptr) {
    RAGGED3D_TRY(require(index_access::tree_of(*target.index).roots != nullptr, "index", "it has not been built"));
    RAGGED3D_TRY(require(index_access::space_of(*target.index) == Context::space, "index",
                         "it was built by the other back end"));
  } else {
    RAGGED3D_TRY(check_points<Context>(target.points, "points"));
  }
  RAGGED3D_TRY(check_points<Context>(queries, "queries"));
  RAGGED3D_TRY(require(queries.dims == target.points.dims, "queries", "dims must equal that of the points"));
  return require(queries.batch.items() == target.points.batch.items(), "queries",
                 "the number of batch items must equal that of the points");
}

template <class Context, class T, class Options>
status check_search(const Context& ctx, const search_target<T>& target, const points_view<T>& queries,
                    const Options& options) {
  RAGGED3D_TRY(check_clouds(ctx, target, queries));
  RAGGED3D_TRY(require(options.metric == metric::l1 || options.metric == metric::l2 || options.metric == metric::linf,
                       "options.metric", "it must be l1, l2 or linf"));
  RAGGED3D_TRY(check_origin(options.origin));
  return require(!options.exclude_self || same_view(target.points, queries), "options.exclude_self",
                 "the queries must be the very view that was passed as the points");
}

template <class Context, class T, class OwnScratch>
struct search_scratch {
  using build_scratch = typename search_backend<Context>::template build_scratch<T>;

  tree<T> index;
  sorted_cloud<T> queries;
  build_scratch for_points;
  build_scratch for_queries;
  OwnScratch own;
  std::uint32_t* verdict;

  static search_scratch carve(carver& memory, const search_target<T>& target, const points_view<T>& queries,
                              bool sorts_queries) {
    const bool builds = target.index == nullptr;
    const tree<T> index = builds ? tree<T>::carve(memory, target.points) : index_access::tree_of(*target.index);
    const sorted_cloud<T> sorted = sorts_queries ? sorted_cloud<T>::carve(memory, queries) : index.cloud;
    const auto for_building = [&](carver& part) {
      return std::pair{build_scratch::carve(part, builds ? target.points.rows : 0),
                       build_scratch::carve(part, sorts_queries ? queries.rows : 0)};
    };
    const auto [building, own] =
        memory.overlay(for_building, [&](carver& part) { return OwnScratch::carve(part, queries.rows); });
    return {index, sorted, building.first, building.second, own, memory.take<std::uint32_t>(1)};
  }
};

/// It allows for queries that are not the points: a size query may be made with null pointers, which would look alike.
template <class Context, class OwnScratch, class T>
std::size_t search_workspace_size(const search_target<T>& target, const points_view<T>& queries) {
  if (!check_shape(target.points, "points").ok() || !check_shape(queries, "queries").ok()) return 0;
  return workspace_size_of(
      [&](carver& memory) { return search_scratch<Context, T, OwnScratch>::carve(memory, target, queries, true); });
}

/// Calls run(search, own scratch) once the index and the sorted queries are ready, or queued on the stream. If the
/// index has yet to be built, try_shortcut(direct_search, a word for its verdict, shortcut) gets the first turn.
template <class OwnScratch, class Context, class T, class TryShortcut, class Run>
status run_search(const Context& ctx, const search_target<T>& target, const points_view<T>& queries,
                  const neighbor_rule<T>& rule, index_origin origin, const TryShortcut& try_shortcut, const Run& run) {
  using backend = search_backend<Context>;
  using scratch_type = search_scratch<Context, T, OwnScratch>;
  const bool builds = target.index == nullptr;
  // The array that an index was built from may hold other points by now, so its order is not reused.
  const bool sorts_queries = !builds || !same_view(target.points, queries);
  const auto layout = [&](carver& memory) { return scratch_type::carve(memory, target, queries, sorts_queries); };
  return with_scratch(ctx.allocator(), layout, [&](scratch_type scratch) -> status {
    if (builds) {
      shortcut quick;
      RAGGED3D_TRY(try_shortcut(direct_search<T>{target.points, queries, rule, origin}, scratch.verdict, quick));
      if (quick.is_taken) return {};
      scratch.index.cloud.verdict = scratch.queries.verdict = quick.verdict;
    }
    using job = build_job<T, typename scratch_type::build_scratch>;
    const job of_points{target.points, scratch.index, scratch.for_points, bad_point_splits};
    const job of_queries{queries, {scratch.queries}, scratch.for_queries, bad_query_splits};
    RAGGED3D_TRY(builds && sorts_queries ? backend::build(ctx, of_points, of_queries)
                                         : backend::build(ctx, builds ? of_points : of_queries));
    return run(search<T>{scratch.index, scratch.queries, rule, origin}, scratch.own);
  });
}

inline constexpr auto no_shortcut = [](const auto& /*job*/, std::uint32_t* /*verdict*/, shortcut& /*quick*/) {
  return status{};
};

}  // namespace ragged3d::detail
