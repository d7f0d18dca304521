#pragma once

// Between planes and rows. A warp takes 32 rows and a *line* of their channels at a time. Towards the planes each lane
// has a row; towards the rows, neighbouring lanes have neighbouring packs.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/loads.cuh"
#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail::gpu {

/// 128 bytes.
inline constexpr std::uint32_t line_packs = 8;
inline constexpr std::uint32_t line_warps = 4;
inline constexpr std::uint32_t line_threads = line_warps * warp_size;

/// The lanes that share a row's line.
struct line_crew {
  std::uint32_t lanes_log2;

  RAGGED3D_DEVICE static line_crew for_packs(std::uint32_t packs) {
    return {packs > 4 ? 3U : packs > 2 ? 2U : packs > 1 ? 1U : 0U};
  }

  /// Also the turns in which the crews get through the warp's rows.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t lanes() const { return 1U << lanes_log2; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t member() const { return lane_id() & (lanes() - 1); }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t row_in(std::uint32_t turn) const {
    return (turn * warp_size + lane_id()) >> lanes_log2;
  }
};

/// One row of channels-first features. T is const for reading.
template <class T>
class plane_row {
 public:
  using F = std::remove_const_t<T>;
  static constexpr int width = row_packs<F>::width;

  RAGGED3D_DEVICE plane_row(const plane_slab<T>& planes, std::uint32_t item, std::uint32_t row)
      : first_(planes.plane(item, 0) + row), plane_size_(planes.rows), channels_(planes.channels) {}

  RAGGED3D_DEVICE plane_row(const plane_slab<T>& planes, std::uint32_t packed_row)
      : plane_row(planes, packed_row / planes.rows, packed_row % planes.rows) {}

  /// Channels past the last are 0.
  template <bool Once = false>
  [[nodiscard]] RAGGED3D_DEVICE feature_pack<F> load(std::uint32_t number) const {
    F elements[width] = {};
    for_each_element(number, [&](std::uint32_t i, T& element) { elements[i] = Once ? load_once(&element) : element; });
    return feature_pack<F>::of([&](int i) { return elements[i]; });
  }

  RAGGED3D_DEVICE void store(std::uint32_t number, const feature_pack<F>& stored) const {
    for_each_element(number, [&](std::uint32_t i, T& element) { store_once(&element, stored[i]); });
  }

 private:
  template <class Work>
  RAGGED3D_DEVICE void for_each_element(std::uint32_t number, const Work& work) const {
    T* element = first_ + std::uint64_t{number * width} * plane_size_;
    const int channels = static_cast<int>(channels_ - number * width);
#pragma unroll
    for (int i = 0; i < width; ++i, element += plane_size_) {
      // Otherwise the compiler works each address out from the start, and so puts each access behind a branch.
      asm("" : "+l"(element));
      __builtin_assume(__isGlobal(element));
      if (i < channels) work(i, *element);
    }
  }

  T* first_;
  std::uint32_t plane_size_;
  std::uint32_t channels_;
};

/// A warp for each line of each 32 rows. The first take the last rows, so that the rows that are needed first are still
/// in the cache.
template <class F>
__global__ void __launch_bounds__(line_threads)
    to_rows(const __grid_constant__ transposition<F> job, const std::uint32_t tasks) {
  __shared__ feature_pack<F> tiles[line_warps][warp_size][line_packs];
  // Neither a row nor a column has two packs in one bank.
  const auto in_tile = [&](std::uint32_t row, std::uint32_t in_line) -> feature_pack<F>& {
    return tiles[threadIdx.x / warp_size][row][in_line ^ row % line_packs];
  };
  await_previous_kernel();
  const std::uint32_t turn_of_warp = blockIdx.x * line_warps + threadIdx.x / warp_size;
  if (turn_of_warp >= tasks) return;
  const auto rows = static_cast<std::uint32_t>(job.to.rows);
  const auto packs = static_cast<std::uint32_t>(job.to.columns) / row_packs<F>::width;
  const std::uint32_t first_row = (tasks - 1 - turn_of_warp) / divide_up(packs, line_packs) * warp_size;
  const std::uint32_t line = (tasks - 1 - turn_of_warp) % divide_up(packs, line_packs) * line_packs;

  const plane_row<const F> own(job.from, lesser(first_row + lane_id(), rows - 1));
  feature_pack<F> loaded[line_packs];
#pragma unroll
  for (std::uint32_t i = 0; i < line_packs; ++i) loaded[i] = own.template load<true>(line + i);
#pragma unroll
  for (std::uint32_t i = 0; i < line_packs; ++i) in_tile(lane_id(), i) = loaded[i];
  __syncwarp();

  const line_crew crew = line_crew::for_packs(packs);
  feature_pack<F>* const column = reinterpret_cast<feature_pack<F>*>(job.to.data) + (line + crew.member());
#pragma unroll
  for (std::uint32_t turn = 0; turn < line_packs; ++turn) {
    const std::uint32_t row = crew.row_in(turn);
    if (row < warp_size && first_row + row < rows && line + crew.member() < packs) {
      column[std::uint64_t{first_row + row} * packs] = in_tile(row, crew.member());
    }
  }
}

}  // namespace ragged3d::detail::gpu
