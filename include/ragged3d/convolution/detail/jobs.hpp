#pragma once

// The two products that every convolution and gradient comes down to.

#include <cstddef>
#include <cstdint>

#include "ragged3d/convolution/operands.hpp"
#include "ragged3d/core/detail/arithmetic.hpp"

namespace ragged3d::detail {

/// The additions after which a sum of floats moves on to a second level. Where all the terms have one sign, a single
/// sum would lose 1e-5 after a thousand.
inline constexpr std::uint32_t longest_sum = 128;

/// A (depth, columns) matrix for each tap.
struct filter_sizes {
  std::uint32_t taps;
  std::uint32_t depth;
  std::uint32_t columns;

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t elements() const { return std::int64_t{taps} * depth * columns; }
  [[nodiscard]] filter_sizes transposed() const { return {taps, columns, depth}; }

  /// Which of the caller's matrices belongs to a tap of a route's table, and the other way round.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t stored_tap(std::uint32_t tap,
                                                                              bool mirrors_taps) const {
    return mirrors_taps ? taps - 1 - tap : tap;
  }
};

/// The caller's filters, as a route's table needs them.
template <class F>
struct filter_matrices {
  const F* data;
  filter_sizes sizes;
  bool are_transposed;
  bool mirrors_taps;

  /// 0 outside the matrix.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE F at(std::uint32_t tap, std::uint32_t row,
                                                          std::uint32_t column) const {
    // Filters have fewer than 2^31 elements.
    const std::uint32_t position = sizes.stored_tap(tap, mirrors_taps) * sizes.depth * sizes.columns +
                                   row * (are_transposed ? 1 : sizes.columns) +
                                   column * (are_transposed ? sizes.depth : 1);
    return row < sizes.depth && column < sizes.columns ? data[position] : F{};
  }
};

/// out[target] = epilogue(the sum over its pairs of weight * features[source] * filters[tap])
template <class F, class Out>
struct conv_job {
  features_view<F> features;
  filter_matrices<F> filters;
  conv_epilogue<Out> epilogue;
  Out* out;
  bool allows_tf32;
};

/// out[tap] = the sum over its pairs of weight * transpose(features[source]) * gradient[target]
template <class F, class Out>
struct filter_gradient_job {
  features_view<F> features;
  features_view<F> gradient;
  filter_sizes sizes;
  Out* out;
  bool adds_to_out;
  bool allows_tf32;
};

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct conv_backend;

}  // namespace ragged3d::detail
