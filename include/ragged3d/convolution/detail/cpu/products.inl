// The register-blocked products, for one instruction set. A panel is the columns that one pass keeps in registers.

inline constexpr std::uint32_t widest_panel = sizeof(f32) == 64 ? 4 : 2;

/// Calls work(first column, the panel's vectors as an integral_constant) over `columns` from `first` on.
template <class T, std::uint32_t Vectors = widest_panel, class Work>
RAGGED3D_INLINE void for_each_panel(std::uint32_t columns, const Work& work, std::uint32_t first = 0) {
  for (; first + (Vectors - 1) * lane_count<T> < columns; first += Vectors * lane_count<T>) {
    work(first, std::integral_constant<std::uint32_t, Vectors>{});
  }
  if constexpr (Vectors > 1) for_each_panel<T, Vectors - 1>(columns, work, first);
}

/// Where vector `v` of a panel begins, with `room` columns left. The last of several goes back as far as it must to be
/// whole, since a masked store would stall the load of the next row. Both vectors then make the same sums.
template <class T>
RAGGED3D_INLINE std::uint32_t vector_start(std::uint32_t v, std::uint32_t vectors, std::uint32_t room) {
  return v == 0 || v + 1 < vectors ? v * lane_count<T> : lesser(v * lane_count<T>, room - lane_count<T>);
}

template <std::uint32_t Vectors, class T>
RAGGED3D_INLINE reals<T> load_vector(const T* row, std::uint32_t v, std::uint32_t room) {
  return Vectors == 1 ? load_up_to(row, room) : load<reals<T>>(row + vector_start<T>(v, Vectors, room));
}

/// Contiguous rows of Vectors, as the right side of a product.
template <class T, std::uint32_t Vectors>
struct packed_panel {
  const T* data;

  RAGGED3D_INLINE reals<T> operator()(std::size_t row, std::uint32_t v) const {
    return load<reals<T>>(data + (row * Vectors + v) * lane_count<T>);
  }
};

/// Rows by Vectors sums, all in registers.
template <class T, std::uint32_t Rows, std::uint32_t Vectors>
struct sum_tile {
  reals<T> sums[Rows][Vectors];

  /// The product of the scalars left(row, i) with the vectors right(i, v), for i below `depth`, which is at least 1.
  template <class Left, class Right>
  RAGGED3D_INLINE sum_tile(const Left& left, const Right& right, std::uint32_t depth) {
#pragma GCC unroll 32
    for (std::uint32_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = reals<T>{};
    // Or the compiler would keep a copy of the sums in memory.
    if (depth == 0) __builtin_unreachable();
#pragma GCC unroll 2
    for (std::size_t i = 0; i < depth; ++i) {
      reals<T> columns[Vectors];
#pragma GCC unroll 4
      for (std::uint32_t v = 0; v < Vectors; ++v) columns[v] = right(i, v);
#pragma GCC unroll 8
      for (std::uint32_t row = 0; row < Rows; ++row) {
        const reals<T> factor = broadcast(left(row, i));
#pragma GCC unroll 4
        for (std::uint32_t v = 0; v < Vectors; ++v) sums[row][v] = multiply_add(factor, columns[v], sums[row][v]);
      }
    }
  }

  /// Stores `addend` plus `weight` times a row in `to`. Both have `room` columns.
  RAGGED3D_INLINE void add_row(std::uint32_t row, T weight, const T* addend, T* to, std::uint32_t room) const {
    reals<T> totals[Vectors];
#pragma GCC unroll 4
    for (std::uint32_t v = 0; v < Vectors; ++v) {
      totals[v] = multiply_add(broadcast(weight), sums[row][v], load_vector<Vectors>(addend, v, room));
    }
    if (Vectors == 1 && room < lane_count<T>) return store_up_to(to, totals[0], room);
#pragma GCC unroll 4
    for (std::uint32_t v = 0; v < Vectors; ++v) {
      memcpy(to + vector_start<T>(v, Vectors, room), totals + v, sizeof(totals[v]));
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

/// Lays some rows of a tap's matrix out panel by panel, with zeros up to a whole vector.
template <class T>
void pack_filter(const filter_matrices<T> filters, std::uint32_t tap, range rows, T* packed) {
  for_each_panel<T>(filters.sizes.columns, [&](std::uint32_t first, std::uint32_t vectors) {
    for (std::uint32_t row = rows.begin; row < rows.end; ++row) {
      for (std::uint32_t v = 0; v < vectors; ++v) {
        const std::uint32_t start = first + vector_start<T>(v, vectors, filters.sizes.columns - first);
        for (std::uint32_t i = 0; i < lane_count<T>; ++i) *packed++ = filters.at(tap, row, start + i);
      }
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
    // A shallow product is over too soon to hide anything.
    if (depth * sizeof(T) > 64) {
      if (first == 0) prefetch_rows<rows>(batch.sources + pair + rows, 0, depth);
      prefetch_rows<rows>(batch.targets + pair, first, width);
    }
    const sum_tile<T, rows, Vectors> tile([&](std::uint32_t row, std::size_t i) { return sources[row][i]; },
                                          packed_panel<T, Vectors>{panel}, depth);
    // One after another, since two pairs may have the same target.
#pragma GCC unroll 8
    for (std::uint32_t row = 0; row < rows; ++row) {
      const std::size_t own = std::size_t{pair} + row;
      if (own >= size) break;
      tile.add_row(row, batch.weights[own], batch.addends[own] + first, batch.targets[own] + first, room);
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

/// The targets of a batch times their weights, as the right side of a product.
template <class T, std::uint32_t Vectors>
struct weighted_targets {
  const cpu::pair_batch<T, const T>& batch;
  std::uint32_t first;
  std::uint32_t room;

  RAGGED3D_INLINE reals<T> operator()(std::size_t pair, std::uint32_t v) const {
    return load_vector<Vectors>(batch.targets[pair] + first, v, room) * batch.weights[pair];
  }
};

/// Adds the products of `count` channels of the sources, from `channel` on, to those rows of a panel of `matrix`.
template <std::uint32_t Rows, std::uint32_t Vectors, class T, class Right>
RAGGED3D_INLINE void add_channels(const cpu::pair_batch<T, const T>& batch, std::size_t channel, std::uint32_t count,
                                  const Right& right, std::uint32_t columns, std::uint32_t first, T* matrix) {
  const auto left = [&](std::uint32_t row, std::size_t pair) {
    return (batch.sources[pair] + channel)[lesser(row, count - 1)];
  };
  const sum_tile<T, Rows, Vectors> tile(left, right, batch.size);
#pragma GCC unroll 8
  for (std::uint32_t row = 0; row < Rows; ++row) {
    if (row >= count) break;
    T* const sums = matrix + (channel + row) * columns + first;
    tile.add_row(row, 1, sums, sums, columns - first);
  }
}

template <std::uint32_t Vectors, class T>
void add_panel_outer_products(const cpu::pair_batch<T, const T>& batch, const filter_sizes sizes, std::uint32_t first,
                              T* matrix) {
  constexpr std::uint32_t rows = Vectors == widest_panel ? 4 : 8;
  constexpr std::uint32_t odd_rows = 6;
  const weighted_targets<T, Vectors> targets{batch, first, sizes.columns - first};
  // The channels that whole tiles leave over read the targets where they are. A network's first layer has no others.
  const std::uint32_t whole = sizes.depth > odd_rows ? sizes.depth - sizes.depth % rows : 0;
  if (whole != 0) {
    alignas(64) reals<T> panel[cpu::pair_batch<T, const T>::capacity][Vectors];
    for (std::uint32_t pair = 0; pair < batch.size; ++pair) {
      if (first == 0) prefetch_rows<1>(batch.sources + pair, 0, sizes.depth);
#pragma GCC unroll 4
      for (std::uint32_t v = 0; v < Vectors; ++v) panel[pair][v] = targets(pair, v);
    }
    const packed_panel<T, Vectors> packed{reinterpret_cast<const T*>(panel)};
    for (std::uint32_t channel = 0; channel < whole; channel += rows) {
      add_channels<rows, Vectors>(batch, channel, rows, packed, sizes.columns, first, matrix);
    }
  }
  for (std::uint32_t channel = whole; channel < sizes.depth; channel += odd_rows) {
    add_channels<odd_rows, Vectors>(batch, channel, lesser(sizes.depth - channel, odd_rows), targets, sizes.columns,
                                    first, matrix);
  }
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
