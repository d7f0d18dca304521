#pragma once

// What three_interpolate() and group() share, on both back ends.

#include <cstddef>
#include <cstdint>

#include "ragged3d/sampling/detail/mixing/arguments.hpp"
#include "ragged3d/sampling/detail/mixing/slabs.hpp"

namespace ragged3d::detail {

template <class Context, class F>
struct mix_scratch {
  typename mixing_backend<Context>::index_scratch indices;
  slabs<Context, F> transposed;

  static auto layout(std::int64_t entries, std::int64_t transposed_rows, std::int64_t channels) {
    return [=](carver& memory) {
      return mix_scratch{mixing_backend<Context>::index_scratch::carve(memory, entries),
                         {memory, transposed_rows, channels}};
    };
  }
};

template <class Context, class Features>
std::size_t mix_workspace_size(const Features& features, const neighbors_view& neighbors) {
  if (!check_shape(features, "features").ok() || !check_shape(neighbors).ok()) return 0;
  const feature_shape shape = shape_of(features);
  return workspace_size_of(mix_scratch<Context, element_of<Features>>::layout(
      neighbors.rows * neighbors.k, layout_of<Features>::is_channels_first ? shape.rows : 0, shape.channels));
}

/// With `Weighted`, a target is the sum of a row's neighbours. Without, each index has its copy.
template <bool Weighted, class Context, class Features>
status mix(const Context& ctx, const Features& sources, const neighbor_table& table, const weight_of<Features>* weights,
           const output_of<Features>& targets) {
  using F = element_of<Features>;
  using backend = mixing_backend<Context>;
  constexpr bool is_channels_first = layout_of<Features>::is_channels_first;
  const feature_shape shape = shape_of(sources);
  bool transposes = false;
  if constexpr (is_channels_first) RAGGED3D_TRY(backend::template wants_transposed<F>(shape, table.size, transposes));

  const auto run = [&](const mix_scratch<Context, F>& scratch) -> status {
    recipe<F, typename backend::indices> made_of{{}, Weighted ? table.k : 1, weights};
    RAGGED3D_TRY(backend::prepare(ctx, table, scratch.indices, made_of.indices));
    if constexpr (is_channels_first) {
      return scratch.transposed.for_each([&](range slab) -> status {
        const auto to = plane_slab<F>::of(targets, slab);
        if (!transposes) {
          return backend::template mix_planes<Weighted>(ctx, made_of, plane_slab<const F>::of(sources, slab), to);
        }
        const transposition<F> loaded = scratch.transposed.loading(sources, slab);
        RAGGED3D_TRY(backend::to_rows(ctx, loaded));
        return backend::template mix_to_planes<Weighted>(ctx, made_of, loaded.result(), to);
      });
    } else {
      return backend::template mix_rows<Weighted>(ctx, made_of, sources, targets);
    }
  };
  return with_any_scratch(
      ctx.allocator(), mix_scratch<Context, F>::layout(table.size, transposes ? shape.rows : 0, shape.channels), run);
}

}  // namespace ragged3d::detail
