#pragma once

// Puts a cloud in spatial order by stable counting sorts: a run of more than `fan_out` points is divided among the
// cells of a cell_grid, again and again. What is done to a run follows from its points alone, so the order is the same
// for any number of threads.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/cell_grid.hpp"
#include "ragged3d/neighbors/detail/grouping.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::cpu {

/// The finest grid. Its counters fit the first-level cache.
inline constexpr int most_cell_bits = 12;
inline constexpr std::uint32_t most_cells = (1U << most_cell_bits) + 1;

/// Points in one task. A run of several chunks is divided by all the threads together.
inline constexpr std::uint32_t sort_chunk = 4096;
inline constexpr std::uint32_t most_shares = 32;

template <class T>
struct sort_scratch {
  point<T>* copies;
  std::uint16_t* cells;
  depth_t* depths;
  std::uint32_t* counters;      ///< most_cells for each share of a run.
  range* shared_runs;           ///< A stack of the runs that wait for all the threads.
  std::uint32_t* first_starts;  ///< For each chunk, where the first run in it starts.

  static sort_scratch carve(carver& memory, std::int64_t rows) {
    const std::int64_t chunk_count = rows / sort_chunk + 1;
    return {memory.take<point<T>>(rows),
            memory.take<std::uint16_t>(rows),
            memory.take<depth_t>(rows + 1),
            memory.take<std::uint32_t>(lesser<std::int64_t>(chunk_count, most_shares) * most_cells),
            memory.take<range>(chunk_count),
            memory.take<std::uint32_t>(chunk_count)};
  }
};

/// Every spread() of one axis of a cell_grid.
class spread_table {
 public:
  template <class Axis>
  void fill(const Axis& axis) {
    for (std::uint32_t step = 0, share = 0; step <= axis.last_step; ++step) {
      shares_[step] = static_cast<std::uint16_t>(share);
      share = (share - axis.cell_bits) & axis.cell_bits;  // Adds 1, carrying across the other axes' bits.
    }
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t spread(std::uint32_t step) const { return shares_[step]; }

 private:
  std::uint16_t shares_[most_cells - 1];
};

/// The steps of one counting sort of one run. Each works on a part of the run, so that threads can share it.
template <class T>
class run_divider {
 public:
  static summary<T> measure(const point<T>* points, range part) {
    summary<T> content;
    for (std::uint32_t i = part.begin; i < part.end; ++i) {
      if (points[i].is_present()) content.include({{points[i].at, points[i].at}, no_row});
    }
    return content;
  }

  /// Sorts are stable, so the run's rows ascend.
  run_divider(point<T>* points, const sort_scratch<T>& scratch, range run, const box<T>& bounds)
      : points_(points),
        scratch_(scratch),
        run_(run),
        bits_(lesser(highest_bit(run.size()) - 1, most_cell_bits)),
        grid_(bounds, static_cast<std::uint32_t>(points[run.begin].row),
              static_cast<std::uint32_t>(points[run.end - 1].row), bits_) {
    spreads_.x.fill(grid_.axes().x);
    spreads_.y.fill(grid_.axes().y);
    spreads_.z.fill(grid_.axes().z);
  }

  [[nodiscard]] std::uint32_t cell_count() const { return (1U << bits_) + 1; }

  void count(range part, std::uint32_t* counters) const {
    std::fill_n(counters, cell_count(), 0);
    const cell_grid<T> grid = grid_;  // A copy, which the stores below cannot alias.
    for (std::uint32_t i = part.begin; i < part.end; ++i) {
      const std::uint32_t cell = grid.cell(points_[i], spreads_);
      scratch_.cells[i] = static_cast<std::uint16_t>(cell);
      ++counters[cell];
    }
    std::copy(points_ + part.begin, points_ + part.end, scratch_.copies + part.begin);
  }

  /// `cursors` says where the part's first point of each cell goes.
  void scatter(range part, std::uint32_t* cursors) const {
    for (std::uint32_t i = part.begin; i < part.end; ++i) points_[cursors[scratch_.cells[i]]++] = scratch_.copies[i];
  }

  /// Records the boundaries at which a leaf must end, and calls `divide_again` for each cell that is still too full.
  /// `ends` says where each cell ends.
  template <class DivideAgain>
  void mark_boundaries(const std::uint32_t* ends, const DivideAgain& divide_again) const {
    const std::uint32_t outer = greater(scratch_.depths[run_.begin], scratch_.depths[run_.end]);
    mark_halves(ends, 0, 2U << bits_, run_, outer, divide_again);
  }

 private:
  template <class DivideAgain>
  void mark_halves(const std::uint32_t* ends, std::uint32_t first_cell, std::uint32_t cells, range part,
                   std::uint32_t outer, const DivideAgain& divide_again) const {
    if (cells == 1 || first_cell == cell_count() - 1) return divide_again(part);
    const std::uint32_t middle_cell = first_cell + cells / 2;
    const range left{part.begin, ends[middle_cell - 1]};
    const range right{left.end, part.end};
    if (left.size() != 0 && right.size() != 0) {
      scratch_.depths[right.begin] = depth_between(first_cell, middle_cell, bits_, outer);
    }
    if (left.size() > fan_out) mark_halves(ends, first_cell, cells / 2, left, outer, divide_again);
    if (right.size() > fan_out) mark_halves(ends, middle_cell, cells / 2, right, outer, divide_again);
  }

  point<T>* points_;
  sort_scratch<T> scratch_;
  range run_;
  int bits_;
  cell_grid<T> grid_;
  xyz<spread_table> spreads_;
};

/// Turns the counts of `shares` parts of a run into the position of each part's first point in each cell.
inline void counts_to_cursors(std::uint32_t* counters, std::uint32_t shares, std::uint32_t cells, std::uint32_t begin) {
  for (std::uint32_t cell = 0; cell < cells; ++cell) {
    for (std::uint32_t share = 0; share < shares; ++share) {
      begin += std::exchange(counters[share * most_cells + cell], begin);
    }
  }
}

template <class T>
void divide_alone(point<T>* points, const sort_scratch<T>& scratch, range run) {
  const run_divider<T> divider(points, scratch, run, run_divider<T>::measure(points, run).bounds);
  std::uint32_t counters[most_cells];
  divider.count(run, counters);
  counts_to_cursors(counters, 1, divider.cell_count(), run.begin);
  divider.scatter(run, counters);
  divider.mark_boundaries(counters, [](range /*cell*/) {});
}

template <class T, class DivideAgain>
void divide_together(const cpu_context& ctx, point<T>* points, const sort_scratch<T>& scratch, range run,
                     const DivideAgain& divide_again) {
  const auto wanted_shares = static_cast<std::uint32_t>(greater(ctx.concurrency(), 1));
  const chunks shares{run, greater(sort_chunk, divide_up(run.size(), lesser(wanted_shares, most_shares)))};
  const auto counters_of = [&](std::uint32_t share) { return scratch.counters + std::size_t{share} * most_cells; };

  summary<T> contents[most_shares];
  for_each_chunk(ctx, shares,
                 [&](std::uint32_t share, range part) { contents[share] = run_divider<T>::measure(points, part); });
  for (std::uint32_t share = 1; share < shares.count(); ++share) contents[0].include(contents[share]);

  const run_divider<T> divider(points, scratch, run, contents[0].bounds);
  for_each_chunk(ctx, shares, [&](std::uint32_t share, range part) { divider.count(part, counters_of(share)); });
  counts_to_cursors(scratch.counters, shares.count(), divider.cell_count(), run.begin);
  for_each_chunk(ctx, shares, [&](std::uint32_t share, range part) { divider.scatter(part, counters_of(share)); });
  divider.mark_boundaries(counters_of(shares.count() - 1), divide_again);
}

/// Divides, with all the threads, every run that is too large a part of the whole to be left to one.
template <class T>
void divide_large_runs(const cpu_context& ctx, const sorted_cloud<T>& cloud, const sort_scratch<T>& scratch) {
  const auto threads = static_cast<std::uint32_t>(greater(ctx.concurrency(), 1));
  const std::uint32_t most_for_one = greater(4 * sort_chunk, cloud.starts[cloud.items] / threads / 2);
  std::uint32_t waiting = 0;
  const auto offer = [&](range run) {
    if (run.size() > most_for_one) scratch.shared_runs[waiting++] = run;
  };
  for (std::uint32_t item = 0; item < cloud.items; ++item) offer({cloud.starts[item], cloud.starts[item + 1]});
  while (waiting > 0) divide_together(ctx, cloud.points, scratch, scratch.shared_runs[--waiting], offer);
}

/// Finishes the sort. A task takes the runs that start in its chunk, to their ends.
template <class T>
void divide_small_runs(const cpu_context& ctx, const sorted_cloud<T>& cloud, const sort_scratch<T>& scratch) {
  const depth_t* const depths = scratch.depths;
  const auto next_boundary = [depths](std::uint32_t from, std::uint32_t limit) {
    while (from < limit && depths[from] == no_boundary) ++from;
    return from;
  };
  // The starts are found before any task marks a boundary in another's chunk.
  const chunks pieces{{0, cloud.starts[cloud.items]}, sort_chunk};
  for_each_chunk(ctx, pieces, [&](std::uint32_t chunk, range part) {
    scratch.first_starts[chunk] = next_boundary(part.begin, part.end);
  });
  for_each_chunk(ctx, pieces, [&](std::uint32_t chunk, range part) {
    std::uint32_t own_end = part.end;
    for (std::uint32_t begin = scratch.first_starts[chunk]; begin < own_end;) {
      const range run{begin, next_boundary(begin + 1, pieces.whole.end)};
      own_end = greater(own_end, run.end);
      if (run.size() > fan_out) {
        divide_alone(cloud.points, scratch, run);
      } else {
        begin = run.end;
      }
    }
  });
}

/// Fills cloud.points and scratch.depths from `source`. cloud.starts must be there already.
template <class T>
void sort_cloud(const cpu_context& ctx, const points_view<T>& source, const sorted_cloud<T>& cloud,
                const sort_scratch<T>& scratch) {
  const std::uint32_t end = cloud.starts[cloud.items];
  for_each_chunk(ctx, {{0, end}, sort_chunk}, [&](std::uint32_t /*chunk*/, range part) {
    for (std::uint32_t row = part.begin; row < part.end; ++row) cloud.points[row] = read_point(source, row);
    std::fill(scratch.depths + part.begin, scratch.depths + part.end, no_boundary);
  });
  std::fill_n(cloud.points + end, fan_out, absent_point<T>(no_row));
  for (std::uint32_t item = 0; item <= cloud.items; ++item) scratch.depths[cloud.starts[item]] = item_boundary;

  divide_large_runs(ctx, cloud, scratch);
  divide_small_runs(ctx, cloud, scratch);
}

}  // namespace ragged3d::detail::cpu
