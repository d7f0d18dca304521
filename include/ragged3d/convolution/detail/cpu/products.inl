// The register-blocked products, for one instruction set. A panel is the columns that one pass keeps in registers.

inline constexpr std::uint32_t widest_panel = sizeof(f32) == 64 ? 4 : 2;

/// Calls work(first column, the panel's vectors as an integral_constant) over `columns`.
template <class T, class Work>
RAGGED3D_INLINE void for_each_panel(std::uint32_t columns, const Work& work) {
  for (std::uint32_t first = 0; first < columns;) {
    const auto left = divide_up(columns - first, lane_count<T>);
    const std::uint32_t vectors = left >= widest_panel ? widest_panel : lesser(left, 2U);
    if (vectors == widest_panel) {
      work(first, std::integral_constant<std::uint32_t, widest_panel>{});
    } else if (vectors == 2) {
      work(first, std::integral_constant<std::uint32_t, 2>{});
    } else {
      work(first, std::integral_constant<std::uint32_t, 1>{});
    }
    first += vectors * lane_count<T>;
  }
}

/// Rows by Vectors sums, all in registers.
template <class T, std::uint32_t Rows, std::uint32_t Vectors>
struct sum_tile {
  reals<T> sums[Rows][Vectors];

  /// The product of left(row, i) with `panel`, which has `depth` contiguous rows of Vectors.
  template <class Left>
  RAGGED3D_INLINE sum_tile(const Left& left, const T* panel, std::uint32_t depth) {
#pragma GCC unroll 32
    for (std::uint32_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = reals<T>{};
#pragma GCC unroll 2
    for (std::size_t i = 0; i < depth; ++i, panel += Vectors * lane_count<T>) {
      reals<T> right[Vectors];
#pragma GCC unroll 4
      for (std::uint32_t v = 0; v < Vectors; ++v) right[v] = load<reals<T>>(panel + v * lane_count<T>);
#pragma GCC unroll 8
      for (std::uint32_t row = 0; row < Rows; ++row) {
        const reals<T> factor = broadcast(left(row, i));
#pragma GCC unroll 4
        for (std::uint32_t v = 0; v < Vectors; ++v) sums[row][v] = multiply_add(factor, right[v], sums[row][v]);
      }
    }
  }

  /// Stores `addend` plus `weight` times a row in `to`. Both have `room` columns. Only the last vector may reach past
  /// them.
  RAGGED3D_INLINE void add_row(std::uint32_t row, T weight, const T* addend, T* to, std::uint32_t room) const {
#pragma GCC unroll 4
    for (std::uint32_t v = 0; v < Vectors; ++v, addend += lane_count<T>, to += lane_count<T>, room -= lane_count<T>) {
      if (v + 1 < Vectors || room >= lane_count<T>) {
        const reals<T> total = multiply_add(broadcast(weight), sums[row][v], load<reals<T>>(addend));
        memcpy(to, &total, sizeof(total));
      } else {
        store_up_to(to, multiply_add(broadcast(weight), sums[row][v], load_up_to(addend, room)), room);
      }
    }
  }
};

template <std::uint32_t Rows, class T>
RAGGED3D_INLINE void prefetch_rows(T* const* rows, std::uint32_t first, std::uint32_t elements) {
  for (std::size_t i = first; i < first + elements; i += 64 / sizeof(T)) {
#pragma GCC unroll 8
    for (std::uint32_t row = 0; row < Rows; ++row) __builtin_prefetch(rows[row] + i);
  }
  // A row that is not aligned reaches into one more cache line.
#pragma GCC unroll 8
  for (std::uint32_t row = 0; row < Rows; ++row) __builtin_prefetch(rows[row] + first + elements - 1);
}

/// Lays a tap's matrix out panel by panel, with zeros up to a whole vector.
template <class T>
void pack_filter(const filter_matrices<T> filters, std::uint32_t tap, T* packed) {
  for_each_panel<T>(filters.sizes.columns, [&](std::uint32_t first, std::uint32_t vectors) {
    for (std::uint32_t row = 0; row < filters.sizes.depth; ++row) {
      for (std::uint32_t i = 0; i < vectors * lane_count<T>; ++i) *packed++ = filters.at(tap, row, first + i);
    }
  });
}

template <std::uint32_t Vectors, class T>
void add_panel_products(const cpu::pair_batch<T, T>& batch, const T* panel, std::uint32_t depth, std::uint32_t first,
                        std::uint32_t room) {
  constexpr std::uint32_t rows = Vectors == widest_panel ? 6 : 8;
  constexpr std::uint32_t width = Vectors * lane_count<T>;
  const std::uint32_t size = batch.size;
  for (std::uint32_t pair = 0; pair < size; pair += rows) {
    const T* sources[rows];
#pragma GCC unroll 8
    for (std::uint32_t row = 0; row < rows; ++row) sources[row] = batch.sources[pair + row];
    if (first == 0) prefetch_rows<rows>(batch.sources + pair + rows, 0, depth);
    prefetch_rows<rows>(batch.targets + pair, first, width);
    const sum_tile<T, rows, Vectors> tile([&](std::uint32_t row, std::size_t i) { return sources[row][i]; }, panel,
                                          depth);
    // One after another, since two pairs may have the same target.
    const auto add_rows = [&](std::uint32_t count, std::uint32_t columns) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (std::uint32_t row = 0; row < rows; ++row) {
        const std::size_t own = std::size_t{pair} + row;
        if (row < count) {
          tile.add_row(row, batch.weights[own], batch.addends[own] + first, batch.targets[own] + first, columns);
        }
      }
    };
    // Most tiles are whole, and need no test for each row.
    if (pair + rows <= size && room >= width) {
      add_rows(rows, width);
    } else {
      add_rows(size - pair, room);
    }
  }
}

/// Adds weight * source * matrix to each pair's target.
template <class T>
void add_products(const cpu::pair_batch<T, T>& batch, const T* packed, std::uint32_t depth, std::uint32_t columns) {
  for_each_panel<T>(columns, [&](std::uint32_t first, auto vectors) {
    add_panel_products<vectors.value>(batch, packed + std::size_t{first} * depth, depth, first, columns - first);
  });
}

template <std::uint32_t Vectors, class T>
void add_panel_outer_products(const cpu::pair_batch<T, const T>& batch, const filter_sizes sizes, std::uint32_t first,
                              T* matrix) {
  constexpr std::uint32_t width = Vectors * lane_count<T>;
  const std::uint32_t room = sizes.columns - first;
  alignas(64) T panel[cpu::pair_batch<T, const T>::capacity * width];
  for (std::uint32_t pair = 0; pair < batch.size; ++pair) {
    if (first == 0) prefetch_rows<1>(batch.sources + pair, 0, sizes.depth);
#pragma GCC unroll 4
    for (std::uint32_t i = 0; i < width; i += lane_count<T>) {
      const reals<T> scaled = load_up_to(batch.targets[pair] + first + i, room - i) * batch.weights[pair];
      memcpy(panel + pair * width + i, &scaled, sizeof(scaled));
    }
  }
  constexpr std::uint32_t rows = Vectors == widest_panel ? 4 : 8;
  const auto add_rows = [&](std::size_t channel, std::uint32_t count) __attribute__((always_inline)) {
    const auto left = [&](std::uint32_t row, std::size_t pair) {
      return (batch.sources[pair] + channel)[lesser(row, count - 1)];
    };
    const sum_tile<T, rows, Vectors> tile(left, panel, batch.size);
#pragma GCC unroll 8
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (row >= count) continue;
      T* const sums = matrix + (channel + row) * sizes.columns + first;
      tile.add_row(row, 1, sums, sums, room);
    }
  };
  const std::uint32_t rest = sizes.depth % rows;
  for (std::uint32_t channel = 0; channel < sizes.depth - rest; channel += rows) add_rows(channel, rows);
  if (rest != 0) add_rows(sizes.depth - rest, rest);
}

/// Adds weight * transpose(source) * target of each pair to a (depth, columns) matrix.
template <class T>
void add_outer_products(const cpu::pair_batch<T, const T>& batch, const filter_sizes& sizes, T* matrix) {
  for_each_panel<T>(sizes.columns, [&](std::uint32_t first, auto vectors) {
    add_panel_outer_products<vectors.value>(batch, sizes, first, matrix);
  });
}

/// Adds the bias, if there is one, and applies ReLU, if asked. That keeps a NaN, and tests the bits to do so, because
/// fast-math flags assume that there is none.
template <class T>
void finish_rows(const conv_epilogue<T> epilogue, range rows, std::uint32_t columns, T* out) {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    for (std::uint32_t i = 0; i < columns; i += lane_count<T>) {
      reals<T> value = load_up_to(out + row * columns + i, columns - i);
      if (epilogue.bias.data != nullptr) value += load_up_to(epilogue.bias.data + i, columns - i);
      ints<T> bits = bits_of(opaque(value));
      if (epilogue.relu) {
        bits &= (bits > 0) | (bits_of(magnitude((reals<T>)bits)) > broadcast_bits<T>(infinity_bits<T>));
      }
      store_up_to(out + row * columns + i, bits, columns - i);
    }
  }
}
