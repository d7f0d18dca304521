// Cells, and runs of points in one cell, for one instruction set.

#define RAGGED3D_LANE_FUNCTION RAGGED3D_INLINE
#include "ragged3d/voxels/detail/cell.inl"
#undef RAGGED3D_LANE_FUNCTION

/// `cells.items()` must hold each row's item, and gets no_item where a point is in no cell.
template <class T>
void find_cells(const points_view<T> points, const cell_rule<T> rule, range rows, cpu::chunk_cells& cells) {
  constexpr std::uint32_t stage_size = 128;
  alignas(64) T staged[3][stage_size] = {};
  for (std::uint32_t first = 0; first < rows.size(); first += stage_size) {
    const std::uint32_t count = lesser(stage_size, rows.size() - first);
    for (int axis = 0; axis < points.dims; ++axis) {
      const T* const from = points.data + (rows.begin + first) * points.stride + axis;
#pragma GCC unroll 4
      for (std::uint32_t i = 0; i < count; ++i) staged[axis][i] = from[i * points.stride];
    }
    for (std::uint32_t i = 0; i < count; i += lane_count<T>) {
      ints<T> outside{};
      ints<T> found[3];
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) found[axis] = cell_along(rule.axes[axis], load<reals<T>>(staged[axis] + i), outside);
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) store_up_to(cells.column(axis) + first + i, found[axis] | outside, lane_count<T>);
      std::int32_t* const items = cells.items() + first + i;
      store_up_to(items, load_indices_up_to<T>(items, lane_count<T>) | outside, lane_count<T>);
    }
  }
}

/// Stores where each run of equal cells begins, and then `size`. Returns the number of runs.
inline std::uint32_t find_runs(cpu::chunk_cells& cells, std::uint32_t size, std::int32_t* starts) {
  std::uint32_t runs = 0;
  for (std::uint32_t i = 0; i < size; i += lane_count<float>) {
    i32 changes{};
#pragma GCC unroll 4
    for (int column = 0; column < 4; ++column) {
      changes |= load<i32>(cells.column(column) + i) ^ load<i32>(cells.column(column) + i - 1);
    }
    const std::uint32_t heads =
        (lanes_below(changes != 0, i32{}) | (i == 0 ? 1U : 0U)) & low_bits(lesser(size - i, lane_count<float>));
    store_up_to(starts + runs, compress(lane_numbers() + static_cast<std::int32_t>(i), heads), lane_count<float>);
    runs += count_bits(heads);
  }
  starts[runs] = static_cast<std::int32_t>(size);
  return runs;
}
