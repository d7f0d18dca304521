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

  [[nodiscard]] std::uint32_t columns() const { return columns_; }
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t live_rows() const { return live_rows_ != nullptr ? *live_rows_ : rows_; }

  /// Finishes and stores the sums of products that lie side by side from `first_column` on. `rows` are this lane's two,
  /// which may be past the last.
  template <std::uint32_t Products>
  RAGGED3D_DEVICE void store(const sum (&sums)[Products][4], const std::uint32_t (&rows)[2], std::uint32_t first_column,
                             std::uint32_t live) const {
    const std::uint32_t column = first_column + lane_in_quad() * run;
    if (is_plain_ && first_column + 8 * Products <= columns_ && !any_lane(greater(rows[0], rows[1]) >= live)) {
      store_runs(row_part<2 * Products / run>(sums, 0), rows[0], column, UINT32_MAX);
      return store_runs(row_part<2 * Products / run>(sums, 1), rows[1], column, UINT32_MAX);
    }
    if (rows[0] < rows_) finish(row_part<2 * Products / run>(sums, 0), rows[0], column, rows[0] < live);
    if (rows[1] < rows_) finish(row_part<2 * Products / run>(sums, 1), rows[1], column, rows[1] < live);
  }

 private:
  static constexpr std::uint32_t quad_columns = quad_size * run;
  using run_pack = pack<Out, run>;

  /// What a lane has of one row.
  template <std::uint32_t Runs>
  struct row_part {
    sum runs[Runs][run];

    RAGGED3D_DEVICE row_part(const sum (&sums)[Runs * run / 2][4], std::uint32_t half) {
#pragma unroll
      for (std::uint32_t i = 0; i < Runs * run; ++i) runs[i / run][i % run] = sums[i / 2][2 * half + i % 2];
    }
  };

  template <std::uint32_t Runs>
  RAGGED3D_DEVICE void finish(row_part<Runs> part, std::uint32_t row, std::uint32_t column, bool is_live) const {
    const features_view<Out>& residual = epilogue_.residual;
    const std::uint32_t room = columns_ - lesser(column, columns_);
    const Out* const addends[2] = {
        epilogue_.bias.data != nullptr ? epilogue_.bias.data + column : nullptr,
        residual.data != nullptr && is_live ? residual.data + row * residual.stride + column : nullptr};
    if (!are_vectors_) return finish_elements(part, addends, at(row, column), room, is_live);
#pragma unroll
    for (const Out* const addend : addends) {
      if (addend != nullptr) add(part, addend, room);
    }
    if (epilogue_.relu || !is_live) {
#pragma unroll
      for (std::uint32_t i = 0; i < Runs * run; ++i) rectify(part.runs[i / run][i % run], is_live);
    }
    store_runs(part, row, column, room);
  }

  /// The same for rows that are not whole packs. Unrolled, it would double the time that a kernel takes to compile.
  template <std::uint32_t Runs>
  RAGGED3D_DEVICE void finish_elements(const row_part<Runs>& part, const Out* const (&addends)[2], Out* to,
                                       std::uint32_t room, bool is_live) const {
    sum values[Runs * run];
#pragma unroll
    for (std::uint32_t i = 0; i < Runs * run; ++i) values[i] = part.runs[i / run][i % run];
#pragma unroll 1
    for (std::uint32_t i = 0; i < Runs * run; ++i) {
      const std::uint32_t offset = i / run * quad_columns + i % run;
      if (offset >= room) break;
      sum value = values[i];
#pragma unroll
      for (const Out* const addend : addends) {
        if (addend != nullptr) value += widen(addend[offset]);
      }
      if (epilogue_.relu || !is_live) rectify(value, is_live);
      to[offset] = narrow<Out>(value);
    }
  }

  RAGGED3D_DEVICE static void rectify(sum& value, bool is_live) { value = !is_live || value <= 0 ? 0 : value; }

  template <std::uint32_t Runs>
  RAGGED3D_DEVICE void store_runs(const row_part<Runs>& part, std::uint32_t row, std::uint32_t column,
                                  std::uint32_t room) const {
#pragma unroll
    for (std::uint32_t number = 0; number < Runs; ++number) {
      if (number * quad_columns < room) {
        *reinterpret_cast<run_pack*>(at(row, column) + number * quad_columns) = narrowed(part.runs[number]);
      }
    }
  }

  [[nodiscard]] RAGGED3D_DEVICE Out* at(std::uint32_t row, std::uint32_t column) const {
    return out_ + std::uint64_t{row} * columns_ + column;
  }

  template <std::uint32_t Runs>
  RAGGED3D_DEVICE void add(row_part<Runs>& part, const Out* from, std::uint32_t room) const {
#pragma unroll
    for (std::uint32_t number = 0; number < Runs; ++number) {
      const std::uint32_t first = number * quad_columns;
      if (first >= room) continue;
      const run_pack loaded = load_whole(reinterpret_cast<const run_pack*>(from + first));
#pragma unroll
      for (std::uint32_t i = 0; i < run; ++i) part.runs[number][i] += widen(loaded[i]);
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
  bool is_plain_;
};

}  // namespace ragged3d::detail::gpu
