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

/// Channels-first features, of which a job takes only some `channels`.
template <class F>
struct plane_job {
  channels_first_view<const F> sources;
  /// Unless it is null, those channels of the sources, channels last. Its rows are aligned to 16 bytes.
  features_view<F> transposed;
  range channels;
  channels_first_view<F> targets;
};

/// For each index, the product of its source with its row of `targets`.
template <class F>
struct dot_job {
  features_view<F> sources;
  features_view<F> targets;
  weight_t<F>* products;
  bool adds;  ///< To what the products hold already.
};

/// Matrices of `rows` x `columns`, one for each item, that become `columns` x `rows`.
template <class F>
struct transposition {
  struct strides {
    std::int64_t item;
    std::int64_t row;
  };

  std::uint32_t items;
  std::uint32_t rows;
  std::uint32_t columns;
  const F* from;
  strides in_from;
  F* to;
  strides in_to;
};

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct mixing_backend;

}  // namespace ragged3d::detail
