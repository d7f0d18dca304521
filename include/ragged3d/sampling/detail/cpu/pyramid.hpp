#pragma once

// Farthest point sampling on the CPU. Over an item's points, in spatial order, stand levels of boxes, each around 32
// entries of the level below and with the best claim among them. A sample descends only into the boxes that it can
// change, and the best claim of all comes back up.

#include <cstdint>

#include "ragged3d/core/detail/simd/vectors.hpp"
#include "ragged3d/neighbors/detail/cpu/kernels.hpp"
#include "ragged3d/sampling/detail/farthest.hpp"

namespace ragged3d::detail::cpu {

/// Entries by column. For points, `low` and `high` are the same arrays.
template <class T>
struct level {
  xyz<T*> low;
  xyz<T*> high;
  reach_t<T>* reaches;
  reach_t<T>* rows;
  std::uint32_t size;

  static level carve(carver& memory, std::int64_t entries, bool are_points) {
    const auto corner = [&] {
      return xyz<T*>{memory.take<T>(entries), memory.take<T>(entries), memory.take<T>(entries)};
    };
    const xyz<T*> low = corner();
    return {low, are_points ? low : corner(), memory.take<reach_t<T>>(entries), memory.take<reach_t<T>>(entries), 0};
  }

  [[nodiscard]] level part(std::uint32_t first, std::uint32_t count) const {
    return {{low.x + first, low.y + first, low.z + first},
            {high.x + first, high.y + first, high.z + first},
            reaches + first,
            rows + first,
            count};
  }

  void store(std::uint32_t i, const box<T>& bounds, claim<T> best) const {
    low.x[i] = bounds.low.x;
    low.y[i] = bounds.low.y;
    low.z[i] = bounds.low.z;
    high.x[i] = bounds.high.x;
    high.y[i] = bounds.high.y;
    high.z[i] = bounds.high.z;
    store(i, best);
  }

  void store(std::uint32_t i, claim<T> best) const {
    reaches[i] = best.reach;
    rows[i] = best.row;
  }

  /// Around the entries that are not out, and with the lowest of their rows.
  [[nodiscard]] summary<T> summarize(range entries) const {
    summary<T> all;
    for (std::uint32_t i = entries.begin; i < entries.end; ++i) {
      if (reaches[i] < 0) continue;
      all.include(
          {{{low.x[i], low.y[i], low.z[i]}, {high.x[i], high.y[i], high.z[i]}}, static_cast<std::uint32_t>(rows[i])});
    }
    return all;
  }

  [[nodiscard]] range group(std::uint32_t number) const {
    return {number * fan_out, lesser((number + 1) * fan_out, size)};
  }
};

template <class T>
struct pyramid {
  /// An item has at most so few boxes for its points.
  static constexpr std::uint32_t points_per_box = 8;

  level<T> levels[7];
  int top = 0;  ///< The first level with one group.

  /// `points` and `boxes` are the whole batch's.
  pyramid(const point<T>* sorted, range rows, const level<T>& points, const level<T>& boxes) {
    levels[0] = points.part(rows.begin, rows.size());
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      const point<T> p = sorted[rows.begin + i];
      levels[0].store(i, {p.at, p.at}, {first_reach(p), static_cast<std::uint32_t>(p.row)});
    }
    for (std::uint32_t first = rows.begin / points_per_box; levels[top].size > fan_out; first += levels[top].size) {
      const level<T>& below = levels[top];
      const level<T>& above = levels[++top] = boxes.part(first, divide_up(below.size, fan_out));
      for (std::uint32_t i = 0; i < above.size; ++i) {
        const summary<T> content = below.summarize(below.group(i));
        const auto reach = content.is_empty() ? out_of_reach : static_cast<reach_t<T>>(infinity_bits<T>);
        above.store(i, content.bounds, {reach, content.lowest_row});
      }
    }
  }

  /// Before the first sample; no_row if there is none.
  [[nodiscard]] std::uint32_t first_finite_row() const {
    return levels[top].summarize(levels[top].group(0)).lowest_row;
  }
};

}  // namespace ragged3d::detail::cpu

#define RAGGED3D_SIMD_SOURCE "ragged3d/sampling/detail/cpu/pyramid.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
