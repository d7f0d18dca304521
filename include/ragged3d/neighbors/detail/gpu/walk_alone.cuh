#pragma once

// The walk of one query by one warp: depth first, nearest child first, with a lane for each child of the node in hand.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/gpu/frontier.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/sibling_stack.cuh"

namespace ragged3d::detail::gpu {

/// A visitor has:
///   gap(node)            the query's least distance to the node, or `unreachable`
///   worst()              the key that a neighbour must be below
///   scan(first, count)   for a leaf
template <class T, class Visitor>
RAGGED3D_DEVICE void walk_alone(const tree<T>& index, const frontier<T>& start, Visitor& visitor) {
  sibling_stack stack;
  siblings here{0, start.lanes, 0};  // The note is the order of the nearest that waits.

  const auto is_near = [&](visit_order order) { return order <= last_order_at(visitor.worst().distance); };

  while (true) {
    const bool waits = has_lane(here.waiting);
    const node<T> child =
        load_whole(stack.depth() == 0 ? start.own_node : index.nodes + (here.first + (waits ? lane_id() : 0)));
    const key<T> least{child.row_floor(), visitor.gap(child)};
    visit_order order = waits ? order_at(least.distance) : never;

    node<T> next{};
    visit_order nearest = warp_min(order);
    bool descends = false;
    while (is_near(nearest)) {
      if (last_order_at(nearest) == last_order_at(visitor.worst().distance)) {
        // What is left is about as far as the worst neighbour. Among equals only low rows can help, so they go first.
        if (!(least < visitor.worst())) order = never;
        nearest = warp_min(order != never ? least.row | lane_id() : never);
        if (nearest == never) break;
      }
      const std::uint32_t lane = nearest % warp_size;
      next.leaf_and_first = from_lane(child.leaf_and_first, lane);
      next.row_and_count = from_lane(child.row_and_count, lane);
      if (lane_id() == lane) order = never;
      nearest = warp_min(order);
      descends = !next.is_leaf();
      if (descends) break;
      visitor.scan(next.first(), next.count());
    }

    if (descends) {
      stack.push({here.first, ballot(order != never), nearest});
      here = {next.first(), low_bits(next.count()), 0};
    } else if (!stack.pop(here, [&](const siblings& left) { return is_near(left.note); })) {
      return;
    }
  }
}

}  // namespace ragged3d::detail::gpu
