#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/neighbors/detail/gpu/levels.cuh"
#include "ragged3d/neighbors/detail/gpu/sort.cuh"

namespace ragged3d::detail::gpu {

template <class T>
struct build_scratch {
  grid_team::mailbox mail;
  sort_scratch<T> sort;
  level_scratch levels;

  static build_scratch carve(carver& memory, std::int64_t rows) {
    return {grid_team::mailbox::carve(memory), sort_scratch<T>::carve(memory, rows),
            level_scratch::carve(memory, rows)};
  }
};

/// The whole build in one cooperative launch. If index.roots is null, it only sorts.
template <class T>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    build_tree(const points_view<T> source, const tree<T> index, const build_scratch<T> scratch,
               const std::uint32_t splits_fault, std::uint32_t* const flags) {
  __shared__ grid_team::shared_storage team_storage;
  __shared__ typename cloud_sorter<T>::shared_storage sorter_storage;
  if (index.cloud.is_unneeded()) return;
  grid_team team(scratch.mail, team_storage);

  const bool makes_nodes = index.roots != nullptr;
  if (makes_nodes) {
    team.for_each(index.cloud.items, [&](std::uint32_t item) { index.roots[item] = node<T>::over({}, true, 0, 0); });
  }
  const std::uint32_t size =
      cloud_sorter<T>(team, sorter_storage, source, index.cloud, scratch.sort).sort(splits_fault, flags);
  if (makes_nodes) build_levels(team, index, size, scratch.sort.depths, scratch.levels);
}

}  // namespace ragged3d::detail::gpu
