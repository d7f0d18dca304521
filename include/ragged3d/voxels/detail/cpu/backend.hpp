#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ragged3d/core/context.hpp"
#include "ragged3d/voxels/detail/cpu/runs.hpp"
#include "ragged3d/voxels/detail/writers.hpp"

namespace ragged3d::detail {

template <>
struct voxel_backend<cpu_context> {
  struct scratch {
    cpu::run_table runs;
    voxel_sums* kept_before;  ///< For each item.
    voxel_totals* totals;
    std::uint32_t* waiting_moves;  ///< For each chunk.

    static scratch carve(carver& memory, std::int64_t rows, std::int64_t items) {
      return {cpu::run_table(memory, rows, items), memory.take<voxel_sums>(items), memory.take<voxel_totals>(1),
              memory.take<std::uint32_t>(rows / cpu::run_table::chunk_rows + 1)};
    }

    /// Room for a list for each row, which write() may fill.
    [[nodiscard]] list_storage lists() const { return runs.lists; }
  };

  /// Each row's cell, or -1 on every axis.
  template <class T>
  static status write_cells(const cpu_context& ctx, const points_view<T>& points, const cell_rule<T>& rule,
                            const coords_writer& out) {
    if (!is_valid(points.batch, points.rows)) return status_of_faults(bad_point_splits);
    const std::uint32_t size = item_start(points.batch, points.rows, static_cast<std::uint32_t>(points.batch.items()));
    for_each_chunk(ctx, {{0, static_cast<std::uint32_t>(points.rows)}, cpu::chunk_cells::capacity},
                   [&](std::uint32_t /*chunk*/, range rows) {
                     const std::uint32_t end = std::clamp(size, rows.begin, rows.end);
                     const coords_writer coords = out;
                     cpu::chunk_cells cells;
                     RAGGED3D_FOR_LEVEL(ctx.simd(), find_cells<T>)(points, rule, {rows.begin, end}, cells);
                     for (std::uint32_t row = rows.begin; row < end; ++row) coords.store(row, cells[row - rows.begin]);
                     for (std::uint32_t row = end; row < rows.end; ++row) coords.store(row, cell_key::none());
                   });
    return {};
  }

  /// Finds and numbers the voxels, and writes the outputs of job.numbering. After capacity_exceeded, write() may
  /// follow.
  template <class T>
  static status find(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found) {
    const cpu::run_table& runs = found.runs;
    if (!copy_starts(job.points.batch, job.points.rows, runs.starts)) return status_of_faults(bad_point_splits);
    if (!runs.cut(ctx, job.points, job.rule)) return status_of_faults(cell_overflow);

    for_each_batch_item(ctx, runs.starts, job.items(), /*share=*/8192, [&](std::uint32_t item) {
      runs.found_counts[item] = runs.join(item);
      found.kept_before[item] = keep_voxels(job.numbering, runs, item);
    });

    voxel_totals totals{};
    for (std::uint32_t item = 0; item < job.items(); ++item) {
      const voxel_sums own = std::exchange(found.kept_before[item], totals.kept);
      job.numbering.begin_item(item, totals.kept);
      totals.kept = totals.kept + own;
      for (std::uint32_t voxel = 0; job.numbering.needs.fullest && voxel < own.voxels; ++voxel) {
        totals.fullest = greater(totals.fullest, runs.voxels[runs.starts[item] + voxel].points);
      }
    }
    *found.totals = totals;
    return status_of_faults(job.numbering.end_batch(job.items(), totals.kept));
  }

  /// On CUDA it synchronises, and reports the context's flags.
  static status read_totals(const cpu_context& /*ctx*/, const scratch& found, voxel_totals& totals) {
    totals = *found.totals;
    return {};
  }

  template <class T>
  static status write(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found, const voxel_writer& out,
                      const list_writer& lists) {
    const voxel_sums kept = found.totals->kept;
    lists.splits[0] = 0;
    std::fill(lists.splits + lesser(kept.voxels, lists.lists) + 1, lists.splits + lists.lists + 1, kept.points);
    for_each_chunk(ctx, found.runs.all_chunks(), [&](std::uint32_t /*chunk*/, range rows) RAGGED3D_FLATTEN {
      cpu::run_move moves[cpu::run_table::chunk_rows];
      std::uint32_t count = 0;
      found.runs.for_each_portion(rows, [&](const cpu::portion& part, range new_voxels) {
        const item_writer item(job.numbering, found, part.item, out);
        const std::uint32_t* const offsets = found.runs.offsets + item.first_row;
        const std::uint32_t origin = lists.origin == index_origin::item ? item.first_row : 0;
        item.write_voxels(new_voxels, [&, ends = lists.splits + 1](std::uint32_t voxel, std::uint32_t points) {
          ends[item.before.voxels + voxel] = item.before.points + offsets[voxel] + points;
        });
        item.write_runs(part, [&](std::uint32_t voxel, std::uint32_t rank, range kept_rows) {
          moves[count++] = {item.before.points + offsets[voxel] + rank, kept_rows.begin - origin, kept_rows.size()};
        });
      });
      if (lists.rows.as_int64() != nullptr) {
        RAGGED3D_FOR_LEVEL(ctx.simd(), list_rows<std::int64_t>)(moves, count, lists.rows.as_int64());
      } else {
        RAGGED3D_FOR_LEVEL(ctx.simd(), list_rows<std::int32_t>)(moves, count, lists.rows.as_int32());
      }
    });
    write_unused(ctx, job, found, out);
    return {};
  }

  /// Each chunk zeroes the voxels that begin in it, and fills them while they are in its cache. The points that it has
  /// for earlier voxels wait until every chunk has done that.
  template <class T, class F>
  static status write(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found, const voxel_writer& out,
                      const padded_writer<F>& padded) {
    static_assert(is_coordinate<F>, "features must be float or double on the CPU");
    const auto clear = [&](range voxels) { std::fill(padded.slot(voxels.begin, 0), padded.slot(voxels.end, 0), F{}); };
    const auto copy = [&](const cpu::run_move* moves, std::uint32_t count) {
      if (padded.features.channels != 0) {
        RAGGED3D_FOR_LEVEL(ctx.simd(), copy_rows<F>)(moves, count, padded.features, padded.out.data);
      }
    };
    for_each_chunk(ctx, found.runs.all_chunks(), [&](std::uint32_t chunk, range rows) RAGGED3D_FLATTEN {
      cpu::run_move now[cpu::run_table::chunk_rows];
      cpu::run_move* const later = found.runs.moves() + rows.begin;
      std::uint32_t now_count = 0;
      std::uint32_t later_count = 0;
      const std::int64_t length = padded.out.length;
      found.runs.for_each_portion(rows, [&](const cpu::portion& part, range new_voxels) {
        const item_writer item(job.numbering, found, part.item, out);
        clear(item.write_voxels(new_voxels, [](std::uint32_t /*voxel*/, std::uint32_t /*points*/) {}));
        item.write_runs(part, [&](std::uint32_t voxel, std::uint32_t rank, range kept_rows) {
          const cpu::run_move move{(item.before.voxels + voxel) * length + rank, kept_rows.begin, kept_rows.size()};
          now[now_count] = move;
          later[later_count] = move;
          now_count += voxel >= new_voxels.begin ? 1 : 0;
          later_count += voxel >= new_voxels.begin ? 0 : 1;
        });
      });
      found.waiting_moves[chunk] = later_count;
      copy(now, now_count);
    });
    for_each_chunk(ctx, found.runs.all_chunks(), [&](std::uint32_t chunk, range rows) {
      copy(found.runs.moves() + rows.begin, found.waiting_moves[chunk]);
    });
    const std::uint32_t used = lesser(found.totals->kept.voxels, out.rows);
    for_each_chunk_of_rows(ctx, padded.clears_unused ? out.rows - used : 0, padded.voxel_bytes(),
                           [&](range part) { clear({used + part.begin, used + part.end}); });
    write_unused(ctx, job, found, out);
    return {};
  }

 private:
  /// What a joined item keeps. If lists are needed, it notes where each begins.
  static voxel_sums keep_voxels(const voxel_numbering& numbering, const cpu::run_table& runs, std::uint32_t item) {
    const std::uint32_t first = runs.starts[item];
    const std::uint32_t max_points = numbering.max_points;
    voxel_sums kept{numbering.cap_item(item, runs.found_counts[item]), 0};
    for (std::uint32_t voxel = first; numbering.needs.lists && voxel < first + kept.voxels; ++voxel) {
      runs.offsets[voxel] = kept.points;
      kept.points += lesser(runs.voxels[voxel].points, max_points);
    }
    return kept;
  }

  /// Writes the common outputs for one item. Voxels count from the item's first.
  struct item_writer {
    item_writer(const voxel_numbering& numbering, const scratch& found, std::uint32_t item, const voxel_writer& to)
        : runs(found.runs),
          out(to),
          before(found.kept_before[item]),
          first_row(runs.starts[item]),
          room(numbering.room_in_item(before)),
          max_points(numbering.max_points) {}

    /// Calls also(voxel, the points that it keeps) for each that has room, and returns their rows of the outputs.
    template <class Also>
    range write_voxels(range voxels, const Also& also) const {
      const cpu::found_voxel* const found = runs.voxels + first_row;
      const range written{lesser(voxels.begin, room), lesser(voxels.end, room)};
      for (std::uint32_t voxel = written.begin; voxel < written.end; ++voxel) {
        const cpu::found_voxel own = found[voxel];
        out.store_voxel(before.voxels + voxel, {own.x, own.y, own.z, 0}, lesser(own.points, max_points));
        also(voxel, lesser(own.points, max_points));
      }
      return written.size() == 0 ? range{0, 0} : range{before.voxels + written.begin, before.voxels + written.end};
    }

    /// Writes each point's voxel, and calls keep(voxel, the rank of the first, rows) for the rows that a voxel keeps.
    template <class Keep>
    void write_runs(const cpu::portion& part, const Keep& keep) const {
      if (out.point_voxels.address() != nullptr) {
        runs.for_each_run(part, [&](range rows, std::uint32_t voxel, std::uint32_t /*rank*/) {
          for (std::uint32_t row = rows.begin; row < rows.end; ++row) {
            out.store_point(row, voxel < room ? before.voxels + voxel : no_voxel, before.voxels);
          }
        });
      }
      runs.for_each_run(part, [&](range rows, std::uint32_t voxel, std::uint32_t rank) {
        if (voxel < room && rank < max_points) {
          keep(voxel, rank, range{rows.begin, rows.begin + lesser(rows.size(), max_points - rank)});
        }
      });
    }

    const cpu::run_table& runs;
    voxel_writer out;
    voxel_sums before;
    std::uint32_t first_row;
    std::uint32_t room;
    std::uint32_t max_points;
  };

  /// The rows past the last voxel, and those past the last split.
  template <class T>
  static void write_unused(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found,
                           const voxel_writer& out) {
    constexpr std::uint32_t chunk_size = 65'536;
    const range voxels{lesser(found.totals->kept.voxels, out.rows), out.rows};
    for_each_chunk(ctx, {voxels, chunk_size}, [&](std::uint32_t /*chunk*/, range part) {
      const std::int64_t dims = out.coords.dims;
      if (out.coords.data != nullptr) std::fill_n(out.coords.data + part.begin * dims, part.size() * dims, -1);
      if (out.counts.as_int32() != nullptr) std::fill_n(out.counts.as_int32() + part.begin, part.size(), 0);
      if (out.counts.as_int64() != nullptr) std::fill_n(out.counts.as_int64() + part.begin, part.size(), 0);
    });
    if (out.point_voxels.address() == nullptr) return;
    for (std::uint32_t row = found.runs.starts[job.items()]; row < job.points.rows; ++row) {
      out.store_point(row, no_voxel, 0);
    }
  }
};

}  // namespace ragged3d::detail
