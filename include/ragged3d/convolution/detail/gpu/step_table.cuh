#pragma once

// What the GPU's engine reads of a map. Targets are put in order and cut into groups of 32 slots, one for each lane of
// a warp. Eight groups are a tile. A step is one tap of a group or a tile, and has a source for each slot.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

/// As a tap, the end of the steps.
inline constexpr std::uint32_t no_tap = UINT32_MAX;

struct target_order {
  std::uint32_t rows;
  std::uint32_t* order;      ///< Null for the rows' own.
  std::uint32_t* live_rows;  ///< One word, or null for all. Rows from there on belong to no batch item.

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t groups() const { return divide_up(rows, warp_size); }

  [[nodiscard]] RAGGED3D_DEVICE bool has_entry(std::uint32_t slot) const { return order != nullptr && slot < rows; }

  /// It is `rows` or more for a slot past the last.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t row_in(std::uint32_t slot) const {
    return has_entry(slot) ? order[slot] : slot;
  }
};

struct step_table {
  static constexpr std::uint32_t tile_groups = 8;
  static constexpr std::uint32_t tile_rows = tile_groups * warp_size;

  target_order targets;
  std::uint32_t taps;
  std::uint32_t* lanes;      ///< (groups, taps): those that have a source.
  std::uint8_t* group_sets;  ///< (tiles, taps): the groups that have lanes.
  std::int32_t* sources;     ///< (tiles, taps, tile_rows), with -1 for none. A step without groups is not written.

  /// With one or two taps there is little to gain by an order, and no room for it in 12 bytes a tap.
  static bool is_ordered(std::uint32_t taps) { return taps > 2; }

  static step_table carve(carver& memory, std::uint32_t rows, std::uint32_t taps) {
    const std::int64_t steps = std::int64_t{divide_up(rows, tile_rows)} * taps;
    return {{rows, is_ordered(taps) ? memory.take<std::uint32_t>(round_up(rows, tile_rows)) : nullptr,
             memory.take<std::uint32_t>(1)},
            taps,
            memory.take<std::uint32_t>(steps * tile_groups),
            memory.take<std::uint8_t>(steps),
            memory.take<std::int32_t>(steps * tile_rows)};
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t groups() const { return targets.groups(); }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t tiles() const { return divide_up(targets.rows, tile_rows); }

  /// Both are empty past the last tap.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t lanes_of(std::uint32_t group, std::uint32_t tap) const {
    return tap < taps ? lanes[group * taps + tap] : 0;
  }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t groups_of(std::uint32_t tile, std::uint32_t tap) const {
    return tap < taps ? group_sets[tile * taps + tap] : 0;
  }

  [[nodiscard]] RAGGED3D_DEVICE std::int32_t* sources_of(std::uint32_t tile, std::uint32_t tap) const {
    return sources + (tile * taps + tap) * tile_rows;
  }
  [[nodiscard]] RAGGED3D_DEVICE std::int32_t& own_source(std::uint32_t group, std::uint32_t tap) const {
    return sources_of(group / tile_groups, tap)[group % tile_groups * warp_size + lane_id()];
  }
};

/// Calls use(i, load(i)) for each bit i of `set`, which the whole warp has, with several loads in flight.
template <class Load, class Use>
RAGGED3D_DEVICE void for_each_loaded(std::uint32_t set, const Load& load, const Use& use) {
  constexpr int in_flight = 8;
  while (set != 0) {
    decltype(load(0)) loaded[in_flight];
    std::uint32_t ahead = set;
#pragma unroll
    for (int i = 0; i < in_flight; ++i, ahead &= ahead - 1) {
      if (ahead != 0) loaded[i] = load(lowest_bit(ahead));
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i, set &= set - 1) {
      if (set != 0) use(lowest_bit(set), loaded[i]);
    }
  }
}

/// What map_steps and edge_steps give a warp.
template <class W>
struct step {
  std::uint32_t tap;
  std::int32_t source;  ///< This lane's, or -1.
  W weight;
};

}  // namespace ragged3d::detail::gpu
