#pragma once

// The kernels on channels-last features, in which neighbouring threads take neighbouring packs of a row.

#include <cstdint>

#include "ragged3d/sampling/detail/mixing/gpu/mixers.cuh"

namespace ragged3d::detail::gpu {

template <class Mixer, class F>
__global__ void __launch_bounds__(plain_block_threads, 3)
    mix_rows(const __grid_constant__ table_recipe<F> made_of, const features_view<F> sources, F* const targets,
             const row_packs<F> layout, const row_tiling tiling, std::uint32_t* const flags) {
  bool are_valid = true;
  const auto mixer_of = [&](std::int64_t row) {
    const auto target = static_cast<std::uint32_t>(row);
    return Mixer::of(made_of, target, made_of.indices.scope_of(Mixer::row_of(made_of.indices, target)), are_valid);
  };
  layout.specialize([&](const row_packs<F>& packs) {
    const auto mix = [&](const Mixer& mixer, std::uint32_t number) {
      const auto load = [&](std::int32_t source) { return packs.load(sources.data + source * sources.stride, number); };
      return mixer(made_of, load, are_valid);
    };
    tiling.for_each(mixer_of, mix, [&](std::int64_t target, std::uint32_t number, const feature_pack<F>& mixed) {
      packs.store(targets + target * packs.channels, number, mixed);
    });
  });
  if (!are_valid) atomicOr(flags, bad_neighbor);
}

/// A crew of lanes for each index.
template <class F>
__global__ void __launch_bounds__(plain_block_threads)
    dots(const __grid_constant__ neighbor_table table, const dot_job<F> job, const row_packs<F> layout,
         std::uint32_t* const flags) {
  const std::uint32_t crew_lanes_log2 = layout.crew_lanes_log2();
  const std::uint32_t crew_lanes = 1U << crew_lanes_log2;
  const std::uint32_t entry = blockIdx.x * (plain_block_threads >> crew_lanes_log2) + (threadIdx.x >> crew_lanes_log2);
  const std::uint32_t member = threadIdx.x & (crew_lanes - 1);
  bool is_valid = true;
  const std::int32_t source = entry < table.size ? table.at(entry, is_valid) : no_index;
  if (!is_valid) atomicOr(flags, bad_neighbor);

  weight_t<F> sum = 0;
  layout.specialize([&](const row_packs<F>& packs) {
    for (std::uint32_t number = member; source != no_index && number < packs.count; number += crew_lanes) {
      const feature_pack<F> of_source = packs.load(job.sources.data + source * job.sources.stride, number);
      const feature_pack<F> of_target = packs.load(job.targets.data + entry / table.k * job.targets.stride, number);
#pragma unroll
      for (int i = 0; i < row_packs<F>::width; ++i) sum = fma(widen(of_source[i]), widen(of_target[i]), sum);
    }
  });
  for (std::uint32_t apart = crew_lanes / 2; apart > 0; apart /= 2) sum += from_lane_xor(sum, apart);
  if (member == 0 && entry < table.size) job.products[entry] = job.adds ? job.products[entry] + sum : sum;
}

}  // namespace ragged3d::detail::gpu
