#pragma once

// Builds the nodes over a sorted cloud, level by level, by the rule in grouping.hpp. A warp takes a word of boundaries.

#include <cstdint>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/gpu/extent.cuh"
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

/// A subtree has too many children for one node if it spans 32 boundaries: that is, if the boundary at which it splits
/// is the shallowest of some 32 in a row. Running minima give every such window's, from three depths a lane.
RAGGED3D_DEVICE bool must_cut(std::uint32_t before, std::uint32_t own, std::uint32_t after) {
  const std::uint32_t lane = lane_id();
  const std::uint32_t rest_of_before = from_lane(min_from_here(before), lane + 1);
  const std::uint32_t start_of_after = from_lane(min_up_to_here(after), lane - 1);
  const std::uint32_t ending_here = lesser(min_up_to_here(own), lane == warp_size - 1 ? UINT32_MAX : rest_of_before);
  const std::uint32_t starting_here = lesser(min_from_here(own), lane == 0 ? UINT32_MAX : start_of_after);
  return ~lesser(min_from_here(~ending_here), min_up_to_here(~starting_here)) == own;
}

RAGGED3D_DEVICE cut_word find_cuts(const level& below, std::uint32_t word) {
  const auto depth_at = [&](std::uint32_t boundary) {
    return boundary <= below.size ? below.depths[boundary] : item_boundary;
  };
  const std::uint32_t boundary = word * warp_size + lane_id();
  const std::uint32_t before = depth_at(boundary - warp_size);
  const std::uint32_t own = depth_at(boundary);
  const std::uint32_t after = depth_at(boundary + warp_size);

  const std::uint32_t item_starts = ballot(own == item_boundary);
  const bool item_ends_soon = __funnelshift_rc(item_starts, ballot(after == item_boundary), lane_id() + 1) != 0;
  const std::uint32_t cuts =
      (thin_cuts(ballot(must_cut(before, own, after))) | item_starts) & ballot(boundary <= below.size);
  return {cuts, cuts & ~(item_starts & ballot(item_ends_soon))};
}

template <class T>
RAGGED3D_DEVICE void make_nodes(const tree<T>& index, const level& below, const cut_word* words, std::uint32_t word,
                                const grid_team::prefix_sums& parents) {
  const auto extent_at = [&](std::uint32_t child) {
    if (child >= below.size) return extent<T>::empty();
    return extent<T>::of(below.is_points ? summary_of(load_whole(index.cloud.points + child))
                                         : summary_of(load_whole(index.nodes + below.first + child)));
  };
  const std::uint32_t boundary = word * warp_size + lane_id();
  const extent<T> own_child = extent_at(boundary);
  const extent<T> later_child = extent_at(boundary + warp_size);
  const cut_word own = words[word];
  const std::uint32_t parent = parents[word] + rank_among(own.parents);
  const bool begins_node = has_lane(own.cuts) && boundary < below.size;
  const std::uint32_t count = begins_node ? children_from(words, boundary) : 0;

  // The warp measures each node in turn, for the lane at which it begins.
  extent<T> content = own_child;
  for (std::uint32_t waiting = ballot(begins_node); waiting != 0; waiting &= waiting - 1) {
    const std::uint32_t first = lowest_bit(waiting);
    const bool is_member = (lane_id() - first) % warp_size < from_lane(count, first);
    extent<T> child = later_child;
    if (lane_id() >= first) child = own_child;
    const extent<T> measured = child.template over_warp<extent<T>::summary_words>(is_member);
    if (lane_id() == first) content = measured;
  }
  if (begins_node) place_node(index, below, boundary, count, content.to_summary(), !has_lane(own.parents), parent);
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
    const auto parents = team.scan(below.words(), 1, {scratch.parent_sums},
                                   [&](std::uint32_t word) { return __popc(scratch.words[word].parents); });
    for (std::uint32_t word = first_word; word < own.end; word += warps) {
      make_nodes(index, below, scratch.words, word, parents);
    }
    if (parents.total == 0) return;
    if (team.is_first_thread()) below.parent_depths[parents.total] = item_boundary;
    team.sync();
    below = below.above(parents.total);
  }
}

}  // namespace ragged3d::detail::gpu
