#pragma once

// Finds and numbers the voxels in one cooperative launch. Some point of each voxel claims a slot of a hash table, and
// its row names the voxel's bucket in a ranking. Which point that is changes no result: voxels are numbered by a scan
// over their lowest rows.

#include <cstdint>
#include <utility>

#include "ragged3d/core/detail/segments/gpu/ranking.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"
#include "ragged3d/voxels/detail/gpu/cells.cuh"
#include "ragged3d/voxels/detail/numbering.hpp"

namespace ragged3d::detail::gpu {

struct voxel_scratch {
  ranking_team::mailbox mail;
  bucket_sums* sums;       ///< For each row. Before the scan, this memory is the hash table.
  std::uint32_t* firsts;   ///< For each bucket, its lowest row.
  std::uint32_t* numbers;  ///< For each bucket, the voxels that were found before it.
  ranking ranks;
  std::uint32_t* starts;
  item_sums* items;
  bucket_sums* item_scan;
  voxel_totals* totals;
  list_storage spare_lists;

  static voxel_scratch carve(carver& memory, std::int64_t rows, std::int64_t items) {
    static_assert(sizeof(bucket_sums) == probe_sequence::slots_per_key * sizeof(std::uint32_t));
    const auto while_finding = [&](carver& part) {
      return std::pair<std::uint32_t*, ranking::transient>{part.take<std::uint32_t>(rows),
                                                           ranking::transient::carve(part, rows)};
    };
    const auto [early, lists] =
        memory.overlay(while_finding, [&](carver& part) { return list_storage::carve(part, rows, rows); });
    auto* const sums = memory.take<bucket_sums>(rows);
    return {ranking_team::mailbox::carve(memory),
            sums,
            early.first,
            memory.take<std::uint32_t>(rows),
            ranking(memory, rows, rows, early.second, sums),
            memory.take<std::uint32_t>(items + 1),
            memory.take<item_sums>(items),
            memory.take<bucket_sums>(items),
            memory.take<voxel_totals>(1),
            lists};
  }

  [[nodiscard]] list_storage lists() const { return spare_lists; }
};

template <class T>
class voxel_finder {
 public:
  RAGGED3D_DEVICE voxel_finder(ranking_team& team, const voxel_job<T>& job, const voxel_scratch& scratch,
                               std::uint32_t* flags)
      : team_(team), job_(job), scratch_(scratch), ranks_(scratch.ranks), flags_(flags) {}

  RAGGED3D_DEVICE void run() {
    clear();
    if (team_.copy_starts(job_.points.batch, job_.points.rows, scratch_.starts, bad_point_splits, flags_)) {
      size_ = scratch_.starts[job_.items()];
    }
    team_.sweep(size_, [&](std::uint32_t row, bool exists) { enter(row, exists); });
    team_.sync();
    const auto sums = team_.scan(size_, warp_size, scratch_.sums, [&](std::uint32_t row) { return opened_by(row); });
    file_groups(sums);

    const std::uint32_t long_notes = sums.total.long_notes;
    if (long_notes == 0 && job_.items() <= ranking_team::block_threads && !team_.shrink_to_one_block()) return;
    number_items(sums);
    if (long_notes != 0) ranks_.sort_long_lists(team_, long_notes);
  }

 private:
  using prefix_sums = ranking_team::prefix_sums;

  RAGGED3D_DEVICE void clear() const {
    constexpr std::uint32_t vacant = probe_sequence::vacant;
    team_.for_each(static_cast<std::uint32_t>(job_.points.rows), [&](std::uint32_t row) {
      scratch_.sums[row] = {vacant, vacant, vacant, vacant};
      scratch_.firsts[row] = UINT32_MAX;
      ranks_.clear(row);
    });
    if (team_.is_first_thread()) scratch_.totals->fullest = 0;
  }

  /// The lanes that have the same cell. Matching hashes is much cheaper, and nearly always enough.
  RAGGED3D_DEVICE static std::uint32_t lanes_in(const cell_key& cell, std::uint32_t hash) {
    const std::uint32_t alike = lanes_with(hash);
    if (!any_lane(!(words_from_lane(cell, lowest_bit(alike)) == cell))) return alike;
    return lanes_with(cell.low_half()) & lanes_with(cell.high_half());
  }

  RAGGED3D_DEVICE void enter(std::uint32_t row, bool exists) const {
    const std::uint32_t item = item_of_row(scratch_.starts, job_.items(), row);
    const range item_rows{scratch_.starts[item], scratch_.starts[item + 1]};
    const cell_key cell = exists ? cell_of(job_.points, job_.rule, row, item) : cell_key::none();
    if (exists && !cell.exists() && overflows(job_.rule, job_.points, row)) atomicOr(flags_, cell_overflow);
    const std::uint32_t hash = cell.hash();
    const std::uint32_t group = lanes_in(cell, hash);
    std::uint32_t bucket = no_bucket;
    if (cell.exists() && rank_among(group) == 0) {
      bucket = claim(row, cell, hash, item_rows);
      atomicMin(scratch_.firsts + bucket, row);
    }
    bucket = from_lane(bucket, lowest_bit(group));
    if (exists) ranks_.join(row, {bucket, group});
  }

  /// The row that has claimed the cell, which may be this one. Each item has its own part of the table. A slot holds a
  /// row, which stands for a key of any size, and in its spare bits part of the hash, which settles most comparisons.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t claim(std::uint32_t row, const cell_key& cell, std::uint32_t hash,
                                                    range item_rows) const {
    auto* const slots = reinterpret_cast<std::uint32_t*>(scratch_.sums + item_rows.begin);
    const int row_bits = highest_bit(size_) + 1;
    const std::uint32_t tag = hash << row_bits;
    for (probe_sequence probes(hash, item_rows.size());;) {
      const std::uint32_t held = atomicCAS(slots + probes.next(), probe_sequence::vacant, tag | row);
      if (held == probe_sequence::vacant) return row;
      const std::uint32_t other = held ^ tag;
      if (other >> row_bits == 0 && cell_of(job_.points, job_.rule, other, cell.item) == cell) return other;
    }
  }

  [[nodiscard]] RAGGED3D_DEVICE bucket_sums opened_by(std::uint32_t row) const {
    const std::uint32_t bucket = ranks_.member_of(row).bucket;
    if (bucket == no_bucket) return {};
    const bucket_sums sums = ranking::sums_of(ranks_[bucket], job_.numbering.max_points);
    return scratch_.firsts[bucket] == row ? sums : bucket_sums{};
  }

  RAGGED3D_DEVICE void file_groups(const prefix_sums& sums) const {
    std::uint32_t fullest = 0;
    team_.for_each(size_, [&](std::uint32_t row) {
      const ranking::member own = ranks_.member_of(row);
      if (own.bucket == no_bucket || rank_among(own.group) != 0) return;
      const std::uint32_t first = scratch_.firsts[own.bucket];
      const bucket_sums before = sums[first];
      ranks_.file(row, own, before, sums.total);
      if (first != row) return;
      ranks_.settle(own.bucket, before, sums.total);
      scratch_.numbers[own.bucket] = before.buckets;
      if (job_.numbering.needs.fullest) {
        const std::uint32_t item_begin = scratch_.starts[item_of_row(scratch_.starts, job_.items(), row)];
        const bool is_kept = before.buckets - sums[item_begin].buckets < job_.numbering.max_voxels;
        if (is_kept) fullest = max(fullest, ranks_[own.bucket].size);
      }
    });
    if (!job_.numbering.needs.fullest) return;
    fullest = warp_max(fullest);
    if (lane_id() == 0) atomicMax(&scratch_.totals->fullest, fullest);
  }

  /// It synchronises, after which `sums` is no longer valid.
  RAGGED3D_DEVICE void number_items(const prefix_sums& sums) const {
    const voxel_numbering& numbering = job_.numbering;
    const auto of_voxels = [](const bucket_sums& all) { return voxel_sums{all.buckets, all.elements}; };
    const auto found_before = [&](std::uint32_t row) { return of_voxels(row < size_ ? sums[row] : sums.total); };
    const auto kept = team_.scan(job_.items(), warp_size, scratch_.item_scan, [&](std::uint32_t item) {
      const range rows{scratch_.starts[item], scratch_.starts[item + 1]};
      const voxel_sums own = numbering.cap_item(item, rows, found_before, scratch_.items[item]);
      return bucket_sums{own.voxels, own.points, 0, 0};
    });
    team_.for_each(job_.items(), [&](std::uint32_t item) {
      const voxel_sums before = scratch_.items[item].kept = of_voxels(kept[item]);
      numbering.begin_item(item, before);
    });
    if (!team_.is_first_thread()) return;
    scratch_.totals->kept = of_voxels(kept.total);
    scratch_.totals->faults = atomicOr(flags_, numbering.end_batch(job_.items(), of_voxels(kept.total)));
  }

  ranking_team& team_;
  const voxel_job<T>& job_;
  const voxel_scratch& scratch_;
  const ranking& ranks_;
  std::uint32_t* flags_;
  std::uint32_t size_ = 0;
};

template <class T>
__global__ void __launch_bounds__(ranking_team::block_threads, ranking_team::blocks_per_multiprocessor)
    find_voxels(const __grid_constant__ voxel_job<T> job, const __grid_constant__ voxel_scratch scratch,
                std::uint32_t* const flags) {
  __shared__ ranking_team::shared_storage storage;
  ranking_team team({0, gridDim.x}, scratch.mail, storage);
  voxel_finder<T>(team, job, scratch, flags).run();
}

}  // namespace ragged3d::detail::gpu
