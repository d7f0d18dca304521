// Cells, and runs of points in one cell, for one instruction set.

#define RAGGED3D_LANE_FUNCTION RAGGED3D_INLINE
#include "ragged3d/core/detail/hash.inl"
#include "ragged3d/voxels/detail/cell.inl"
#undef RAGGED3D_LANE_FUNCTION

/// `cells.items()` must hold each row's item, and gets no_item where a point is in no cell.
template <class T>
void find_cells(const points_view<T> points, const cell_rule<T> rule, range rows, cpu::chunk_cells& cells) {
  constexpr std::uint32_t stage_size = 128;
  alignas(64) T staged[3][stage_size] = {};
  for (std::uint32_t first = 0; first < rows.size(); first += stage_size) {
    const std::uint32_t count = lesser(stage_size, rows.size() - first);
    const T* const from = points.data + (rows.begin + first) * points.stride;
#pragma GCC unroll 2
    for (std::uint32_t i = 0; i < count; ++i) {
      const T* const at = from + i * points.stride;
      staged[0][i] = at[0];
      if (points.dims > 1) staged[1][i] = at[1];
      if (points.dims > 2) staged[2][i] = at[2];
    }
    for (std::uint32_t i = 0; i < count; i += lane_count<T>) {
      ints<T> outside{};
      ints<T> found[3];
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        found[axis] = cell_along(rule.axes[axis], load<reals<T>>(staged[axis] + i), outside);
      }
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        store_up_to(cells.column(axis) + first + i, found[axis] | outside, lane_count<T>);
      }
      std::int32_t* const items = cells.items() + first + i;
      store_up_to(items, load_indices_up_to<T>(items, lane_count<T>) | outside, lane_count<T>);
    }
  }
}

/// Stores the runs of the chunk with `rows`, from place rows.begin on, and returns their number.
inline std::uint32_t find_runs(cpu::chunk_cells& cells, range rows, const cpu::run_columns out) {
  std::uint32_t place = rows.begin;
  for (std::uint32_t i = 0; i < rows.size(); i += lane_count<float>) {
    u32 key[4];
    u32 changes{};
#pragma GCC unroll 4
    for (int column = 0; column < 4; ++column) {
      key[column] = load<u32>(cells.column(column) + i);
      changes |= key[column] ^ load<u32>(cells.column(column) + i - 1);
    }
    const std::uint32_t heads =
        (lanes_below(changes != 0, i32{}) | (i == 0 ? 1U : 0U)) & low_bits(lesser(rows.size() - i, lane_count<float>));
    // Whole vectors are stored as far as the chunk's own places reach.
    const std::uint32_t room = rows.end - place;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) store_up_to(out.cells[axis] + place, compress((i32)key[axis], heads), room);
    store_up_to(out.hashes + place, compress((i32)hash_of(key[0], key[1], key[2], u32{}), heads), room);
    const u32 first_rows = ((u32)lane_numbers() + (rows.begin + i)) | (key[3] & cpu::run_columns::outside);
    store_up_to(out.rows + place, compress((i32)first_rows, heads), room);
    place += count_bits(heads);
  }
  return place - rows.begin;
}
