#pragma once

// Depth-first walks of the tree by one warp. A lane tests each child of the node in hand.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/tuning.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t search_threads = tuning::warps_per_block * warp_size;

RAGGED3D_DEVICE std::uint32_t warp_in_block() { return threadIdx.x / warp_size; }
RAGGED3D_DEVICE std::uint32_t warp_in_grid() { return blockIdx.x * tuning::warps_per_block + warp_in_block(); }

template <class T>
RAGGED3D_DEVICE query<T> load_query(const search<T>& job, std::uint32_t position) {
  return job.query_at(position, item_of_row(job.queries.starts, job.queries.items, position));
}

/// The children of a node that are still to be visited.
struct siblings {
  std::uint32_t first;
  std::uint32_t waiting;
};

/// The way back up, in registers: lane d holds what was left at depth d. A tree has fewer than 20 levels.
class sibling_stack {
 public:
  [[nodiscard]] RAGGED3D_DEVICE bool is_empty() const { return depth_ == 0; }

  RAGGED3D_DEVICE void push_unless_done(siblings left) {
    if (lane_id() == depth_) own_ = left;
    depth_ += left.waiting != 0 ? 1 : 0;
  }

  RAGGED3D_DEVICE siblings pop() {
    --depth_;
    return {from_lane(own_.first, depth_), from_lane(own_.waiting, depth_)};
  }

 private:
  siblings own_{};
  std::uint32_t depth_ = 0;
};

/// The lane of the least gap; among equals, of the lowest rows.
template <class Bits>
RAGGED3D_DEVICE std::uint32_t nearest_lane(Bits gap, Bits least_gap, std::uint32_t row_floor) {
  return warp_min(gap == least_gap ? row_floor | lane_id() : UINT32_MAX) % warp_size;
}

/// Walks for one query, nearest child first. A visitor has:
///   gap(node)            the query's least distance to the node, or `unreachable`
///   worst()              the key that a neighbour must be below
///   scan(first, count)   for a leaf
template <class T, class Visitor>
RAGGED3D_DEVICE void walk_alone(const tree<T>& index, const node<T>& root, Visitor& visitor) {
  if (root.is_leaf()) return visitor.scan(root.first(), root.count());
  sibling_stack stack;
  siblings here{root.first(), low_bits(root.count())};
  while (true) {
    const node<T> child = load_whole(index.nodes + here.first + (has_lane(here.waiting) ? lane_id() : 0));
    const bits_t<T> child_gap = visitor.gap(child);
    while (true) {
      const bool is_wanted = has_lane(here.waiting) && key<T>{child.row_floor(), child_gap} < visitor.worst();
      here.waiting = ballot(is_wanted);
      if (here.waiting == 0) {
        if (stack.is_empty()) return;
        here = stack.pop();
        break;
      }
      const bits_t<T> gap = is_wanted ? child_gap : unreachable<T>;
      const std::uint32_t lane = nearest_lane(gap, warp_min(gap), child.row_floor());
      here.waiting &= ~(1U << lane);
      const node<T> next{{}, from_lane(child.leaf_and_first, lane), from_lane(child.row_and_count, lane)};
      if (!next.is_leaf()) {
        stack.push_unless_done(here);
        here = {next.first(), low_bits(next.count())};
        break;
      }
      visitor.scan(next.first(), next.count());
    }
  }
}

/// Walks for a packet of queries, a lane each, of one batch item. Children are first culled against the box around the
/// packet, a lane a child; each that remains is then tested against every query, a lane a query. A visitor has:
///   wants(node)          whether the node could still give this lane a neighbour
///   limit()              a distance that this lane's neighbours are below; 0 for a lane that takes no part
///   scan(leaf, lanes)    which returns whether limits have changed
///   narrows              whether they ever do. If so, children are visited nearest first, as seen from the lane with
///                        the highest limit: with any fixed choice, a lane far from the others would scan whole
///                        subtrees.
template <class T, class Norm, class Visitor>
RAGGED3D_DEVICE void walk_together(const tree<T>& index, Norm norm, node<T> next, const xyz<T>& at, Visitor& visitor) {
  const box<T> packet = warp_bounds(visitor.limit() != 0 ? box<T>{at, at} : empty_box<T>());
  sibling_stack stack;
  siblings here{0, 0};
  bool is_culled = false;
  bits_t<T> child_gap = 0;
  std::uint32_t child_row_floor = 0;
  while (true) {
    const std::uint32_t lanes = ballot(visitor.wants(next));
    if (lanes != 0 && next.is_leaf()) {
      is_culled &= !visitor.scan(next, lanes);
    } else if (lanes != 0) {
      stack.push_unless_done(here);
      here = {next.first(), low_bits(next.count())};
      is_culled = false;
    }

    while (here.waiting == 0 || !is_culled) {
      if (here.waiting == 0 && stack.is_empty()) return;
      if (here.waiting == 0) here = stack.pop();
      const node<T> child = load_whole(index.nodes + here.first + (has_lane(here.waiting) ? lane_id() : 0));
      const bits_t<T> highest_limit = warp_max(visitor.limit());
      here.waiting &= ballot(least_distance(norm, child.bounds, packet) < highest_limit);
      if constexpr (Visitor::narrows) {
        child_gap =
            least_distance(norm, child.bounds, from_lane(at, lowest_bit(ballot(visitor.limit() == highest_limit))));
        child_row_floor = child.row_floor();
      }
      is_culled = true;
    }

    std::uint32_t lane = lowest_bit(here.waiting);
    if constexpr (Visitor::narrows) {
      const bits_t<T> gap = has_lane(here.waiting) ? child_gap : unreachable<T>;
      lane = nearest_lane(gap, warp_min(gap), child_row_floor);
    }
    here.waiting &= ~(1U << lane);
    next = load_whole(index.nodes + here.first + lane);
  }
}

/// Calls walk(root, whether this lane takes part) for each batch item among the active queries of a packet.
template <class T, class Walk>
RAGGED3D_DEVICE void for_each_item(const tree<T>& index, bool is_active, std::uint32_t own_item, const Walk& walk) {
  for (std::uint32_t lanes = ballot(is_active); lanes != 0;) {
    const std::uint32_t item = from_lane(own_item, lowest_bit(lanes));
    const bool takes_part = is_active && own_item == item;
    walk(load_whole(index.roots + item), takes_part);
    lanes &= ~ballot(takes_part);
  }
}

}  // namespace ragged3d::detail::gpu
