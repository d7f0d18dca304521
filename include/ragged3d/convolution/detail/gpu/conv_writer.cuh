#pragma once

// From a lane's sums to the output, through the epilogue.

#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/gpu/packed_filters.cuh"
#include "ragged3d/core/detail/gpu/loads.cuh"

namespace ragged3d::detail::gpu {

template <class Out>
class conv_writer {
 public:
  using sum = weight_t<Out>;

  conv_writer(Out* out, std::uint32_t rows, std::uint32_t columns, const std::uint32_t* live_rows,
              const conv_epilogue<Out>& epilogue)
      : out_(out), rows_(rows), columns_(columns), live_rows_(live_rows), epilogue_(epilogue) {
    const features_view<Out>& residual = epilogue.residual;
    const std::int64_t stride = residual.data != nullptr ? residual.stride : 0;
    are_vectors_ =
        columns % run == 0 && row_packs<Out>::of(columns, stride, out, epilogue.bias.data, residual.data).are_vectors;
  }

  [[nodiscard]] std::uint32_t columns() const { return columns_; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t live_rows() const { return live_rows_ != nullptr ? *live_rows_ : rows_; }

  /// Finishes and stores the sums of products that lie side by side from `first_column` on. `rows` are this lane's two,
  /// which may be past the last.
  template <std::uint32_t Products>
  RAGGED3D_DEVICE void store(const sum (&sums)[Products][4], const std::uint32_t (&rows)[2], std::uint32_t first_column,
                             std::uint32_t live) const {
    const std::uint32_t column = first_column + lane_in_quad() * run;
    if (rows[0] < rows_) finish(row_part<Products / 4>(sums, 0), rows[0], column, rows[0] < live);
    if (rows[1] < rows_) finish(row_part<Products / 4>(sums, 1), rows[1], column, rows[1] < live);
  }

 private:
  /// The consecutive columns that a lane has of each band.
  static constexpr std::uint32_t run = 8;
  using run_pack = pack<Out, run>;

  /// What a lane has of one row.
  template <std::uint32_t Bands>
  struct row_part {
    sum runs[Bands][run];

    RAGGED3D_DEVICE row_part(const sum (&sums)[4 * Bands][4], std::uint32_t half) {
#pragma unroll
      for (std::uint32_t i = 0; i < Bands * run; ++i) runs[i / run][i % run] = sums[i / 2][2 * half + i % 2];
    }
  };

  template <std::uint32_t Bands>
  RAGGED3D_DEVICE void finish(row_part<Bands> part, std::uint32_t row, std::uint32_t column, bool is_live) const {
    const features_view<Out>& residual = epilogue_.residual;
    const std::uint32_t room = columns_ - lesser(column, columns_);
    if (epilogue_.bias.data != nullptr) add(part, epilogue_.bias.data + column, room);
    if (residual.data != nullptr && is_live) add(part, residual.data + row * residual.stride + column, room);
    if (epilogue_.relu || !is_live) {
#pragma unroll
      for (std::uint32_t i = 0; i < Bands * run; ++i) {
        sum& value = part.runs[i / run][i % run];
        value = !is_live || value <= 0 ? 0 : value;
      }
    }
    Out* const to = out_ + std::uint64_t{row} * columns_ + column;
    if (are_vectors_) {
#pragma unroll
      for (std::uint32_t band = 0; band < Bands; ++band) {
        if (band * band_columns < room) {
          *reinterpret_cast<run_pack*>(to + band * band_columns) = narrowed(part.runs[band]);
        }
      }
    } else {
#pragma unroll
      for (std::uint32_t i = 0; i < Bands * run; ++i) {
        const std::uint32_t offset = i / run * band_columns + i % run;
        if (offset < room) to[offset] = narrow<Out>(part.runs[i / run][i % run]);
      }
    }
  }

  template <std::uint32_t Bands>
  RAGGED3D_DEVICE void add(row_part<Bands>& part, const Out* from, std::uint32_t room) const {
#pragma unroll
    for (std::uint32_t band = 0; band < Bands; ++band) {
      const std::uint32_t first = band * band_columns;
      if (first >= room) continue;
      const run_pack loaded = are_vectors_
                                  ? load_whole(reinterpret_cast<const run_pack*>(from + first))
                                  : run_pack::of([&](int i) { return first + i < room ? from[first + i] : Out{}; });
#pragma unroll
      for (std::uint32_t i = 0; i < run; ++i) part.runs[band][i] += widen(loaded[i]);
    }
  }

  /// Halves are rounded two at a time.
  RAGGED3D_DEVICE static run_pack narrowed(const sum (&values)[run]) {
    if constexpr (std::is_same_v<Out, __half>) {
      return bit_cast<run_pack>(
          pack<__half2, run / 2>::of([&](int i) { return __floats2half2_rn(values[2 * i], values[2 * i + 1]); }));
    } else if constexpr (std::is_same_v<Out, __nv_bfloat16>) {
      return bit_cast<run_pack>(pack<__nv_bfloat162, run / 2>::of(
          [&](int i) { return __floats2bfloat162_rn(values[2 * i], values[2 * i + 1]); }));
    } else {
      return run_pack::of([&](int i) { return values[i]; });
    }
  }

  Out* out_;
  std::uint32_t rows_;
  std::uint32_t columns_;
  const std::uint32_t* live_rows_;
  conv_epilogue<Out> epilogue_;
  bool are_vectors_;
};

}  // namespace ragged3d::detail::gpu
