#pragma once

// A mixer makes one target, pack after pack. Each step that loads is apart from the one that waits, so that several
// can be under way: read() its indices and resolve() them; then for each pack start() and finish(). Those two take
// load(source), which gives that source's pack.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail::gpu {

template <class F>
using table_recipe = recipe<F, neighbor_table>;

template <class F>
struct copying_mixer {
  using started = feature_pack<F>;
  static constexpr std::uint32_t in_flight = 4;

  std::int32_t source;

  RAGGED3D_DEVICE static index_scope scope_of(const neighbor_table& table, std::uint32_t target) {
    return table.scope_of(target / table.k);
  }

  RAGGED3D_DEVICE static copying_mixer read(const table_recipe<F>& made_of, std::uint32_t target,
                                            const index_scope& scope) {
    return {scope.is_in_item ? made_of.indices.data.load_int32(target) : no_index};
  }

  RAGGED3D_DEVICE void resolve(const neighbor_table& table, range sources, bool& are_valid) {
    source = table.resolve(source, sources, are_valid);
  }

  template <class Load>
  RAGGED3D_DEVICE started start(const Load& load) const {
    return source == no_index ? started{} : load(source);
  }

  template <class Load>
  RAGGED3D_DEVICE feature_pack<F> finish(const started& loaded, const table_recipe<F>& /*made_of*/,
                                         const Load& /*load*/, bool& /*are_valid*/) const {
    return loaded;
  }
};

/// Each target is the source of its own number. It has no use for the recipe.
template <class F>
struct identity_mixer : copying_mixer<F> {
  RAGGED3D_DEVICE static index_scope scope_of(const neighbor_table& /*table*/, std::uint32_t /*target*/) {
    return {{}, true};
  }

  RAGGED3D_DEVICE static identity_mixer read(const table_recipe<F>& /*made_of*/, std::uint32_t target,
                                             const index_scope& scope) {
    return {{scope.is_in_item ? static_cast<std::int32_t>(target) : no_index}};
  }

  RAGGED3D_DEVICE void resolve(const neighbor_table& /*table*/, range /*sources*/, bool& /*are_valid*/) {}
};

/// It holds the first three indices and weights, and reads any further ones again for each pack.
template <class F>
struct alignas(16) summing_mixer {
  static constexpr std::uint32_t held = 3;
  static constexpr std::uint32_t in_flight = 2;
  static constexpr int width = row_packs<F>::width;

  /// A missing source has weight 0, and loads as 0.
  struct taps {
    weight_t<F> weights[held];
    std::int32_t sources[held];
  };

  struct started {
    feature_pack<F> packs[held];
  };

  taps first;
  std::uint32_t target;
  index_scope scope;

  RAGGED3D_DEVICE static index_scope scope_of(const neighbor_table& table, std::uint32_t target) {
    return table.scope_of(target);
  }

  RAGGED3D_DEVICE static summing_mixer read(const table_recipe<F>& made_of, std::uint32_t target,
                                            const index_scope& scope) {
    summing_mixer made{{}, target, scope};
    made.first = made.read_taps(made_of, 0);
    return made;
  }

  RAGGED3D_DEVICE void resolve(const neighbor_table& table, range /*sources*/, bool& are_valid) {
    resolve_taps(table, first, are_valid);
  }

  template <class Load>
  RAGGED3D_DEVICE started start(const Load& load) const {
    return load_taps(first, load);
  }

  template <class Load>
  RAGGED3D_DEVICE feature_pack<F> finish(const started& loaded, const table_recipe<F>& made_of, const Load& load,
                                         bool& are_valid) const {
    weight_t<F> sums[width] = {};
    add_up(first, loaded, sums);
#pragma unroll 1
    for (std::uint32_t done = held; done < made_of.k; done += held) {
      taps more = read_taps(made_of, done);
      resolve_taps(made_of.indices, more, are_valid);
      add_up(more, load_taps(more, load), sums);
    }
    return feature_pack<F>::of([&](int i) { return narrow<F>(sums[i]); });
  }

 private:
  [[nodiscard]] RAGGED3D_DEVICE taps read_taps(const table_recipe<F>& made_of, std::uint32_t done) const {
    const std::uint32_t entry = target * made_of.k + done;
    const std::uint32_t count = scope.is_in_item ? made_of.k - done : 0;
    const const_index_pointer& indices = made_of.indices.data;
    taps made{};
    const auto read_each = [&](const weight_t<F>* weights, const auto& index_at) {
#pragma unroll
      for (std::uint32_t i = 0; i < held; ++i) {
        made.weights[i] = i < count ? weights[i] : 0;
        made.sources[i] = i < count ? index_at(i) : no_index;
      }
    };
    if (const std::int32_t* const narrow_indices = indices.as_int32()) {
      read_each(made_of.weights + entry, [&](std::uint32_t i) { return (narrow_indices + entry)[i]; });
    } else {
      read_each(made_of.weights + entry, [&](std::uint32_t i) { return indices.load_int32(entry + i); });
    }
    return made;
  }

  RAGGED3D_DEVICE void resolve_taps(const neighbor_table& table, taps& some, bool& are_valid) const {
#pragma unroll
    for (std::uint32_t i = 0; i < held; ++i) {
      some.sources[i] = table.resolve(some.sources[i], scope.sources, are_valid);
      if (some.sources[i] == no_index) some.weights[i] = 0;
    }
  }

  template <class Load>
  RAGGED3D_DEVICE static started load_taps(const taps& some, const Load& load) {
    started loaded{};
#pragma unroll
    for (std::uint32_t i = 0; i < held; ++i) {
      if (some.sources[i] != no_index) loaded.packs[i] = load(some.sources[i]);
    }
    return loaded;
  }

  RAGGED3D_DEVICE static void add_up(const taps& some, const started& loaded, weight_t<F> (&sums)[width]) {
#pragma unroll
    for (std::uint32_t i = 0; i < held; ++i) {
#pragma unroll
      for (int channel = 0; channel < width; ++channel) {
        sums[channel] = fma(widen(loaded.packs[i][channel]), some.weights[i], sums[channel]);
      }
    }
  }
};

template <bool Weighted, class F>
using mixer_for = std::conditional_t<Weighted, summing_mixer<F>, copying_mixer<F>>;

}  // namespace ragged3d::detail::gpu
