// The kernels of placing.hpp, for one instruction set.

/// Stores the rows' numbers.
template <class Index>
void list_rows(const cpu::run_move* moves, std::uint32_t count, Index* lists) {
  for (const cpu::run_move* move = moves; move != moves + count; ++move) {
    for (std::uint32_t i = 0; i < move->rows; i += lane_count<float>) {
      const std::uint32_t first = move->row + i;
      store_up_to(lists + move->place + i, (i32)((u32)lane_numbers() + first), move->rows - i);
    }
  }
}

template <class F>
RAGGED3D_INLINE void copy_elements(const F* from, std::int64_t count, F* to) {
  for (; count > lane_count<F>; count -= lane_count<F>, from += lane_count<F>, to += lane_count<F>) {
    store_up_to(to, load<reals<F>>(from), lane_count<F>);
  }
  const auto left = static_cast<std::uint32_t>(count);
  store_up_to(to, (reals<F>)load_first(from, left * (sizeof(F) / 4)), left);
}

/// Copies the rows' features.
template <class F>
void copy_rows(const cpu::run_move* moves, std::uint32_t count, const features_view<F> from, F* to) {
  constexpr std::uint32_t prefetch_distance = 16;
  for (std::uint32_t i = 0; i < count; ++i) {
    const cpu::run_move move = moves[i];
    const cpu::run_move& later = moves[lesser(i + prefetch_distance, count - 1)];
    __builtin_prefetch(to + later.place * from.channels, 1);
    __builtin_prefetch(from.data + later.row * from.stride);
    const std::uint32_t rows_at_once = from.stride == from.channels ? move.rows : 1;
    for (std::uint32_t row = 0; row < move.rows; row += rows_at_once) {
      copy_elements(from.data + (move.row + row) * from.stride, rows_at_once * from.channels,
                    to + (move.place + row) * from.channels);
    }
  }
}
