#pragma once

// The nearest-first walk of a packet of queries of one batch item. The children of a node are first culled against the
// box around the queries that reach it, a lane a child. Each that remains is then tested against every query, a lane a
// query.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/gpu/extent.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/sibling_stack.cuh"

namespace ragged3d::detail::gpu {

/// Children are visited nearest first, as seen from the lane with the highest limit: with any fixed choice, a lane far
/// from the others would scan whole subtrees. A visitor has:
///   wants(node)          whether the node could still give this lane a neighbour
///   limit()              a distance that this lane's neighbours are below
///   scan(leaf, lanes)
///   has_narrowed()       whether limits have fallen since this was last asked
///   gives_up()           whether to stop
template <class T, class Norm, class Visitor>
RAGGED3D_DEVICE void walk_together(const tree<T>& index, Norm norm, node<T> next, const xyz<T>& at, Visitor& visitor) {
  sibling_stack stack;
  siblings here{0, 0, 0};  // The note is the lanes that reached the parent.
  box<T> packet{};
  std::uint32_t packet_lanes = 0;
  std::uint32_t order = 0;

  const auto cull = [&] {
    const bool takes_part = has_lane(here.note);
    const node<T> child = load_whole(index.nodes + (here.first + (has_lane(here.waiting) ? lane_id() : 0)));
    if (packet_lanes != here.note) packet = warp_bounds(at, takes_part);
    packet_lanes = here.note;
    const bits_t<T> limit = takes_part ? visitor.limit() : 0;
    const bits_t<T> highest_limit = warp_max(limit);
    here.waiting &= ballot(least_distance(norm, child.bounds, packet) < highest_limit);
    if (here.waiting == 0) return;
    const bits_t<T> gap =
        least_distance(norm, child.bounds, from_lane(at, highest_bit(ballot(limit == highest_limit))));
    // Where distances cannot tell children apart, only low rows can help.
    const bool is_tied = warp_min(has_lane(here.waiting) ? gap : unreachable<T>) + 1 == highest_limit;
    order = is_tied ? child.row_floor() | lane_id() : order_at(gap);
  };

  while (!visitor.gives_up()) {
    const std::uint32_t lanes = ballot(visitor.wants(next));
    bool must_cull = false;
    if (lanes == 0) {
      must_cull = visitor.has_narrowed();
    } else if (next.is_leaf()) {
      visitor.scan(next, lanes);
    } else {
      stack.push(here);
      here = {next.first(), low_bits(next.count()), lanes};
      must_cull = true;
    }

    for (; here.waiting == 0 || must_cull; must_cull = false) {
      if (here.waiting == 0 && !stack.pop(here)) return;
      cull();
    }

    const std::uint32_t lane = warp_min(has_lane(here.waiting) ? order : never) % warp_size;
    here.waiting ^= 1U << lane;
    next = load_whole(index.nodes + (here.first + lane));
  }
}

}  // namespace ragged3d::detail::gpu
