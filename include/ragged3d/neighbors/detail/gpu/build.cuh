#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/neighbors/detail/gpu/levels.cuh"
#include "ragged3d/neighbors/detail/gpu/sort.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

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

/// The jobs of one launch, which run side by side: their time is mostly that of their barriers.
template <class T>
struct build_teams {
  build_job<T, build_scratch<T>> jobs[2];
  range blocks[2];
};

/// The whole build in one cooperative launch.
template <class T>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    build_tree(const __grid_constant__ build_teams<T> teams, std::uint32_t* const flags) {
  __shared__ grid_team::shared_storage team_storage;
  __shared__ typename cloud_sorter<T>::shared_storage sorter_storage;
  const int own = blockIdx.x < teams.blocks[0].end ? 0 : 1;
  const build_job<T, build_scratch<T>>& job = teams.jobs[own];
  const tree<T>& index = job.index;
  if (index.cloud.is_unneeded()) return;
  grid_team team(teams.blocks[own], job.scratch.mail, team_storage);

  if (job.makes_nodes()) {
    team.for_each(index.cloud.items, [&](std::uint32_t item) { index.roots[item] = node<T>::over({}, true, 0, 0); });
  }
  const std::uint32_t size =
      cloud_sorter<T>(team, sorter_storage, job.source, index.cloud, job.scratch.sort).sort(job.splits_fault, flags);
  if (job.makes_nodes()) build_levels(team, index, size, job.scratch.sort.depths, job.scratch.levels);
}

}  // namespace ragged3d::detail::gpu
