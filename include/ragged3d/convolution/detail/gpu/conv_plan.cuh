#pragma once

// What both convolution kernels take, and the launches round them.

#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/gpu/conv_writer.cuh"
#include "ragged3d/convolution/detail/gpu/rows.cuh"
#include "ragged3d/convolution/detail/gpu/tap_slices.cuh"
#include "ragged3d/core/context.cuh"

namespace ragged3d::detail::gpu {

template <class F>
struct conv_scratch {
  packed_filters<F> filters;
  tap_slices<weight_t<F>> slices;
  std::uint32_t* claimed_units;  ///< One word.
  /// For rows that are not whole packs, which are gathered many times and so are worth a copy that is.
  feature_pack<F>* padded;

  static conv_scratch carve(carver& memory, std::int64_t sources, std::int64_t targets, const filter_sizes& sizes,
                            bool is_on_map) {
    constexpr std::uint32_t width = row_packs<F>::width;
    using slices_type = tap_slices<weight_t<F>>;
    const auto filters = packed_filters<F>::carve(memory, sizes, is_on_map && std::is_same_v<F, float>);
    return {filters,
            is_on_map ? slices_type::carve(memory, static_cast<std::uint32_t>(targets), sizes.taps, filters.places)
                      : slices_type::none(),
            memory.take<std::uint32_t>(1),
            sizes.depth % width != 0 ? memory.take<feature_pack<F>>(sources * divide_up(sizes.depth, width)) : nullptr};
  }
};

/// A unit of work is some rows, a tile of columns and a slice.
struct conv_unit {
  std::uint32_t rows;
  std::uint32_t column_tile;
  std::uint32_t slice;
};

template <class F, class Out, class Table>
struct conv_plan {
  Table table;
  row_reader<F> features;
  conv_scratch<F> scratch;
  conv_writer<Out> out;
  std::uint32_t column_tiles;

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t units_a_row() const { return column_tiles * scratch.slices.count; }

  [[nodiscard]] RAGGED3D_DEVICE conv_unit unit_at(std::uint32_t number) const {
    if (units_a_row() == 1) return {number, 0, 0};
    const std::uint32_t within_rows = number % units_a_row();
    if (scratch.slices.count == 1) return {number / units_a_row(), within_rows, 0};
    return {number / units_a_row(), within_rows % column_tiles, within_rows / column_tiles};
  }

  /// Stores what a lane has summed of a unit, as conv_writer::store() does.
  template <std::uint32_t Products>
  RAGGED3D_DEVICE void hand_in(const weight_t<F> (&sums)[Products][4], const conv_unit& unit,
                               const std::uint32_t (&rows)[2], std::uint32_t live_rows) const {
    const std::uint32_t first_column = unit.column_tile * 8 * Products;
    if (scratch.slices.count > 1) return scratch.slices.store(sums, unit.slice, rows, first_column);
    out.store(sums, rows, first_column, live_rows);
  }
};

/// A thread for each pack.
template <class F>
__global__ void pad_rows(const row_reader<F> features, const std::uint32_t rows, const std::uint32_t* const live_rows,
                         const std::uint32_t packs, feature_pack<F>* const padded) {
  await_previous_kernel();
  admit_next_kernel();
  const std::uint64_t i = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::uint64_t row = packs == 1 ? i : i / packs;
  if (row >= (live_rows != nullptr ? *live_rows : rows)) return;
  padded[i] = features.load_elements(static_cast<std::int32_t>(row), static_cast<std::uint32_t>(i - row * packs));
}

/// It also clears the counter. The kernel that follows may gather features before it awaits this one.
template <class F, class Out>
__global__ void pack_filters(const filter_matrices<F> filters, const conv_scratch<F> scratch, const bool to_tf32) {
  await_previous_kernel();
  admit_next_kernel();
  const std::uint32_t i = thread_number();
  if (i == 0) *scratch.claimed_units = 0;
  if (i < scratch.filters.size()) scratch.filters.template fill<conv_writer<Out>::run>(i, filters, to_tf32);
}

/// A warp for each 16 rows of a band.
template <class Out>
__global__ void add_slices(const tap_slices<weight_t<Out>> slices, const conv_writer<Out> out) {
  admit_next_kernel();
  const std::uint32_t warp = thread_number() / warp_size;
  const std::uint32_t bands = divide_up(out.columns(), band_columns);
  const std::uint32_t first_row = warp / bands * 16 + quad_id();
  const std::uint32_t rows[2] = {first_row, first_row + 8};
  weight_t<Out> sums[band_columns / 8][4] = {};
  await_previous_kernel();
  const std::uint32_t live_rows = out.live_rows();
  slices.add_all(sums, rows, warp % bands * band_columns);
  out.store(sums, rows, warp % bands * band_columns, live_rows);
}

/// Prepares the scratch, and calls run(the plan without its column tiles). `live_sources` may be null for all.
template <class Table, class F, class Out, class Run>
status with_conv_plan(const cuda_context& ctx, const Table& table, const std::uint32_t* live_sources,
                      const conv_job<F, Out>& job, const conv_scratch<F>& scratch, const Run& run) {
  const std::uint32_t columns = job.filters.sizes.columns;
  if (table.targets.rows == 0 || columns == 0) return {};
  features_view<F> features = job.features;
  if (scratch.padded != nullptr) {
    const auto packs = divide_up<std::uint32_t>(job.filters.sizes.depth, row_packs<F>::width);
    RAGGED3D_TRY(launch(pad_rows<F>, threads_for(features.rows * packs).early(), ctx.stream(), row_reader<F>(features),
                        static_cast<std::uint32_t>(features.rows), live_sources, packs, scratch.padded));
    features = {reinterpret_cast<const F*>(scratch.padded), features.rows, packs * row_packs<F>::width};
  }
  RAGGED3D_TRY(launch(pack_filters<F, Out>, threads_for(scratch.filters.size()).early(), ctx.stream(), job.filters,
                      scratch, std::is_same_v<F, float> && job.allows_tf32));
  const conv_writer<Out> out(job.out, table.targets.rows, columns, table.targets.live_rows, job.epilogue);
  RAGGED3D_TRY(run(conv_plan<F, Out, Table>{table, row_reader<F>(features), scratch, out, 0}));
  const std::uint32_t warps = divide_up(scratch.slices.rows, 16U) * divide_up(columns, band_columns);
  return launch(add_slices<Out>, {divide_up(warps, 2U), 2 * warp_size, launch_kind::early}, ctx.stream(),
                scratch.slices, out);
}

}  // namespace ragged3d::detail::gpu
