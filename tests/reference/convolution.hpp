#pragma once

// Convolution as its definition has it, in double. A dense kernel slides over a dense grid, and skips the empty cells.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <ragged3d/convolution/geometry.hpp>
#include <tuple>
#include <vector>

namespace reference {

using cell = std::array<std::int64_t, 3>;

/// The sites of each batch item. Axes that they lack are 0.
using site_batch = std::vector<std::vector<cell>>;

/// One term of the sums: out[output] += weight * in[input] * filters[tap].
struct term {
  std::int64_t input;
  std::int64_t output;
  std::int64_t tap;
  double weight = 1;
};

/// Calls visit(tap, tap * dilation - padding) in the order of a dense kernel's taps.
template <class Visit>
void for_each_offset(const ragged3d::conv_geometry& geometry, const Visit& visit) {
  std::int64_t tap = 0;
  cell at{};
  for (at[0] = 0; at[0] < geometry.kernel.at[0]; ++at[0]) {
    for (at[1] = 0; at[1] < geometry.kernel.at[1]; ++at[1]) {
      for (at[2] = 0; at[2] < geometry.kernel.at[2]; ++at[2]) {
        cell offset{};
        for (int axis = 0; axis < 3; ++axis) {
          offset[axis] = at[axis] * geometry.dilation.at[axis] - geometry.padding.at[axis];
        }
        visit(tap++, offset);
      }
    }
  }
}

inline cell input_of(const cell& output, const cell& offset, const ragged3d::conv_geometry& geometry) {
  cell input{};
  for (int axis = 0; axis < 3; ++axis) input[axis] = output[axis] * geometry.stride.at[axis] + offset[axis];
  return input;
}

inline std::vector<term> dense_terms(const site_batch& inputs, const site_batch& outputs,
                                     const ragged3d::conv_geometry& geometry) {
  std::vector<term> terms;
  std::int64_t input = 0;
  std::int64_t output = 0;
  for (std::size_t item = 0; item < inputs.size(); ++item) {
    std::map<cell, std::int64_t> grid;
    for (const cell& site : inputs[item]) grid[site] = input++;
    for (const cell& site : outputs[item]) {
      for_each_offset(geometry, [&](std::int64_t tap, const cell& offset) {
        const auto found = grid.find(input_of(site, offset, geometry));
        if (found != grid.end()) terms.push_back({found->second, output, tap});
      });
      ++output;
    }
  }
  return terms;
}

inline std::vector<term> transposed(std::vector<term> terms) {
  for (term& each : terms) std::swap(each.input, each.output);
  return terms;
}

/// What the sites of one item reach, in the documented order. `shape` bounds them unless it is null.
inline std::vector<cell> reached_sites(const std::vector<cell>& given, const ragged3d::conv_geometry& geometry,
                                       bool is_transposed, const cell* shape) {
  const auto brick_of = [](cell site) {
    for (std::int64_t& at : site) at = (at - (at % 4 + 4) % 4) / 4;
    return site;
  };
  std::map<cell, std::size_t> first_rows;
  std::vector<std::tuple<std::size_t, cell, cell>> ordered;
  for (std::size_t row = 0; row < given.size(); ++row) {
    for_each_offset(geometry, [&](std::int64_t /*tap*/, const cell& offset) {
      cell made = input_of(given[row], offset, geometry);
      for (int axis = 0; axis < 3 && !is_transposed; ++axis) {
        made[axis] = (given[row][axis] - offset[axis]) / geometry.stride.at[axis];
      }
      if (!is_transposed && input_of(made, offset, geometry) != given[row]) return;
      for (int axis = 0; axis < 3 && shape != nullptr; ++axis) {
        if (made[axis] < 0 || made[axis] >= (*shape)[axis]) return;
      }
      ordered.emplace_back(first_rows.emplace(brick_of(made), row).first->second, brick_of(made), made);
    });
  }
  std::sort(ordered.begin(), ordered.end());
  ordered.erase(std::unique(ordered.begin(), ordered.end()), ordered.end());
  std::vector<cell> sites(ordered.size());
  std::transform(ordered.begin(), ordered.end(), sites.begin(), [](const auto& entry) { return std::get<2>(entry); });
  return sites;
}

/// The result and both gradients, as row-major arrays.
struct layer_results {
  std::vector<double> out;
  std::vector<double> grad_in;
  std::vector<double> grad_filters;
};

inline layer_results layer(const std::vector<term>& terms, std::int64_t depth, std::int64_t columns,
                           const std::vector<double>& in, const std::vector<double>& filters,
                           const std::vector<double>& grad_out) {
  layer_results all{std::vector<double>(grad_out.size()), std::vector<double>(in.size()),
                    std::vector<double>(filters.size())};
  for (const term& each : terms) {
    for (std::int64_t i = 0; i < depth; ++i) {
      const double x = in[each.input * depth + i];
      double for_input = 0;
      for (std::int64_t j = 0; j < columns; ++j) {
        const std::int64_t element = (each.tap * depth + i) * columns + j;
        const double gradient = grad_out[each.output * columns + j];
        all.out[each.output * columns + j] += each.weight * x * filters[element];
        for_input += each.weight * gradient * filters[element];
        all.grad_filters[element] += each.weight * x * gradient;
      }
      all.grad_in[each.input * depth + i] += for_input;
    }
  }
  return all;
}

}  // namespace reference
