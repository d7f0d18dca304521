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
  /// The consecutive columns that a lane stores at once.
  static constexpr std::uint32_t run = row_packs<Out>::width;

  conv_writer(Out* out, std::uint32_t rows, std::uint32_t columns, const std::uint32_t* live_rows,
              const conv_epilogue<Out>& epilogue)
      : out_(out), rows_(rows), columns_(columns), live_rows_(live_rows), epilogue_(epilogue) {
    const features_view<Out>& residual = epilogue.residual;
    const std::int64_t stride = residual.data != nullptr ? residual.stride : 0;
    are_vectors_ = row_packs<Out>::of(columns, stride, out, epilogue.bias.data, residual.data).are_vectors;
    is_plain_ = are_vectors_ && epilogue.bias.data == nullptr && residual.data == nullptr && !epilogue.relu;
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t columns() const { return columns_; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t live_rows() const { return live_rows_ != nullptr ? *live_rows_ : rows_; }

  /// Finishes and stores the sums of products that lie side by side from `first_column` on. `rows` are this lane's two,
  /// which may be past the last.
  template <std::uint32_t Products>
  RAGGED3D_DEVICE void store(const sum (&sums)[Products][4], const std::uint32_t (&rows)[2], std::uint32_t first_column,
                             std::uint32_t live) const {
    const std::uint32_t column = first_column + lane_in_quad() * run;
    if (is_plain_ && first_column + 8 * Products <= columns_ && !any_lane(greater(rows[0], rows[1]) >= live)) {
      store_runs<true>(part_of(sums, 0), at(rows[0], column), UINT32_MAX);
      return store_runs<true>(part_of(sums, 1), at(rows[1], column), UINT32_MAX);
    }
    if (rows[0] < rows_) finish(part_of(sums, 0), rows[0], column, rows[0] < live);
    if (rows[1] < rows_) finish(part_of(sums, 1), rows[1], column, rows[1] < live);
  }

 private:
  static constexpr std::uint32_t quad_columns = quad_size * run;
  using run_pack = pack<Out, run>;

  /// What a lane has of one row.
  template <std::uint32_t Runs>
  struct row_part {
    sum runs[Runs][run];
  };

  template <std::uint32_t Products, std::uint32_t Runs = 2 * Products / run>
  RAGGED3D_DEVICE static row_part<Runs> part_of(const sum (&sums)[Products][4], std::uint32_t half) {
    row_part<Runs> part;
#pragma unroll
    for (std::uint32_t i = 0; i < Runs * run; ++i) part.runs[i / run][i % run] = sums[i / 2][2 * half + i % 2];
    return part;
  }

  template <std::uint32_t Runs>
  RAGGED3D_DEVICE void finish(row_part<Runs> part, std::uint32_t row, std::uint32_t column, bool is_live) const {
    if (are_vectors_) return finish_runs<true>(part, row, column, is_live);
    // Unrolled, this would double the time that a kernel takes to compile. The runs move up in turn, since an index
    // would put them in local memory.
#pragma unroll 1
    for (std::uint32_t number = 0; number < Runs; ++number) {
      row_part<1> first;
#pragma unroll
      for (std::uint32_t i = 0; i < run; ++i) first.runs[0][i] = part.runs[0][i];
#pragma unroll
      for (std::uint32_t i = run; i < Runs * run; ++i) part.runs[i / run - 1][i % run] = part.runs[i / run][i % run];
      finish_runs<false>(first, row, column + number * quad_columns, is_live);
    }
  }

  template <bool AreVectors, std::uint32_t Runs>
  RAGGED3D_DEVICE void finish_runs(row_part<Runs> part, std::uint32_t row, std::uint32_t column, bool is_live) const {
    const features_view<Out>& residual = epilogue_.residual;
    const std::uint32_t room = columns_ - lesser(column, columns_);
    if (epilogue_.bias.data != nullptr) add<AreVectors>(part, epilogue_.bias.data + column, room);
    if (residual.data != nullptr && is_live) {
      add<AreVectors>(part, residual.data + row * residual.stride + column, room);
    }
    if (epilogue_.relu || !is_live) {
#pragma unroll
      for (std::uint32_t i = 0; i < Runs * run; ++i) {
        sum& value = part.runs[i / run][i % run];
        value = !is_live || value <= 0 ? 0 : value;
      }
    }
    store_runs<AreVectors>(part, at(row, column), room);
  }

  /// For both of these, `room` is the columns from the first to the row's end.
  template <bool AreVectors, std::uint32_t Runs>
  RAGGED3D_DEVICE static void add(row_part<Runs>& part, const Out* from, std::uint32_t room) {
#pragma unroll
    for (std::uint32_t number = 0; number < Runs; ++number) {
      const std::uint32_t first = number * quad_columns;
      if (first >= room) continue;
      const run_pack loaded =
          AreVectors ? load_whole(reinterpret_cast<const run_pack*>(from + first))
                     : run_pack::of([&](std::uint32_t i) { return first + i < room ? from[first + i] : Out{}; });
#pragma unroll
      for (std::uint32_t i = 0; i < run; ++i) part.runs[number][i] += widen(loaded[i]);
    }
  }

  template <bool AreVectors, std::uint32_t Runs>
  RAGGED3D_DEVICE static void store_runs(const row_part<Runs>& part, Out* to, std::uint32_t room) {
#pragma unroll
    for (std::uint32_t number = 0; number < Runs; ++number) {
      const std::uint32_t first = number * quad_columns;
      const run_pack values = narrowed(part.runs[number]);
      if constexpr (AreVectors) {
        if (first < room) *reinterpret_cast<run_pack*>(to + first) = values;
      } else {
#pragma unroll
        for (std::uint32_t i = 0; i < run; ++i) {
          if (first + i < room) to[first + i] = values[i];
        }
      }
    }
  }

  [[nodiscard]] RAGGED3D_DEVICE Out* at(std::uint32_t row, std::uint32_t column) const {
    return out_ + std::uint64_t{row} * columns_ + column;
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
  bool is_plain_;
};

}  // namespace ragged3d::detail::gpu
