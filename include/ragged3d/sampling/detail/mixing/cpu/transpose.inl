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
void to_rows(const plane_slab<const T> from, const matrix_view<T> to, const cpu::patch part) {
  constexpr std::uint32_t side = square<T>::side;
  for (std::uint32_t channel = part.channels.begin; channel < part.channels.end; channel += side) {
    const T* const first = from.plane(part.item, channel);
    const std::uint32_t channels = part.channels.end - channel;
    for (std::uint32_t row = part.rows.begin; row < part.rows.end; row += side) {
      square<T> values;
#pragma GCC unroll 16
      for (std::uint32_t i = 0; i < side; ++i) {
        values.rows[i] = i < channels
                             ? bits_of(load_up_to(first + std::int64_t{i} * from.rows + row, part.rows.end - row))
                             : ints<T>{};
      }
      values.transpose();
      values.store(to.data + (part.item * from.rows + row) * to.columns + channel, to.columns, part.rows.end - row,
                   static_cast<std::uint32_t>(to.columns) - channel);
    }
  }
}

/// Fills a patch from rows.at(packed row, channel), which gives a vector of that row's channels.
template <class T, class Rows>
RAGGED3D_INLINE void fill_planes(const Rows& rows, const plane_slab<T>& to, const cpu::patch& part) {
  constexpr std::uint32_t side = square<T>::side;
  for (std::uint32_t channel = part.channels.begin; channel < part.channels.end; channel += side) {
    for (std::uint32_t row = part.rows.begin; row < part.rows.end; row += side) {
      square<T> values;
      for (std::uint32_t i = 0; i < side; ++i) {
        values.rows[i] = bits_of(rows.at(part.item * to.rows + lesser(row + i, part.rows.end - 1), channel));
      }
      values.transpose();
      values.store(to.plane(part.item, channel) + row, to.rows, part.channels.end - channel, part.rows.end - row);
    }
  }
}

template <class T>
struct plain_rows {
  features_view<T> values;

  [[nodiscard]] RAGGED3D_INLINE reals<T> at(std::uint32_t row, std::uint32_t channel) const {
    return load_up_to(values.data + row * values.stride + channel,
                      static_cast<std::uint32_t>(values.channels) - channel);
  }
};

template <class T>
void to_planes(const features_view<T> from, const plane_slab<T> to, const cpu::patch part) {
  fill_planes(plain_rows<T>{from}, to, part);
}
