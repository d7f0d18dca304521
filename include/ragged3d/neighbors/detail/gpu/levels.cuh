#pragma once

// Builds the nodes over a sorted cloud, level by level, by the rule in grouping.hpp. A warp takes a word of boundaries.

#include <cstdint>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/tuning.cuh"
#include "ragged3d/neighbors/detail/grouping.hpp"

namespace ragged3d::detail::gpu {

struct level_scratch {
  depth_t* parent_depths;
  cut_word* words;
  std::uint32_t* parent_sums;

  static level_scratch carve(carver& memory, std::int64_t rows) {
    return {memory.take<depth_t>(most_parents(rows) + 1), memory.take<cut_word>(rows / 32 + 1),
            memory.take<std::uint32_t>(rows / 32 + 1)};
  }
};

RAGGED3D_DEVICE cut_word find_cuts(const level& below, std::uint32_t word) {
  const std::uint32_t boundary = word * warp_size + lane_id();
  const bool exists = boundary <= below.size;
  const std::uint32_t cuts = thin_cuts(ballot(exists && must_cut(below.depths, boundary))) |
                             ballot(exists && below.depths[boundary] == item_boundary);
  return {cuts, cuts & ballot(boundary < below.size && !begins_root(below.depths, boundary))};
}

template <class T>
RAGGED3D_DEVICE void make_nodes(const tree<T>& index, const level& below, const cut_word* words, std::uint32_t word,
                                std::uint32_t parent) {
  const cut_word own = words[word];
  for (std::uint32_t cuts = own.cuts; cuts != 0; cuts &= cuts - 1) {
    const std::uint32_t boundary = word * warp_size + lowest_bit(cuts);
    if (boundary == below.size) return;
    const std::uint32_t count = children_from(words, boundary);
    summary<T> child;
    if (lane_id() < count) {
      child = below.is_points ? summary_of(load_whole(index.cloud.points + boundary + lane_id()))
                              : summary_of(load_whole(index.nodes + below.first + boundary + lane_id()));
    }
    const summary<T> content{warp_bounds(child.bounds), warp_min(child.lowest_row)};
    const bool is_root = ((own.parents >> lowest_bit(cuts)) & 1U) == 0;
    if (lane_id() == 0) place_node(index, below, boundary, count, content, is_root, parent);
    parent += is_root ? 0 : 1;
  }
}

/// `depths` are those that sorting the `size` points of index.cloud left. They are overwritten.
template <class T>
RAGGED3D_DEVICE void build_levels(grid_team& team, const tree<T>& index, std::uint32_t size, depth_t* depths,
                                  const level_scratch& scratch) {
  for (level below{true, 0, size, depths, scratch.parent_depths}; below.size > 0;) {
    if (below.size <= tuning::one_block_level && !team.shrink_to_one_block()) return;
    const range own = team.share(below.words(), 1);
    const std::uint32_t first_word = own.begin + threadIdx.x / warp_size;
    constexpr std::uint32_t warps = grid_team::block_threads / warp_size;

    for (std::uint32_t word = first_word; word < own.end; word += warps) {
      const cut_word found = find_cuts(below, word);
      if (lane_id() == 0) scratch.words[word] = found;
    }
    __syncthreads();
    const auto parents = team.scan(below.words(), 1, scratch.parent_sums,
                                   [&](std::uint32_t word) { return __popc(scratch.words[word].parents); });
    for (std::uint32_t word = first_word; word < own.end; word += warps)
      make_nodes(index, below, scratch.words, word, parents[word]);
    if (parents.total == 0) return;
    if (blockIdx.x == 0 && threadIdx.x == 0) below.parent_depths[parents.total] = item_boundary;
    team.sync();
    below = below.above(parents.total);
  }
}

}  // namespace ragged3d::detail::gpu
