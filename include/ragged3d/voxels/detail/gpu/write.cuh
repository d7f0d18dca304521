#pragma once

// Writes the voxels that find_voxels has numbered, with a thread for each point. A voxel's first point also writes what
// belongs to the voxel, so that the parts of one voxel are written at about the same time and meet in the cache.

#include <cstdint>

#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/voxels/detail/gpu/find.cuh"
#include "ragged3d/voxels/detail/writers.hpp"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t write_threads = 128;

/// Where a point goes. All is 0 for a point with no kept voxel.
struct placement {
  voxel_sums voxel;     ///< As renumber() gives it.
  std::uint32_t count;  ///< The points that the voxel keeps.
  std::uint32_t rank;
  std::uint32_t first_row_of_item;
  bool opens_voxel;

  [[nodiscard]] RAGGED3D_DEVICE bool is_kept() const { return rank < count; }
};

struct list_sink {
  list_writer to;

  RAGGED3D_DEVICE void write_unused(std::uint32_t voxel, voxel_sums kept) const {
    if (voxel < to.lists) to.splits[voxel + 1] = kept.points;
  }

  RAGGED3D_DEVICE void write(std::uint32_t row, const placement& at) const {
    if (row == 0) to.splits[0] = 0;
    if (at.opens_voxel) to.splits[at.voxel.voxels + 1] = at.voxel.points + at.count;
    if (at.is_kept()) to.store_row(at.voxel.points + at.rank, row, at.first_row_of_item);
  }
};

template <class F>
struct padded_sink {
  padded_writer<F> to;
  row_packs<F> packs;
  bool writes_padding;

  RAGGED3D_DEVICE void write_unused(std::uint32_t /*voxel*/, voxel_sums /*kept*/) const {}

  /// The whole warp calls it, and shares the work.
  RAGGED3D_DEVICE void write(std::uint32_t row, const placement& at) const {
    if (packs.count == 0) return;
    const std::int64_t slot = at.is_kept() ? at.voxel.voxels * to.out.length + at.rank : -1;
    std::uint32_t owner = lane_id() / packs.count;
    std::uint32_t number = lane_id() % packs.count;
    for (std::uint32_t turn = 0; turn < packs.count; ++turn) {
      const std::int64_t owners_slot = from_lane(slot, owner);
      const F* const from = to.features.data + (row - lane_id() + owner) * to.features.stride;
      if (owners_slot >= 0) packs.store(to.out.data + owners_slot * packs.channels, number, packs.load(from, number));
      number += warp_size;
      owner += number / packs.count;
      number %= packs.count;
    }
    for (std::uint32_t waiting = ballot(writes_padding && at.opens_voxel); waiting != 0; waiting &= waiting - 1) {
      const std::uint32_t count = from_lane(at.count, lowest_bit(waiting));
      clear(to.slot(from_lane(at.voxel.voxels, lowest_bit(waiting)), count),
            (static_cast<std::uint32_t>(to.out.length) - count) * packs.channels, lane_id(), warp_size);
    }
  }

  /// By `threads` threads, of which this is number `own`.
  template <class Size>
  RAGGED3D_DEVICE void clear(F* elements, Size size, Size own, Size threads) const {
    constexpr int width = row_packs<F>::width;
    if (packs.are_vectors) {
      for (Size i = own; i < size / width; i += threads) reinterpret_cast<pack<F, width>*>(elements)[i] = {};
    } else {
      for (Size i = own; i < size; i += threads) elements[i] = F{};
    }
  }
};

template <class T, class Sink>
__global__ void __launch_bounds__(write_threads)
    write_voxels(const __grid_constant__ voxel_job<T> job, const __grid_constant__ voxel_scratch found,
                 const __grid_constant__ voxel_writer out, const __grid_constant__ Sink sink) {
  const std::uint32_t row = thread_number();
  // Rows past the last split hold no member, but reading one anyway spares waiting for the split first.
  const ranking::member own = row < job.points.rows ? found.ranks.member_of(row) : ranking::member{};
  const voxel_sums kept = found.totals->kept;
  const std::uint32_t item = item_of_row(found.starts, job.items(), row);

  placement at{};
  voxel_sums voxel{no_voxel, 0};
  item_sums before_item{};
  if (row < found.starts[job.items()] && own.bucket != no_bucket) {
    const ranking::bucket home = found.ranks[own.bucket];
    const cell_key cell = cell_of(job.points, job.rule, row, item);
    before_item = found.items[item];
    voxel = job.numbering.renumber(before_item, {found.numbers[own.bucket], home.offset});
    if (voxel.voxels != no_voxel) {
      const std::uint32_t rank = found.ranks.rank(row, own, home);
      at = {voxel, min(home.size, job.numbering.max_points), rank, found.starts[item], rank == 0};
      if (at.opens_voxel) out.store_voxel(voxel.voxels, cell, at.count);
    }
  }
  if (row < job.points.rows && out.point_voxels.address() != nullptr) {
    out.store_point(row, voxel.voxels, before_item.kept.voxels);
  }
  sink.write(row, at);

  if (row >= kept.voxels && row < out.rows) {
    out.store_voxel(row, cell_key::none(), 0);
    sink.write_unused(row, kept);
  }
}

/// Clears whole voxels: the unused ones on request, and the used ones if they are too large for one warp each.
template <class F>
__global__ void clear_voxels(const __grid_constant__ padded_sink<F> sink, const voxel_totals* const totals) {
  const auto capacity = static_cast<std::uint32_t>(sink.to.out.lists);
  const std::uint32_t used = min(totals->kept.voxels, capacity);
  F* const begin = sink.to.slot(sink.writes_padding ? used : 0, 0);
  F* const end = sink.to.slot(sink.to.clears_unused ? capacity : used, 0);
  sink.template clear<std::int64_t>(begin, end - begin, thread_number(), gridDim.x * blockDim.x);
}

}  // namespace ragged3d::detail::gpu
