#pragma once

// Puts a cloud in spatial order by rounds of counting sorts. In each round, every run of more than `fan_out` points is
// divided among the cells of its own cell_grid. Atomics decide the order within a cell, so a run that is small enough
// is finally ordered by row, which makes the result repeatable.
//
// Tables for a run are found from where the run lies, so none is allocated: a run has its share of the counters, and no
// two runs that are being divided begin within `fan_out` of each other.

#include <cstdint>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/cell_grid.hpp"
#include "ragged3d/neighbors/detail/gpu/extent.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/tuning.cuh"
#include "ragged3d/neighbors/detail/grouping.hpp"

namespace ragged3d::detail::gpu {

struct alignas(8) row_in_cell {
  std::uint32_t row;
  std::uint32_t cell;
};

/// A point between counting and moving.
struct alignas(16) moving_point {
  row_in_cell destination;
  std::uint32_t rank;         ///< Where in its cell it goes.
  std::uint32_t padding = 0;  ///< Written too, so that whole sectors are.
};

/// One element for each position, unless noted.
template <class T>
struct sort_scratch {
  row_in_cell* placed;  ///< The point at this position, and its cell in the last round.
  range* runs;
  std::uint32_t* cell_counts;  ///< cells_per_point() for each position.
  std::uint32_t* cell_sums;    ///< As many.
  extent<T>* extents;          ///< One for every `fan_out` positions.
  depth_t* depths;

  RAGGED3D_HOST_DEVICE static std::uint32_t cells_per_point(std::int64_t rows) {
    return rows <= tuning::most_finely_sorted_points ? tuning::fine_cells_per_point : 1;
  }

  /// It serves any smaller cloud too.
  static sort_scratch carve(carver& memory, std::int64_t rows) {
    const auto finely_sorted = lesser<std::int64_t>(rows, tuning::most_finely_sorted_points);
    const std::int64_t cells = greater(rows, finely_sorted * cells_per_point(finely_sorted));
    return {memory.take<row_in_cell>(rows),
            memory.take<range>(rows),
            memory.take<std::uint32_t>(cells),
            memory.take<std::uint32_t>(cells),
            memory.take<extent<T>>(rows / fan_out + 1),
            memory.take<depth_t>(rows + 1)};
  }
};

template <class T>
class cloud_sorter {
 public:
  /// The extent of a run that covers a block's whole share is gathered here first. Otherwise every warp of the device
  /// would queue for the same word.
  struct shared_storage {
    extent<T> gathered;
    extent<T>* destination;
  };

  RAGGED3D_DEVICE cloud_sorter(grid_team& team, shared_storage& shared, const points_view<T>& source,
                               const sorted_cloud<T>& cloud, const sort_scratch<T>& scratch)
      : team_(team), shared_(shared), source_(source), cloud_(cloud), scratch_(scratch) {}

  /// Fills the cloud and scratch.depths, synchronises, and returns the number of sorted points. Bad row splits set
  /// `fault` in `flags`, and every item is then empty.
  RAGGED3D_DEVICE std::uint32_t sort(std::uint32_t fault, std::uint32_t* flags) {
    clear_extents(cloud_.rows);
    if (!team_.copy_starts(source_.batch, source_.rows, cloud_.starts, fault, flags)) return 0;
    size_ = cloud_.starts[cloud_.items];
    bool has_long_runs = settle([&](std::uint32_t position) { return enter_item(position); });
    for (std::uint32_t round = 0; has_long_runs; ++round) {
      count_cells();
      team_.sync();
      clear_extents(size_);
      const auto sums = team_.scan(size_ * density(), warp_size, {scratch_.cell_sums},
                                   [&](std::uint32_t i) { return scratch_.cell_counts[i]; });
      move_points(sums);
      team_.sync();
      has_long_runs = settle([&](std::uint32_t position) { return enter_cell(position, sums, round); });
    }
    return size_;
  }

 private:
  /// A point that has just arrived in a run. An empty run means that it did not move in this round.
  struct arrival {
    range run;
    std::uint32_t row;
  };

  RAGGED3D_DEVICE static bool is_long(range run) { return run.size() > fan_out; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t density() const { return sort_scratch<T>::cells_per_point(cloud_.rows); }
  [[nodiscard]] RAGGED3D_DEVICE range counters_of(range run) const {
    return {run.begin * density(), run.end * density()};
  }
  [[nodiscard]] RAGGED3D_DEVICE int cell_bits(range run) const { return highest_bit(counters_of(run).size() - 1); }

  /// A long run's part of the cloud is not written yet, and holds its points on the move.
  [[nodiscard]] RAGGED3D_DEVICE moving_point& moving(std::uint32_t position) const {
    return *reinterpret_cast<moving_point*>(cloud_.points + position);
  }

  RAGGED3D_DEVICE void clear_counters(std::uint32_t position) const {
#pragma unroll
    for (std::uint32_t i = 0; i < tuning::fine_cells_per_point; ++i) {
      if (i < density()) scratch_.cell_counts[position * density() + i] = 0;
    }
  }
  [[nodiscard]] RAGGED3D_DEVICE extent<T>* extent_of(range run) const { return scratch_.extents + run.begin / fan_out; }

  /// Calls work(position, whether it exists, its bit of busy_) with whole warps, except where no long run is left. A
  /// warp has the same positions in every round, so it can remember that in a register.
  template <class Work>
  RAGGED3D_DEVICE void for_each_busy(const Work& work) const {
    const range own = team_.share(size_);
    const int turns_per_bit_log2 = greater(highest_bit(own.size() / grid_team::block_threads | 1U) - 5, 0);
    std::uint32_t turn = 0;
    for (std::uint32_t i = own.begin + threadIdx.x; i - lane_id() < own.end; i += grid_team::block_threads, ++turn) {
      const std::uint64_t own_bit = std::uint64_t{1} << (turn >> turns_per_bit_log2);
      if ((busy_ & own_bit) != 0) work(i, i < own.end, own_bit);
    }
  }

  RAGGED3D_DEVICE void clear_extents(std::uint32_t positions) const {
    team_.for_each(positions / fan_out, [&](std::uint32_t i) { scratch_.extents[i] = extent<T>::empty(); });
  }

  /// The first runs are the batch items.
  [[nodiscard]] RAGGED3D_DEVICE arrival enter_item(std::uint32_t position) const {
    const std::uint32_t item = item_of_row(cloud_.starts, cloud_.items, position);
    const range run{cloud_.starts[item], cloud_.starts[item + 1]};
    scratch_.depths[position] = position == run.begin ? item_boundary : no_boundary;
    if (position == size_ - 1) scratch_.depths[size_] = item_boundary;
    scratch_.placed[position] = {position, 0};
    clear_counters(position);
    return {run, position};
  }

  /// Later runs are the cells of the round before.
  [[nodiscard]] RAGGED3D_DEVICE arrival enter_cell(std::uint32_t position, const grid_team::prefix_sums& sums,
                                                   std::uint32_t round) const {
    const range parent = scratch_.runs[position];
    const row_in_cell own = scratch_.placed[position];
    const std::uint32_t cell_before = scratch_.placed[position == 0 ? 0 : position - 1].cell;
    if (!is_long(parent)) return {};
    const range counters = counters_of(parent);
    const std::uint32_t base = parent.begin - sums[counters.begin];
    const std::uint32_t counter = counters.begin + own.cell;
    const range run{base + sums[counter], counter + 1 < counters.end ? base + sums[counter + 1] : parent.end};
    if (position == run.begin && position != parent.begin) {
      scratch_.depths[position] = depth_between(cell_before, own.cell, cell_bits(parent), 32 * round);
    }
    clear_counters(position);
    return {run, own.row};
  }

  /// Records the run that each point has entered: a short run is final, and a long one is measured for the next round.
  /// Synchronises, and tells whether there is a long one.
  template <class Enter>
  RAGGED3D_DEVICE bool settle(const Enter& enter) {
    if (threadIdx.x == 0) shared_ = {extent<T>::empty(), nullptr};
    __syncthreads();
    std::uint64_t still_busy = 0;
    for_each_busy([&](std::uint32_t position, bool in_range, std::uint64_t own_bit) {
      const arrival arrived = in_range ? enter(position) : arrival{};
      point<T> p = absent_point<T>(arrived.row);
      if (arrived.run.size() != 0) {
        p = read_point(source_, arrived.row);
        scratch_.runs[position] = arrived.run;
        if (!is_long(arrived.run)) cloud_.points[final_position(position, arrived)] = p;
      }
      if (any_lane(is_long(arrived.run))) still_busy |= own_bit;
      measure(arrived.run, p, position);
    });
    __syncthreads();
    if (threadIdx.x < extent<T>::size && shared_.destination != nullptr) {
      atomic_min(shared_.destination->words + threadIdx.x, shared_.gathered.words[threadIdx.x]);
    }
    busy_ = still_busy;
    return team_.any(busy_ != 0);
  }

  /// Orders a short run by row. An item's rows, which begin at the run's own first position, are in order already.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t final_position(std::uint32_t position, const arrival& arrived) const {
    if (!has_moved_) return position;
    std::uint32_t destination = arrived.run.begin;
    for (std::uint32_t i = arrived.run.begin; i < arrived.run.end; ++i) {
      destination += scratch_.placed[i].row < arrived.row ? 1 : 0;
    }
    return destination;
  }

  /// Adds the warp's points to the extents of their long runs, of which 32 positions can touch two.
  RAGGED3D_DEVICE void measure(range run, const point<T>& p, std::uint32_t position) const {
    const auto row = static_cast<std::uint32_t>(p.row);
    const range share = team_.share(size_);
    for (std::uint32_t waiting = ballot(is_long(run)); waiting != 0;) {
      const range next{from_lane(run.begin, lowest_bit(waiting)), from_lane(run.end, lowest_bit(waiting))};
      const bool is_member = is_long(run) && run.begin == next.begin;
      const bool covers_share = next.begin <= share.begin && next.end >= share.end;
      if (covers_share && position == share.begin) shared_.destination = extent_of(next);
      const extent<T> measured = extent<T>::of({summary_of(p).bounds, row}, row).over_warp(is_member);
      (covers_share ? &shared_.gathered : extent_of(next))->include(measured);
      waiting &= ~ballot(is_member);
    }
  }

  RAGGED3D_DEVICE void count_cells() {
    has_moved_ = true;
    for_each_busy([&](std::uint32_t position, bool in_range, std::uint64_t /*own_bit*/) {
      const range run = in_range ? scratch_.runs[position] : range{};
      const std::uint32_t row = in_range ? scratch_.placed[position].row : 0;
      const std::uint32_t moving_lanes = ballot(is_long(run));
      if (!is_long(run)) return;
      const point<T> p = read_point(source_, row);
      const extent<T> whole = load_whole(extent_of(run));
      const summary<T> content = whole.to_summary();
      const std::uint32_t cell =
          cell_grid<T>(content.bounds, content.lowest_row, whole.highest_row(), cell_bits(run)).cell(p);
      // Consecutive points often share a cell, and then share an atomic.
      const std::uint32_t counter = counters_of(run).begin + cell;
      const std::uint32_t peers = __match_any_sync(moving_lanes, counter);
      std::uint32_t first_rank = 0;
      if (rank_among(peers) == 0) first_rank = atomicAdd(scratch_.cell_counts + counter, __popc(peers));
      moving(position) = {{row, cell}, __shfl_sync(moving_lanes, first_rank, lowest_bit(peers)) + rank_among(peers)};
    });
  }

  RAGGED3D_DEVICE void move_points(const grid_team::prefix_sums& sums) const {
    for_each_busy([&](std::uint32_t position, bool in_range, std::uint64_t /*own_bit*/) {
      const range run = in_range ? scratch_.runs[position] : range{};
      if (!is_long(run)) return;
      const moving_point own = load_whole(&moving(position));
      const std::uint32_t first_counter = counters_of(run).begin;
      scratch_.placed[run.begin + sums[first_counter + own.destination.cell] - sums[first_counter] + own.rank] =
          own.destination;
    });
  }

  grid_team& team_;
  shared_storage& shared_;
  const points_view<T>& source_;
  const sorted_cloud<T>& cloud_;
  const sort_scratch<T>& scratch_;
  std::uint32_t size_ = 0;
  std::uint64_t busy_ = UINT64_MAX;
  bool has_moved_ = false;
};

}  // namespace ragged3d::detail::gpu
