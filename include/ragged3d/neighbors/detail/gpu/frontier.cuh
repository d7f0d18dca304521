#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"

namespace ragged3d::detail::gpu {

/// Up to 32 nodes of any levels, a lane each, from which a walk can start in place of the root.
template <class T>
struct frontier {
  std::uint32_t lanes;
  const node<T>* own_node;  ///< It can be read in every lane.

  /// The root's children, or the root if it is a leaf.
  RAGGED3D_DEVICE static frontier whole(const tree<T>& index, std::uint32_t item) {
    const node<T> root = load_whole(index.roots + item);
    if (root.is_leaf()) return {1, index.roots + item};
    return {low_bits(root.count()), index.nodes + (root.first() + (lane_id() < root.count() ? lane_id() : 0))};
  }
};

/// The deepest nodes that together hold every point within `bound` of `region`, as far as they fit. Queries that lie
/// close together share one, and so the upper part of their walks. `queue` is 32 words of
/// shared memory.
template <class T, class Norm>
RAGGED3D_DEVICE frontier<T> frontier_around(const tree<T>& index, Norm norm, std::uint32_t item, const box<T>& region,
                                            bits_t<T> bound, std::uint32_t* queue) {
  node<T> parent = load_whole(index.roots + item);
  if (parent.is_leaf()) return frontier<T>::whole(index, item);
  // A ring, level after level. The node at its head gives way to those of its children that are in reach.
  std::uint32_t head = 0;
  std::uint32_t size = 0;
  __syncwarp();
  for (std::uint32_t replaced = 0; !parent.is_leaf(); replaced = 1) {
    const std::uint32_t child = parent.first() + (lane_id() < parent.count() ? lane_id() : 0);
    const bool is_in_reach =
        (least_distance(norm, load_whole(index.nodes + child).bounds, region) <= bound) & (lane_id() < parent.count());
    const std::uint32_t in_reach = ballot(is_in_reach);
    if (size - replaced + __popc(in_reach) > warp_size) break;
    if (is_in_reach) queue[(head + size + rank_among(in_reach)) % warp_size] = child;
    head += replaced;
    size += __popc(in_reach) - replaced;
    __syncwarp();
    if (size == 0) break;
    parent = load_whole(index.nodes + queue[head % warp_size]);
    __syncwarp();
  }
  return {low_bits(size), index.nodes + (lane_id() < size ? queue[(head + lane_id()) % warp_size] : 0)};
}

}  // namespace ragged3d::detail::gpu
