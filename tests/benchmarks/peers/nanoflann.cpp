#include <algorithm>
#include <cmath>
#include <cstdint>  // nanoflann 1.4 needs it, and does not include it.
#include <memory>
#include <nanoflann.hpp>

#include "peers/search_peers.hpp"
#include "support/timing.hpp"

namespace benchmark {
namespace {

struct item_points {
  const float* xyz;
  std::size_t count;

  [[nodiscard]] std::size_t kdtree_get_point_count() const { return count; }
  [[nodiscard]] float kdtree_get_pt(std::size_t row, std::size_t axis) const { return xyz[3 * row + axis]; }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

using kd_tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, item_points>, item_points, 3,
                                                    std::uint32_t>;

#if NANOFLANN_VERSION >= 0x150
using match = nanoflann::ResultItem<std::uint32_t, float>;
const nanoflann::SearchParameters unsorted(0, false);
nanoflann::KDTreeSingleIndexAdaptorParams build_parameters(int threads) {
  return {16, nanoflann::KDTreeSingleIndexAdaptorFlags::None, static_cast<unsigned>(threads)};
}
#else
using match = std::pair<std::uint32_t, float>;
const nanoflann::SearchParams unsorted(32, 0, false);
nanoflann::KDTreeSingleIndexAdaptorParams build_parameters(int /*threads*/) { return {16}; }
#endif

/// Calls work(first query, end) for pieces of a range, in parallel.
template <class Work>
void for_each_chunk(ragged3d::thread_pool& pool, std::int64_t begin, std::int64_t end, const Work& work) {
  constexpr std::int64_t chunk = 256;
  pool.run((end - begin + chunk - 1) / chunk,
           [&](std::int64_t task) { work(begin + task * chunk, std::min(begin + (task + 1) * chunk, end)); });
}

/// Times search(tree, first query, end) over all the queries. One item shares its build and its queries among the
/// threads; a batch shares its items.
template <class Search>
double time_items(const examples::settings& how, const cloud& points, const cloud& queries, const Search& search) {
  ragged3d::thread_pool pool(how.threads);
  const auto items = static_cast<std::int64_t>(points.splits.size()) - 1;
  return examples::median_milliseconds(how.repeats, [&] {
    pool.run(items, [&](std::int64_t item) {
      const item_points source{points.values.data() + 3 * points.splits[item],
                               static_cast<std::size_t>(points.splits[item + 1] - points.splits[item])};
      const kd_tree tree(3, source, build_parameters(std::max(1, how.threads / static_cast<int>(items))));
      for_each_chunk(pool, queries.splits[item], queries.splits[item + 1],
                     [&](std::int64_t begin, std::int64_t end) { search(tree, begin, end); });
    });
  });
}

}  // namespace

measurement nanoflann_knn(const examples::settings& how, const cloud& points, const cloud& queries, std::int64_t k) {
  std::vector<std::uint32_t> indices(static_cast<std::size_t>(queries.rows() * k));
  std::vector<float> distances(indices.size());
  const double time = time_items(how, points, queries, [&](const kd_tree& tree, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      tree.knnSearch(&queries.values[3 * row], static_cast<std::size_t>(k), &indices[row * k], &distances[row * k]);
    }
  });
  return {{time}, last_column(distances, k)};
}

/// The radius prunes its search from the start, as the worst distance of a set that is not yet full.
measurement nanoflann_lookups(const examples::settings& how, const cloud& points, const cloud& queries,
                              const lookup_case& asked) {
  struct nearest_within : nanoflann::KNNResultSet<float, std::uint32_t> {
    using KNNResultSet::KNNResultSet;
    // NOLINTNEXTLINE(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): nanoflann calls it.
    [[nodiscard]] float worstDist() const { return full() ? KNNResultSet::worstDist() : bound; }
    float bound = 0;
  };
  const item_points source{points.values.data(), static_cast<std::size_t>(points.rows())};
  const kd_tree tree(3, source, build_parameters(how.threads));
  std::vector<std::uint32_t> indices(static_cast<std::size_t>(queries.rows() * asked.k));
  std::vector<float> distances(indices.size(), INFINITY);
  ragged3d::thread_pool pool(asked.is_one_by_one ? 1 : how.threads);
  const double time = examples::median_milliseconds(how.repeats, [&] {
    for_each_chunk(pool, 0, queries.rows(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        nearest_within found(static_cast<std::size_t>(asked.k));
        found.init(&indices[row * asked.k], &distances[row * asked.k]);
        found.bound = static_cast<float>(asked.radius * asked.radius);
        tree.findNeighbors(found, &queries.values[3 * row], unsorted);
      }
    });
  });
  return {{time}, asked.answer_of(distances)};
}

/// nanoflann is spared joining the rows into one array.
measurement nanoflann_radius(const examples::settings& how, const cloud& points, const cloud& queries, float radius) {
  std::vector<double> counts(static_cast<std::size_t>(queries.rows()));
  const double time = time_items(how, points, queries, [&](const kd_tree& tree, std::int64_t begin, std::int64_t end) {
    std::vector<match> matches;
    for (std::int64_t row = begin; row < end; ++row) {
      counts[row] =
          static_cast<double>(tree.radiusSearch(&queries.values[3 * row], radius * radius, matches, unsorted));
    }
  });
  return {{time}, counts};
}

}  // namespace benchmark
