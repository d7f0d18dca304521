#pragma once

// A packet is the consecutive sorted queries that one warp takes, a lane each.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/gpu/tuning.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t search_threads = tuning::warps_per_block * warp_size;

/// The launch bound that keeps `warps` on a multiprocessor, by capping registers. Doubles need more of them.
template <class T>
constexpr std::uint32_t blocks_for(std::uint32_t warps) {
  return (sizeof(T) == 4 ? warps : warps * 2 / 3) / tuning::warps_per_block;
}

/// Every lane must call it. The shuffle shows the compiler that they all have one value; otherwise it guards every
/// collective in a loop that depends on it against divergence, which costs a fifth of the instructions.
RAGGED3D_DEVICE std::uint32_t warp_in_block() { return from_lane(threadIdx.x / warp_size, 0); }

RAGGED3D_DEVICE std::uint32_t packet_number() { return blockIdx.x * tuning::warps_per_block + warp_in_block(); }
RAGGED3D_DEVICE std::uint32_t packet_start(std::uint32_t packet_size) { return packet_number() * packet_size; }

/// The first `packet_size` lanes get a query each. A lane without one gets a row past the last.
template <class T>
RAGGED3D_DEVICE query<T> load_packet(const search<T>& job, std::uint32_t start, std::uint32_t packet_size) {
  const std::uint32_t position = lane_id() < packet_size ? start + lane_id() : job.queries.rows;
  return job.query_at(position, item_of_row(job.queries.starts, job.queries.items, position));
}

/// The full packets that one kernel has left for another, by their first positions, in any order.
struct deferred_packets {
  std::uint32_t* count;
  std::uint32_t* starts;

  static deferred_packets carve(carver& memory, std::int64_t queries) {
    return {memory.take<std::uint32_t>(1), memory.take<std::uint32_t>(queries / warp_size + 1)};
  }
};

/// Calls walk(item, its lanes) for each batch item among the active queries of a packet.
template <class Walk>
RAGGED3D_DEVICE void for_each_item(bool is_active, std::uint32_t own_item, const Walk& walk) {
  for (std::uint32_t waiting = ballot(is_active); waiting != 0;) {
    const std::uint32_t item = from_lane(own_item, lowest_bit(waiting));
    const std::uint32_t lanes = ballot(is_active && own_item == item);
    walk(item, lanes);
    waiting &= ~lanes;
  }
}

}  // namespace ragged3d::detail::gpu
