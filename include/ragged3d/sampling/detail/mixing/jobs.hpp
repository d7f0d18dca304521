#pragma once

// What interpolation and grouping ask of a back end. To *mix* is to make each target row of the sources that its
// indices name: their weighted sum, or a copy of one. A *plane* is one channel of one item of channels-first features.

#include <cstdint>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/sampling/detail/mixing/table.hpp"

namespace ragged3d::detail {

/// How target rows are made. `Indices` is what the back end's prepare() gave.
template <class F, class Indices>
struct recipe {
  Indices indices;
  std::uint32_t k;             ///< The indices of a target row.
  const weight_t<F>* weights;  ///< One an index. Null for copies, which have one index each.
};

/// Some channels of channels-first features.
template <class T>
struct plane_slab {
  T* data;  ///< The first of them, in the first item.
  std::int64_t item_stride;
  std::uint32_t items;
  std::uint32_t channels;
  std::uint32_t rows;  ///< Of each item.

  template <class Element>
  static plane_slab of(const channels_first_view<Element>& whole, range channels) {
    return {whole.items != 0 ? whole.data + channels.begin * whole.rows : nullptr, whole.channels * whole.rows,
            static_cast<std::uint32_t>(whole.items), channels.size(), static_cast<std::uint32_t>(whole.rows)};
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE T* plane(std::uint32_t item, std::uint32_t channel) const {
    return data + (item * item_stride + std::int64_t{channel} * rows);
  }
};

/// For each index, the product of its source with its row of `targets`.
template <class F>
struct dot_job {
  features_view<F> sources;
  features_view<F> targets;
  weight_t<F>* products;
  bool adds;  ///< To what the products hold already.
};

/// The rows are aligned to 16 bytes, and the channels that only fill that up are set to 0.
template <class F>
struct transposition {
  plane_slab<const F> from;
  matrix_view<F> to;

  [[nodiscard]] features_view<F> result() const { return {to.data, to.rows, to.columns}; }
};

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct mixing_backend;

}  // namespace ragged3d::detail
