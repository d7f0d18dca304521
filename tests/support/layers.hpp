#pragma once

// Runs a layer and its gradients on random values, and holds them to the oracle.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "support/sites.hpp"

namespace testing {

template <class F>
std::vector<F> random_values(dice& random, std::int64_t count) {
  std::vector<double> values(count);
  for (double& value : values) value = 2 * random.unit() - 1;
  return converted<F>(values);
}

/// The norm of the error over that of `expected`. It is NaN if any value is.
template <class F>
double relative_error(const std::vector<F>& found, const std::vector<double>& expected) {
  REQUIRE(found.size() == expected.size());
  const std::vector<double> widened = converted<double>(found);
  double error = 0;
  double norm = 1e-300;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error += (widened[i] - expected[i]) * (widened[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  return std::sqrt(error / norm);
}

template <class T>
bool have_same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

struct layer_case {
  ragged3d::kernel_shape kernel;
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t depth;
  std::int64_t columns;
  std::int64_t live_inputs = inputs;  ///< The other rows belong to no item.
  std::int64_t live_outputs = outputs;
  bool is_aligned = true;
  std::int64_t row_gap = 0;  ///< Elements between the rows of features_views.
  bool has_bias = false;
  bool has_residual = false;
  bool has_relu = false;
  double tolerance = 0;  ///< If 0, that of float or double.
};

/// Random channels, layout and epilogue, with channels below `widest`.
inline void vary_layer(dice& random, layer_case& shape, std::int64_t widest) {
  const auto channels = [&] {
    return std::min(widest, random.pick<std::int64_t>({1, 3, 4, 5, 6, 8, 16, 16, 24, 32, 32, 40, 64, 67, 96, 136}));
  };
  shape.depth = channels();
  shape.columns = channels();
  shape.is_aligned = !random.one_in(4);
  shape.row_gap = random.pick({0, 0, 1, 8});
  shape.has_bias = random.one_in(2);
  shape.has_residual = random.one_in(2);
  shape.has_relu = random.one_in(2);
}

/// Random rows, with NaN wherever nothing may be read.
template <class F>
struct random_rows {
  random_rows(dice& random, const layer_case& shape, std::int64_t rows, std::int64_t live, std::int64_t channels)
      : values(converted<double>(random_values<F>(random, rows * channels))),
        held(spread_out(rows, live, channels, channels + shape.row_gap), guard_of(shape)),
        view{held.data(), rows, channels, channels + shape.row_gap} {}

  static std::size_t guard_of(const layer_case& shape) { return aligned_guard + (shape.is_aligned ? 0 : sizeof(F)); }

  std::vector<double> values;
  buffer<F> held;
  ragged3d::features_view<F> view;

 private:
  std::vector<F> spread_out(std::int64_t rows, std::int64_t live, std::int64_t channels, std::int64_t stride) const {
    std::vector<double> spread(rows * stride, std::nan(""));
    for (std::int64_t row = 0; row < live; ++row) {
      std::copy_n(values.begin() + row * channels, channels, spread.begin() + row * stride);
    }
    return converted<F>(spread);
  }
};

/// Each call gets exactly the scratch of its size query, and runs twice to show the same bits.
template <class F, class Out = F, class Links>
void check_layer(dice& random, const Links& links, bool transposed, const std::vector<reference::term>& terms,
                 const layer_case& shape, const ragged3d::conv_options& options = {}) {
  CAPTURE(transposed, shape.inputs, shape.outputs, shape.depth, shape.columns, shape.is_aligned, shape.row_gap,
          shape.has_bias, shape.has_residual, shape.has_relu, terms.size());
  const std::int64_t taps = shape.kernel.k0 * shape.kernel.k1 * shape.kernel.k2;
  const std::size_t guard = random_rows<Out>::guard_of(shape);
  const random_rows<F> in(random, shape, shape.inputs, shape.live_inputs, shape.depth);
  const random_rows<F> grad_out(random, shape, shape.outputs, shape.live_outputs, shape.columns);
  const random_rows<Out> residual(random, shape, shape.outputs, shape.live_outputs, shape.columns);
  const random_rows<Out> bias(random, shape, 1, 1, shape.columns);
  const buffer<F> weights(random_values<F>(random, taps * shape.depth * shape.columns),
                          random_rows<F>::guard_of(shape));
  const ragged3d::filters_view<const F> filters{weights.data(), shape.kernel, shape.depth, shape.columns};

  reference::layer_results expected = reference::layer(terms, shape.depth, shape.columns, in.values,
                                                       converted<double>(weights.read()), grad_out.values);
  ragged3d::conv_epilogue<Out> epilogue{{}, {}, shape.has_relu};
  if (shape.has_bias) epilogue.bias = {bias.view.data, shape.columns};
  if (shape.has_residual) epilogue.residual = residual.view;
  for (std::int64_t i = 0; i < shape.live_outputs * shape.columns; ++i) {
    expected.out[i] +=
        (shape.has_bias ? bias.values[i % shape.columns] : 0) + (shape.has_residual ? residual.values[i] : 0);
    if (shape.has_relu) expected.out[i] = std::max(expected.out[i], 0.0);
  }

  using library = conv_library<Links, F, Out>;
  checked_scratch unused;
  const library sizes{unused, links, transposed, options};
  const auto check = [&](const char* result, std::size_t scratch, const std::vector<double>& values, const auto& call) {
    CAPTURE(result);
    exact_arena arena(scratch);
    const buffer<Out> first(static_cast<std::int64_t>(values.size()), guard);
    const buffer<Out> second(first.size(), guard);
    REQUIRE_OK(call(library{arena, links, transposed, options}, first.data()));
    REQUIRE_OK(call(library{arena, links, transposed, options}, second.data()));
    CHECK(relative_error(first.read(), values) < (shape.tolerance != 0 ? shape.tolerance
                                                  : sizeof(F) == 8     ? 1e-13
                                                                       : 1e-5));
    CHECK(have_same_bits(first.read(), second.read()));
  };
  check("out", sizes.workspace_size(filters), expected.out, [&](const library& run, Out* out) {
    return run.forward(in.view, filters, {out, shape.outputs, shape.columns}, epilogue);
  });
  check("grad_in", sizes.backward_workspace_size(filters), expected.grad_in, [&](const library& run, Out* out) {
    return run.backward(grad_out.view, filters, {out, shape.inputs, shape.depth});
  });
  check("grad_filters", sizes.backward_workspace_size(filters), expected.grad_filters,
        [&](const library& run, Out* out) {
          return run.filters_backward(in.view, grad_out.view, {out, shape.kernel, shape.depth, shape.columns});
        });
}

inline layer_case layer_on(const ragged3d::kernel_map& map, std::int64_t depth, std::int64_t columns) {
  return {map.kernel(), map.inputs(), map.outputs(), depth, columns};
}

inline layer_case transposed(layer_case shape) {
  std::swap(shape.inputs, shape.outputs);
  std::swap(shape.live_inputs, shape.live_outputs);
  return shape;
}

/// A random batch, geometry and kind of map, with a layer on it one way or the other.
template <class F, class Out = F>
void check_random_map(int seed, double tolerance = 0, const ragged3d::conv_options& options = {}) {
  dice random(seed);
  const int dims = random.pick({1, 2, 3, 3, 3});
  enum kind { submanifold, strided, generated_inputs, any_sites };
  const auto made = static_cast<kind>(seed % 4);
  const ragged3d::conv_geometry geometry = random_geometry(random, dims, made == submanifold);
  CAPTURE(seed, dims, made, geometry.kernel.at, geometry.stride.at, geometry.padding.at, geometry.dilation.at);
  site_batch inputs(random.pick({1, 1, 2, 5}));
  site_batch outputs(inputs.size());
  for (std::size_t item = 0; item < inputs.size(); ++item) {
    const std::int64_t side = random.pick({4, 9, 14});
    const auto some = [&](std::int64_t most) {
      return random_sites(random, random.pick<std::int64_t>({0, 3, most, most}), -side / 2, side, dims);
    };
    if (made == generated_inputs) {
      outputs[item] = some(12);
      inputs[item] = reference::reached_sites(outputs[item], geometry, true, nullptr);
    } else {
      inputs[item] = some(made == strided ? 60 : 300);
      outputs[item] = made == submanifold ? inputs[item]
                      : made == strided   ? reference::reached_sites(inputs[item], geometry, false, nullptr)
                                          : some(200);
    }
  }
  const cloud<std::int32_t> in = coords_of(inputs, dims, random.pick({0, 0, 300}), random.pick({0, 1}));
  const cloud<std::int32_t> out = made == submanifold ? in : coords_of(outputs, dims, random.pick({0, 7}));
  const resident<std::int32_t> held_in(in);
  const resident<std::int32_t> held_out(out);
  const held_map built({held_in.view, made == submanifold ? std::nullopt : std::optional{held_out.view}, geometry});

  const std::vector<reference::term> terms = reference::dense_terms(inputs, outputs, geometry);
  layer_case shape{built.map.kernel(), in.rows(), out.rows(), 0, 0, in.splits.back(), out.splits.back()};
  vary_layer(random, shape, terms.size() < 500 ? 136 : terms.size() < 3000 ? 64 : 16);
  shape.tolerance = tolerance;
  if (random.one_in(2)) return check_layer<F, Out>(random, built.map, false, terms, shape, options);
  check_layer<F, Out>(random, built.map, true, reference::transposed(terms), transposed(shape), options);
}

}  // namespace testing
