#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"

namespace ragged3d::detail::gpu {

/// The children of a node that are still to be visited.
struct siblings {
  std::uint32_t first;
  std::uint32_t waiting;
  std::uint32_t note;  ///< Whatever else the walk needs when it comes back to them.
};

/// A warp's way back up the tree, in registers: lane d holds what was left at depth d. A tree has fewer than 20 levels.
class sibling_stack {
 public:
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t depth() const { return depth_; }

  RAGGED3D_DEVICE void push(siblings left) {
    if (lane_id() == depth_) own_ = left;
    ++depth_;
  }

  /// Goes back to the deepest level for which is_open(siblings) holds. Returns false if there is none.
  template <class IsOpen>
  RAGGED3D_DEVICE bool pop(siblings& left, const IsOpen& is_open) {
    const std::uint32_t open = ballot(lane_id() < depth_ && own_.waiting != 0 && is_open(own_));
    if (open == 0) return false;
    depth_ = highest_bit(open);
    left = {from_lane(own_.first, depth_), from_lane(own_.waiting, depth_), from_lane(own_.note, depth_)};
    return true;
  }

  RAGGED3D_DEVICE bool pop(siblings& left) {
    return pop(left, [](const siblings& /*any*/) { return true; });
  }

 private:
  siblings own_{};
  std::uint32_t depth_ = 0;
};

}  // namespace ragged3d::detail::gpu
