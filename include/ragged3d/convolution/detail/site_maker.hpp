#pragma once

// The cells that given sites reach, as new sites.

#include <cstdint>

#include "ragged3d/convolution/detail/bricks.hpp"

namespace ragged3d::detail {

struct site_maker {
  brick_table table;
  reach rule;
  bool has_shape;
  site given_shape;  ///< With a shape, the given sites must lie in this.
  std::int64_t* row_splits;
  std::int64_t capacity;
  std::int64_t* needed;   ///< May be null.
  std::uint32_t* report;  ///< The number of new sites, and a word for the back end.

  /// Numbers the new sites, and writes the row splits. With bad splits it makes none.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Team>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void count(Team& team) const {
    const auto check = [&](const site& from, bool is_clipped) {
      if (has_shape ? !is_inside(from) : is_clipped) team.flag(has_shape ? site_outside_grid : site_overflow);
    };
    bool is_counted = false;
    table.fill(team, rule, check, [&](const auto& cells_before) {
      is_counted = true;
      const std::uint32_t rows = table.live_rows();
      team.for_each(rows, [&](std::uint32_t row) {
        std::uint32_t base = cells_before[row];
        table.for_each_opened_by(row, [&](brick& opened) {
          opened.base = base;
          base += count_bits64(opened.cells);
        });
      });
      write_splits(team, [&](std::uint32_t item) {
        return table.starts[item] < rows ? cells_before[table.starts[item]] : cells_before.total;
      });
    });
    if (!is_counted) write_splits(team, [](std::uint32_t /*item*/) { return 0U; });
  }

 private:
  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_inside(const site& from) const {
    bool holds = true;
    for (int axis = 0; axis < 3; ++axis) holds &= from.at[axis] >= 0 && from.at[axis] < given_shape.at[axis];
    return holds;
  }

  RAGGED3D_CALLS_EITHER_SIDE
  template <class Team, class SitesBefore>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void write_splits(Team& team, const SitesBefore& sites_before) const {
    if (team.has_failed()) return;
    team.for_each(table.items() + 1, [&](std::uint32_t item) {
      const std::uint32_t before = sites_before(item);
      row_splits[item] = lesser<std::int64_t>(before, capacity);
      if (item != table.items()) return;
      *report = before;
      if (needed != nullptr) *needed = before;
      if (before > capacity) team.flag(output_overflow);
    });
  }
};

/// The work for each given row and each row of the output, once the sites are counted.
struct site_writer {
  brick_table table;
  const std::uint32_t* total;
  std::int32_t* coords;
  std::uint32_t capacity;

  [[nodiscard]] std::uint32_t count() const { return greater(static_cast<std::uint32_t>(table.sites.rows), capacity); }

  RAGGED3D_HOST_DEVICE fault operator()(std::uint32_t i) const {
    const int dims = table.sites.dims;
    if (i >= *total && i < capacity) store(coords + std::int64_t{i} * dims, dims, {{-1, -1, -1}});
    if (i >= table.live_rows()) return no_fault;
    table.for_each_opened_by(i, [&](const brick& opened) {
      const brick held = opened;
      std::uint32_t row = held.base;
      for (std::uint64_t cells = held.cells; cells != 0 && row < capacity; cells &= cells - 1, ++row) {
        store(coords + std::int64_t{row} * dims, dims, held.site_at(lowest_bit64(cells)));
      }
    });
    return no_fault;
  }

 private:
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE static void store(std::int32_t* to, int dims, const site& made) {
    to[0] = made.at[0];
    if (dims > 1) to[1] = made.at[1];
    if (dims > 2) to[2] = made.at[2];
  }
};

}  // namespace ragged3d::detail
