#pragma once

// Finds the voxels on the CPU. Each chunk of rows is cut into *runs*, consecutive points in one cell. Then each batch
// item takes its runs, in order, through a hash table of its own, which numbers its voxels as they appear.
//
// The second step is one thread's for each item. Dividing an item by hash takes more than twice the instructions.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <tuple>

#include "ragged3d/core/detail/segments/lists.hpp"
#include "ragged3d/voxels/detail/cpu/cells.hpp"
#include "ragged3d/voxels/detail/cpu/placing.hpp"
#include "ragged3d/voxels/detail/numbering.hpp"

namespace ragged3d::detail::cpu {

struct alignas(16) found_voxel {
  std::int32_t x, y, z;
  std::uint32_t points;
};

/// The rows of one item in one chunk.
struct portion {
  std::uint32_t item;
  range rows;
  range places;  ///< Of its runs.
};

/// A chunk's runs lie from its first row on, and an item's voxels from its own.
class run_table {
 public:
  static constexpr std::uint32_t chunk_rows = chunk_cells::capacity;

  std::uint32_t* starts;
  found_voxel* voxels;
  std::uint32_t* offsets;  ///< For each voxel that is kept, if lists are needed: where its list begins in its item.
  std::uint32_t* found_counts;  ///< For each item.

  /// Room for a list for each row, or else for a move for each. It lies over the hash tables, so it is free once the
  /// voxels are found.
  list_storage lists;
  [[nodiscard]] run_move* moves() const { return reinterpret_cast<run_move*>(slots_); }

  run_table(carver& memory, std::int64_t rows, std::int64_t items)
      : starts(memory.take<std::uint32_t>(items + 1)),
        voxels(memory.take<found_voxel>(rows)),
        offsets(memory.take<std::uint32_t>(rows)),
        found_counts(memory.take<std::uint32_t>(items)),
        items_(static_cast<std::uint32_t>(items)),
        runs_{{memory.take<std::int32_t>(rows), memory.take<std::int32_t>(rows), memory.take<std::int32_t>(rows)},
              memory.take<std::uint32_t>(rows),
              memory.take<std::uint32_t>(rows)},
        item_places_(memory.take<range>(items)),
        runs_before_(memory.take<std::uint32_t>(rows / chunk_rows + 2)),
        voxels_before_(memory.take<std::uint32_t>(rows / chunk_rows + 1)) {
    static_assert(slots_per_run * sizeof(std::uint32_t) >= sizeof(run_move));
    std::tie(slots_, lists) =
        memory.overlay([&](carver& part) { return part.take<std::uint32_t>(rows * slots_per_run); },
                       [&](carver& part) { return list_storage::carve(part, rows, rows); });
  }

  [[nodiscard]] chunks all_chunks() const { return {{0, starts[items_]}, chunk_rows}; }

  /// `starts` must be filled. Returns false if a cell overflows.
  template <class T>
  [[nodiscard]] bool cut(const cpu_context& ctx, const points_view<T>& points, const cell_rule<T>& rule) const {
    std::atomic<bool> has_overflow{false};
    for_each_chunk(ctx, all_chunks(), [&](std::uint32_t chunk, range rows) {
      chunk_cells cells;
      for_each_item_in(rows, [&](std::uint32_t item, range part) {
        std::fill_n(cells.items() + (part.begin - rows.begin), part.size(), item);
      });
      RAGGED3D_FOR_LEVEL(ctx.simd(), find_cells<T>)(points, rule, rows, cells);
      runs_before_[chunk + 1] = RAGGED3D_FOR_LEVEL(ctx.simd(), find_runs)(cells, rows, runs_);
      locate_items(rows, runs_before_[chunk + 1]);
      for (std::uint32_t i = 0; !rule.has_range && i < rows.size(); ++i) {
        if (!cells[i].exists() && overflows(rule, points, rows.begin + i)) has_overflow = true;
      }
    });
    runs_before_[0] = 0;
    std::partial_sum(runs_before_, runs_before_ + all_chunks().count() + 1, runs_before_);
    return !has_overflow;
  }

  /// Finds the voxels of an item, and returns their number.
  [[nodiscard]] RAGGED3D_FLATTEN std::uint32_t join(std::uint32_t item) const {
    const range rows{starts[item], starts[item + 1]};
    if (rows.size() == 0) return 0;
    const std::uint32_t first_chunk = rows.begin / chunk_rows;
    const std::uint32_t last_chunk = (rows.end - 1) / chunk_rows;
    const std::uint32_t most_runs = lesser(rows.size(), runs_before_[last_chunk + 1] - runs_before_[first_chunk]);
    voxel_table table{slots_ + std::size_t{rows.begin} * slots_per_run, most_runs, voxels + rows.begin};
    std::fill_n(table.slots, std::size_t{most_runs} * slots_per_run, probe_sequence::vacant);
    for (std::uint32_t chunk = first_chunk; chunk <= last_chunk; ++chunk) {
      const range part{greater(rows.begin, chunk * chunk_rows), lesser(rows.end, (chunk + 1) * chunk_rows)};
      if (chunk != first_chunk) voxels_before_[chunk] = table.count;
      join_portion(portion_of(item, part), table);
    }
    return table.count;
  }

  /// Calls visit(portion, the voxels of its item that begin in it) for each item that has rows in a chunk.
  template <class Visit>
  void for_each_portion(range rows, const Visit& visit) const {
    const std::uint32_t chunk = rows.begin / chunk_rows;
    for_each_item_in(rows, [&](std::uint32_t item, range part) {
      visit(portion_of(item, part),
            range{part.begin == starts[item] ? 0 : voxels_before_[chunk],
                  part.end == starts[item + 1] ? found_counts[item] : voxels_before_[chunk + 1]});
    });
  }

  /// Calls visit(rows, their voxel in the item or no_voxel, the rank of the first in it) for each run, once it is
  /// joined.
  template <class Visit>
  void for_each_run(const portion& part, const Visit& visit) const {
    const run_columns runs = runs_;
    for (std::uint32_t place = part.places.begin; place < part.places.end; ++place) {
      visit(rows_of(runs, part, place), static_cast<std::uint32_t>(runs.cells[0][place]),
            static_cast<std::uint32_t>(runs.cells[1][place]));
    }
  }

 private:
  static constexpr std::uint32_t slots_per_run = 4;

  /// Calls visit(item, its part of `rows`) wherever that is not empty.
  template <class Visit>
  void for_each_item_in(range rows, const Visit& visit) const {
    for (std::uint32_t item = item_of_row(starts, items_, rows.begin), row = rows.begin; row < rows.end; ++item) {
      const range part{row, lesser(starts[item + 1], rows.end)};
      if (part.size() != 0) visit(item, part);
      row = part.end;
    }
  }

  /// Notes where the runs of the items that begin or end in a chunk do. A run that is in no cell may reach over the
  /// ends of items, and is then in each of them.
  void locate_items(range rows, std::uint32_t runs) const {
    const auto begins_by = [&](std::uint32_t place, std::uint32_t row) {
      return place < rows.begin + runs && (runs_.rows[place] & ~run_columns::outside) <= row;
    };
    std::uint32_t place = rows.begin;
    for_each_item_in(rows, [&](std::uint32_t item, range part) {
      if (begins_by(place + 1, part.begin)) ++place;
      if (part.begin == starts[item]) item_places_[item].begin = place;
      place += last_that(part.size(), [&](std::uint32_t i) { return begins_by(place + i, part.end - 1); });
      if (part.end == starts[item + 1]) item_places_[item].end = place + 1;
    });
  }

  /// `rows` must be all that the item has in one chunk.
  [[nodiscard]] portion portion_of(std::uint32_t item, range rows) const {
    const std::uint32_t chunk = rows.begin / chunk_rows;
    const std::uint32_t chunk_end = chunk * chunk_rows + runs_before_[chunk + 1] - runs_before_[chunk];
    return {item,
            rows,
            {rows.begin == starts[item] ? item_places_[item].begin : rows.begin,
             rows.end == starts[item + 1] ? item_places_[item].end : chunk_end}};
  }

  static range rows_of(const run_columns& runs, const portion& part, std::uint32_t place) {
    return {greater(runs.rows[place] & ~run_columns::outside, part.rows.begin),
            place + 1 < part.places.end ? runs.rows[place + 1] & ~run_columns::outside : part.rows.end};
  }

  /// An item's hash table. A slot holds a voxel, and in its spare bits part of the hash, which spares looking at most
  /// voxels of other cells.
  struct voxel_table {
    std::uint32_t* slots;
    std::uint32_t most_runs;
    found_voxel* voxels;
    std::uint32_t count = 0;
    int voxel_bits = highest_bit(most_runs) + 1;

    RAGGED3D_INLINE void prefetch(std::uint32_t hash) const {
      __builtin_prefetch(slots + probe_sequence(hash, most_runs, slots_per_run).next(), 1);
    }

    std::uint32_t find_or_add(const found_voxel& cell, std::uint32_t hash) {
      const std::uint32_t tag = hash << voxel_bits;
      for (probe_sequence probes(hash, most_runs, slots_per_run);;) {
        std::uint32_t& slot = slots[probes.next()];
        if (slot == probe_sequence::vacant) {
          slot = tag | count;
          voxels[count] = cell;
          return count++;
        }
        const std::uint32_t voxel = slot ^ tag;
        if (voxel >> voxel_bits == 0 && voxels[voxel].x == cell.x && voxels[voxel].y == cell.y &&
            voxels[voxel].z == cell.z) {
          return voxel;
        }
      }
    }
  };

  /// Replaces each run's x and y by its voxel and its rank. A run in no cell has -1 there already.
  void join_portion(const portion part, voxel_table& table) const {
    constexpr std::uint32_t prefetch_distance = 24;
    const run_columns runs = runs_;
    for (std::uint32_t place = part.places.begin; place < part.places.end; ++place) {
      table.prefetch(runs.hashes[lesser(place + prefetch_distance, part.places.end - 1)]);
      if ((runs.rows[place] & run_columns::outside) != 0) continue;
      const std::uint32_t voxel =
          table.find_or_add({runs.cells[0][place], runs.cells[1][place], runs.cells[2][place], 0}, runs.hashes[place]);
      const std::uint32_t rank = table.voxels[voxel].points;
      table.voxels[voxel].points = rank + rows_of(runs, part, place).size();
      runs.cells[0][place] = static_cast<std::int32_t>(voxel);
      runs.cells[1][place] = static_cast<std::int32_t>(rank);
    }
  }

  std::uint32_t items_;
  run_columns runs_;
  range* item_places_;
  std::uint32_t* runs_before_;    ///< For each chunk.
  std::uint32_t* voxels_before_;  ///< For each chunk that begins within an item, those of that item.
  std::uint32_t* slots_;
};

}  // namespace ragged3d::detail::cpu
