#pragma once

// What a packet of radius queries learnt while counting, kept so that writing need not walk the tree again, nor measure
// points that gave a query nothing.

#include <cuda_pipeline.h>

#include <cstdint>

#include "ragged3d/neighbors/detail/gpu/packet.cuh"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::gpu {

/// Points are gathered in shared memory, and then measured in steps of two to a lane.
inline constexpr std::uint32_t step_per_lane = 2;
inline constexpr std::uint32_t step_points = step_per_lane * warp_size;
inline constexpr std::uint32_t gathering_steps = tuning::gathered_per_lane / step_per_lane;
inline constexpr std::uint32_t most_gathered = gathering_steps * step_points;

/// For each step of a gathering, the lanes whose queries it concerns.
struct step_owners {
  std::uint32_t of[gathering_steps];
};

/// The points gathered from a leaf, or one of the step_owners that end a gathering.
struct alignas(8) journal_entry {
  static constexpr std::uint32_t is_step = UINT32_MAX;

  std::uint32_t first_point;
  std::uint32_t lanes;
};

/// An equal share of scratch for each packet.
struct journal_shelf {
  journal_entry* entries;
  std::uint32_t per_packet;
};

/// The first entry holds the length. A walk that does not fit is simply repeated.
class journal {
 public:
  RAGGED3D_DEVICE explicit journal(journal_shelf shelf)
      : entries_(shelf.entries + std::uint64_t{packet_number()} * shelf.per_packet), capacity_(shelf.per_packet) {}

  RAGGED3D_DEVICE void add_leaf(std::uint32_t first_point, std::uint32_t lanes) {
    if ((lanes != 0) & (length_ < capacity_)) entries_[length_] = {first_point, lanes};
    length_ += lanes != 0 ? 1 : 0;
  }

  RAGGED3D_DEVICE void end_gathering(const step_owners& owners) {
#pragma unroll
    for (const std::uint32_t lanes : owners.of) {
      if (length_ < capacity_) entries_[length_] = {journal_entry::is_step, lanes};
      ++length_;
    }
  }

  RAGGED3D_DEVICE void close() const { entries_[0] = {length_, 0}; }

  /// A lane for each, to start replay() with. It is apart so that the load can be under way early.
  [[nodiscard]] RAGGED3D_DEVICE journal_entry first_entries() const {
    return entries_[lesser(lane_id(), capacity_ - 1)];
  }

  /// Gathers as the walk did, with every leaf's copy in flight at once, and calls measure(size, step_owners) for each
  /// gathering. Returns false if the walk did not fit.
  template <class T, class Measure>
  RAGGED3D_DEVICE bool replay(journal_entry own, const tree<T>& index, point<T>* gathered,
                              const Measure& measure) const {
    const std::uint32_t length = from_lane(own.first_point, 0);
    if (length > capacity_) return false;
    std::uint32_t size = 0;
    for (std::uint32_t i = 1, held_from = 0; i < length;) {
      if (i + gathering_steps > held_from + warp_size) {
        held_from = i;
        own = entries_[lesser(i + lane_id(), length - 1)];
      }
      const journal_entry entry{from_lane(own.first_point, i - held_from), from_lane(own.lanes, i - held_from)};
      if (entry.first_point != journal_entry::is_step) {
        start_copy(gathered + (size + rank_among(entry.lanes)), index.cloud.points + entry.first_point,
                   has_lane(entry.lanes));
        size += __popc(entry.lanes);
        ++i;
        continue;
      }
      step_owners owners{};
#pragma unroll
      for (std::uint32_t& lanes : owners.of) lanes = from_lane(own.lanes, i++ - held_from);
      __pipeline_commit();
      __pipeline_wait_prior(0);
      measure(size, owners);
      size = 0;
    }
    return true;
  }

 private:
  template <class T>
  RAGGED3D_DEVICE static void start_copy(point<T>* to, const point<T>* leaf, bool copies) {
#pragma unroll
    for (std::uint32_t word = 0; word < sizeof(point<T>) / sizeof(uint4); ++word) {
      if (copies) {
        __pipeline_memcpy_async(reinterpret_cast<uint4*>(to) + word,
                                reinterpret_cast<const uint4*>(leaf + lane_id()) + word, sizeof(uint4));
      }
    }
  }

  journal_entry* entries_;
  std::uint32_t capacity_;
  std::uint32_t length_ = 1;
};

/// For a walk that nobody will replay.
struct no_journal {
  RAGGED3D_DEVICE static void add_leaf(std::uint32_t /*first_point*/, std::uint32_t /*lanes*/) {}
};

}  // namespace ragged3d::detail::gpu
