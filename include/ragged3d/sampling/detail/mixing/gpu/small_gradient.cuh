#pragma once

// The channels-first gradient of small items in one launch. A block inverts its item's indices for itself, stages a few
// channels of the targets' gradient, and gives a thread each pack of each source.

#include <cstdint>
#include <cub/block/block_radix_sort.cuh>

#include "ragged3d/sampling/detail/mixing/gpu/planes.cuh"

namespace ragged3d::detail::gpu {

/// For each source of one item, the targets that it went into, in order. It lies in shared memory.
template <class W>
class alignas(16) item_lists {
 public:
  static constexpr int per_thread = 6;

  /// Of entries, and of sources.
  static constexpr std::uint32_t capacity = per_thread * most_plane_threads;

  /// The whole block must call it, and synchronise before it reads the lists. It returns whether this thread's indices
  /// were valid.
  template <class F>
  RAGGED3D_DEVICE bool fill(const table_recipe<F>& made_of, range entries, range sources) {
    bool are_valid = true;
    std::uint32_t keys[per_thread];
#pragma unroll
    for (int i = 0; i < per_thread; ++i) {
      const std::uint32_t entry = threadIdx.x * per_thread + i;
      const std::int32_t source =
          made_of.indices.at(entries.begin + entry, {sources, entry < entries.size()}, are_valid);
      keys[i] = (source != no_index ? source - sources.begin : sources.size()) << entry_bits | entry;
    }
    sorter(for_sorting_).SortBlockedToStriped(keys, entry_bits, entry_bits + highest_bit(sources.size() | 1U) + 1);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < per_thread; ++i) {
      const std::uint32_t place = i * most_plane_threads + threadIdx.x;
      const std::uint32_t entry = keys[i] & low_bits(entry_bits);
      const bool is_listed = keys[i] >> entry_bits < sources.size();
      sorted_.sources[place] = static_cast<std::uint16_t>(keys[i] >> entry_bits);
      sorted_.targets[place] = static_cast<std::uint16_t>(entry / made_of.k);
      sorted_.weights[place] = is_listed && made_of.weights != nullptr ? made_of.weights[entries.begin + entry] : W{1};
    }
    __syncthreads();
    for (std::uint32_t source = threadIdx.x; source <= sources.size(); source += most_plane_threads) {
      splits_[source] = static_cast<std::uint16_t>(
          last_that(capacity + 1, [&](std::uint32_t place) { return sorted_.sources[place - 1] < source; }));
    }
    return are_valid;
  }

  /// Calls work(target, weight) for each of a source's. Both count from the item's first.
  template <class Work>
  RAGGED3D_DEVICE void for_each(std::uint32_t source, const Work& work) const {
    const range places{splits_[source], splits_[source + 1]};
#pragma unroll 2
    for (std::uint32_t place = places.begin; place < places.end; ++place) {
      work(sorted_.targets[place], sorted_.weights[place]);
    }
  }

 private:
  static constexpr int entry_bits = 16;
  using sorter = cub::BlockRadixSort<std::uint32_t, most_plane_threads, per_thread>;

  struct sorted_entries {
    W weights[capacity];
    std::uint16_t sources[capacity];
    std::uint16_t targets[capacity];
  };

  union {
    sorter::TempStorage for_sorting_;
    sorted_entries sorted_;
  };
  std::uint16_t splits_[capacity + 1];
};

/// Here the staged rows are the targets, and a tile's `targets` are the rows of the sources' gradient.
template <class F>
__global__ void __launch_bounds__(most_plane_threads)
    small_gradient(const __grid_constant__ table_recipe<F> made_of,
                   const __grid_constant__ plane_slab<const F> of_targets,
                   const __grid_constant__ plane_slab<F> of_sources, const plane_tiling tiling,
                   std::uint32_t* const flags) {
  using W = weight_t<F>;
  constexpr int width = row_packs<F>::width;
  const plane_tile tile = tiling.own_tile(of_targets.rows, of_sources.rows);
  const auto of_item = [&](std::uint32_t size) { return range{tile.item * size, (tile.item + 1) * size}; };
  item_lists<W>& lists = *dynamic_shared<item_lists<W>>();
  if (!lists.fill(made_of, of_item(of_targets.rows * made_of.k), of_item(of_sources.rows))) {
    atomicOr(flags, bad_neighbor);
  }
  const staged_reader<F> gradient(of_targets, tile, sizeof(lists));

#pragma unroll 1
  for (std::uint32_t task = threadIdx.x; task < tile.packs.size() * of_sources.rows; task += most_plane_threads) {
    const std::uint32_t source = task % of_sources.rows;
    const std::uint32_t number = tile.packs.begin + task / of_sources.rows;
    W sums[width] = {};
    lists.for_each(source, [&](std::uint32_t target, W weight) {
      const feature_pack<F> loaded = gradient.load(tile.sources.begin + target, number);
#pragma unroll
      for (int i = 0; i < width; ++i) sums[i] = fma(widen(loaded[i]), weight, sums[i]);
    });
    plane_row<F>(of_sources, tile.item, source).store(number, feature_pack<F>::of([&](int i) {
                                                        return narrow<F>(sums[i]);
                                                      }));
  }
}

}  // namespace ragged3d::detail::gpu
