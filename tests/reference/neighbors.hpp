#pragma once

// Neighbour search by brute force, straight from the definitions. It shares no arithmetic with the library.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <ragged3d/neighbors/metric.hpp>
#include <utility>
#include <vector>

#include "support/cloud.hpp"

namespace reference {

/// (distance, row), which is also the order of results.
template <class T>
using neighbor = std::pair<T, std::int64_t>;

template <class T>
using neighbor_list = std::vector<neighbor<T>>;

template <class T>
struct rule {
  ragged3d::metric metric = ragged3d::metric::l2;
  T radius = std::numeric_limits<T>::infinity();
  std::int64_t most = INT64_MAX;
  bool exclude_self = false;
  bool ignore_query_point = false;
  bool counts_from_item = false;
};

/// Every step goes through memory, so none can be fused.
template <class T>
T distance(ragged3d::metric metric, const T* a, const T* b, int dims) {
  volatile T total = 0;
  for (int axis = 0; axis < dims; ++axis) {
    const volatile T difference = a[axis] - b[axis];
    const volatile T term = metric == ragged3d::metric::l2 ? difference * difference : std::abs(difference);
    total = metric == ragged3d::metric::linf ? std::max(T{total}, T{term}) : total + term;
  }
  return total;
}

template <class T>
neighbor_list<T> neighbors_of(const examples::cloud<T>& points, const examples::cloud<T>& queries, std::int64_t query,
                              const rule<T>& wanted) {
  const int dims = points.dims;
  const auto is_finite = [dims](const T* at) {
    return std::all_of(at, at + dims, [](T value) { return std::isfinite(value); });
  };
  const T* const from = queries.values.data() + query * queries.columns;
  if (!is_finite(from) || (!queries.splits.empty() && query >= queries.splits.back())) return {};
  const auto item = queries.splits.empty() ? 0
                                           : std::upper_bound(queries.splits.begin(), queries.splits.end(), query) -
                                                 queries.splits.begin() - 1;
  const std::int64_t begin = points.splits.empty() ? 0 : points.splits[item];
  const std::int64_t end = points.splits.empty() ? points.rows() : points.splits[item + 1];
  const volatile T bound = wanted.metric == ragged3d::metric::l2 ? wanted.radius * wanted.radius : wanted.radius;

  neighbor_list<T> found;
  for (std::int64_t row = begin; row < end; ++row) {
    const T* const at = points.values.data() + row * points.columns;
    const T apart = distance(wanted.metric, at, from, dims);
    if (!(apart <= bound) || !is_finite(at) || (wanted.exclude_self && row == query)) continue;
    if (wanted.ignore_query_point && std::equal(at, at + dims, from)) continue;
    found.emplace_back(apart, wanted.counts_from_item ? row - begin : row);
  }
  const auto kept = found.begin() + std::min(wanted.most, static_cast<std::int64_t>(found.size()));
  std::nth_element(found.begin(), kept, found.end());
  std::sort(found.begin(), kept);
  return {found.begin(), kept};
}

/// The packed rows of ball query, with no padding.
template <class T>
std::vector<std::int64_t> ball_of(const examples::cloud<T>& points, const examples::cloud<T>& queries,
                                  std::int64_t query, T radius, T min_radius, std::int64_t most) {
  const volatile T outer = radius * radius;
  const volatile T inner = min_radius * min_radius;
  std::vector<std::int64_t> rows;
  for (const auto& [apart, row] : neighbors_of<T>(points, queries, query, {ragged3d::metric::l2, radius})) {
    if (apart < outer && (apart == 0 || apart >= inner)) rows.push_back(row);
  }
  std::sort(rows.begin(), rows.end());
  rows.resize(std::min(most, static_cast<std::int64_t>(rows.size())));
  return rows;
}

}  // namespace reference
