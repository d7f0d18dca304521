#pragma once

// Finds the voxels on the CPU, in three parallel steps whose tables stay in the cache:
//  1. Each chunk of rows is cut into *runs*, consecutive points in one cell, which it orders by a part of their hash.
//  2. Each part takes its runs from all the chunks, in order, and joins those of one cell through its own hash table.
//  3. Each chunk counts the voxels that begin in it.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <tuple>

#include "ragged3d/core/detail/segments/lists.hpp"
#include "ragged3d/voxels/detail/cpu/cells.hpp"
#include "ragged3d/voxels/detail/numbering.hpp"

namespace ragged3d::detail::cpu {

struct alignas(32) point_run {
  cell_key cell;
  std::uint32_t first;   ///< The place of its voxel's first run. Before step 2, its hash.
  std::uint32_t rank;    ///< Of its first point in the voxel. Before step 2, its length.
  std::uint32_t points;  ///< In a voxel's first run, those of the whole voxel. In any other, 0.
  std::uint32_t voxels_before;  ///< Those that begin earlier in its chunk.
};

/// A run in the order of the rows. Both numbers count from the start of the chunk.
struct run_handle {
  std::uint16_t row;
  std::uint16_t place;
};

/// The arrays with an element for each row are filled from the start of each chunk.
class run_table {
 public:
  static constexpr std::uint32_t chunk_rows = chunk_cells::capacity;

  /// Over the hash tables, so free once the voxels are found.
  list_storage lists;

  run_table(carver& memory, std::int64_t rows)
      : parts_(1U << lesser(highest_bit(static_cast<std::uint32_t>(rows / least_part_rows) | 1U), most_parts_log2)),
        runs_(memory.take<point_run>(rows)),
        handles_(memory.take<run_handle>(rows)),
        points_before_(memory.take<std::uint32_t>(rows)),
        firsts_(memory.take<std::uint16_t>(rows)),
        // For the most parts, so that fewer rows never need more.
        part_ends_(memory.take<std::uint16_t>((rows / chunk_rows + 1) * (most_parts + 1))),
        before_chunk_(memory.take<voxel_sums>(rows / chunk_rows + 2)) {
    std::tie(slots_, lists) =
        memory.overlay([&](carver& part) { return part.take<std::uint32_t>(rows * slots_per_run); },
                       [&](carver& part) { return list_storage::carve(part, rows, rows); });
  }

  /// Returns the fault, if any.
  template <class T>
  std::uint32_t find(const cpu_context& ctx, const voxel_job<T>& job, const std::uint32_t* starts) const {
    const chunks pieces{{0, starts[job.items()]}, chunk_rows};
    std::atomic<bool> has_overflow{false};
    for_each_chunk(ctx, pieces, [&](std::uint32_t chunk, range rows) {
      if (!cut_runs(ctx.simd(), job, starts, chunk, rows)) has_overflow = true;
    });
    if (has_overflow) return cell_overflow;

    std::uint32_t runs_before[most_parts + 1] = {};
    for (std::uint32_t chunk = 0; chunk < pieces.count(); ++chunk) {
      for (std::uint32_t part = 0; part < parts_; ++part) runs_before[part + 1] += part_ends(chunk)[part];
    }
    ctx.run(parts_, [&](std::int64_t part) {
      join_runs(static_cast<std::uint32_t>(part), pieces.count(), {runs_before[part], runs_before[part + 1]});
    });

    for_each_chunk(ctx, pieces, [&](std::uint32_t chunk, range /*rows*/) {
      before_chunk_[chunk + 1] = count_voxels(chunk, job.numbering.max_points);
    });
    before_chunk_[0] = {};
    std::partial_sum(before_chunk_, before_chunk_ + pieces.count() + 1, before_chunk_);
    return 0;
  }

  /// The sums over the voxels that begin below `row`.
  [[nodiscard]] voxel_sums found_before(std::uint32_t row) const {
    if (row == 0) return {};
    const std::uint32_t chunk = (row - 1) / chunk_rows;
    const run_handle* const handles = handles_ + chunk * chunk_rows;
    const std::uint32_t next = last_that(run_count(chunk), [&](std::uint32_t i) { return chunk * chunk_rows + handles[i].row < row; }) + 1;
    return next == run_count(chunk) ? before_chunk_[chunk + 1] : before_run(chunk * chunk_rows + handles[next].place);
  }

  /// Calls visit(its first run, the sums before it) for each voxel that begins in the chunk, in order.
  template <class Visit>
  void for_each_voxel(std::uint32_t chunk, const Visit& visit) const {
    const std::uint32_t base = chunk * chunk_rows;
    const std::uint32_t count = (before_chunk_[chunk + 1] - before_chunk_[chunk]).voxels;
    for (std::uint32_t i = base; i < base + count; ++i) visit(runs_[base + firsts_[i]], before_run(base + firsts_[i]));
  }

  /// Calls visit(run, its rows) for each run of the chunk that has `rows`, in order.
  template <class Visit>
  void for_each_run(range rows, const Visit& visit) const {
    const run_handle* const handles = handles_ + rows.begin;
    const std::uint32_t count = run_count(rows.begin / chunk_rows);
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t end = i + 1 < count ? rows.begin + handles[i + 1].row : rows.end;
      visit(runs_[rows.begin + handles[i].place], range{rows.begin + handles[i].row, end});
    }
  }

  [[nodiscard]] RAGGED3D_INLINE voxel_sums before_run(std::uint32_t place) const {
    return before_chunk_[place / chunk_rows] + voxel_sums{runs_[place].voxels_before, points_before_[place]};
  }

 private:
  static constexpr std::uint32_t slots_per_run = 4;
  static constexpr int most_parts_log2 = 6;
  static constexpr std::uint32_t most_parts = 1U << most_parts_log2;
  static constexpr std::int64_t least_part_rows = 4096;

  /// One more part, the last, takes the runs that are in no cell.
  [[nodiscard]] std::uint16_t* part_ends(std::uint32_t chunk) const {
    return part_ends_ + std::size_t{chunk} * (parts_ + 1);
  }
  [[nodiscard]] std::uint32_t run_count(std::uint32_t chunk) const { return part_ends(chunk)[parts_]; }

  /// Returns false if a cell overflows.
  template <class T>
  bool cut_runs(simd_level simd, const voxel_job<T>& job, const std::uint32_t* starts, std::uint32_t chunk,
                range rows) const {
    chunk_cells cells;
    for (std::uint32_t item = item_of_row(starts, job.items(), rows.begin), row = rows.begin; row < rows.end; ++item) {
      const std::uint32_t end = lesser(starts[item + 1], rows.end);
      std::fill(cells.items() + (row - rows.begin), cells.items() + (end - rows.begin), item);
      row = end;
    }
    RAGGED3D_FOR_LEVEL(simd, find_cells<T>)(job.points, job.rule, rows, cells);
    std::int32_t heads[chunk_rows + chunk_cells::margin];
    const std::uint32_t count = RAGGED3D_FOR_LEVEL(simd, find_runs)(cells, rows.size(), heads);

    std::uint32_t hashes[chunk_rows];
    std::uint32_t next[most_parts + 2] = {};
    const std::uint32_t parts = parts_;
    const auto part_of = [&](const cell_key& cell, std::uint32_t hash) { return cell.exists() ? hash & (parts - 1) : parts; };
    for (std::uint32_t i = 0; i < count; ++i) {
      const cell_key cell = cells[heads[i]];
      hashes[i] = cell.hash();
      ++next[part_of(cell, hashes[i]) + 1];
    }
    std::partial_sum(next, next + parts + 2, next);
    std::copy_n(next + 1, parts + 1, part_ends(chunk));
    const bool may_overflow = !job.rule.has_range && next[parts] != count;

    point_run* const runs = runs_ + rows.begin;
    run_handle* const handles = handles_ + rows.begin;
    for (std::uint32_t i = 0; i < count; ++i) {
      const cell_key cell = cells[heads[i]];
      const std::uint32_t place = next[part_of(cell, hashes[i])]++;
      runs[place] = {cell, hashes[i], static_cast<std::uint32_t>(heads[i + 1] - heads[i]), 0, 0};
      handles[i] = {static_cast<std::uint16_t>(heads[i]), static_cast<std::uint16_t>(place)};
    }
    for (std::uint32_t i = 0; may_overflow && i < rows.size(); ++i) {
      if (!cells[i].exists() && overflows(job.rule, job.points, rows.begin + i)) return false;
    }
    return true;
  }

  /// Whether a cell is new cannot be predicted, so nothing branches on it: a vacant slot stands for the run itself.
  void join_runs(std::uint32_t part, std::uint32_t chunk_count, range keys) const {
    std::uint32_t* const slots = slots_ + std::size_t{keys.begin} * slots_per_run;
    std::fill_n(slots, std::size_t{keys.size()} * slots_per_run, probe_sequence::vacant);
    point_run* const runs = runs_;
    const auto places_in = [&](std::uint32_t chunk) {
      const std::uint16_t* const ends = part_ends(chunk);
      return range{chunk * chunk_rows + (part == 0 ? 0 : ends[part - 1]), chunk * chunk_rows + ends[part]};
    };
    for (std::uint32_t chunk = 0; chunk < chunk_count; ++chunk) {
      const range ahead = places_in(lesser(chunk + 1, chunk_count - 1));
      for (std::uint32_t place = ahead.begin; place < ahead.end; place += 2) __builtin_prefetch(runs + place, 1);
      const range places = places_in(chunk);
      for (std::uint32_t place = places.begin; place < places.end; ++place) {
        point_run& run = runs[place];
        probe_sequence probes(run.first, keys.size(), slots_per_run);
        std::uint32_t* slot = nullptr;
        std::uint32_t first = 0;
        do {
          slot = slots + probes.next();
          first = lesser(*slot, place);
        } while (!(runs[first].cell == run.cell));
        run.first = *slot = first;
        const std::uint32_t length = run.rank;
        run.rank = runs[first].points;
        runs[first].points = run.rank + length;
      }
    }
  }

  [[nodiscard]] voxel_sums count_voxels(std::uint32_t chunk, std::uint32_t max_points) const {
    const std::uint32_t base = chunk * chunk_rows;
    const std::uint32_t count = run_count(chunk);
    voxel_sums sums{};
    for (std::uint32_t i = base; i < base + count; ++i) {
      const std::uint16_t place = handles_[i].place;
      point_run& run = runs_[base + place];
      run.voxels_before = sums.voxels;
      points_before_[base + place] = sums.points;
      firsts_[base + sums.voxels] = place;
      sums = sums + voxel_sums{run.points != 0 ? 1U : 0U, lesser(run.points, max_points)};
    }
    return sums;
  }

  std::uint32_t parts_;
  point_run* runs_;
  run_handle* handles_;
  std::uint32_t* points_before_;  ///< For each run, those kept by the voxels that begin earlier in its chunk.
  std::uint16_t* firsts_;         ///< The places of the runs that begin a voxel, in order.
  std::uint16_t* part_ends_;
  voxel_sums* before_chunk_;
  std::uint32_t* slots_;
};

}  // namespace ragged3d::detail::cpu
