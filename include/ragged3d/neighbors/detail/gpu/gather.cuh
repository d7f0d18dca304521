#pragma once

// The first half of a radius search. A packet of queries walks the tree together, and gathers in shared memory the
// points that are in reach of its box, packed so that they fill the lanes. Whenever there are enough, it calls
// measure(their number, step_owners).

#include <cstdint>

#include "ragged3d/neighbors/detail/gpu/extent.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/journal.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"
#include "ragged3d/neighbors/detail/gpu/sibling_stack.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

template <class T, class Norm, class Journal, class Measure>
class gathering_walk {
 public:
  RAGGED3D_DEVICE gathering_walk(const tree<T>& index, Norm norm, const query<T>& own, bool ignore_query_point,
                                 point<T>* gathered, Journal& record, const Measure& measure)
      : index_(index),
        norm_(norm),
        own_(own),
        ignore_query_point_(ignore_query_point),
        gathered_(gathered),
        record_(record),
        measure_(measure) {}

  RAGGED3D_DEVICE void run() {
    for_each_item(own_.is_active, own_.item, [&](std::uint32_t item, std::uint32_t lanes) {
      walk(load_whole(index_.roots + item), has_lane(lanes) ? own_.bound + 1 : 0);
    });
  }

 private:
  /// Inner nodes are tested against each query. Below them, the box around the queries that came so far stands for
  /// them.
  RAGGED3D_DEVICE void walk(node<T> next, bits_t<T> own_limit) {
    sibling_stack stack;
    siblings here{0, 0, 0};
    for (bool walks_on = true; walks_on;) {
      const std::uint32_t lanes = ballot(gap_to(norm_, next, own_.at, ignore_query_point_) < own_limit);
      node<T> child = next;
      std::uint32_t leaves = 0;
      if (lanes != 0) {
        if (!next.is_leaf()) {
          child = load_whole(index_.nodes + (next.first() + (lane_id() < next.count() ? lane_id() : 0)));
        }
        if (lanes != region_lanes_) {
          region_ = warp_bounds(own_.at, has_lane(lanes));
          region_limit_ = warp_max(has_lane(lanes) ? own_limit : 0);
          region_lanes_ = lanes;
        }
        const std::uint32_t in_reach = ballot(least_distance(norm_, child.bounds, region_) < region_limit_) &
                                       (next.is_leaf() ? 1 : low_bits(next.count()));
        if (any_lane(child.is_leaf())) {
          leaves = in_reach;
        } else {
          stack.push(here);
          here = {next.first(), in_reach, 0};
        }
      }
      walks_on = here.waiting != 0 || stack.pop(here);
      if (walks_on) {
        const std::uint32_t lane = highest_bit(here.waiting);
        here.waiting ^= 1U << lane;
        next = load_whole(index_.nodes + (here.first + lane));
      }

      // What was gathered is measured when there is no room, when other queries take over, and at the end.
      while (leaves != 0 || (!walks_on && size_ != 0)) {
        const bool is_for_others = size_ != 0 && (gathered_for_ & lanes) == 0;
        if (leaves == 0 || is_for_others || !has_room()) {
          step_owners owners{};
#pragma unroll
          for (std::uint32_t step = 0; step < gathering_steps; ++step) {
            owners.of[step] = step * step_points < size_ ? gathered_for_ : 0;
          }
          measure_(size_, owners);
          size_ = 0;
        }
        if (leaves != 0) gather(child.first(), child.count(), leaves);
      }
    }
  }

  [[nodiscard]] RAGGED3D_DEVICE bool has_room() const { return size_ + fan_out <= most_gathered; }

  /// Takes leaves off `leaves`, which lanes hold, for as long as another is sure to fit.
  RAGGED3D_DEVICE void gather(std::uint32_t own_first, std::uint32_t own_count, std::uint32_t& leaves) {
    gathered_for_ = (size_ == 0 ? 0 : gathered_for_) | region_lanes_;
    do {
      const std::uint32_t lane = highest_bit(leaves);
      leaves ^= 1U << lane;
      const std::uint32_t first = from_lane(own_first, lane);
      const std::uint32_t count = from_lane(own_count, lane);
      const point<T> p = load_lane_point(index_, first, count);
      // An absent point may pass, and is then no query's hit.
      const bool is_in_reach = (least_distance(norm_, region_, p.at) < region_limit_) & (lane_id() < count);
      const std::uint32_t in_reach = ballot(is_in_reach);
      point<T>* const place = gathered_ + (size_ + rank_among(in_reach));
      if (is_in_reach) *place = p;
      size_ += __popc(in_reach);
      record_.add_leaf(first, in_reach);
    } while (leaves != 0 && has_room());
  }

  const tree<T>& index_;
  Norm norm_;
  const query<T>& own_;
  bool ignore_query_point_;
  point<T>* gathered_;
  Journal& record_;
  const Measure& measure_;
  // The box around the queries of some lanes, and the highest of their limits.
  box<T> region_{};
  bits_t<T> region_limit_ = 0;
  std::uint32_t region_lanes_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t gathered_for_ = 0;
};

template <class T, class Norm, class Journal, class Measure>
RAGGED3D_DEVICE void walk_and_gather(const tree<T>& index, Norm norm, const query<T>& own, bool ignore_query_point,
                                     point<T>* gathered, Journal& record, const Measure& measure) {
  gathering_walk<T, Norm, Journal, Measure>(index, norm, own, ignore_query_point, gathered, record, measure).run();
}

}  // namespace ragged3d::detail::gpu
