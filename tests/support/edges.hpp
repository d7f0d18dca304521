#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "support/layers.hpp"

namespace testing {

/// The arrays of either kind of edge list. Those that are empty are left out.
template <class W>
struct edge_arrays {
  std::int64_t inputs;
  std::vector<std::int64_t> splits;
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> taps;
  std::vector<W> importance = {};
  std::vector<W> input_importance = {};
  std::vector<W> output_importance = {};
  std::vector<W> input_sums = {};
  std::vector<std::int64_t> input_splits = {};
  bool normalize = false;

  [[nodiscard]] std::int64_t outputs() const { return static_cast<std::int64_t>(splits.size()) - 1; }

  /// By the formulas of the manual.
  [[nodiscard]] std::vector<reference::term> terms(bool transposed) const {
    const auto or_one = [](const std::vector<W>& values, std::int64_t i) { return values.empty() ? 1.0 : values[i]; };
    std::vector<reference::term> all;
    for (std::int64_t i = 0; i < outputs(); ++i) {
      double row_sum = 0;
      for (std::int64_t e = splits[i]; e < splits[i + 1]; ++e) row_sum += indices[e] == -1 ? 0 : or_one(importance, e);
      for (std::int64_t e = splits[i]; e < splits[i + 1]; ++e) {
        const std::int64_t j = indices[e];
        if (j == -1) continue;
        const double length = input_splits.empty() ? 1 : static_cast<double>(input_splits[j + 1] - input_splits[j]);
        const double divisor = !transposed ? row_sum : input_sums.empty() ? length : input_sums[j];
        const double scale = transposed ? or_one(output_importance, i) : or_one(input_importance, j);
        all.push_back({j, i, taps[e], or_one(importance, e) * scale / (normalize && divisor != 0 ? divisor : 1)});
      }
    }
    return all;
  }
};

template <class W, class Index = std::int32_t, class Tap = std::uint8_t>
class held_edges {
 public:
  explicit held_edges(const edge_arrays<W>& edges)
      : source_(edges),
        splits_(edges.splits),
        indices_(std::vector<Index>(edges.indices.begin(), edges.indices.end())),
        taps_(std::vector<Tap>(edges.taps.begin(), edges.taps.end())),
        importance_(edges.importance),
        input_importance_(edges.input_importance),
        output_importance_(edges.output_importance),
        input_sums_(edges.input_sums),
        input_splits_(edges.input_splits) {}

  [[nodiscard]] ragged3d::conv_edges<W> plain() const {
    return {neighbors(),       {taps_.data(), taps_.size()}, source_.inputs,
            view(importance_), view(input_importance_),      source_.normalize};
  }

  [[nodiscard]] ragged3d::transpose_edges<W> transposed() const {
    return {neighbors(),       {taps_.data(), taps_.size()}, source_.inputs,
            view(importance_), view(output_importance_),     source_.normalize,
            view(input_sums_), view(input_splits_)};
  }

 private:
  template <class T>
  static ragged3d::array_view<const T> view(const buffer<T>& held) {
    return {held.data(), held.size()};
  }

  [[nodiscard]] ragged3d::segments_view neighbors() const {
    return {backend_splits(splits_.data(), source_.outputs()), {indices_.data(), indices_.size()}};
  }

  edge_arrays<W> source_;
  buffer<std::int64_t> splits_;
  buffer<Index> indices_;
  buffer<Tap> taps_;
  buffer<W> importance_;
  buffer<W> input_importance_;
  buffer<W> output_importance_;
  buffer<W> input_sums_;
  buffer<std::int64_t> input_splits_;
};

/// Rows that are empty, long, or repeat taps; entries of -1; rubbish past the last split; and any importances.
template <class W>
edge_arrays<W> random_edges(dice& random, std::int64_t taps) {
  edge_arrays<W> edges{random.pick({1, 20, 700}), {0}, {}, {}};
  const std::int64_t outputs = random.pick({0, 1, 33, 600});
  for (std::int64_t i = 0; i < outputs; ++i) {
    for (std::int64_t left = random.one_in(100) ? random.pick({150, 150, 400}) : random.below(6); left > 0; --left) {
      const bool is_missing = random.one_in(10);
      edges.indices.push_back(is_missing ? -1 : static_cast<std::int32_t>(random.below(edges.inputs)));
      edges.taps.push_back(is_missing ? -1 : static_cast<std::int32_t>(random.below(taps)));
    }
    edges.splits.push_back(static_cast<std::int64_t>(edges.indices.size()));
  }
  const std::size_t entries = edges.indices.size() + random.pick({0, 9});
  edges.indices.resize(entries, INT32_MAX);
  edges.taps.resize(entries, -1);
  const auto maybe = [&](std::int64_t size) {
    std::vector<W> values(random.one_in(2) ? size : 0);
    for (W& value : values) value = random.one_in(8) ? 0 : static_cast<W>(0.25 + random.unit());
    return values;
  };
  edges.importance = maybe(static_cast<std::int64_t>(entries));
  edges.input_importance = maybe(edges.inputs);
  edges.output_importance = maybe(outputs);
  edges.input_sums = maybe(edges.inputs);
  edges.input_splits.resize(random.one_in(2) ? edges.inputs + 1 : 0);
  for (std::size_t j = 1; j < edges.input_splits.size(); ++j) {
    edges.input_splits[j] = edges.input_splits[j - 1] + random.below(5);
  }
  edges.normalize = random.one_in(2);
  return edges;
}

/// Mostly none, and otherwise one that has the list taken in pieces.
template <class F, class Links>
ragged3d::conv_options random_cap(dice& random, const Links& links, const layer_case& shape) {
  if (!random.one_in(3)) return {};
  checked_scratch unused;
  const conv_library<Links, F> frugal{unused, links, false, {false, 0}};
  const ragged3d::filters_view<const F> filters{nullptr, shape.kernel, shape.depth, shape.columns};
  return {false,
          std::max(frugal.workspace_size(filters), frugal.backward_workspace_size(filters)) + random.below(3000)};
}

template <class F, bool Transposed>
void check_random_edges(int seed, double tolerance = 0) {
  using W = ragged3d::weight_t<F>;
  CAPTURE(seed);
  dice random(seed);
  const std::int64_t taps = random.pick({1, 8, 27, 27, 300});
  const edge_arrays<W> edges = random_edges<W>(random, taps);
  layer_case shape{{taps}, edges.inputs, edges.outputs(), 0, 0};
  vary_layer(random, shape, taps > 27 ? 16 : 67);
  shape.tolerance = tolerance;
  const auto check = [&](const auto& held) {
    if constexpr (Transposed) {
      check_layer<F>(random, held.transposed(), true, edges.terms(true), shape,
                     random_cap<F>(random, held.transposed(), shape));
    } else {
      check_layer<F>(random, held.plain(), false, edges.terms(false), shape,
                     random_cap<F>(random, held.plain(), shape));
    }
  };
  if (taps < 256 && seed % 2 == 0) return check(held_edges<W>(edges));
  if (seed % 3 == 0) return check(held_edges<W, std::int64_t, std::int16_t>(edges));
  if (seed % 3 == 1) return check(held_edges<W, std::int32_t, std::int32_t>(edges));
  check(held_edges<W, std::int64_t, std::int64_t>(edges));
}

}  // namespace testing
