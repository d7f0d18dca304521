#pragma once

// A sparse convolution on host arrays on either back end, timed with its sites and its map. Errors are thrown.

#include <cstdint>
#include <optional>
#include <vector>

#include "support/cloud.hpp"
#include "support/settings.hpp"

namespace examples {

struct conv_layer {
  cloud<std::int32_t> sites;  ///< Those of the features.
  /// Those of the result. Without them they are the same sites for a submanifold layer, and else all that are reached.
  std::optional<cloud<std::int32_t>> result_sites;
  ragged3d::conv_geometry geometry;
  bool is_submanifold;
  bool is_transposed;
};

template <class F>
struct convolved {
  cost spent;
  cloud<std::int32_t> sites;
  std::vector<F> features;
};

template <class Device, class F>
struct timed_convolution {
  /// `shape` is that of the filters, and has no data.
  static convolved<F> run(const settings& how, const conv_layer& layer, const std::vector<F>& features,
                          const std::vector<F>& filters, ragged3d::filters_view<const F> shape);
};

}  // namespace examples
