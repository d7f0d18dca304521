#pragma once

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/neighbors/metric.hpp"

namespace ragged3d::detail {

/// L2.
struct squared_norm {};

/// L1 or Linf. They differ in one step, so they share kernels, which saves a third of the compile time.
struct absolute_norm {
  bool sums;
};

/// Calls `search` with the norm for a metric.
template <class Search>
auto with_norm(metric kind, const Search& search) {
  return kind == metric::l2 ? search(squared_norm{}) : search(absolute_norm{kind == metric::l1});
}

/// The greatest distance within `radius`, as bits.
template <class T>
RAGGED3D_HOST_DEVICE bits_t<T> bound_of_radius(metric kind, T radius) {
  return bits_of(kind == metric::l2 ? multiply(radius, radius) : radius);
}

}  // namespace ragged3d::detail
