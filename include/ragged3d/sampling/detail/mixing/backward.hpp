#pragma once

// The gradients of mixing, on both back ends. That of the sources inverts the indices, and then sums each source's
// targets in a fixed order.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/sampling/detail/mixing/forward.hpp"

namespace ragged3d::detail {

/// The sink of the inversion: for each source, the targets that it went into, and with what weights.
template <class W>
struct source_lists : list_storage {
  std::uint32_t k;
  const W* weights;  ///< May be null.
  W* listed_weights;

  struct edge {
    std::int32_t target;
    W weight;
  };

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE edge fetch(std::uint32_t entry) const {
    return {static_cast<std::int32_t>(entry / k), weights != nullptr ? weights[entry] : W{}};
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void put(std::uint32_t place, edge fetched) const {
    rows[place] = fetched.target;
    if (weights != nullptr) listed_weights[place] = fetched.weight;
  }
};

/// Channels-first gradients transpose both the sources and the targets.
template <class Features>
std::int64_t transposed_rows(const feature_shape& sources, std::int64_t targets) {
  return layout_of<Features>::is_channels_first ? sources.rows + targets : 0;
}

template <class Context, class Features>
struct gradient_scratch {
  using F = element_of<Features>;
  using index_scratch = typename mixing_backend<Context>::index_scratch;
  using invert_scratch = typename list_backend<Context>::invert_scratch;
  using reduce_scratch = typename list_backend<Context>::template reduce_scratch<F>;

  list_storage lists;
  weight_t<F>* weights;
  slabs<Context, F> transposed;
  index_scratch indices;
  std::pair<invert_scratch, reduce_scratch> steps;

  static auto layout(const feature_shape& sources, std::int64_t targets, std::int64_t entries, bool has_weights) {
    const auto for_inverting = [=](carver& part) { return invert_scratch::carve(part, entries, sources.rows); };
    const auto for_summing = [=](carver& part) {
      return reduce_scratch::carve(part, entries, slabs<Context, F>::padded(sources.channels));
    };
    return [=](carver& memory) {
      return gradient_scratch{list_storage::carve(memory, sources.rows, entries),
                              memory.take<weight_t<F>>(has_weights ? entries : 0),
                              {memory, transposed_rows<Features>(sources, targets), sources.channels},
                              index_scratch::carve(memory, entries),
                              memory.overlay(for_inverting, for_summing)};
    };
  }
};

/// It is enough for weight_gradient() too, which has the same indices and slabs.
template <class Context, class Features>
std::size_t gradient_workspace_size(const Features& features, const neighbors_view& neighbors, row_for what) {
  if (!check_shape(features, "features").ok() || !check_shape(neighbors).ok()) return 0;
  return workspace_size_of(gradient_scratch<Context, Features>::layout(
      shape_of(features), target_rows(neighbors, what), neighbors.rows * neighbors.k, what == row_for::each_row));
}

/// `weights` is null with a target for each index.
template <class Context, class Features>
status source_gradient(const Context& ctx, const Features& of_targets, const neighbor_table& table, row_for what,
                       const weight_of<Features>* weights, const output_of<Features>& of_sources) {
  using F = element_of<Features>;
  using backend = mixing_backend<Context>;
  constexpr bool is_channels_first = layout_of<Features>::is_channels_first;
  const bool has_weights = what == row_for::each_row;
  const std::uint32_t target_indices = has_weights ? table.k : 1;
  if constexpr (is_channels_first) {
    const range all{0, static_cast<std::uint32_t>(of_sources.channels)};
    bool is_done = false;
    RAGGED3D_TRY(backend::try_small_gradient(ctx, recipe<F, neighbor_table>{table, target_indices, weights},
                                             plane_slab<const F>::of(of_targets, all),
                                             plane_slab<F>::of(of_sources, all), is_done));
    if (is_done) return {};
  }
  const std::int64_t targets = shape_of(of_targets).rows;
  const auto layout =
      gradient_scratch<Context, Features>::layout(shape_of(of_sources), targets, table.size, has_weights);
  return with_scratch(ctx.allocator(), layout, [&](const gradient_scratch<Context, Features>& scratch) -> status {
    typename backend::indices indices{};
    RAGGED3D_TRY(backend::prepare(ctx, table, scratch.indices, indices));
    const source_lists<weight_t<F>> listed{scratch.lists, target_indices, weights, scratch.weights};
    RAGGED3D_TRY(list_backend<Context>::invert(ctx, indices, scratch.steps.first, listed));

    const auto sum = [&](const features_view<F>& values, F* sums) {
      const reduce_job<F> job{values,
                              listed.view(Context::space, table.limit, table.size),
                              reduction::sum,
                              {{sums, table.limit, values.channels}},
                              has_weights ? scratch.weights : nullptr};
      return list_backend<Context>::weighted_sum(ctx, job, scratch.steps.second);
    };
    if constexpr (is_channels_first) {
      return scratch.transposed.for_each([&](range slab) -> status {
        const transposition<F> loaded = scratch.transposed.loading(of_targets, slab);
        RAGGED3D_TRY(backend::to_rows(ctx, loaded));
        const matrix_view<F> sums = scratch.transposed.room(slab, targets, table.limit);
        RAGGED3D_TRY(sum(loaded.result(), sums.data));
        return backend::to_planes(ctx, features_view<F>{sums.data, sums.rows, sums.columns},
                                  plane_slab<F>::of(of_sources, slab));
      });
    } else {
      return sum(of_targets, of_sources.data);
    }
  });
}

template <class Context, class Features, class Sources>
status weight_gradient(const Context& ctx, const Features& of_targets, const Sources& sources,
                       const neighbor_table& table, weight_of<Features>* of_weights) {
  using F = element_of<Features>;
  using backend = mixing_backend<Context>;
  const feature_shape shape = shape_of(sources);
  const auto layout =
      mix_scratch<Context, F>::layout(table.size, transposed_rows<Features>(shape, table.rows), shape.channels);
  return with_any_scratch(ctx.allocator(), layout, [&](const mix_scratch<Context, F>& scratch) -> status {
    typename backend::indices indices{};
    RAGGED3D_TRY(backend::prepare(ctx, table, scratch.indices, indices));
    if constexpr (layout_of<Features>::is_channels_first) {
      return scratch.transposed.for_each([&](range slab) -> status {
        const transposition<F> gradient = scratch.transposed.loading(of_targets, slab);
        const transposition<F> features = scratch.transposed.loading(sources, slab, table.rows);
        RAGGED3D_TRY(backend::to_rows(ctx, gradient));
        RAGGED3D_TRY(backend::to_rows(ctx, features));
        return backend::dots(ctx, indices, table.k,
                             dot_job<F>{features.result(), gradient.result(), of_weights, slab.begin != 0});
      });
    } else {
      return backend::dots(ctx, indices, table.k, dot_job<F>{sources, of_targets, of_weights, false});
    }
  });
}

}  // namespace ragged3d::detail
