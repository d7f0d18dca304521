#pragma once

// Mixing from planes to planes. A thread takes a target, so that a warp's stores lie side by side in each plane. A
// *reader* of the sources is made by the whole block, and has load(source, number of the pack).

#include <cstdint>

#include "ragged3d/sampling/detail/mixing/gpu/mixers.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/transpose.cuh"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t most_plane_threads = 1024;

/// A block's part of the job.
struct plane_tile {
  std::uint32_t item;
  range sources;  ///< As packed rows.
  range targets;  ///< Within the item.
  range packs;
};

/// A block takes `block_packs` packs of channels, for `block_targets` targets of one item.
struct plane_tiling {
  std::uint32_t packs;
  std::uint32_t block_packs;
  std::uint32_t pack_groups;
  std::uint32_t block_targets;
  std::uint32_t target_groups;

  [[nodiscard]] RAGGED3D_DEVICE plane_tile own_tile(std::uint32_t item_sources, std::uint32_t item_targets) const {
    const std::uint32_t pack = blockIdx.x % pack_groups * block_packs;
    const std::uint32_t target = blockIdx.x / pack_groups % target_groups * block_targets;
    const std::uint32_t item = blockIdx.x / pack_groups / target_groups;
    return {item,
            {item * item_sources, (item + 1) * item_sources},
            {target, lesser(target + block_targets, item_targets)},
            {pack, lesser(pack + block_packs, packs)}};
  }
};

/// Straight from the planes, an element at a time: for sources that are seldom read.
template <class F>
class plane_reader {
 public:
  RAGGED3D_DEVICE plane_reader(const plane_slab<const F>& planes, const plane_tile& tile)
      : planes_(planes), tile_(tile) {}

  [[nodiscard]] RAGGED3D_DEVICE feature_pack<F> load(std::uint32_t source, std::uint32_t number) const {
    return plane_row<const F>(planes_, tile_.item, source - tile_.sources.begin).load(number);
  }

 private:
  const plane_slab<const F>& planes_;
  const plane_tile& tile_;
};

/// A pack at a time from shared memory, which must have room for the block's packs of all the item's sources.
template <class F>
class staged_reader {
 public:
  RAGGED3D_DEVICE staged_reader(const plane_slab<const F>& planes, const plane_tile& tile,
                                std::size_t skipped_bytes = 0)
      : staged_(dynamic_shared<feature_pack<F>>(skipped_bytes)),
        sources_(planes.rows),
        origin_(tile.packs.begin * sources_ + tile.sources.begin) {
    constexpr std::uint32_t in_flight = 4;
    const std::uint32_t size = tile.packs.size() * sources_;
#pragma unroll 1
    for (std::uint32_t first = threadIdx.x; first < size; first += in_flight * blockDim.x) {
      feature_pack<F> loaded[in_flight];
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        const std::uint32_t place = lesser(first + i * blockDim.x, size - 1);
        loaded[i] = plane_row<const F>(planes, tile.item, place % sources_).load(tile.packs.begin + place / sources_);
      }
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        if (first + i * blockDim.x < size) staged_[first + i * blockDim.x] = loaded[i];
      }
    }
    __syncthreads();
  }

  [[nodiscard]] RAGGED3D_DEVICE feature_pack<F> load(std::uint32_t source, std::uint32_t number) const {
    return load_whole(staged_ + (number * sources_ - origin_ + source));
  }

 private:
  feature_pack<F>* staged_;
  std::uint32_t sources_;
  std::uint32_t origin_;  ///< It may wrap, as the sums that it is taken from do.
};

template <class Mixer, class Reader, class F>
__global__ void __launch_bounds__(most_plane_threads)
    mix_planes(const __grid_constant__ table_recipe<F> made_of, const __grid_constant__ plane_slab<const F> sources,
               const __grid_constant__ plane_slab<F> targets, const plane_tiling tiling, std::uint32_t* const flags) {
  const plane_tile tile = tiling.own_tile(sources.rows, targets.rows);
  bool are_valid = true;
  const auto read_mixer = [&](std::uint32_t target) {
    return Mixer::read(made_of, tile.item * targets.rows + target, {tile.sources, target < tile.targets.end});
  };
  Mixer next = read_mixer(tile.targets.begin + threadIdx.x);
  const Reader reader(sources, tile);
#pragma unroll 1
  for (std::uint32_t target = tile.targets.begin + threadIdx.x; target < tile.targets.end; target += blockDim.x) {
    Mixer mixer = next;
    mixer.resolve(made_of.indices, tile.sources, are_valid);
    next = read_mixer(target + blockDim.x);
    const plane_row<F> own(targets, tile.item, target);
#pragma unroll 1
    for (std::uint32_t number = tile.packs.begin; number < tile.packs.end; ++number) {
      const auto load = [&](std::int32_t source) { return reader.load(source, number); };
      own.store(number, mixer.finish(mixer.start(load), made_of, load, are_valid));
    }
  }
  if (!are_valid) atomicOr(flags, bad_neighbor);
}

}  // namespace ragged3d::detail::gpu
