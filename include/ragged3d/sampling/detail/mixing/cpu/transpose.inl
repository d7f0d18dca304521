// Transposition, for one instruction set.

/// As many vectors as each has lanes.
template <class T>
struct square {
  static constexpr std::uint32_t side = lane_count<T>;
  ints<T> rows[side];

  /// Interleaving the halves moves the top bit of a row's number to the bottom of a lane's, and the reverse.
  RAGGED3D_INLINE void transpose() {
#pragma GCC unroll 4
    for (std::uint32_t moved = 1; moved < side; moved *= 2) {
      const square before = *this;
#pragma GCC unroll 8
      for (std::uint32_t i = 0; i < side / 2; ++i) {
        rows[2 * i] = interleave<0>(before.rows[i], before.rows[i + side / 2]);
        rows[2 * i + 1] = interleave<1>(before.rows[i], before.rows[i + side / 2]);
      }
    }
  }

  /// Stores the first `count` vectors, `stride` apart, and no more than `room` lanes of each.
  RAGGED3D_INLINE void store(T* to, std::int64_t stride, std::uint32_t count, std::uint32_t room) const {
#pragma GCC unroll 16
    for (std::uint32_t i = 0; i < side; ++i) {
      if (i < count) store_up_to(to + i * stride, rows[i], room);
    }
  }
};

template <class T>
void transpose_patch(const transposition<T> job, const cpu::patch part) {
  constexpr std::uint32_t side = square<T>::side;
  // The inner loop runs along the planes, whose lines are far apart, so that few of them are in use at once.
  const bool reads_planes = job.in_from.row > job.in_to.row;
  const range outer = reads_planes ? part.rows : part.columns;
  const range inner = reads_planes ? part.columns : part.rows;
  for (std::uint32_t i = outer.begin; i < outer.end; i += side) {
    for (std::uint32_t j = inner.begin; j < inner.end; j += side) {
      const std::uint32_t row = reads_planes ? i : j;
      const std::uint32_t column = reads_planes ? j : i;
      const std::uint32_t rows = part.rows.end - row;
      const std::uint32_t columns = part.columns.end - column;
      const T* const from = job.from + part.item * job.in_from.item + row * job.in_from.row + column;
      square<T> values;
#pragma GCC unroll 16
      for (std::uint32_t lane = 0; lane < side; ++lane) {
        values.rows[lane] = lane < rows ? bits_of(load_up_to(from + lane * job.in_from.row, columns)) : ints<T>{};
      }
      values.transpose();
      values.store(job.to + part.item * job.in_to.item + column * job.in_to.row + row, job.in_to.row, columns, rows);
    }
  }
}
