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

/// Up to so many points, the scratch and the outputs stay in the L2 cache, and the time is latency. Beyond, it is
/// bytes.
RAGGED3D_HOST_DEVICE constexpr bool fits_in_cache(std::int64_t rows) { return rows <= 400'000; }

/// The sums over the batch items before one.
struct alignas(16) item_sums {
  voxel_sums found;
  voxel_sums kept;
};

struct voxel_scratch {
  /// What is needed only until the voxels are found.
  struct transient {
    std::uint32_t* firsts;         ///< For each bucket, its lowest row.
    std::uint32_t* points_before;  ///< For each row, of the scan.
    std::uint32_t* homes;
  };

  ranking_team::mailbox mail;
  std::uint32_t* table;  ///< After the hash table, it holds the marks of the scan, and then the ranking's long lists.
  transient early;
  std::uint32_t* offsets;  ///< For each bucket, if lists are needed: the points that earlier voxels keep.
  ranking ranks;           ///< A bucket's label is the number of earlier voxels.
  std::uint32_t* starts;
  item_sums* items;
  bucket_sums* item_scan;
  voxel_totals* totals;
  list_storage spare_lists;

  static voxel_scratch carve(carver& memory, std::int64_t rows, std::int64_t items) {
    const auto words = [&](carver& part) { return part.take<std::uint32_t>(rows); };
    const auto [early, lists] =
        memory.overlay([&](carver& part) { return transient{words(part), words(part), words(part)}; },
                       [&](carver& part) { return list_storage::carve(part, rows, rows); });
    auto* const table = memory.take<std::uint32_t>(4 * rows);
    return {ranking_team::mailbox::carve(memory),
            table,
            early,
            words(memory),
            ranking(memory, rows, rows, early.homes, table),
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

  /// `few_item_sums` is shared memory for a sum a thread.
  RAGGED3D_DEVICE void run(bucket_sums* few_item_sums) {
    clear();
    enter_rows();
    team_.sync();
    const bucket_marks marks{reinterpret_cast<uint2*>(scratch_.table),
                             job_.numbering.needs.lists ? scratch_.early.points_before : nullptr};
    const auto sums = team_.scan(size_, warp_size, marks, [&](std::uint32_t row) { return opened_by(row); });
    file_groups(sums);
    const std::uint32_t cleared = clear_ahead(sums.total.buckets);
    const std::uint32_t long_notes = sums.total.long_notes;
    const bool is_light = long_notes == 0 && job_.items() <= ranking_team::block_threads;
    if (is_light && !team_.shrink_to_one_block()) return;
    number_items(sums, is_light ? few_item_sums : scratch_.item_scan);
    if (team_.is_first_thread()) scratch_.totals->cleared = cleared;
    if (long_notes != 0) ranks_.sort_long_lists(team_, long_notes);
  }

 private:
  using prefix_sums = ranking_team::prefix_sums_in<bucket_marks>;

  /// A point that is ready to enter the hash table.
  struct entrant {
    cell_key cell;
    range item_rows;
    std::uint32_t hash;
    std::uint32_t group;
  };

  /// A thread's last row, with what it has loaded for it. Up to a row a thread, that spares loading anything twice.
  struct remembered {
    std::uint32_t row = UINT32_MAX;
    ranking::member member{};
    ranking::load home{};
    std::uint32_t first = 0;
  };

  static constexpr std::uint32_t vacant = probe_sequence::vacant;

  /// More slots shorten the longest probe sequence, for which everyone waits, but take more of the cache.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t slots_per_row() const { return fits_in_cache(job_.points.rows) ? 4 : 2; }

  RAGGED3D_DEVICE void clear() const {
    team_.for_each(static_cast<std::uint32_t>(job_.points.rows), [&](std::uint32_t row) {
      if (slots_per_row() == 4) {
        reinterpret_cast<uint4*>(scratch_.table)[row] = {vacant, vacant, vacant, vacant};
      } else {
        reinterpret_cast<uint2*>(scratch_.table)[row] = {vacant, vacant};
      }
      scratch_.early.firsts[row] = row;
      ranks_.clear(row);
    });
    if (team_.is_first_thread()) *scratch_.totals = {};
  }

  RAGGED3D_DEVICE void enter_rows() {
    const points_view<T>& points = job_.points;
    const std::uint32_t size =
        lesser(item_start(points.batch, points.rows, job_.items()), static_cast<std::uint32_t>(points.rows));
    const range own = team_.share(size);
    std::uint32_t row = own.begin + threadIdx.x;
    entrant next{};
    const auto prepare_next = [&] { next = prepare(row, row < own.end); };
    if (!team_.copy_starts(points.batch, points.rows, scratch_.starts, bad_point_splits, flags_, prepare_next)) return;
    size_ = size;
    while (row - lane_id() < own.end) {
      const std::uint32_t bucket = enter(row, next);
      if (row < own.end) last_ = {row, ranks_.join(row, bucket, next.group)};
      row += ranking_team::block_threads;
      if (row - lane_id() < own.end) prepare_next();
    }
  }

  /// The lanes that have the same cell. Matching hashes is much cheaper, and nearly always enough.
  RAGGED3D_DEVICE static std::uint32_t lanes_in(const cell_key& cell, std::uint32_t hash) {
    const std::uint32_t alike = lanes_with(hash);
    if (!any_lane(!(words_from_lane(cell, lowest_bit(alike)) == cell))) return alike;
    return lanes_with(cell.low_half()) & lanes_with(cell.high_half());
  }

  /// The first turn of this fills the wait for the first barrier, so it cannot trust the splits yet.
  [[nodiscard]] RAGGED3D_DEVICE entrant prepare(std::uint32_t row, bool exists) const {
    const points_view<T>& points = job_.points;
    const auto start = [&](std::uint32_t item) { return item_start(points.batch, points.rows, item); };
    const std::uint32_t item = last_that(job_.items(), [&](std::uint32_t each) { return start(each) <= row; });
    const range item_rows{start(item), start(lesser(item + 1, job_.items()))};
    const cell_key cell = exists ? cell_of(points, job_.rule, row, item) : cell_key::none();
    if (exists && !cell.exists() && overflows(job_.rule, points, row)) atomicOr(flags_, cell_overflow);
    const auto hash = hash_of<std::uint32_t>(cell.x, cell.y, cell.z, cell.item);
    return {cell, item_rows, hash, lanes_in(cell, hash)};
  }

  /// Returns the bucket.
  RAGGED3D_DEVICE std::uint32_t enter(std::uint32_t row, const entrant& own) const {
    std::uint32_t bucket = no_bucket;
    if (own.cell.exists() && rank_among(own.group) == 0) {
      bucket = claim(row, own);
      if (row < bucket) atomicMin(scratch_.early.firsts + bucket, row);
    }
    return from_lane(bucket, lowest_bit(own.group));
  }

  /// The row that has claimed the cell, which may be this one. Each item has its own part of the table. A slot holds a
  /// row, which stands for a key of any size, and in its spare bits part of the hash, which settles most comparisons.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t claim(std::uint32_t row, const entrant& own) const {
    std::uint32_t* const slots = scratch_.table + std::size_t{own.item_rows.begin} * slots_per_row();
    const int row_bits = highest_bit(size_) + 1;
    const std::uint32_t tag = own.hash << row_bits;
    for (probe_sequence probes(own.hash, own.item_rows.size(), slots_per_row());;) {
      std::uint32_t other = 0;
      do {
        const std::uint32_t held = atomicCAS(slots + probes.next(), vacant, tag | row);
        other = held == vacant ? row : held ^ tag;
      } while (other >> row_bits != 0);
      if (other == row || cell_of(job_.points, job_.rule, other, own.cell.item) == own.cell) return other;
    }
  }

  /// It is complete only for a row that leads a group.
  [[nodiscard]] RAGGED3D_DEVICE remembered look_up(std::uint32_t row) const {
    remembered found{row, row == last_.row ? last_.member : ranks_.member_of(row), {}, UINT32_MAX};
    if (!found.member.leads()) return found;
    found.home = ranks_.load_of(found.member.bucket);
    found.first = scratch_.early.firsts[found.member.bucket];
    return found;
  }

  [[nodiscard]] RAGGED3D_DEVICE bucket_sums opened_by(std::uint32_t row) {
    const remembered found = look_up(row);
    if (row == last_.row) last_ = found;
    return found.first == row ? ranking::sums_of(found.home, job_.numbering.max_points) : bucket_sums{};
  }

  RAGGED3D_DEVICE void file_groups(const prefix_sums& sums) const {
    std::uint32_t fullest = 0;
    team_.for_each(size_, [&](std::uint32_t row) {
      const remembered found = row == last_.row ? last_ : look_up(row);
      if (!found.member.leads()) return;
      const bucket_sums before = sums[found.first];
      ranks_.file(row, found.member, found.home, before, sums.total);
      if (found.first != row) return;
      ranks_.settle(found.member.bucket, found.home, before, sums.total, before.buckets);
      if (job_.numbering.needs.lists) scratch_.offsets[found.member.bucket] = before.elements;
      if (job_.numbering.needs.fullest) {
        const std::uint32_t item_begin = scratch_.starts[item_of_row(scratch_.starts, job_.items(), row)];
        const bool is_kept = before.buckets - sums[item_begin].buckets < job_.numbering.max_voxels;
        if (is_kept) fullest = max(fullest, found.home.size);
      }
    });
    if (!job_.numbering.needs.fullest) return;
    fullest = warp_max(fullest);
    if (lane_id() == 0) atomicMax(&scratch_.totals->fullest, fullest);
  }

  /// Zeroes padded voxels that are sure to be kept, and returns how many. In one even pass that takes half the time of
  /// padding them one by one, and it overlaps the last steps, which mostly wait.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t clear_ahead(std::uint32_t found) const {
    constexpr std::uint32_t most_bytes = 1U << 25U;
    const voxel_numbering& numbering = job_.numbering;
    const byte_rows& rows = numbering.needs.zeroed;
    const bool suits =
        fits_in_cache(job_.points.rows) && reinterpret_cast<std::uintptr_t>(rows.data) % sizeof(uint4) == 0;
    if (!suits || rows.bytes == 0) return 0;
    // Eight voxels of any type of feature are whole vectors.
    const std::uint32_t voxels =
        min(min(found, numbering.max_voxels), min(numbering.capacity, most_bytes / rows.bytes)) / 8 * 8;
    team_.for_each(voxels / 8 * (rows.bytes / 2), [&](std::uint32_t i) { static_cast<uint4*>(rows.data)[i] = {}; });
    return voxels;
  }

  /// It synchronises, after which `sums` is no longer valid.
  RAGGED3D_DEVICE void number_items(const prefix_sums& sums, bucket_sums* storage) const {
    const voxel_numbering& numbering = job_.numbering;
    const auto of_voxels = [](const bucket_sums& all) { return voxel_sums{all.buckets, all.elements}; };
    // The ends of the batch need no load, for which the next kernel would wait.
    const auto start = [&](std::uint32_t item) {
      return item == 0 ? 0 : item == job_.items() ? size_ : scratch_.starts[item];
    };
    const auto found_before = [&](std::uint32_t row) {
      return row == 0 ? voxel_sums{} : of_voxels(row < size_ ? sums[row] : sums.total);
    };
    const auto kept = team_.scan(job_.items(), warp_size, {storage}, [&](std::uint32_t item) {
      const range rows{start(item), start(item + 1)};
      const voxel_sums before = scratch_.items[item].found = found_before(rows.begin);
      voxel_sums own = found_before(rows.end) - before;
      const std::uint32_t voxels = numbering.cap_item(item, own.voxels);
      if (voxels < own.voxels && numbering.needs.lists) {
        const auto is_uncut = [&](std::uint32_t i) { return (found_before(rows.begin + i) - before).voxels <= voxels; };
        own = found_before(rows.begin + last_that(rows.size(), is_uncut)) - before;
      }
      return bucket_sums{voxels, own.points, 0, 0};
    });
    team_.for_each(job_.items(), [&](std::uint32_t item) {
      const voxel_sums before = scratch_.items[item].kept = of_voxels(kept[item]);
      numbering.begin_item(item, before);
    });
    if (!team_.is_first_thread()) return;
    scratch_.totals->kept = of_voxels(kept.total);
    const std::uint32_t fault = numbering.end_batch(job_.items(), of_voxels(kept.total));
    if (fault != 0) atomicOr(flags_, fault);
    if (numbering.capacity == unbounded) scratch_.totals->faults = atomicOr(flags_, 0U);
  }

  ranking_team& team_;
  const voxel_job<T>& job_;
  const voxel_scratch& scratch_;
  const ranking& ranks_;
  std::uint32_t* flags_;
  std::uint32_t size_ = 0;
  remembered last_;
};

template <class T>
__global__ void __launch_bounds__(ranking_team::block_threads, ranking_team::blocks_per_multiprocessor)
    find_voxels(const __grid_constant__ voxel_job<T> job, const __grid_constant__ voxel_scratch scratch,
                std::uint32_t* const flags) {
  __shared__ ranking_team::shared_storage storage;
  __shared__ bucket_sums few_item_sums[ranking_team::block_threads];
  ranking_team team({0, gridDim.x}, scratch.mail, storage);
  voxel_finder<T>(team, job, scratch, flags).run(few_item_sums);
}

}  // namespace ragged3d::detail::gpu
