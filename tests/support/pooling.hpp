#pragma once

// Lists of rows on the back end under test, and the comparison of what is made of them with the oracle.

#include <cstdint>
#include <vector>

#include "support/voxels.hpp"

namespace testing {

/// The first `channels` columns of `values`, and lists of its rows.
template <class T, class Index = std::int32_t>
struct pooling_scene {
  pooling_scene(const cloud<T>& source, std::int64_t width, const std::vector<row_list>& row_lists,
                std::size_t guard_bytes = aligned_guard)
      : values(source),
        channels(width),
        lists(row_lists),
        guard(guard_bytes),
        on_values(source.values, guard),
        splits(ends_of(lists)),
        rows(joined(lists)),
        owners(owners_of(lists, source.rows())) {}

  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(lists.size()); }
  [[nodiscard]] ragged3d::features_view<T> features() const {
    return {on_values.data(), values.rows(), channels, values.columns};
  }

  struct results {
    results(const pooling_scene& scene, ragged3d::reduction kind)
        : reduced(scene.count() * scene.channels, scene.guard),
          winners(reduced.size(), scene.guard),
          outputs{{reduced.data(), scene.count(), scene.channels}} {
      if (kind == ragged3d::reduction::max) outputs.winners = {winners.data(), scene.count(), scene.channels};
    }
    [[nodiscard]] ragged3d::features_view<T> as_gradient() const {
      return {reduced.data(), outputs.reduced.rows, outputs.reduced.columns};
    }
    [[nodiscard]] ragged3d::matrix_view<const std::int32_t> winners_view() const {
      return {outputs.winners.data, outputs.winners.rows, outputs.winners.columns};
    }

    buffer<T> reduced;
    buffer<std::int32_t> winners;
    ragged3d::reduction_outputs<T> outputs;
  };

  ragged3d::status forward(ragged3d::reduction kind, bool by_owners, const results& out) {
    return by_owners ? ops.voxel_pool(features(), owners.view(), kind, out.outputs)
                     : ops.segment_reduce(features(), segments, kind, out.outputs);
  }

  ragged3d::status backward(ragged3d::reduction kind, bool by_owners, const results& from, const buffer<T>& gradient) {
    const ragged3d::matrix_view<T> to{gradient.data(), values.rows(), channels};
    return by_owners ? ops.voxel_pool_backward(from.as_gradient(), from.winners_view(), owners.view(), kind, to)
                     : ops.segment_reduce_backward(from.as_gradient(), from.winners_view(), segments, kind, to);
  }

  /// Through voxel_pool or segment_reduce. The gradient is for lists that repeat no row.
  void check(ragged3d::reduction kind, bool by_owners, bool with_gradient = true) {
    results out(*this, kind);
    REQUIRE_OK(forward(kind, by_owners, out));
    require_reduced(out.reduced.read(), values, channels, lists, kind);

    std::vector<T> upstream;
    std::vector<std::int32_t> winners;
    std::vector<T> expected(values.rows() * channels);
    for (std::int64_t i = 0; i < count() * channels; ++i) {
      const reference::reduced exact = reference::reduce(values, lists[i / channels], i % channels, kind);
      winners.push_back(static_cast<std::int32_t>(exact.winner));
      upstream.push_back(static_cast<T>(i % 13 - 6.5));
      for (const std::int64_t row : lists[i / channels]) {
        if (row < 0 || (kind == ragged3d::reduction::max && row != exact.winner)) continue;
        expected[row * channels + i % channels] =
            kind == ragged3d::reduction::mean ? upstream[i] / static_cast<T>(exact.rows) : upstream[i];
      }
    }
    if (kind == ragged3d::reduction::max) REQUIRE((out.winners.read() == winners));
    if (!with_gradient) return;
    out.reduced.assign(upstream);
    const buffer<T> gradient(values.rows() * channels, guard);
    REQUIRE_OK(backward(kind, by_owners, out, gradient));
    REQUIRE((gradient.read() == expected));
  }

  void check_dense(std::int64_t length) {
    const buffer<T> dense(count() * length * channels, guard);
    REQUIRE_OK(ops.ragged_to_dense(features(), segments, -7, {dense.data(), count(), length, channels}));
    REQUIRE(same_bits(dense.read(), reference::padded<T>(values, channels, lists, length, -7)));
  }

  cloud<T> values;
  std::int64_t channels;
  std::vector<row_list> lists;
  std::size_t guard;
  buffer<T> on_values;
  buffer<std::int64_t> splits;
  buffer<Index> rows;
  buffer<Index> owners;
  ragged3d::segments_view segments{backend_splits(splits.data(), count()), rows.view()};
  checked_scratch scratch;
  voxel_library<T> ops{scratch};

 private:
  static std::vector<std::int64_t> ends_of(const std::vector<row_list>& all) {
    std::vector<std::int64_t> ends{0};
    for (const row_list& list : all) ends.push_back(ends.back() + static_cast<std::int64_t>(list.size()));
    return ends;
  }
  static std::vector<Index> joined(const std::vector<row_list>& all) {
    std::vector<Index> entries;
    for (const row_list& list : all) entries.insert(entries.end(), list.begin(), list.end());
    return entries;
  }
  static std::vector<Index> owners_of(const std::vector<row_list>& all, std::int64_t size) {
    std::vector<Index> found(size, -1);
    for (std::size_t list = 0; list < all.size(); ++list) {
      for (const std::int64_t row : all[list]) {
        if (row >= 0) found[row] = static_cast<Index>(list);
      }
    }
    return found;
  }
};

template <class T>
cloud<T> random_values(dice& random, std::int64_t rows, std::int64_t columns, bool has_ties = false) {
  cloud<T> made{std::vector<T>(rows * columns), columns, 1, {}};
  for (T& value : made.values) {
    value = static_cast<T>(has_ties ? static_cast<double>(random.below(5)) - 3 : 2 * random.unit() - 1);
  }
  return made;
}

/// Ascending lists that share out most of the rows, very unevenly.
inline std::vector<row_list> random_lists(dice& random, std::int64_t rows, std::int64_t count) {
  std::vector<row_list> lists(count);
  for (std::int64_t row = 0; row < rows && count > 0; ++row) {
    if (!random.one_in(10)) {
      lists[static_cast<std::size_t>(std::pow(random.unit(), 4) * static_cast<double>(count))].push_back(row);
    }
  }
  return lists;
}

}  // namespace testing
