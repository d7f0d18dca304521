#pragma once

// What a sparse convolution takes beside a kernel map and features.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "ragged3d/convolution/geometry.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d {

/// A contiguous (k0, k1, k2, in_channels, out_channels) array. T is const where a call only reads it. The channels
/// are those of the call's own input and output, for a transposed convolution too.
template <class T>
struct filters_view {
  T* data = nullptr;
  kernel_shape kernel = {};
  std::int64_t in_channels = 0;
  std::int64_t out_channels = 0;

  template <class Const, class = std::enable_if_t<std::is_same_v<Const, const T> && !std::is_const_v<T>>>
  operator filters_view<Const>() const {
    return {data, kernel, in_channels, out_channels};
  }
};

struct conv_options {
  /// Lets CUDA cut float operands to 11 significant bits, for several times the speed.
  bool allow_tf32 = false;
  /// The most scratch that the call may take. An edge list is then taken in pieces, and a filter gradient has fewer
  /// partial sums, so results may round differently. A call that cannot keep to it is refused.
  std::optional<std::size_t> max_scratch_bytes = std::nullopt;
};

/// What follows the sum, in this order. Each part is optional.
template <class Out>
struct conv_epilogue {
  array_view<const Out> bias = {};   ///< (out_channels)
  features_view<Out> residual = {};  ///< Of the output's shape. It may be the output itself.
  bool relu = false;
};

/// An array of uint8, uint16, int16, int32 or int64.
class tap_array_view {
 public:
  constexpr tap_array_view() = default;

  template <class Tap, class = std::enable_if_t<std::is_integral_v<Tap>>>
  constexpr tap_array_view(const Tap* first, std::int64_t count) : data(first), size(count), bytes_(sizeof(Tap)) {
    static_assert(sizeof(Tap) > 1 || std::is_unsigned_v<Tap>, "taps of one byte must be unsigned");
  }

  /// Calls work(the array, as one of unsigned integers). A negative tap is then above any limit.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Work>
  RAGGED3D_HOST_DEVICE auto visit(const Work& work) const {
    if (bytes_ == 1) return work(static_cast<const std::uint8_t*>(data));
    if (bytes_ == 2) return work(static_cast<const std::uint16_t*>(data));
    if (bytes_ == 4) return work(static_cast<const std::uint32_t*>(data));
    return work(static_cast<const std::uint64_t*>(data));
  }

  const void* data = nullptr;
  std::int64_t size = 0;

 private:
  std::size_t bytes_ = 1;
};

/// The edges of Open3D's sparse_conv. For output i, over its edges with input j, tap k and importance a:
///
///     y_i = sum(a * p_j * x_j W_k) / N_i
///
/// W is weight_t of the features. Importances that are left out are 1. Edges add up, also where a row repeats a tap.
template <class W>
struct conv_edges {
  segments_view neighbors;  ///< The inputs of each output. An entry of -1 is no edge.
  tap_array_view taps;      ///< One for each entry.
  std::int64_t inputs = 0;
  array_view<const W> importance = {};        ///< a
  array_view<const W> input_importance = {};  ///< p
  bool normalize = false;  ///< N_i is then the sum of the row's a, unless that is 0. Otherwise it is 1.
};

/// The edges of Open3D's sparse_conv_transpose, which are also listed by output:
///
///     y_i = q_i * sum(a / M_j * x_j W_k)
template <class W>
struct transpose_edges {
  segments_view neighbors;
  tap_array_view taps;
  std::int64_t inputs = 0;
  array_view<const W> importance = {};         ///< a
  array_view<const W> output_importance = {};  ///< q
  /// M_j is then input j's importance sum if those are given, or else the length of its row in the inputs' own row
  /// splits. Where that is 0, or with neither, or without this, it is 1.
  bool normalize = false;
  array_view<const W> input_importance_sums = {};
  array_view<const std::int64_t> input_row_splits = {};
};

}  // namespace ragged3d
