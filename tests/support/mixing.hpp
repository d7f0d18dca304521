#pragma once

// Interpolation and grouping in either layout on the back end under test, and their comparison with the oracle.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "reference/mixing.hpp"
#include "support/calls.hpp"

namespace testing {

using longs = std::vector<std::int64_t>;
using doubles = std::vector<double>;

template <class F>
using channels_last = ragged3d::features_view<F>;
template <class F>
using channels_first = ragged3d::channels_first_view<const F>;

/// Neighbours with weights, and features at both their ends.
struct mixing_case {
  longs source_splits;
  longs row_splits;
  std::int64_t rows;  ///< Some may lie past the last split.
  std::int64_t k;
  std::int64_t channels;
  longs packed;  ///< -1 in the rows past the last split.
  doubles weights;
  ragged3d::index_origin origin = ragged3d::index_origin::packed;
  bool is_aligned = true;

  [[nodiscard]] std::int64_t items() const { return static_cast<std::int64_t>(row_splits.size()) - 1; }
  [[nodiscard]] std::int64_t sources() const { return source_splits.back(); }
};

/// Numbers that every feature type holds exactly.
inline doubles random_numbers(dice& random, std::int64_t count) {
  doubles numbers(count);
  for (double& number : numbers) number = static_cast<double>(random.below(255) - 127) / 64;
  return numbers;
}

/// Some sources are named far more often than others. The weights of missing neighbours are NaN.
inline mixing_case random_case(dice& random, const longs& sources, const longs& rows, std::int64_t k,
                               std::int64_t channels, std::int64_t spare_rows = 0) {
  mixing_case made{{0}, {0}, 0, k, channels, {}, {}};
  for (std::size_t item = 0; item < rows.size(); ++item) {
    for (std::int64_t entry = 0; entry < rows[item] * k; ++entry) {
      const auto index = static_cast<std::int64_t>(std::pow(random.unit(), 3) * static_cast<double>(sources[item]));
      made.packed.push_back(sources[item] == 0 || random.one_in(12) ? -1 : made.sources() + sources[item] - 1 - index);
    }
    made.source_splits.push_back(made.sources() + sources[item]);
    made.row_splits.push_back(made.row_splits.back() + rows[item]);
  }
  made.rows = made.row_splits.back() + spare_rows;
  made.packed.resize(made.rows * k, -1);
  for (const std::int64_t row : made.packed) made.weights.push_back(row < 0 ? NAN : static_cast<float>(random.unit()));
  made.origin = random.pick({ragged3d::index_origin::packed, ragged3d::index_origin::item});
  made.is_aligned = !random.one_in(3);
  return made;
}

/// Features in the back end's memory, in the layout of `Features`. The host sees them channels last, as doubles.
template <class Features>
class laid_out {
 public:
  using element = ragged3d::detail::element_of<Features>;
  using weight = ragged3d::weight_t<element>;
  static constexpr bool is_channels_first = ragged3d::detail::layout_of<Features>::is_channels_first;

  /// With `padding`, channels-last rows lie so much further apart, and cannot be an output.
  laid_out(const mixing_case& shape, std::int64_t rows, std::int64_t padding = 0)
      : items_(shape.items()),
        rows_(rows),
        channels_(shape.channels),
        stride_(channels_ + (is_channels_first ? 0 : padding)),
        memory(rows * stride_, aligned_guard + (shape.is_aligned ? 0 : sizeof(element))) {}

  void assign(const doubles& values) {
    std::vector<element> placed(memory.size(), static_cast<element>(NAN));
    for (std::int64_t i = 0; i < rows_ * channels_; ++i) {
      placed[place_of(i)] = static_cast<element>(static_cast<weight>(values[i]));
    }
    memory.assign(placed);
  }

  [[nodiscard]] doubles read() const {
    const std::vector<element> placed = memory.read();
    doubles values(rows_ * channels_);
    for (std::int64_t i = 0; i < rows_ * channels_; ++i) values[i] = static_cast<weight>(placed[place_of(i)]);
    return values;
  }

  [[nodiscard]] Features input() const {
    if constexpr (is_channels_first) {
      return {memory.data(), items_, channels_, item_rows()};
    } else {
      return {memory.data(), rows_, channels_, stride_};
    }
  }

  [[nodiscard]] ragged3d::detail::output_of<Features> output() const {
    if constexpr (is_channels_first) {
      return {memory.data(), items_, channels_, item_rows()};
    } else {
      return {memory.data(), rows_, channels_};
    }
  }

 private:
  [[nodiscard]] std::int64_t item_rows() const { return rows_ / std::max<std::int64_t>(items_, 1); }
  [[nodiscard]] std::int64_t place_of(std::int64_t i) const {
    const std::int64_t row = i / channels_;
    const std::int64_t channel = i % channels_;
    if (!is_channels_first) return row * stride_ + channel;
    return (row / item_rows() * channels_ + channel) * item_rows() + row % item_rows();
  }

  std::int64_t items_;
  std::int64_t rows_;
  std::int64_t channels_;
  std::int64_t stride_;

 public:
  buffer<element> memory;
};

template <class Features, class Index = std::int32_t>
struct mixing_scene {
  using array = laid_out<Features>;
  using weight = typename array::weight;

  explicit mixing_scene(mixing_case described)
      : given(std::move(described)),
        source_splits(given.source_splits),
        row_splits(given.row_splits),
        indices(indices_of(given)),
        weights(std::vector<weight>(given.weights.begin(), given.weights.end())),
        neighbors{indices.data(), given.rows, given.k, given.origin} {
    if (array::is_channels_first) return;
    neighbors.batch = backend_splits(row_splits.data(), given.items());
    neighbors.source_batch = backend_splits(source_splits.data(), given.items());
  }

  [[nodiscard]] ragged3d::matrix_view<const weight> weight_matrix() const {
    return {weights.data(), given.rows, given.k};
  }

  doubles interpolate(const doubles& features) {
    return map(features, given.sources(), given.rows, [&](const auto& in, const auto& out) {
      return ops.three_interpolate(in, neighbors, weight_matrix(), out);
    });
  }

  doubles interpolate_backward(const doubles& upstream) {
    return map(upstream, given.rows, given.sources(), [&](const auto& in, const auto& out) {
      return ops.three_interpolate_backward(in, neighbors, weight_matrix(), out);
    });
  }

  doubles weights_backward(const doubles& upstream, const doubles& features) {
    array of_rows(given, given.rows, given.is_aligned ? 0 : 3);
    array of_sources(given, given.sources(), 8);
    of_rows.assign(upstream);
    of_sources.assign(features);
    const buffer<weight> out(weights.size());
    REQUIRE_OK(ops.three_interpolate_weights_backward(of_rows.input(), of_sources.input(), neighbors,
                                                      {out.data(), given.rows, given.k}));
    const std::vector<weight> found = out.read();
    return {found.begin(), found.end()};
  }

  doubles group(const doubles& features) {
    return map(features, given.sources(), indices.size(),
               [&](const auto& in, const auto& out) { return ops.group(in, neighbors, out); });
  }

  doubles group_backward(const doubles& upstream) {
    return map(upstream, indices.size(), given.sources(),
               [&](const auto& in, const auto& out) { return ops.group_backward(in, neighbors, out); });
  }

  /// `rounding` is the relative error of storing a feature, where that is above that of the sums.
  void check_interpolation(dice& random, double rounding = 0) {
    const reference::mixing oracle{given.sources(), given.rows, given.channels, given.packed, given.weights};
    const doubles features = random_numbers(random, given.sources() * given.channels);
    const doubles upstream = random_numbers(random, given.rows * given.channels);
    require_close(interpolate(features), oracle.forward(features), rounding);
    require_close(interpolate_backward(upstream), oracle.of_features(upstream), rounding);
    require_close(weights_backward(upstream, features), oracle.of_weights(upstream, features), 0);
  }

  void check_grouping(dice& random, double rounding = 0) {
    const reference::mixing oracle{given.sources(), indices.size(), given.channels, given.packed,
                                   doubles(indices.size(), 1)};
    const doubles features = random_numbers(random, given.sources() * given.channels);
    const doubles upstream = random_numbers(random, indices.size() * given.channels);
    REQUIRE((group(features) == oracle.forward(features).values));
    require_close(group_backward(upstream), oracle.of_features(upstream), rounding);
  }

  mixing_case given;
  buffer<std::int64_t> source_splits;
  buffer<std::int64_t> row_splits;
  buffer<Index> indices;
  buffer<weight> weights;
  ragged3d::neighbors_view neighbors;
  checked_scratch scratch;
  mixing_library<Features> ops{scratch};

 private:
  template <class Call>
  doubles map(const doubles& values, std::int64_t rows, std::int64_t out_rows, const Call& call) {
    array in(given, rows, given.is_aligned ? 8 : 1);
    const array out(given, out_rows);
    in.assign(values);
    REQUIRE_OK(call(in.input(), out.output()));
    return out.read();
  }

  static void require_close(const doubles& found, const reference::sums& exact, double rounding) {
    constexpr double of_sums = sizeof(weight) == 4 ? 3e-6 : 1e-14;
    REQUIRE(found.size() == exact.values.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      // A half may also be too small to have all its digits.
      const double allowed = of_sums * exact.scales[i] + rounding * (std::abs(exact.values[i]) + 1e-4);
      if (!(std::abs(found[i] - exact.values[i]) <= allowed)) {
        FAIL("element " << i << " is " << found[i] << ", not " << exact.values[i]);
      }
    }
  }

  /// Those past the last split are out of range, and must not be read.
  static std::vector<Index> indices_of(const mixing_case& from) {
    std::vector<Index> made(from.packed.size(), INT32_MAX);
    for (std::int64_t item = 0; item < from.items(); ++item) {
      const std::int64_t base = from.origin == ragged3d::index_origin::item ? from.source_splits[item] : 0;
      for (std::int64_t entry = from.row_splits[item] * from.k; entry < from.row_splits[item + 1] * from.k; ++entry) {
        made[entry] = static_cast<Index>(from.packed[entry] < 0 ? -1 : from.packed[entry] - base);
      }
    }
    return made;
  }
};

/// A dense batch for channels-first features, and otherwise a ragged one.
template <class Features, class Index>
void check_random_mixing(dice& random, double rounding = 0) {
  constexpr bool is_dense = laid_out<Features>::is_channels_first;
  const std::int64_t items = random.pick({0, 1, 1, 2, 3, 3, 40});
  const auto sizes = [&] {
    longs made(items);
    for (std::int64_t& size : made) size = random.below(random.pick({3, 70, 70, items > 3 ? 70 : 700}));
    if (is_dense && items != 0) std::fill(made.begin(), made.end(), made.back());
    return made;
  };
  const longs sources = sizes();
  const longs rows = sizes();
  const std::int64_t k = random.pick({0, 1, 1, 2, 3, 3, 3, 4, 7});
  const std::int64_t channels = random.pick({0, 1, 3, 4, 8, 13, 16, 24, 67, 136});
  CAPTURE(items, k, channels);
  mixing_scene<Features, Index> world(
      random_case(random, sources, rows, k, channels, is_dense ? 0 : random.pick({0, 5})));
  world.check_interpolation(random, rounding);
  world.check_grouping(random, rounding);
}

}  // namespace testing
