#pragma once

// A target with thousands of edges would keep one lane busy long after all the others. So its edges are cut into
// pieces, and a warp deals each piece to its lanes. The warp that finishes last adds up the pieces, always in the same
// order.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/packed_filters.cuh"
#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/loads.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::gpu {

template <class Sum>
struct long_rows {
  /// What a lane of a quad has of a band.
  using run = pack<Sum, band_columns / quad_size>;

  std::uint32_t piece_length;
  std::uint32_t slots;
  std::uint32_t bands;
  run* sums;                ///< (slots, bands, quad_size)
  std::uint32_t* arrivals;  ///< (slots, bands). Those of a row's first slot count its pieces.

  static long_rows carve(carver& memory, std::int64_t edges, std::uint32_t columns) {
    const std::uint32_t bands = divide_up(columns, band_columns);
    const std::int64_t slot_bytes = bands * quad_size * sizeof(run);
    const std::uint32_t length = segment_pieces::length_for(edges, slot_bytes, longest_sum);
    const std::int64_t runs = segment_pieces::bytes_for(edges, slot_bytes, longest_sum) / sizeof(run);
    return {length, static_cast<std::uint32_t>(edges / length), bands, memory.take<run>(runs),
            memory.take<std::uint32_t>(runs / quad_size)};
  }

  status clear(const cuda_context& ctx) const { return fill_bytes(ctx.stream(), arrivals, slots * bands, 0); }

  /// A row is long if it has several.
  [[nodiscard]] RAGGED3D_DEVICE segment_pieces pieces_of(range edges) const { return {edges, piece_length}; }

  /// An edge of the only row that can have this slot.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t edge_in(std::uint32_t slot) const {
    return (slot + 1) * piece_length - 1;
  }

  /// A warp hands in the sums of its 32 lanes for one piece. If it returns true, the first of those is now the row's
  /// total.
  RAGGED3D_DEVICE bool merge(Sum (&own)[2][4][4], const segment_pieces& row, std::uint32_t slot,
                             std::uint32_t band) const {
    const auto run_of = [&](std::uint32_t number) {
      return sums + (number * bands + band) * quad_size + lane_in_quad();
    };
    const run of_piece = run::of([&](int i) {
      const auto of_strip = [&](int strip) { return own[strip][i / 2][i % 2] + own[strip][i / 2][2 + i % 2]; };
      return sum_over_quads(of_strip(0) + of_strip(1));
    });
    if (quad_id() == 0) *run_of(slot) = of_piece;
    if (!arrives_last(arrivals + row.slot(0) * bands + band, row.count())) return false;

    double totals[8] = {};
#pragma unroll 4
    for (std::uint32_t piece = quad_id(); piece < row.count(); piece += warp_size / quad_size) {
      const run loaded = load_whole(run_of(row.slot(piece)));
#pragma unroll
      for (int i = 0; i < 8; ++i) totals[i] += loaded[i];
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) own[0][i / 2][i % 2] = static_cast<Sum>(sum_over_quads(totals[i]));
    return true;
  }

 private:
  template <class T>
  RAGGED3D_DEVICE static T sum_over_quads(T value) {
#pragma unroll
    for (std::uint32_t apart = quad_size; apart < warp_size; apart *= 2) value += from_lane_xor(value, apart);
    return value;
  }
};

}  // namespace ragged3d::detail::gpu
