#pragma once

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/sampling/detail/mixing/arguments.hpp"

namespace ragged3d {

enum class distance_form {
  squared,  ///< As three_nn() and knn() give L2 distances.
  plain,
};

namespace detail {

/// The work for each row.
template <class T, class W>
struct inverse_distances {
  neighbors_view neighbors;
  const T* distances;
  distance_form form;
  W* weights;

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE fault operator()(std::uint32_t row) const {
    const batch_view& batch = neighbors.batch;
    const bool is_in_item = !batch.has_splits() || row < batch.splits()[batch.items()];
    const auto inverse_at = [&](std::int64_t entry) {
      if (!is_in_item || neighbors.data.load(entry) < 0) return T{0};
      const T distance = form == distance_form::squared ? square_root(distances[entry]) : distances[entry];
      return divide(T{1}, add(distance, static_cast<T>(1e-8)));
    };
    const std::int64_t begin = row * neighbors.k;
    constexpr bool holds_inverses = sizeof(W) >= sizeof(T);
    T total = 0;
    for (std::int64_t entry = begin; entry < begin + neighbors.k; ++entry) {
      const T inverse = inverse_at(entry);
      if (holds_inverses) weights[entry] = static_cast<W>(inverse);
      total = add(total, inverse);
    }
    for (std::int64_t entry = begin; entry < begin + neighbors.k; ++entry) {
      const T inverse = holds_inverses ? static_cast<T>(weights[entry]) : inverse_at(entry);
      weights[entry] = static_cast<W>(bits_of(inverse) == 0 ? inverse : divide(inverse, total));
    }
    return no_fault;
  }
};

}  // namespace detail

/// Gives each neighbour at distance d the weight 1 / (d + 1e-8), divided by the sum of its row. A neighbour with a
/// negative index, and one at infinity, gets 0, even if the whole row does.
///
/// `distances` and `weights` have the shape of `neighbors`, are each float or double, and may be the same array. It
/// takes no scratch, and on CUDA does not synchronise.
template <class Context, class T, class W>
status inverse_distance_weights(const Context& ctx, const neighbors_view& neighbors, const matrix_view<T>& distances,
                                distance_form form, const matrix_view<W>& weights) {
  using namespace detail;
  using distance = std::remove_const_t<T>;
  static_assert(is_coordinate<distance> && is_coordinate<W>, "distances and weights must be float or double");
  RAGGED3D_TRY(check_neighbors(ctx, neighbors));
  RAGGED3D_TRY(check_entries<Context>(distances, neighbors, "distances"));
  RAGGED3D_TRY(
      require(form == distance_form::squared || form == distance_form::plain, "form", "it must be squared or plain"));
  RAGGED3D_TRY(check_entries<Context>(weights, neighbors, "weights"));
  RAGGED3D_TRY(report_bad_splits(ctx, neighbors.batch, neighbors.rows, bad_neighbor_splits));
  return each_backend<Context>::run(ctx, static_cast<std::uint32_t>(neighbors.rows),
                                    inverse_distances<distance, W>{neighbors, distances.data, form, weights.data});
}

}  // namespace ragged3d
