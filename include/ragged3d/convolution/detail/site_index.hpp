#pragma once

// From coordinates to rows, and so from a row on one side of a convolution to its partners on the other.

#include <cstdint>

#include "ragged3d/convolution/detail/bricks.hpp"

namespace ragged3d::detail {

struct site_index {
  brick_table table;
  std::uint32_t* rows;  ///< In the order of the bricks and their cells.

  static site_index carve(carver& memory, const coords_view& sites, fault if_bad_splits) {
    return {brick_table::carve(memory, sites, if_bad_splits, 1), memory.take<std::uint32_t>(sites.rows)};
  }

  /// With duplicates, which it flags, a cell gets any one of its rows.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Team>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void build(Team& team) const {
    const auto place_rows = [&](const auto& cells_before) {
      if (cells_before.total != table.live_rows() && !team.go_on_despite(repeated_site)) return;
      team.for_each(table.live_rows(), [&](std::uint32_t row) {
        brick& owner = table.offers[table.offers[row].owner];
        const std::uint32_t base = cells_before[owner.lowest_offer];
        if (owner.lowest_offer == row) owner.base = base;
        reach{}.for_each_brick(site_of(table.sites, row),
                               [&](const brick_reach& own) { rows[base + owner.rank_of(own.cells())] = row; });
      });
    };
    table.fill(team, reach{}, [](const site& /*from*/, bool /*is_clipped*/) {}, place_rows);
  }
};

/// One direction of a map, in which features go from sources to targets.
struct link_finder {
  site_index targets;
  site_index sources;
  reach rule;  ///< From a target to its sources.

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t rows() const {
    return static_cast<std::uint32_t>(targets.table.sites.rows);
  }

  /// Calls visit(tap, source) at most once for each tap.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Visit>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void for_each_link(std::uint32_t target, const Visit& visit) const {
    if (target >= targets.table.live_rows()) return;
    const range item_rows = sources.table.rows_of(targets.table.item_of(target));
    if (item_rows.size() == 0) return;
    rule.for_each_brick(site_of(targets.table.sites, target), [&](const brick_reach& part) {
      const brick* const found = sources.table.find(item_rows, part.brick());
      if (found == nullptr) return;
      const brick held = *found;
      for (std::uint64_t cells = held.cells & part.cells(); cells != 0; cells &= cells - 1) {
        visit(rule.tap_of(part, lowest_bit64(cells)), sources.rows[held.base + held.rank_of(cells & (0 - cells))]);
      }
    });
  }
};

}  // namespace ragged3d::detail
