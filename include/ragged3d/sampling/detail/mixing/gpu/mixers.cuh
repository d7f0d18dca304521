#pragma once

// A mixer makes one target, pack after pack. It reads the target's indices once, and is then called with
// load(source), which gives that source's pack.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail::gpu {

template <class F>
using table_recipe = recipe<F, neighbor_table>;

template <class F>
using feature_pack = pack<F, row_packs<F>::width>;

template <class F>
struct copying_mixer {
  std::int32_t source;

  RAGGED3D_DEVICE static std::uint32_t row_of(const neighbor_table& table, std::uint32_t target) {
    return target / table.k;
  }

  RAGGED3D_DEVICE static copying_mixer of(const table_recipe<F>& made_of, std::uint32_t target,
                                          const index_scope& scope, bool& are_valid) {
    return {made_of.indices.at(target, scope, are_valid)};
  }

  template <class Load>
  RAGGED3D_DEVICE feature_pack<F> operator()(const table_recipe<F>& /*made_of*/, const Load& load,
                                             bool& /*are_valid*/) const {
    return source == no_index ? feature_pack<F>{} : load(source);
  }
};

/// It keeps the first three indices and weights in registers, and reads any further ones again for each pack.
template <class F>
struct summing_mixer {
  static constexpr std::uint32_t held = 3;
  static constexpr int width = row_packs<F>::width;

  struct taps {
    std::int32_t sources[held];
    weight_t<F> weights[held];
  };

  taps first;
  std::uint32_t target;
  index_scope scope;

  RAGGED3D_DEVICE static std::uint32_t row_of(const neighbor_table& /*table*/, std::uint32_t target) { return target; }

  RAGGED3D_DEVICE static summing_mixer of(const table_recipe<F>& made_of, std::uint32_t target,
                                          const index_scope& scope, bool& are_valid) {
    summing_mixer made{{}, target, scope};
    made.first = made.taps_from(made_of, 0, are_valid);
    return made;
  }

  template <class Load>
  RAGGED3D_DEVICE feature_pack<F> operator()(const table_recipe<F>& made_of, const Load& load, bool& are_valid) const {
    weight_t<F> sums[width] = {};
    add_up(first, load, sums);
#pragma unroll 1
    for (std::uint32_t done = held; done < made_of.k; done += held)
      add_up(taps_from(made_of, done, are_valid), load, sums);
    return feature_pack<F>::of([&](int i) { return narrow<F>(sums[i]); });
  }

 private:
  RAGGED3D_DEVICE taps taps_from(const table_recipe<F>& made_of, std::uint32_t done, bool& are_valid) const {
    taps made{};
#pragma unroll
    for (std::uint32_t i = 0; i < held; ++i) {
      const std::uint32_t entry = target * made_of.k + done + i;
      const bool exists = scope.is_in_item && done + i < made_of.k;
      made.weights[i] = exists ? made_of.weights[entry] : 0;
      made.sources[i] = made_of.indices.at(entry, {scope.sources, exists}, are_valid);
    }
    return made;
  }

  template <class Load>
  RAGGED3D_DEVICE static void add_up(const taps& some, const Load& load, weight_t<F> (&sums)[width]) {
    feature_pack<F> loaded[held];
#pragma unroll
    for (std::uint32_t i = 0; i < held; ++i) {
      if (some.sources[i] != no_index) loaded[i] = load(some.sources[i]);
    }
#pragma unroll
    for (std::uint32_t i = 0; i < held; ++i) {
      if (some.sources[i] == no_index) continue;
#pragma unroll
      for (int channel = 0; channel < width; ++channel)
        sums[channel] = fma(widen(loaded[i][channel]), some.weights[i], sums[channel]);
    }
  }
};

template <bool Weighted, class F>
using mixer_for = std::conditional_t<Weighted, summing_mixer<F>, copying_mixer<F>>;

}  // namespace ragged3d::detail::gpu
