#pragma once

// Writes the voxels that find_voxels has numbered, with a thread for each point. The point that claimed a voxel also
// writes what belongs to the voxel, so that the parts of one voxel are written at about the same time and meet in the
// cache.

#include <cstdint>

#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/voxels/detail/gpu/find.cuh"
#include "ragged3d/voxels/detail/writers.hpp"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t write_threads = 128;

/// With more, the compiler saves registers by making loads wait for each other.
inline constexpr std::uint32_t write_blocks_per_multiprocessor = 8;

/// Where a point goes. All is 0 for a point with no kept voxel.
struct placement {
  voxel_sums voxel;     ///< Its number, and where its list begins.
  std::uint32_t count;  ///< The points that the voxel keeps.
  std::uint32_t rank;
  std::uint32_t first_row_of_item;
  bool owns_voxel;
  bool needs_padding;

  [[nodiscard]] RAGGED3D_DEVICE bool is_kept() const { return rank < count; }
};

struct list_sink {
  list_writer to;

  RAGGED3D_DEVICE void write_unused(std::uint32_t voxel, voxel_sums kept) const {
    if (voxel < to.lists) to.splits[voxel + 1] = kept.points;
  }

  RAGGED3D_DEVICE void write(std::uint32_t row, const placement& at) const {
    if (row == 0) to.splits[0] = 0;
    if (at.owns_voxel) to.splits[at.voxel.voxels + 1] = at.voxel.points + at.count;
    const std::uint32_t origin = to.origin == index_origin::item ? at.first_row_of_item : 0;
    if (at.is_kept()) to.rows.store(at.voxel.points + at.rank, static_cast<std::int32_t>(row - origin));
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
    packs.specialize([&](const row_packs<F>& known) {
      copy_points(known, row, at);
      if (writes_padding) pad_voxels(known, at);
    });
  }

  RAGGED3D_DEVICE void copy_points(const row_packs<F>& known, std::uint32_t row, const placement& at) const {
    const std::uint32_t crew_lanes = 1U << known.crew_lanes_log2();
    const std::int64_t own_slot = at.is_kept() ? at.voxel.voxels * to.out.length + at.rank : -1;
    for (std::uint32_t turn = 0; turn < crew_lanes; ++turn) {
      const std::uint32_t owner = (turn * warp_size + lane_id()) >> known.crew_lanes_log2();
      const std::int64_t slot = from_lane(own_slot, owner);
      const F* const from = to.features.data + (row - lane_id() + owner) * to.features.stride;
#pragma unroll 1
      for (std::uint32_t number = lane_id() & (crew_lanes - 1); slot >= 0 && number < known.count;
           number += crew_lanes) {
        known.store(to.out.data + slot * known.channels, number, known.load(from, number));
      }
    }
  }

  /// A crew of lanes for each voxel, which writes about a cache line at a time.
  RAGGED3D_DEVICE void pad_voxels(const row_packs<F>& known, const placement& at) const {
    const std::uint32_t crew_lanes = known.are_vectors ? 8 : warp_size;
    __shared__ uint2 of_block[write_threads];
    uint2* const owned = of_block + (threadIdx.x - lane_id());
    const std::uint32_t owners = ballot(at.needs_padding);
    if (at.needs_padding) owned[rank_among(owners)] = {at.voxel.voxels, at.count};
    __syncwarp();
    const std::uint32_t units = static_cast<std::uint32_t>(to.out.length) * row_units(known);
    for (std::uint32_t i = lane_id() / crew_lanes; i < __popc(owners); i += warp_size / crew_lanes) {
      const std::uint64_t first = std::uint64_t{owned[i].x} * units;
#pragma unroll 1
      for (std::uint32_t unit = owned[i].y * row_units(known) + lane_id() % crew_lanes; unit < units;
           unit += crew_lanes) {
        clear_unit(known, first + unit);
      }
    }
  }

  /// A unit is a vector, or else one element.
  RAGGED3D_DEVICE static std::uint32_t row_units(const row_packs<F>& known) {
    return known.are_vectors ? known.count : known.channels;
  }

  RAGGED3D_DEVICE void clear_unit(const row_packs<F>& known, std::uint64_t unit) const {
    if (known.are_vectors) {
      reinterpret_cast<uint4*>(to.out.data)[unit] = {};
    } else {
      to.out.data[unit] = F{};
    }
  }
};

template <class T, class Sink>
__global__ void __launch_bounds__(write_threads, write_blocks_per_multiprocessor)
    write_voxels(const __grid_constant__ voxel_job<T> job, const __grid_constant__ voxel_scratch found,
                 const __grid_constant__ voxel_writer out, const __grid_constant__ Sink sink) {
  await_previous_kernel();
  const std::uint32_t row = thread_number();
  // A row past the last split has no member, but reading one anyway spares waiting for the split first.
  const ranking::member own = row < job.points.rows ? found.ranks.member_of(row) : ranking::member{};
  const std::uint32_t cleared = found.totals->cleared;
  const bool is_member = row < found.starts[job.items()];
  const std::uint32_t item = item_of_row(found.starts, job.items(), row);

  placement at{};
  voxel_sums voxel{no_voxel, 0};
  item_sums before_item{};
  if (is_member && own.bucket != no_bucket) {
    const ranking::bucket home = found.ranks[own.bucket];
    before_item = load_whole(found.items + item);
    const T point[] = {coordinate(job.points, row, 0), coordinate(job.points, row, 1), coordinate(job.points, row, 2)};
    const voxel_sums in_item =
        voxel_sums{home.at.label, job.numbering.needs.lists ? found.offsets[own.bucket] : 0} - before_item.found;
    if (in_item.voxels < job.numbering.room_in_item(before_item.kept)) {
      voxel = before_item.kept + in_item;
      const bool owns_voxel = own.bucket == row;
      const std::uint32_t count = min(home.size, job.numbering.max_points);
      if (owns_voxel) out.store_voxel(voxel.voxels, cell_at(point, job.rule, item), count);
      at = {voxel,
            count,
            found.ranks.rank(row, own, home),
            found.starts[item],
            owns_voxel,
            owns_voxel && voxel.voxels >= cleared};
    }
  }
  sink.write(row, at);
  const voxel_sums kept = found.totals->kept;
  if (row < job.points.rows && out.point_voxels.address() != nullptr) {
    out.store_point(row, voxel.voxels, before_item.kept.voxels);
  }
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
  const std::uint64_t units = sink.to.out.length * padded_sink<F>::row_units(sink.packs);
  const std::uint64_t end = (sink.to.clears_unused ? capacity : used) * units;
  for (std::uint64_t unit = (sink.writes_padding ? used : 0) * units + thread_number(); unit < end;
       unit += gridDim.x * blockDim.x) {
    sink.clear_unit(sink.packs, unit);
  }
}

}  // namespace ragged3d::detail::gpu
