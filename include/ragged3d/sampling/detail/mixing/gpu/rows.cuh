#pragma once

// The kernels on channels-last sources. Each lane of a warp looks up one row's indices, and then crews of lanes take
// the rows in turn, a line at a time.

#include <cstdint>

#include "ragged3d/sampling/detail/mixing/gpu/mixers.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/transpose.cuh"

namespace ragged3d::detail::gpu {

/// A block takes a row for each thread, and `block_packs` of their packs.
struct line_tiling {
  std::uint32_t rows;
  std::uint32_t packs;
  std::uint32_t block_packs;  ///< Whole lines.
  std::uint32_t pack_groups;

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t own_row() const {
    return blockIdx.x / pack_groups * line_threads + threadIdx.x;
  }
  [[nodiscard]] RAGGED3D_DEVICE range own_packs() const {
    const std::uint32_t first = blockIdx.x % pack_groups * block_packs;
    return {first, lesser(first + block_packs, packs)};
  }
};

/// A *writer* takes the packs of a line of a warp's rows with put(), and then the whole block calls end_line().
template <class F>
class row_writer {
 public:
  using destination = F*;
  struct shared_storage {};
  static constexpr bool has_aligned_sources = false;

  RAGGED3D_DEVICE row_writer(F* rows, const line_tiling& tiling, shared_storage& /*shared*/)
      : rows_(rows), first_row_(tiling.own_row() - lane_id()), end_row_(tiling.rows) {}

  RAGGED3D_DEVICE void put(const row_packs<F>& packs, std::uint32_t row, std::uint32_t number,
                           const feature_pack<F>& made) const {
    if (first_row_ + row < end_row_) {
      packs.store(rows_ + std::uint64_t{first_row_ + row} * packs.channels, number, made);
    }
  }

  RAGGED3D_DEVICE void end_line(std::uint32_t /*line*/) const {}

 private:
  F* rows_;
  std::uint32_t first_row_;
  std::uint32_t end_row_;
};

/// Planes begin anywhere, and stores that straddle cache lines reach two thirds of the bandwidth. So in each plane the
/// block's threads turn round its rows until each warp's stores begin a line.
template <class F>
class plane_writer {
 public:
  static constexpr std::uint32_t width = row_packs<F>::width;
  using destination = plane_slab<F>;
  static constexpr bool has_aligned_sources = true;

  struct shared_storage {
    /// The padding puts a column in different banks.
    F planes[line_packs * width][line_threads + (sizeof(F) < 4 ? 2 : 1)];
  };

  RAGGED3D_DEVICE plane_writer(const plane_slab<F>& planes, const line_tiling& tiling, shared_storage& shared)
      : shared_(*held_in_register(&shared)),
        plane_size_(planes.rows),
        channels_(tiling.own_row() < tiling.rows ? planes.channels : 0) {
    const std::uint32_t row = tiling.own_row() % planes.rows;
    block_first_ = planes.plane(tiling.own_row() / planes.rows, 0) + row - threadIdx.x;
    const bool is_one_run = row >= threadIdx.x && row - threadIdx.x + line_threads <= planes.rows;
    turn_mask_ = is_one_run ? warp_size - 1 : 0;
  }

  RAGGED3D_DEVICE void put(const row_packs<F>& /*packs*/, std::uint32_t row, std::uint32_t number,
                           const feature_pack<F>& made) const {
#pragma unroll
    for (std::uint32_t i = 0; i < width; ++i) {
      shared_.planes[number % line_packs * width + i][threadIdx.x - lane_id() + row] = made[i];
    }
  }

  RAGGED3D_DEVICE void end_line(std::uint32_t line) const {
    __syncthreads();
    const std::uint32_t count = lesser(channels_ - lesser(channels_, line * width), line_packs * width);
    F* first = block_first_ + std::uint64_t{line * width} * plane_size_;
#pragma unroll 8
    for (std::uint32_t plane = 0; plane < count; ++plane, first += plane_size_) {
      const auto past_line =
          static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(first)) / static_cast<std::uint32_t>(sizeof(F));
      const std::uint32_t row = (threadIdx.x - (past_line & turn_mask_)) % line_threads;
      store_once(first + row, shared_.planes[plane][row]);
    }
    __syncthreads();
  }

 private:
  shared_storage& shared_;
  F* block_first_;  ///< Where the block's first row would be, if it were in this thread's item.
  std::uint32_t plane_size_;
  std::uint32_t channels_;
  std::uint32_t turn_mask_;
};

template <class Mixer, class Writer, class F>
__global__ void __launch_bounds__(line_threads, 8)
    mix_rows(const __grid_constant__ table_recipe<F> made_of, const features_view<F> sources, const row_packs<F> layout,
             const typename Writer::destination targets, const line_tiling tiling, std::uint32_t* const flags) {
  __shared__ Mixer mixers[line_warps][warp_size];
  __shared__ typename Writer::shared_storage for_writer;
  Mixer* const of_warp = held_in_register(mixers[threadIdx.x / warp_size]);
  const Writer writer(targets, tiling, for_writer);
  const line_crew crew = line_crew::for_packs(tiling.packs);
  const range own_packs = tiling.own_packs();
  await_previous_kernel();

  bool are_valid = true;
  const std::uint32_t target = tiling.own_row();
  const index_scope scope = target < tiling.rows ? Mixer::scope_of(made_of.indices, target) : index_scope{};
  Mixer own = Mixer::read(made_of, target, scope);
  own.resolve(made_of.indices, scope.sources, are_valid);
  of_warp[lane_id()] = own;
  __syncwarp();

  const auto mix_line = [&](const row_packs<F>& packs, std::uint32_t number) {
    const auto load = packs.column(sources, number);
#pragma unroll 1
    for (std::uint32_t turn = 0; turn < crew.lanes(); turn += Mixer::in_flight) {
      typename Mixer::started loaded[Mixer::in_flight];
#pragma unroll
      for (std::uint32_t i = 0; i < Mixer::in_flight; ++i) {
        loaded[i] = of_warp[crew.row_in(turn + i) % warp_size].start(load);
      }
#pragma unroll
      for (std::uint32_t i = 0; i < Mixer::in_flight; ++i) {
        const std::uint32_t row = crew.row_in(turn + i);
        if (row < warp_size) writer.put(packs, row, number, of_warp[row].finish(loaded[i], made_of, load, are_valid));
      }
    }
  };
  const auto mix_lines = [&](const row_packs<F>& packs) {
#pragma unroll 1
    for (std::uint32_t line = own_packs.begin; line < own_packs.end; line += line_packs) {
      if (line + crew.member() < own_packs.end) mix_line(packs, line + crew.member());
      writer.end_line(line);
    }
  };
  if constexpr (Writer::has_aligned_sources) {
    mix_lines({layout.channels, layout.count, true});
  } else {
    layout.specialize(mix_lines);
  }
  if (!are_valid) atomicOr(flags, bad_neighbor);
}

/// Here each index is a row.
template <class F>
__global__ void __launch_bounds__(line_threads) dots(const __grid_constant__ neighbor_table table, const dot_job<F> job,
                                                     const row_packs<F> layout, std::uint32_t* const flags) {
  const std::uint32_t entry = thread_number();
  bool is_valid = true;
  const std::int32_t own_source = entry < table.size ? table.at(entry, is_valid) : no_index;
  const std::uint32_t own_target = entry / table.k;
  if (!is_valid) atomicOr(flags, bad_neighbor);

  const line_crew crew = line_crew::for_packs(layout.count);
#pragma unroll 1
  for (std::uint32_t turn = 0; turn < crew.lanes(); ++turn) {
    const std::int32_t source = from_lane(own_source, crew.row_in(turn));
    const std::uint32_t target = from_lane(own_target, crew.row_in(turn));
    weight_t<F> sum = 0;
    layout.specialize([&](const row_packs<F>& packs) {
#pragma unroll 4
      for (std::uint32_t number = crew.member(); number < (source != no_index ? packs.count : 0);
           number += line_packs) {
        const feature_pack<F> of_source = packs.load(job.sources.data + source * job.sources.stride, number);
        const feature_pack<F> of_target = packs.load(job.targets.data + target * job.targets.stride, number);
#pragma unroll
        for (int i = 0; i < row_packs<F>::width; ++i) sum = fma(widen(of_source[i]), widen(of_target[i]), sum);
      }
    });
    for (std::uint32_t apart = crew.lanes() / 2; apart > 0; apart /= 2) sum += from_lane_xor(sum, apart);
    const std::uint32_t place = entry - lane_id() + crew.row_in(turn);
    if (crew.member() == 0 && place < table.size) job.products[place] = job.adds ? job.products[place] + sum : sum;
  }
}

}  // namespace ragged3d::detail::gpu
