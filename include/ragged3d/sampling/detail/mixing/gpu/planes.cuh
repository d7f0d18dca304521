#pragma once

// Mixing into channels-first targets. A thread takes a target, so that a warp's stores lie side by side in each plane.
// Its loads are scattered, so they come a pack at a time wherever that pays. A *reader* of the sources is made by the
// whole block, and has load(source, number of the pack among the block's).

#include <cstdint>

#include "ragged3d/core/detail/gpu/loads.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/mixers.cuh"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t most_plane_threads = 512;

/// A block takes `block_packs` packs of channels, for `block_targets` targets of one item.
struct plane_tiling {
  std::uint32_t block_packs;
  std::uint32_t pack_groups;
  std::uint32_t block_targets;
  std::uint32_t target_groups;
};

/// A block's part of a plane_job.
struct plane_tile {
  std::uint32_t item;
  range sources;  ///< As packed rows.
  range targets;  ///< Within the item.
  range channels;
};

/// Straight from the planes, an element at a time: for sources that are seldom read.
template <class F>
class plane_reader {
 public:
  RAGGED3D_DEVICE plane_reader(const plane_job<F>& job, const plane_tile& tile)
      : planes_(job.sources.data + (tile.item * job.sources.channels + tile.channels.begin) * job.sources.rows),
        tile_(tile) {}

  RAGGED3D_DEVICE feature_pack<F> load(std::uint32_t source, std::uint32_t number) const {
    return feature_pack<F>::of([&](int i) {
      const std::uint32_t channel = lesser(number * row_packs<F>::width + i, tile_.channels.size() - 1);
      return planes_[std::uint64_t{channel} * tile_.sources.size() + (source - tile_.sources.begin)];
    });
  }

 private:
  const F* planes_;
  const plane_tile& tile_;
};

/// From shared memory, which must have room for the block's packs of all the item's sources.
template <class F>
class staged_reader {
 public:
  RAGGED3D_DEVICE staged_reader(const plane_job<F>& job, const plane_tile& tile) : sources_(tile.sources) {
    const plane_reader<F> planes(job, tile);
    const std::uint32_t size = divide_up(tile.channels.size(), row_packs<F>::width) * sources_.size();
#pragma unroll 4
    for (std::uint32_t i = threadIdx.x; i < size; i += blockDim.x) {
      staged()[i] = planes.load(sources_.begin + i % sources_.size(), i / sources_.size());
    }
    __syncthreads();
  }

  RAGGED3D_DEVICE feature_pack<F> load(std::uint32_t source, std::uint32_t number) const {
    return load_whole(staged() + (number * sources_.size() + source - sources_.begin));
  }

 private:
  RAGGED3D_DEVICE static feature_pack<F>* staged() {
    extern __shared__ uint4 dynamic_shared[];
    return reinterpret_cast<feature_pack<F>*>(dynamic_shared);
  }

  range sources_;
};

template <class F>
class transposed_reader {
 public:
  RAGGED3D_DEVICE transposed_reader(const plane_job<F>& job, const plane_tile& tile)
      : packs_(
            reinterpret_cast<const feature_pack<F>*>(job.transposed.data + (tile.channels.begin - job.channels.begin))),
        row_packs_(static_cast<std::uint32_t>(job.transposed.stride / row_packs<F>::width)) {
    await_previous_kernel();
  }

  RAGGED3D_DEVICE feature_pack<F> load(std::uint32_t source, std::uint32_t number) const {
    return load_whole(packs_ + (std::uint64_t{source} * row_packs_ + number));
  }

 private:
  const feature_pack<F>* packs_;
  std::uint32_t row_packs_;
};

template <class F>
RAGGED3D_DEVICE plane_tile tile_of_block(const plane_job<F>& job, const plane_tiling& tiling) {
  const std::uint32_t block_channels = tiling.block_packs * row_packs<F>::width;
  const std::uint32_t channel = job.channels.begin + blockIdx.x % tiling.pack_groups * block_channels;
  const std::uint32_t target = blockIdx.x / tiling.pack_groups % tiling.target_groups * tiling.block_targets;
  const std::uint32_t item = blockIdx.x / tiling.pack_groups / tiling.target_groups;
  const auto sources = static_cast<std::uint32_t>(job.sources.rows);
  return {item,
          {item * sources, (item + 1) * sources},
          {target, lesser(target + tiling.block_targets, static_cast<std::uint32_t>(job.targets.rows))},
          {channel, lesser(channel + block_channels, job.channels.end)}};
}

template <class Mixer, class Reader, class F>
__global__ void __launch_bounds__(most_plane_threads, 2)
    mix_planes(const __grid_constant__ table_recipe<F> made_of, const __grid_constant__ plane_job<F> job,
               const plane_tiling tiling, std::uint32_t* const flags) {
  constexpr std::uint32_t width = row_packs<F>::width;
  const plane_tile tile = tile_of_block(job, tiling);
  const Reader reader(job, tile);
  const auto plane_size = static_cast<std::uint32_t>(job.targets.rows);
  F* const planes = job.targets.data + (tile.item * job.targets.channels + tile.channels.begin) * plane_size;

  bool are_valid = true;
  const auto mixer_of = [&](std::uint32_t target) {
    return Mixer::of(made_of, tile.item * plane_size + target, {tile.sources, target < tile.targets.end}, are_valid);
  };
  Mixer next = mixer_of(tile.targets.begin + threadIdx.x);
#pragma unroll 1
  for (std::uint32_t target = tile.targets.begin + threadIdx.x; target < tile.targets.end; target += blockDim.x) {
    const Mixer mixer = next;
    next = mixer_of(target + blockDim.x);
    F* to = planes + target;
#pragma unroll 1
    for (std::uint32_t done = 0; done < tile.channels.size(); done += width) {
      const auto load = [&](std::int32_t source) { return reader.load(source, done / width); };
      const feature_pack<F> mixed = mixer(made_of, load, are_valid);
#pragma unroll
      for (std::uint32_t i = 0; i < width; ++i, to += plane_size) {
        if (done + i < tile.channels.size()) *to = mixed[i];
      }
    }
  }
  if (!are_valid) atomicOr(flags, bad_neighbor);
}

}  // namespace ragged3d::detail::gpu
