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
    std::uint32_t* starts;
    item_sums* items;
    voxel_totals* totals;

    static scratch carve(carver& memory, std::int64_t rows, std::int64_t items) {
      return {cpu::run_table(memory, rows), memory.take<std::uint32_t>(items + 1), memory.take<item_sums>(items),
              memory.take<voxel_totals>(1)};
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

  /// Finds and numbers the voxels, and writes the outputs of job.numbering. After capacity_exceeded, write() may follow.
  template <class T>
  static status find(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found) {
    if (!copy_starts(job.points.batch, job.points.rows, found.starts)) return status_of_faults(bad_point_splits);
    RAGGED3D_TRY(status_of_faults(found.runs.find(ctx, job, found.starts)));

    const voxel_numbering& numbering = job.numbering;
    const auto found_before = [&](std::uint32_t row) { return found.runs.found_before(row); };
    for_each_chunk(ctx, {{0, job.items()}, 2048}, [&](std::uint32_t /*chunk*/, range items) {
      for (std::uint32_t item = items.begin; item < items.end; ++item) {
        item_sums& sums = found.items[item];
        sums.kept = numbering.cap_item(item, {found.starts[item], found.starts[item + 1]}, found_before, sums);
      }
    });
    voxel_sums kept{};
    for (std::uint32_t item = 0; item < job.items(); ++item) {
      numbering.begin_item(item, kept);
      kept = kept + std::exchange(found.items[item].kept, kept);
    }
    *found.totals = {kept, 0, 0, 0};
    for (std::uint32_t chunk = 0; numbering.needs.fullest && chunk < chunks_of(job, found).count(); ++chunk) {
      for_each_kept(numbering, found, chunk, [&](voxel_sums /*voxel*/, const cell_key& /*cell*/, std::uint32_t count) {
        found.totals->fullest = greater(found.totals->fullest, count);
      });
    }
    return status_of_faults(numbering.end_batch(job.items(), kept));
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
    for_each_chunk(ctx, chunks_of(job, found), [&](std::uint32_t chunk, range rows) {
      write_voxels(job.numbering, found, chunk, out, [splits = lists.splits](voxel_sums voxel, std::uint32_t count) {
        splits[voxel.voxels + 1] = voxel.points + count;
      });
      write_runs(job.numbering, found, rows, out,
                 [lists, starts = found.starts](voxel_sums voxel, const cpu::point_run& run, range kept_rows) {
                   for (std::uint32_t i = 0; i < kept_rows.size(); ++i) {
                     lists.store_row(voxel.points + run.rank + i, kept_rows.begin + i, starts[run.cell.item]);
                   }
                 });
    });
    write_unused(ctx, job, found, out);
    return {};
  }

  template <class T, class F>
  static status write(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found, const voxel_writer& out,
                      const padded_writer<F>& padded) {
    const auto clear = [&](range voxels) { std::fill(padded.slot(voxels.begin, 0), padded.slot(voxels.end, 0), F{}); };
    const std::uint32_t cleared = padded.clears_unused ? out.rows : lesser(found.totals->kept.voxels, out.rows);
    for_each_chunk_of_rows(ctx, cleared, padded.voxel_bytes(), clear);
    for_each_chunk(ctx, chunks_of(job, found), [&](std::uint32_t chunk, range rows) {
      write_voxels(job.numbering, found, chunk, out, [](voxel_sums /*voxel*/, std::uint32_t /*count*/) {});
      write_runs(job.numbering, found, rows, out, [padded](voxel_sums voxel, const cpu::point_run& run, range kept_rows) {
        const features_view<F>& from = padded.features;
        F* to = padded.slot(voxel.voxels, run.rank);
        if (from.stride == from.channels) {
          std::copy_n(from.data + kept_rows.begin * from.stride, kept_rows.size() * from.channels, to);
          return;
        }
        for (std::uint32_t row = kept_rows.begin; row < kept_rows.end; ++row) {
          to = std::copy_n(from.data + row * from.stride, from.channels, to);
        }
      });
    });
    write_unused(ctx, job, found, out);
    return {};
  }

 private:
  template <class T>
  static chunks chunks_of(const voxel_job<T>& job, const scratch& found) {
    return {{0, found.starts[job.items()]}, cpu::run_table::chunk_rows};
  }

  /// Calls visit(what renumber() gives, the cell, the points kept) for each kept voxel that begins in the chunk.
  template <class Visit>
  static void for_each_kept(const voxel_numbering numbering, const scratch found, std::uint32_t chunk, const Visit& visit) {
    found.runs.for_each_voxel(chunk, [&](const cpu::point_run& first, voxel_sums before) {
      const voxel_sums voxel = numbering.renumber(found.items[first.cell.item], before);
      if (voxel.voxels != no_voxel) visit(voxel, first.cell, lesser(first.points, numbering.max_points));
    });
  }

  template <class Also>
  static void write_voxels(const voxel_numbering& numbering, const scratch& found, std::uint32_t chunk,
                           const voxel_writer out, const Also& also) {
    for_each_kept(numbering, found, chunk, [&](voxel_sums voxel, const cell_key& cell, std::uint32_t count) {
      out.store_voxel(voxel.voxels, cell, count);
      also(voxel, count);
    });
  }

  /// Writes each point's voxel, and calls keep(what renumber() gives, run, rows) for the rows that a voxel keeps.
  template <class Keep>
  static void write_runs(const voxel_numbering numbering, const scratch found, range chunk_rows, const voxel_writer out,
                         const Keep& keep) {
    found.runs.for_each_run(chunk_rows, [&](const cpu::point_run& run, range rows) {
      const item_sums item = run.cell.exists() ? found.items[run.cell.item] : item_sums{};
      const voxel_sums voxel =
          run.cell.exists() ? numbering.renumber(item, found.runs.before_run(run.first)) : voxel_sums{no_voxel, 0};
      for (std::uint32_t row = rows.begin; out.point_voxels.address() != nullptr && row < rows.end; ++row) {
        out.store_point(row, voxel.voxels, item.kept.voxels);
      }
      if (voxel.voxels == no_voxel || run.rank >= numbering.max_points) return;
      keep(voxel, run, range{rows.begin, rows.begin + lesser(rows.size(), numbering.max_points - run.rank)});
    });
  }

  /// The rows past the last voxel, and those past the last split.
  template <class T>
  static void write_unused(const cpu_context& ctx, const voxel_job<T>& job, const scratch& found,
                           const voxel_writer& out) {
    constexpr std::uint32_t chunk_size = 16'384;
    const range voxels{lesser(found.totals->kept.voxels, out.rows), out.rows};
    for_each_chunk(ctx, {voxels, chunk_size}, [&](std::uint32_t /*chunk*/, range part) {
      const voxel_writer own = out;
      for (std::uint32_t voxel = part.begin; voxel < part.end; ++voxel) own.store_voxel(voxel, cell_key::none(), 0);
    });
    if (out.point_voxels.address() == nullptr) return;
    for (std::uint32_t row = found.starts[job.items()]; row < job.points.rows; ++row) out.store_point(row, no_voxel, 0);
  }
};

}  // namespace ragged3d::detail
