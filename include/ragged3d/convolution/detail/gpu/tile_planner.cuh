#pragma once

// The warp of by_tile.cuh that claims units, and works out all that the others need to know of them.

#include <cstdint>
#include <cuda/std/utility>

#include "ragged3d/convolution/detail/gpu/tile_memory.cuh"

namespace ragged3d::detail::gpu {

template <class Memory, class Plan>
class tile_planner {
 public:
  RAGGED3D_DEVICE tile_planner(const Plan& plan, Memory& memory)
      : plan_(plan), units_(plan.table.tiles() * plan.units_a_row()), batches_(memory.batches), legs_(memory.legs) {}

  /// Units differ tenfold in their steps, so blocks claim them as they go. Where each block has many, it claims two
  /// ahead, since a short one takes less time than a claim and a fetch.
  RAGGED3D_DEVICE void run() {
    const bool has_many = units_ > 8 * gridDim.x;
    bool is_ahead = false;
    std::uint32_t claimed = 0;
    for (fetched_unit current = fetch(blockIdx.x), following; current.number < units_; current = following) {
      if (is_ahead) following = fetch(gridDim.x + from_lane(cuda::std::exchange(claimed, claim()), 0));
      for (std::uint32_t first_tap = 0; first_tap < plan_.table.taps; first_tap += warp_size) {
        const lane_taps taps(first_tap, first_tap == 0 ? current.groups : groups_of(current.work, first_tap));
        send_leg(current.work, taps);
        send_batches(current.work, taps);
      }
      if (is_ahead) continue;
      await_previous_kernel();
      // Where it has few, it claims as late as it can, when it is known which block is least busy.
      if (!has_many) batches_.await_all_but(step_shape{plan_.scratch.filters.chunks}.has_two_taps() ? 1 : 0);
      following = fetch(gridDim.x + from_lane(claim(), 0));
      if (has_many) claimed = claim();
      is_ahead = has_many;
    }
    if (lane_id() != 0) return;
    for (auto& orders : legs_.await_empty().of_crews) orders.kind = Memory::leg::ends_work;
    legs_.filled().arrive();
    batches_.await_empty().size = 0;
    batches_.filled().arrive();
  }

 private:
  struct fetched_unit {
    std::uint32_t number;
    conv_unit work;
    std::uint32_t groups;  ///< Of the tap that has this lane's number.
  };

  /// 32 taps of a unit. Each lane answers for one.
  struct lane_taps {
    std::uint32_t first;
    std::uint32_t groups;  ///< Of this lane's.
    std::uint32_t count;   ///< Of those that have any group.
    std::uint32_t rank;    ///< This lane's among those.

    RAGGED3D_DEVICE lane_taps(std::uint32_t first_tap, std::uint32_t own_groups)
        : first(first_tap), groups(own_groups) {
      const std::uint32_t present = ballot(groups != 0);
      count = count_bits(present);
      rank = rank_among(present);
    }
  };

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t claim() const {
    return lane_id() == 0 ? atomicAdd(plan_.scratch.claimed_units, 1U) : 0;
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t groups_of(const conv_unit& work, std::uint32_t first_tap) const {
    const std::uint32_t tap = first_tap + lane_id();
    return plan_.scratch.slices.has(work.slice, tap) ? plan_.table.groups_of(work.rows, tap) : 0;
  }

  [[nodiscard]] RAGGED3D_DEVICE fetched_unit fetch(std::uint32_t number) const {
    const conv_unit work = plan_.unit_at(lesser(number, units_ - 1));
    return {number, work, groups_of(work, 0)};
  }

  RAGGED3D_DEVICE void send_leg(const conv_unit& work, const lane_taps& taps) {
    const step_shape shape{plan_.scratch.filters.chunks};
    typename Memory::leg& leg = legs_.await_empty();
    typename Memory::leg::orders orders[Memory::crews] = {};
#pragma unroll
    for (std::uint32_t part = 0; part < Memory::parts; ++part) {
      auto& own = orders[part / Memory::crew_parts];
      own.kind = taps.first + warp_size >= plan_.table.taps ? leg.ends_unit : leg.goes_on;
      own.steps = shape.steps_for(taps.count);
      own.steps_of_parts[part % Memory::crew_parts] =
          warp_or(Memory::has_part(taps.groups, part) ? 1U << (shape.steps_for(taps.rank + 1) - 1) : 0);
    }
    if (lane_id() == 0) {
#pragma unroll
      for (std::uint32_t crew = 0; crew < Memory::crews; ++crew) leg.of_crews[crew] = orders[crew];
      leg.unit = work;
      const std::uint32_t* const order = plan_.table.targets.order;
      legs_.filled().arrive_announcing(order != nullptr ? sizeof(leg.target_rows) : 0);
      if (order != nullptr) {
        legs_.filled().copy(leg.target_rows, order + work.rows * Memory::rows, sizeof(leg.target_rows));
      }
    }
    legs_.advance();
  }

  RAGGED3D_DEVICE void send_batches(const conv_unit& work, const lane_taps& taps) {
    using tap_batch = typename Memory::tap_batch;
#pragma unroll 1
    for (std::uint32_t first = 0; first < taps.count; first += tap_batch::capacity, batches_.advance()) {
      tap_batch& batch = batches_.await_empty();
      constexpr std::uint32_t bytes = sizeof(batch.sources[0]);
      if (taps.groups != 0 && taps.rank - first < batch.capacity) {
        const std::uint32_t tap = taps.first + lane_id();
        batch.entries[taps.rank - first] = {tap, taps.groups};
        batches_.filled().copy(batch.sources[taps.rank - first], plan_.table.sources_of(work.rows, tap), bytes);
      }
      __syncwarp();
      if (lane_id() != 0) continue;
      const std::uint32_t size = lesser(taps.count - first, tap_batch::capacity);
      batch.size = size;
      batch.first_column = work.column_tile * Memory::columns;
      batches_.filled().arrive_announcing(size * bytes);
    }
  }

  const Plan& plan_;
  std::uint32_t units_;
  typename Memory::batch_ring::cursor batches_;
  typename Memory::leg_ring::cursor legs_;
};

}  // namespace ragged3d::detail::gpu
