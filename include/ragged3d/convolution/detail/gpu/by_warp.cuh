#pragma once

// The general convolution. A warp keeps the sums of one group of targets in registers, and goes through the group's
// steps on its own, with no shared memory and no barrier. Lanes load their operands just as the tensor cores take them:
// features from L2, and filters through L1.

#include <cstdint>
#include <cuda/std/utility>

#include "ragged3d/convolution/detail/gpu/conv_plan.cuh"

namespace ragged3d::detail::gpu {

/// One slice of the steps of one group of a map. edge_steps has the same members.
template <class W>
class map_steps {
 public:
  using table = step_table;

  RAGGED3D_DEVICE map_steps(const table& of, std::uint32_t group, const tap_slices<W>& slices, std::uint32_t slice)
      : table_(of),
        slices_(slices),
        group_(group),
        slice_(slice),
        own_row_(of.targets.row_in(group * warp_size + lane_id())) {}

  /// Where this lane's slot goes in the result. It may be past the last row.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t own_row() const { return own_row_; }

  RAGGED3D_DEVICE static bool is_weighted() { return false; }

  /// In ascending order of tap. The lanes look at 32 at a time.
  RAGGED3D_DEVICE step<W> next() {
    for (; pending_taps_ == 0; seen_taps_ += warp_size) {
      if (seen_taps_ >= table_.taps) return {no_tap, no_index, 1};
      const std::uint32_t own_tap = seen_taps_ + lane_id();
      pending_taps_ = ballot(slices_.has(slice_, own_tap) && table_.lanes_of(group_, own_tap) != 0);
    }
    const std::uint32_t tap = seen_taps_ - warp_size + lowest_bit(pending_taps_);
    pending_taps_ &= pending_taps_ - 1;
    return {tap, table_.own_source(group_, tap), 1};
  }

  /// Whether the sums are now whole, but for their slices. On a map they always are.
  template <class Sums>
  RAGGED3D_DEVICE static bool merge(Sums& /*sums*/, std::uint32_t /*first_column*/) {
    return true;
  }

 private:
  const table& table_;
  const tap_slices<W>& slices_;
  std::uint32_t group_;
  std::uint32_t slice_;
  std::uint32_t own_row_;
  std::uint32_t seen_taps_ = 0;
  std::uint32_t pending_taps_ = 0;  ///< As bits, among the last 32 seen.
};

inline constexpr std::uint32_t conv_warps = 4;

/// 64 bytes of each of a group's rows. Quad g has rows g, g + 8, g + 16 and g + 24.
template <class F>
struct group_chunk {
  feature_pack<F> rows[4];

  RAGGED3D_DEVICE static std::uint32_t slot_of(int i) { return quad_id() + 8 * i; }

  RAGGED3D_DEVICE group_chunk(const row_reader<F>& features, std::int32_t own_source, std::uint32_t chunk) {
    const std::uint32_t pack = chunk * quad_size + lane_in_quad();
    std::int32_t sources[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) sources[i] = from_lane(own_source, slot_of(i));
    if (features.are_vectors()) {
#pragma unroll
      for (int i = 0; i < 4; ++i) rows[i] = features.load_vector(sources[i], pack);
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) rows[i] = features.load_elements(sources[i], pack);
    }
  }

  RAGGED3D_DEVICE void scale(weight_t<F> own_weight) {
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[i] = scaled<F>(rows[i], from_lane(own_weight, slot_of(i)));
  }
};

/// Takes over a lane's sums after every so many additions. One loop is not unrolled whole, which keeps both arrays in
/// local memory, where only a long sum touches them.
template <class Sum, std::uint32_t Products>
class second_level {
 public:
  static constexpr std::uint32_t size = 8 * Products;

  RAGGED3D_DEVICE void take(Sum (&sums)[2][Products][4], bool is_first) {
#pragma unroll
    for (std::uint32_t i = 0; i < size; ++i) taken_[i] = cuda::std::exchange(element(sums, i), Sum{});
#pragma unroll 4
    for (std::uint32_t i = 0; i < size; ++i) totals_[i] = (is_first ? 0 : totals_[i]) + taken_[i];
  }

  RAGGED3D_DEVICE void give_back(Sum (&sums)[2][Products][4]) const {
#pragma unroll
    for (std::uint32_t i = 0; i < size; ++i) element(sums, i) += static_cast<Sum>(totals_[i]);
  }

 private:
  RAGGED3D_DEVICE static Sum& element(Sum (&sums)[2][Products][4], std::uint32_t i) {
    return sums[i / 4 / Products][i / 4 % Products][i % 4];
  }

  Sum taken_[size];
  double totals_[size];
};

template <class Product, std::uint32_t Columns, class Steps, class Out>
__global__ void __launch_bounds__(conv_warps* warp_size, Columns * sizeof(typename Product::sum) <= 128 ? 4 : 3)
    convolve_by_warp(const __grid_constant__ conv_plan<typename Product::feature, Out, typename Steps::table> plan) {
  using F = typename Product::feature;
  constexpr std::uint32_t products = Columns / 8;
  const packed_filters<F>& filters = plan.scratch.filters;
  const conv_unit unit = plan.unit_at(blockIdx.x);
  const std::uint32_t first_column = unit.column_tile * Columns;
  const std::uint32_t group = unit.rows * conv_warps + threadIdx.x / warp_size;
  if (group >= plan.table.groups()) return;
  const std::uint32_t live_rows = plan.out.live_rows();

  // The features are loaded one chunk ahead, and their sources one step ahead of that.
  Steps steps(plan.table, group, plan.scratch.slices, unit.slice);
  auto current = steps.next();
  auto following = steps.next();
  group_chunk<F> ahead(plan.features, current.source, 0);
  await_previous_kernel();

  typename Product::sum sums[2][products][4] = {};
  second_level<typename Product::sum, products> earlier;
  const std::uint32_t own_pack = quad_id() * quad_size + filters.swizzle(quad_id(), lane_in_quad());
  std::uint32_t additions = 0;
  for (std::uint32_t chunk = 0; current.tap != no_tap;) {
    const feature_pack<F>* const filter = filters.at(current.tap, chunk, first_column) + own_pack;
    feature_pack<F> columns[products];
#pragma unroll
    for (std::uint32_t i = 0; i < products; ++i) columns[i] = load_whole(filter + i * warp_size);
    group_chunk<F> held = ahead;
    if (steps.is_weighted()) held.scale(current.weight);
    if (++chunk == filters.chunks) {
      chunk = 0;
      current = following;
      following = steps.next();
    }
    ahead = group_chunk<F>(plan.features, current.source, chunk);
#pragma unroll
    for (std::uint32_t i = 0; i < products; ++i) {
      Product::add(sums[0][i], held.rows[0], held.rows[1], columns[i]);
      Product::add(sums[1][i], held.rows[2], held.rows[3], columns[i]);
    }
    if (sizeof(F) < 8 && ++additions % longest_sum == 0) earlier.take(sums, additions == longest_sum);
  }
  if (additions >= longest_sum) earlier.give_back(sums);

  if (!steps.merge(sums, first_column)) return;
#pragma unroll
  for (int strip = 0; strip < 2; ++strip) {
    const std::uint32_t rows[2] = {from_lane(steps.own_row(), ahead.slot_of(2 * strip)),
                                   from_lane(steps.own_row(), ahead.slot_of(2 * strip + 1))};
    plan.hand_in(sums[strip], unit, rows, live_rows);
  }
}

template <class Product, std::uint32_t Columns, class Steps, class F, class Out, class Table>
status launch_by_warp(const cuda_context& ctx, conv_plan<F, Out, Table> plan) {
  plan.column_tiles = divide_up(plan.out.columns(), Columns);
  const std::uint32_t blocks = divide_up(plan.table.groups(), conv_warps) * plan.units_a_row();
  return launch(convolve_by_warp<Product, Columns, Steps, Out>, {blocks, conv_warps * warp_size, launch_kind::early},
                ctx.stream(), plan);
}

}  // namespace ragged3d::detail::gpu
