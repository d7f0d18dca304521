#pragma once

// What the warps of by_tile.cuh hand each other in shared memory.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/conv_plan.cuh"
#include "ragged3d/convolution/detail/gpu/hopper.cuh"

namespace ragged3d::detail::gpu {

/// A stage has two halves, each a chunk deep. They are two chunks of one tap, or, where that would often leave one
/// empty, the same chunk of two taps. A step is those one or two taps.
struct step_shape {
  std::uint32_t chunks;

  [[nodiscard]] RAGGED3D_DEVICE bool has_two_taps() const { return chunks == 1 || chunks == 3; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t steps_for(std::uint32_t taps) const {
    return has_two_taps() ? divide_up(taps, 2U) : taps;
  }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t stages() const { return has_two_taps() ? chunks : divide_up(chunks, 2U); }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t chunk_of(std::uint32_t stage, std::uint32_t half) const {
    return has_two_taps() ? stage : 2 * stage + half;
  }
};

template <class Product, std::uint32_t Columns>
struct tile_memory {
  using product = Product;
  static constexpr std::uint32_t columns = Columns;
  /// The filters, and perhaps their remainders.
  static constexpr std::uint32_t layers = Product::has_remainders ? 2 : 1;
  static constexpr std::uint32_t rows = step_table::tile_rows;
  static constexpr std::uint32_t packs = 2 * quad_size;
  /// The rows of one wgmma. A crew has two such parts of the tile.
  static constexpr std::uint32_t part_rows = 64;
  static constexpr std::uint32_t parts = rows / part_rows;
  static constexpr std::uint32_t crew_parts = 2;
  static constexpr std::uint32_t crews = parts / crew_parts;
  static constexpr std::uint32_t crew_warps = 4 * crews;
  static constexpr std::uint32_t gatherers = 2 * parts;
  /// The planner, the loader, the relay, and an idle warp that makes up the four.
  static constexpr std::uint32_t threads = (crew_warps + gatherers + 4) * warp_size;
  /// A thread's at launch, and once the other warps have passed some to the crews.
  static constexpr int launch_registers = 96;
  static constexpr int crew_registers = 168;
  static constexpr int helper_registers = 48;
  static_assert(crew_warps * crew_registers + (gatherers + 4) * helper_registers <=
                threads / warp_size * launch_registers);

  /// Slot 8a + b of a part is in its row 8b + a. The eight slots of a gathering lane then have one swizzle.
  struct alignas(1024) stage {
    uint4 features[rows][packs];
    uint4 filters[layers][2][Columns * quad_size];
  };

  /// For the gatherers, the loader and the relay: some taps of a unit, which make whole steps.
  struct alignas(16) tap_batch {
    static constexpr std::uint32_t capacity = 4;
    static_assert(capacity % 2 == 0, "a step may have two taps");
    struct alignas(8) entry {
      std::uint32_t tap;
      std::uint32_t groups;  ///< Those that have any source.
    };

    std::int32_t sources[capacity][rows];
    entry entries[capacity];
    std::uint32_t size;  ///< 0 once the work is over.
    std::uint32_t first_column;
  };

  /// For the crews: the steps of a unit within 32 taps.
  struct alignas(16) leg {
    enum kinds : std::uint32_t { goes_on, ends_unit, ends_work };

    struct alignas(16) orders {
      kinds kind;
      std::uint32_t steps;
      std::uint32_t steps_of_parts[crew_parts];  ///< As bits, those in which it has any source.
    };

    std::uint32_t target_rows[rows];  ///< If the table has an order.
    orders of_crews[crews];
    conv_unit unit;
  };

  static constexpr std::uint32_t stage_count = 200 * 1024 / sizeof(stage);
  using stage_ring = ring<stage, stage_count>;
  static constexpr std::uint32_t leg_count = 5;
  using leg_ring = ring<leg, leg_count>;
  static constexpr std::uint32_t most_bytes = 227 * 1024;
  static constexpr std::uint32_t spare_bytes =
      most_bytes - sizeof(stage_ring) - sizeof(leg_ring) - stage_count * sizeof(phase_barrier);
  static constexpr std::uint32_t batch_count = spare_bytes / sizeof(ring<tap_batch, 1>);
  using batch_ring = ring<tap_batch, batch_count>;
  static_assert(batch_count >= 2, "the planner waits for all but one");

  stage_ring stages;
  batch_ring batches;
  leg_ring legs;
  phase_barrier relayed[stage_count];  ///< The crews wait for these, and not for the stages' own.

  /// The whole block calls it. A warp sets up barriers one at a time, so each takes only a few.
  RAGGED3D_DEVICE void initialize(std::uint32_t warp) {
    constexpr std::uint32_t last_warp = threads / warp_size - 1;
    static_assert(stage_count + leg_count <= last_warp && batch_count <= last_warp);
    if (lane_id() == 0) {
      stages.initialize(warp, gatherers * warp_size + 1, crew_warps);
      if (warp < stage_count) relayed[warp].initialize(1);
      legs.initialize(warp - stage_count, 1, crew_warps);
      batches.initialize(last_warp - warp, 1, gatherers + 2);
      fence_for_async_units();
    }
    __syncthreads();
  }

  RAGGED3D_DEVICE static bool has_part(std::uint32_t groups, std::uint32_t part) {
    constexpr std::uint32_t part_groups = part_rows / warp_size;
    return (groups >> part * part_groups & low_bits(part_groups)) != 0;
  }
};

}  // namespace ragged3d::detail::gpu
