#pragma once

// The warps of by_tile.cuh that multiply the stages, and store the sums.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/tile_memory.cuh"
#include "ragged3d/convolution/detail/gpu/wgmma.cuh"

namespace ragged3d::detail::gpu {

/// A warp of a crew.
template <class Memory, class Plan>
class multiplier {
 public:
  RAGGED3D_DEVICE multiplier(const Plan& plan, Memory& memory, std::uint32_t warp)
      : plan_(plan),
        memory_(memory),
        warp_(warp),
        legs_(memory.legs),
        in_(memory.stages),
        left_(memory.stages.slots[0].features + warp / 4 * parts * Memory::part_rows),
        right_(memory.stages.slots[0].filters) {}

  RAGGED3D_DEVICE void run() {
    const std::uint32_t live_rows = plan_.out.live_rows();
    for (;; legs_.release()) {
      part_sums sums[parts] = {};
      for (;; legs_.release()) {
        // Shuffles tell the compiler that all lanes agree, so that it keeps the loops' state in uniform registers.
        const auto orders = words_from_lane(load_whole(legs_.await_filled().of_crews + warp_ / 4), 0);
        if (orders.kind == Memory::leg::ends_work) return;
        add_leg(sums, orders);
        if (orders.kind == Memory::leg::ends_unit) break;
      }
      write(sums, legs_.slot(), live_rows);
    }
  }

 private:
  static constexpr std::uint32_t parts = Memory::crew_parts;
  using part_sums = float[Memory::columns / 8][4];

  RAGGED3D_DEVICE void add_leg(part_sums (&sums)[parts], const typename Memory::leg::orders& orders) {
    const std::uint32_t stages = step_shape{plan_.scratch.filters.chunks}.stages();
#pragma unroll 1
    for (std::uint32_t step = 0; step < orders.steps; ++step) {
      const bool has_first = (orders.steps_of_parts[0] >> step & 1U) != 0;
      const bool has_second = (orders.steps_of_parts[1] >> step & 1U) != 0;
      std::uint32_t left = stages;
#pragma unroll 1
      do {
        memory_.relayed[in_.place()].await(in_.parity());
        add_stage(sums, has_first, has_second);
        in_.release();
      } while (--left != 0);
    }
  }

  RAGGED3D_DEVICE void add_stage(part_sums (&sums)[parts], bool has_first, bool has_second) const {
    if constexpr (Memory::product::has_remainders) {
      if (has_first) add_with_remainders(sums[0], 0);
      if (has_second) add_with_remainders(sums[1], 1);
    } else if (has_first && has_second) {
      run_products(sums, [&] {
        start_part(sums, 0);
        start_part(sums, 1);
      });
    } else if (has_first) {
      run_products(sums, [&] { start_part(sums, 0); });
    } else if (has_second) {
      run_products(sums, [&] { start_part(sums, 1); });
    }
  }

  /// In packs, from the first stage to this one.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t stage_offset() const {
    return in_.place() * (sizeof(typename Memory::stage) / pack_bytes);
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint64_t filters_from(std::uint32_t pack, std::uint32_t layer = 0) const {
    const std::uint32_t half = 2 * layer + pack / quad_size;
    return right_.from(stage_offset() + half * Memory::columns * quad_size + pack % quad_size);
  }

  RAGGED3D_DEVICE void start_part(part_sums (&sums)[parts], std::uint32_t part) const {
#pragma unroll
    for (std::uint32_t pack = 0; pack < Memory::packs; pack += 2) {
      start_product<typename Memory::product::feature>(
          sums[part], left_.from(stage_offset() + part * Memory::part_rows * Memory::packs + pack), filters_from(pack));
    }
  }

  /// The three products of products.cuh. The features pass through registers, where their remainders are taken.
  RAGGED3D_DEVICE void add_with_remainders(part_sums& sums, std::uint32_t part) const {
    constexpr std::uint32_t depths = Memory::packs / 2;
    const std::uint32_t row = (warp_ / 4 * parts + part) * Memory::part_rows + warp_ % 4 * 16 + lane_id() % 16;
    const std::uint32_t first_pack = shared_address(&in_.slot().features[row][lane_id() / 16 ^ row % 8]);
    feature_pack<float> lefts[depths];
    feature_pack<float> remainders[depths];
#pragma unroll
    for (std::uint32_t i = 0; i < depths; ++i) lefts[i] = load_left(first_pack ^ 2 * i * pack_bytes);
#pragma unroll
    for (std::uint32_t i = 0; i < depths; ++i) pin(remainders[i] = remainder_of(lefts[i]));

    part_sums own[1];
    run_products(own, [&] {
#pragma unroll
      for (std::uint32_t i = 0; i < depths; ++i) {
        start_product(own[0], remainders[i], filters_from(2 * i), /*is_first=*/i == 0);
        start_product(own[0], lefts[i], filters_from(2 * i, 1), false);
      }
#pragma unroll
      for (std::uint32_t i = 0; i < depths; ++i) start_product(own[0], lefts[i], filters_from(2 * i), false);
    });
#pragma unroll
    for (std::uint32_t i = 0; i < Memory::columns / 2; ++i) sums[i / 4][i % 4] += own[0][i / 4][i % 4];
  }

  RAGGED3D_DEVICE void write(const part_sums (&sums)[parts], const typename Memory::leg& leg,
                             std::uint32_t live_rows) const {
    const conv_unit unit = leg.unit;
    const auto row_at = [&](std::uint32_t in_tile) {
      const std::uint32_t slot = unit.rows * Memory::rows + in_tile;
      const std::uint32_t ordered = leg.target_rows[in_tile];
      return plan_.table.targets.has_entry(slot) ? ordered : slot;
    };
#pragma unroll
    for (std::uint32_t part = 0; part < parts; ++part) {
      // Its rows of the product are 16 * (warp % 4) + quad and 8 more, which the gatherers filled from these slots.
      const std::uint32_t first = (warp_ / 4 * parts + part) * Memory::part_rows + 8 * quad_id() + warp_ % 4 * 2;
      plan_.hand_in(sums[part], unit, {row_at(first), row_at(first + 1)}, live_rows);
    }
  }

  const Plan& plan_;
  Memory& memory_;
  std::uint32_t warp_;
  typename Memory::leg_ring::cursor legs_;
  typename Memory::stage_ring::cursor in_;
  shared_matrix<Memory::packs * pack_bytes> left_;  ///< Both of the first stage.
  shared_matrix<chunk_bytes> right_;
};

}  // namespace ragged3d::detail::gpu
