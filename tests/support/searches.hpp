#pragma once

// Searches of host clouds on the back end under test, and their comparison with brute force.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "reference/neighbors.hpp"
#include "support/calls.hpp"

namespace testing {

using reference::neighbor_list;

template <class T>
using neighbor_lists = std::vector<neighbor_list<T>>;

template <class T, class Index = std::int32_t>
struct knn_buffers {
  knn_buffers(std::int64_t queries, std::int64_t length)
      : k(length), indices(queries * k), distances(queries * k), counts(queries) {}

  [[nodiscard]] ragged3d::knn_outputs<T> outputs() const {
    return {{indices.data(), counts.size(), k}, {distances.data(), counts.size(), k}, counts.view()};
  }
  [[nodiscard]] bool is_unwritten() const {
    return indices.is_unwritten() && distances.is_unwritten() && counts.is_unwritten();
  }

  /// The real neighbours. What follows them must be padding.
  [[nodiscard]] neighbor_lists<T> read() const {
    const std::vector<Index> rows = indices.read();
    const std::vector<T> apart = distances.read();
    neighbor_lists<T> lists;
    bool is_padded = true;
    for (const Index count : counts.read()) {
      const auto first = static_cast<std::int64_t>(lists.size()) * k;
      neighbor_list<T>& list = lists.emplace_back();
      is_padded &= count >= 0 && count <= k;
      for (std::int64_t i = first; i < first + k; ++i) {
        if (i < first + count) list.emplace_back(apart[i], rows[i]);
        if (i >= first + count) is_padded &= rows[i] == -1 && apart[i] == std::numeric_limits<T>::infinity();
      }
    }
    REQUIRE(is_padded);
    return lists;
  }

  std::int64_t k;
  buffer<Index> indices;
  buffer<T> distances;
  buffer<Index> counts;
};

template <class T, class Index>
neighbor_lists<T> ragged_lists(const std::vector<std::int64_t>& splits, const std::vector<Index>& rows,
                               const std::vector<T>& apart) {
  REQUIRE(splits.front() == 0);
  REQUIRE(std::is_sorted(splits.begin(), splits.end()));
  REQUIRE(splits.back() <= static_cast<std::int64_t>(std::min(rows.size(), apart.size())));
  neighbor_lists<T> lists(splits.size() - 1);
  for (std::size_t query = 0; query < lists.size(); ++query) {
    for (std::int64_t i = splits[query]; i < splits[query + 1]; ++i) lists[query].emplace_back(apart[i], rows[i]);
  }
  return lists;
}

template <class T, class Index = std::int32_t>
struct radius_buffers {
  explicit radius_buffers(std::int64_t queries) : row_splits(queries + 1) {}

  ragged3d::radius_outputs<T> outputs() { return {row_splits.view(), indices.allocator(), distances.allocator()}; }
  [[nodiscard]] bool is_unwritten() const {
    return row_splits.is_unwritten() && !indices.was_asked_for() && !distances.was_asked_for();
  }
  [[nodiscard]] neighbor_lists<T> read() const {
    const std::vector<std::int64_t> splits = row_splits.read();
    const std::vector<Index> rows = indices.read();
    REQUIRE(splits.back() == static_cast<std::int64_t>(rows.size()));
    return ragged_lists(splits, rows, distances.read());
  }

  buffer<std::int64_t> row_splits;
  lazy_buffer<Index> indices;
  lazy_buffer<T> distances;
};

template <class T, class Index = std::int32_t>
struct bounded_buffers {
  bounded_buffers(std::int64_t queries, std::int64_t capacity)
      : row_splits(queries + 1), indices(capacity), distances(capacity) {}

  [[nodiscard]] ragged3d::bounded_radius_outputs<T> outputs() const {
    return {row_splits.view(), indices.view(), distances.view(), needed.data()};
  }
  [[nodiscard]] neighbor_lists<T> read() const {
    return ragged_lists(row_splits.read(), indices.read(), distances.read());
  }

  buffer<std::int64_t> row_splits;
  buffer<Index> indices;
  buffer<T> distances;
  buffer<std::int64_t> needed{1};
};

/// Points and queries, ready to search. For a cloud against itself, give it once.
template <class T>
struct scene {
  explicit scene(const cloud<T>& both) : points(both), queries(both), on_points(both), query_view(on_points.view) {}
  scene(const cloud<T>& searched, const cloud<T>& searching)
      : points(searched),
        queries(searching),
        on_points(searched),
        on_queries(std::make_unique<resident<T>>(searching)),
        query_view(on_queries->view) {}

  /// Later searches go through an index.
  void build_index() {
    block = std::make_unique<buffer<char>>(static_cast<std::int64_t>(ops.index_size(on_points.view)));
    REQUIRE_OK(ops.build_index(on_points.view, block->data(), static_cast<std::size_t>(block->size()), index));
  }

  [[nodiscard]] typename library<T>::target target() const {
    if (block) return index;
    return on_points.view;
  }

  template <class Index = std::int32_t>
  neighbor_lists<T> knn(const ragged3d::knn_options& options) {
    const knn_buffers<T, Index> out(queries.rows(), options.k);
    REQUIRE_OK(ops.knn(target(), query_view, options, out.outputs()));
    return out.read();
  }

  template <class Index = std::int32_t>
  neighbor_lists<T> radius_search(const ragged3d::search_radius<T>& radius,
                                  const ragged3d::radius_options& options = {}) {
    radius_buffers<T, Index> out(queries.rows());
    REQUIRE_OK(ops.radius_search(target(), query_view, radius, options, out.outputs()));
    return out.read();
  }

  /// Compares with brute force: every query, or about `sampled` of them.
  void require_knn(const neighbor_lists<T>& found, const ragged3d::knn_options& options,
                   std::int64_t sampled = INT64_MAX) const {
    reference::rule<T> rule{options.metric, static_cast<T>(options.max_radius.value_or(HUGE_VAL)),
                            options.k,      options.exclude_self,
                            false,          options.origin == ragged3d::index_origin::item};
    require_lists(found, true, sampled, [&](std::int64_t /*query*/) { return rule; });
  }

  /// `radii` has one radius for all, or one a query.
  void require_radius(const neighbor_lists<T>& found, const std::vector<T>& radii,
                      const ragged3d::radius_options& options = {}, std::int64_t sampled = INT64_MAX) const {
    require_lists(found, options.sorted, sampled, [&](std::int64_t query) {
      return reference::rule<T>{
          options.metric,       radii[radii.size() == 1 ? 0 : query], INT64_MAX,
          options.exclude_self, options.ignore_query_point,           options.origin == ragged3d::index_origin::item};
    });
  }

  void check_knn(const ragged3d::knn_options& options, std::int64_t sampled = INT64_MAX) {
    require_knn(knn(options), options, sampled);
  }
  void check_radius(T radius, const ragged3d::radius_options& options = {}, std::int64_t sampled = INT64_MAX) {
    require_radius(radius_search(radius, options), {radius}, options, sampled);
  }

  cloud<T> points;
  cloud<T> queries;
  resident<T> on_points;
  std::unique_ptr<resident<T>> on_queries;
  ragged3d::points_view<T> query_view;
  checked_scratch scratch;
  library<T> ops{scratch};
  std::unique_ptr<buffer<char>> block;
  ragged3d::spatial_index<T> index;

 private:
  template <class RuleOf>
  void require_lists(const neighbor_lists<T>& found, bool is_ordered, std::int64_t sampled,
                     const RuleOf& rule_of) const {
    REQUIRE(static_cast<std::int64_t>(found.size()) == queries.rows());
    for (std::int64_t query = queries.rows() - 1; query >= 0; query -= queries.rows() / sampled + 1) {
      neighbor_list<T> got = found[query];
      if (!is_ordered) std::sort(got.begin(), got.end());
      const neighbor_list<T> expected = reference::neighbors_of(points, queries, query, rule_of(query));
      if (got == expected) continue;
      const auto [ours, theirs] = std::mismatch(got.begin(), got.end(), expected.begin(), expected.end());
      const auto text = [](auto at, auto end) {
        return at == end ? "nothing" : "row " + std::to_string(at->second) + " at " + std::to_string(at->first);
      };
      FAIL("query " << query << ", neighbour " << ours - got.begin() << ": got " << text(ours, got.end())
                    << ", expected " << text(theirs, expected.end()));
    }
  }
};

/// A random scene: any dims, stride, batch and spread; half of them a cloud against itself, and half through an index.
template <class T>
std::unique_ptr<scene<T>> random_scene(dice& random, std::int64_t items, std::int64_t most_rows) {
  const auto kind = static_cast<spread>(random.below(static_cast<std::int64_t>(spread::count)));
  const int dims = random.pick({1, 2, 3, 3});
  const cloud<T> points = awkward_cloud<T>(random, kind, items, most_rows, dims);
  auto made = random.one_in(2)
                  ? std::make_unique<scene<T>>(points)
                  : std::make_unique<scene<T>>(points, awkward_cloud<T>(random, kind, items, most_rows, dims));
  if (random.one_in(2)) made->build_index();
  return made;
}

/// Mostly a few items; for every eighth seed, enough queries that a GPU gives each a lane rather than a warp.
template <class T>
std::unique_ptr<scene<T>> random_scene(dice& random, int seed) {
  if (seed % 8 == 7) return random_scene<T>(random, 250, 400);
  return random_scene<T>(random, random.pick({1, 1, 2, 5}), 900);
}

inline ragged3d::metric random_metric(dice& random) {
  return random.pick({ragged3d::metric::l1, ragged3d::metric::l2, ragged3d::metric::l2, ragged3d::metric::linf});
}

}  // namespace testing
