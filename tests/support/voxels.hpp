#pragma once

// Every voxelizer on a host cloud, on the back end under test, and their comparison with the serial oracle.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "reference/pooling.hpp"
#include "support/calls.hpp"

namespace testing {

using reference::row_list;

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

template <class Index>
std::vector<std::int64_t> widened(const std::vector<Index>& values) {
  return {values.begin(), values.end()};
}

/// `found` is (lists, channels), of the first columns of `values`. A maximum must be exact, a mean within two units in
/// the last place, and a sum within what adding in any order allows.
template <class T>
void require_reduced(const std::vector<T>& found, const cloud<T>& values, std::int64_t channels,
                     const std::vector<row_list>& lists, ragged3d::reduction kind) {
  constexpr long double epsilon = std::numeric_limits<T>::epsilon();
  REQUIRE(found.size() == lists.size() * channels);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const reference::reduced exact = reference::reduce(values, lists[i / channels], i % channels, kind);
    const long double of_the_oracle = exact.rows * std::numeric_limits<long double>::epsilon() * exact.magnitude;
    const long double allowed =
        kind == ragged3d::reduction::sum
            ? exact.rows * epsilon * exact.magnitude
            : (exact.rows == 0 ? 0 : epsilon) * (std::abs(exact.value) + exact.rows * epsilon * exact.magnitude) +
                  of_the_oracle;
    const bool overflows = exact.magnitude * exact.rows > std::numeric_limits<T>::max() && std::isfinite(exact.value);
    if (std::isfinite(exact.value) ? std::abs(found[i] - exact.value) <= allowed || overflows
                                   : found[i] == exact.value || (std::isnan(found[i]) && std::isnan(exact.value))) {
      continue;
    }
    FAIL("list " << i / channels << ", channel " << i % channels << ": got " << found[i] << ", expected "
                 << exact.value);
  }
}

/// The outputs that all voxelizers share, in the exact form or at a capacity.
template <class Index = std::int32_t>
struct voxel_buffers {
  template <class T>
  explicit voxel_buffers(const ragged3d::points_view<T>& points, std::int64_t rows = 0)
      : dims(points.dims),
        row_splits(points.batch.items() + 1),
        point_voxels(points.rows),
        dropped(points.batch.items()),
        fixed_coords(rows * dims),
        fixed_counts(rows) {}

  ragged3d::voxel_outputs exact() {
    return {row_splits.view(), coords.allocator(), counts.allocator(), point_voxels.view(), dropped.view()};
  }
  [[nodiscard]] ragged3d::bounded_voxel_outputs bounded() const {
    return {row_splits.view(),   {fixed_coords.data(), fixed_counts.size(), dims},
            fixed_counts.view(), point_voxels.view(),
            dropped.view(),      needed.data()};
  }
  [[nodiscard]] bool is_unwritten() const {
    return row_splits.is_unwritten() && point_voxels.is_unwritten() && dropped.is_unwritten() &&
           !coords.was_asked_for() && fixed_coords.is_unwritten() && fixed_counts.is_unwritten() &&
           needed.is_unwritten();
  }

  void require_equal(const reference::voxels& expected) const {
    std::vector<std::int64_t> sizes;
    sizes.reserve(expected.rows.size());
    for (const row_list& list : expected.rows) sizes.push_back(static_cast<std::int64_t>(list.size()));
    REQUIRE((row_splits.read() == expected.row_splits));
    REQUIRE((dropped.read() == expected.dropped));
    REQUIRE(((coords.was_asked_for() ? coords.read() : fixed_coords.read()) == expected.coords));
    REQUIRE((widened(counts.was_asked_for() ? counts.read() : fixed_counts.read()) == sizes));
    REQUIRE((widened(point_voxels.read()) == expected.point_voxels));
  }

  std::int64_t dims;
  buffer<std::int64_t> row_splits;
  buffer<Index> point_voxels;
  buffer<std::int64_t> dropped;
  lazy_buffer<std::int32_t> coords;
  lazy_buffer<Index> counts;
  buffer<std::int32_t> fixed_coords;
  buffer<Index> fixed_counts;
  buffer<std::int64_t> needed{1};
};

/// A cloud, options and the oracle's answer. The features are the first `channels` columns of the cloud.
template <class T, class Index = std::int32_t>
struct voxel_scene {
  voxel_scene(const cloud<T>& source, const ragged3d::voxel_options& asked, std::size_t guard_bytes = aligned_guard)
      : points(source),
        options(asked),
        guard(guard_bytes),
        on_points(source, guard),
        expected(reference::voxelize(source, asked)) {}

  [[nodiscard]] std::int64_t voxel_count() const { return expected.row_splits.back(); }
  [[nodiscard]] ragged3d::features_view<T> features() const { return {view.data, view.rows, channels, view.stride}; }

  void check_dynamic() {
    std::vector<std::int32_t> cells;
    const std::int64_t size = reference::splits_of(points).back();
    for (std::int64_t row = 0; row < points.rows(); ++row) {
      const auto cell = (row < size ? reference::cell_of(points, row, options.grid) : std::nullopt)
                            .value_or(std::vector(points.dims, -1));
      cells.insert(cells.end(), cell.begin(), cell.end());
    }
    const buffer<std::int32_t> coords(points.rows() * points.dims);
    REQUIRE_OK(ops.dynamic_voxelize(view, options.grid, {coords.data(), points.rows(), points.dims}));
    REQUIRE((coords.read() == cells));
  }

  void check_lists() {
    voxel_buffers<Index> out(view);
    lazy_buffer<std::int64_t> splits;
    lazy_buffer<Index> rows;
    REQUIRE_OK(ops.voxelize(view, options, {out.exact(), splits.allocator(), rows.allocator()}));
    out.require_equal(seen_at(voxel_count()));
    REQUIRE(splits.read().back() == static_cast<std::int64_t>(rows.read().size()));
    require_lists(splits.read(), rows.read(), voxel_count());
  }

  void check_lists(std::int64_t capacity) {
    const voxel_buffers<Index> out(view, capacity);
    const buffer<std::int64_t> splits(capacity + 1);
    const buffer<Index> rows(view.rows);
    const bool clears_unused = capacity % 2 == 1;
    require_bounded(ops.voxelize_bounded(view, options, {out.bounded(), splits.view(), rows.view(), clears_unused}),
                    out);
    require_lists(splits.read(), rows.read(), capacity);
    REQUIRE((clears_unused ? rows.holds_only(-1, splits.read().back()) : rows.is_unwritten(splits.read().back())));
  }

  void check_hard() {
    voxel_buffers<Index> out(view);
    lazy_buffer<T> dense;
    REQUIRE_OK(ops.hard_voxelize(view, features(), options, {out.exact(), dense.allocator()}));
    out.require_equal(seen_at(voxel_count()));
    std::int64_t fullest = 0;
    for (const row_list& list : expected.rows) fullest = std::max<std::int64_t>(fullest, list.size());
    REQUIRE(same_bits(dense.read(),
                      reference::padded(points, channels, expected.rows, options.max_points.value_or(fullest))));
  }

  void check_hard(std::int64_t capacity, bool clears_unused) {
    const std::int64_t length = options.max_points.value_or(0);
    const voxel_buffers<Index> out(view, capacity);
    const buffer<T> dense(capacity * length * channels, guard);
    require_bounded(
        ops.hard_voxelize_bounded(view, features(), options,
                                  {out.bounded(), {dense.data(), capacity, length, channels}, clears_unused}),
        out);
    const std::int64_t written = clears_unused ? capacity : std::min(capacity, voxel_count());
    std::vector<T> found = dense.read();
    found.resize(written * length * channels);
    REQUIRE(same_bits(found, reference::padded(points, channels, seen_at(written).rows, length)));
    REQUIRE(dense.is_unwritten(written * length * channels));
  }

  void check_mean() {
    voxel_buffers<Index> out(view);
    lazy_buffer<T> means;
    REQUIRE_OK(ops.voxelize_mean(view, features(), options, {out.exact(), means.allocator()}));
    out.require_equal(seen_at(voxel_count()));
    require_reduced(means.read(), points, channels, expected.rows, ragged3d::reduction::mean);
  }

  void check_mean(std::int64_t capacity) {
    const voxel_buffers<Index> out(view, capacity);
    const buffer<T> means(capacity * channels, guard);
    require_bounded(
        ops.voxelize_mean_bounded(view, features(), options, {out.bounded(), {means.data(), capacity, channels}}), out);
    require_reduced(means.read(), points, channels, seen_at(capacity).rows, ragged3d::reduction::mean);
  }

  void check_subsample(ragged3d::reduction kind) {
    voxel_buffers<Index> out(view);
    lazy_buffer<T> centroids;
    lazy_buffer<T> reduced;
    REQUIRE_OK(ops.grid_subsample(view, features(), {options, kind},
                                  {out.exact(), centroids.allocator(), reduced.allocator()}));
    out.require_equal(seen_at(voxel_count()));
    require_reduced(centroids.read(), points, points.dims, expected.rows, ragged3d::reduction::mean);
    require_reduced(reduced.read(), points, channels, expected.rows, kind);
  }

  void check_subsample(ragged3d::reduction kind, std::int64_t capacity) {
    const voxel_buffers<Index> out(view, capacity);
    const buffer<T> centroids(capacity * points.dims, guard);
    const buffer<T> reduced(capacity * channels, guard);
    require_bounded(
        ops.grid_subsample_bounded(
            view, features(), {options, kind},
            {out.bounded(), {centroids.data(), capacity, points.dims}, {reduced.data(), capacity, channels}}),
        out);
    const std::vector<row_list> lists = seen_at(capacity).rows;
    require_reduced(centroids.read(), points, points.dims, lists, ragged3d::reduction::mean);
    require_reduced(reduced.read(), points, channels, lists, kind);
  }

  /// Every form that the options allow.
  void check_all(std::int64_t capacity, ragged3d::reduction kind = ragged3d::reduction::max,
                 bool clears_unused = false) {
    if (options.grid.range) check_dynamic();
    check_lists();
    check_lists(capacity);
    check_hard();
    if (options.max_points && options.max_voxels) check_hard(capacity, clears_unused);
    check_mean();
    check_mean(capacity);
    check_subsample(kind);
    check_subsample(kind, capacity);
  }
  void check_all() { check_all(voxel_count() + 3); }

  /// The oracle's answer as outputs of `capacity` rows hold it. The lists keep their packed rows.
  [[nodiscard]] reference::voxels seen_at(std::int64_t capacity) const {
    reference::voxels seen = expected;
    seen.coords.resize(capacity * points.dims, -1);
    seen.rows.resize(capacity);
    for (std::int64_t& split : seen.row_splits) split = std::min(split, capacity);
    for (std::int64_t& voxel : seen.point_voxels) {
      voxel = voxel < 0 || voxel >= capacity ? -1 : from_origin(voxel, expected.row_splits);
    }
    return seen;
  }

  cloud<T> points;
  ragged3d::voxel_options options;
  std::size_t guard;
  resident<T> on_points;
  reference::voxels expected;
  ragged3d::points_view<T> view = on_points.view;
  std::int64_t channels = points.columns;
  checked_scratch scratch;
  voxel_library<T> ops{scratch};

 private:
  [[nodiscard]] std::int64_t from_origin(std::int64_t index, const std::vector<std::int64_t>& splits) const {
    if (options.origin == ragged3d::index_origin::packed) return index;
    return index - *(std::upper_bound(splits.begin(), splits.end(), index) - 1);
  }

  void require_bounded(const ragged3d::status& result, const voxel_buffers<Index>& out) const {
    if (out.fixed_counts.size() < voxel_count()) {
      require_error(result, ragged3d::status_code::capacity_exceeded, "outputs");
    } else {
      REQUIRE_OK(result);
    }
    REQUIRE(out.needed.read()[0] == voxel_count());
    out.require_equal(seen_at(out.fixed_counts.size()));
  }

  void require_lists(const std::vector<std::int64_t>& splits, std::vector<Index> rows, std::int64_t capacity) const {
    const std::vector<std::int64_t> items = reference::splits_of(points);
    std::vector<std::int64_t> ends{0};
    row_list joined;
    for (const row_list& list : seen_at(capacity).rows) {
      for (const std::int64_t row : list) joined.push_back(from_origin(row, items));
      ends.push_back(static_cast<std::int64_t>(joined.size()));
    }
    REQUIRE((splits == ends));
    rows.resize(joined.size());
    REQUIRE((widened(rows) == joined));
  }
};

inline ragged3d::reduction random_reduction(dice& random) {
  return random.pick({ragged3d::reduction::sum, ragged3d::reduction::mean, ragged3d::reduction::max});
}

inline ragged3d::voxel_grid cubes(double size) { return {{size, size, size}}; }
inline ragged3d::voxel_grid cubes(double size, double low, double high) {
  return {{size, size, size}, ragged3d::voxel_range{{low, low, low}, {high, high, high}}};
}

}  // namespace testing
