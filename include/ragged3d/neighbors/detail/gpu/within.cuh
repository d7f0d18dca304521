#pragma once

// All the points within each query's radius, in the order of the tree: one kernel counts them and one writes them. Each
// measures one query after another against the points that its packet has gathered.

#include <cstdint>

#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/neighbors/detail/gpu/gather.cuh"
#include "ragged3d/neighbors/detail/gpu/key_buffer.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Measures gathered points from registers. With `Filters`, it heeds the rule's exclusions.
template <class T, class Norm, bool Filters>
class ball_tester {
 public:
  struct alignas(16) ball {
    xyz<T> center;
    bits_t<T> bound;
  };

  struct shared_storage {
    point<T> gathered[most_gathered];
    ball balls[warp_size];
  };

  RAGGED3D_DEVICE ball_tester(const neighbor_rule<T>& rule, Norm norm, const query<T>& own, shared_storage& shared)
      : rule_(rule), norm_(norm), own_row_(own.row), shared_(*held_in_register(&shared)) {
    shared_.balls[lane_id()] = {own.at, own.bound};
  }

  [[nodiscard]] RAGGED3D_DEVICE point<T>* gathered() const { return shared_.gathered; }
  [[nodiscard]] RAGGED3D_DEVICE bool ignores_query_point() const { return Filters && rule_.ignore_query_point; }

  /// For each query among the owners, calls take(step, candidate, whether it is a hit) for the points of its steps, a
  /// lane each, and then finish(the query's lane). There are `size` gathered points.
  template <class Take, class Finish>
  RAGGED3D_DEVICE void test(std::uint32_t size, const step_owners& owners, const Take& take,
                            const Finish& finish) const {
    __syncwarp();
    point<T> points[tuning::gathered_per_lane];
#pragma unroll
    for (std::uint32_t i = 0; i < tuning::gathered_per_lane; ++i) {
      const std::uint32_t place = i * warp_size + lane_id();
      points[i] = place < size ? load_whole(shared_.gathered + place) : absent_point<T>(no_row);
    }
    __syncwarp();
    std::uint32_t waiting = 0;
#pragma unroll
    for (const std::uint32_t lanes : owners.of) waiting |= lanes;
    while (waiting != 0) {
      const std::uint32_t owner = highest_bit(waiting);
      waiting ^= 1U << owner;
      const ball around = load_whole(shared_.balls + owner);
      const std::uint32_t excluded_row = Filters && rule_.exclude_self ? from_lane(own_row_, owner) : no_row;
#pragma unroll
      for (std::uint32_t step = 0; step < gathering_steps; ++step) {
        if ((owners.of[step] & (1U << owner)) == 0) continue;
#pragma unroll
        for (std::uint32_t i = 0; i < step_per_lane; ++i) {
          const point<T>& p = points[step * step_per_lane + i];
          const key<T> candidate{static_cast<std::uint32_t>(p.row), distance(norm_, p.at, around.center)};
          bool is_hit = candidate.distance <= around.bound;
          if constexpr (Filters) {
            is_hit &= candidate.row != excluded_row && !(rule_.ignore_query_point && coincide(p.at, around.center));
          }
          take(step, candidate, is_hit);
        }
      }
      finish(owner);
    }
  }

 private:
  const neighbor_rule<T>& rule_;
  Norm norm_;
  std::uint32_t own_row_;
  shared_storage& shared_;
};

template <class T, class Norm, bool Filters>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::radius_warps))
    count_within(const search<T> job, const Norm norm, const std::uint32_t packet_size, const journal_shelf shelf,
                 std::uint32_t* const counts, std::uint32_t* const flags) {
  using tester_type = ball_tester<T, Norm, Filters>;
  __shared__ typename tester_type::shared_storage shared[tuning::warps_per_block];
  if (packet_start(packet_size) >= job.queries.rows) return;
  const query<T> own = load_packet(job, packet_start(packet_size), packet_size);
  const tester_type tester(job.rule, norm, own, shared[warp_in_block()]);
  journal record(shelf);

  // Hits are tallied in a byte for each step, so one sum over the warp also tells which steps had any.
  static_assert(gathering_steps <= 4);
  std::uint32_t count = 0;
  const auto measure = [&](std::uint32_t size, const step_owners& owners) {
    std::uint32_t lane_tally = 0;
    std::uint32_t own_tally = 0;
    const auto take = [&](std::uint32_t step, const key<T>& /*candidate*/, bool is_hit) {
      if (is_hit) lane_tally += 1U << (8 * step);
    };
    const auto finish = [&](std::uint32_t owner) {
      const std::uint32_t tally = warp_sum(lane_tally);
      if (lane_id() == owner) own_tally = tally;
      lane_tally = 0;
    };
    tester.test(size, owners, take, finish);
    step_owners with_hits{};
#pragma unroll
    for (std::uint32_t& lanes : with_hits.of) {
      lanes = ballot(own_tally % 256 != 0);
      count += own_tally % 256;
      own_tally /= 256;
    }
    record.end_gathering(with_hits);
  };
  walk_and_gather(job.index, norm, own, tester.ignores_query_point(), tester.gathered(), record, measure);
  record.close();
  if (own.row < job.queries.rows) counts[own.row] = count;
  if (own.has_bad_radius) atomicOr(flags, bad_radius);
}

/// Fills each row for as long as it has room. Hits are packed in shared memory first: device memory takes partly
/// written sectors at a fraction of its speed.
template <class T, class Norm, bool Filters>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::radius_warps))
    write_within(const search<T> job, const Norm norm, const std::uint32_t packet_size, const journal_shelf shelf,
                 const neighbor_rows<T> out) {
  using tester_type = ball_tester<T, Norm, Filters>;
  using buffer = key_buffer<T, tuning::gathered_per_lane>;
  __shared__ typename tester_type::shared_storage shared[tuning::warps_per_block];

  if (packet_start(packet_size) >= job.queries.rows) return;
  const journal record(shelf);
  const journal_entry own_entry = record.first_entries();
  const query<T> own = load_packet(job, packet_start(packet_size), packet_size);
  const tester_type tester(job.rule, norm, own, shared[warp_in_block()]);
  // The gathered points are in registers by the time that there are hits, which can take their place.
  buffer hits(*reinterpret_cast<typename buffer::shared_storage*>(tester.gathered()));

  std::int64_t cursor = own.is_active ? out.begin(own.row) : 0;
  auto room = static_cast<std::uint32_t>(own.is_active ? out.length(own.row) : 0);
  const std::uint32_t index_base = job.index_base(own.item);
  if (!any_lane(room != 0)) return;

  const auto take = [&](std::uint32_t /*step*/, const key<T>& candidate, bool is_hit) {
    hits.append(candidate, is_hit);
  };
  const auto finish = [&](std::uint32_t owner) {
    const std::uint32_t count = lesser(hits.size(), from_lane(room, owner));
    hits.write(out, from_lane(cursor, owner), count, from_lane(index_base, owner));
    hits.clear();
    cursor += lane_id() == owner ? count : 0;
    room -= lane_id() == owner ? count : 0;
  };
  const auto measure = [&](std::uint32_t size, const step_owners& owners) { tester.test(size, owners, take, finish); };
  if (record.replay(own_entry, job.index, tester.gathered(), measure)) return;
  no_journal unrecorded;
  walk_and_gather(job.index, norm, own, tester.ignores_query_point(), tester.gathered(), unrecorded, measure);
}

}  // namespace ragged3d::detail::gpu
