#pragma once

// Batcher's odd-even networks as compile-time lists of comparators. They sort without branches, so each SIMD lane or
// CUDA thread can sort its own values in registers. Sizes are powers of two.

#include <utility>

namespace ragged3d::detail {

/// Puts the lesser of values[Low] and values[High] in values[Low].
template <int Low, int High>
struct comparator {};

/// A list of comparators, to be applied in order with a fold expression.
template <class... Comparators>
struct network {};

struct network_table {
  static constexpr int capacity = 192;  // A sort of 32 values has 191.
  int low[capacity] = {};
  int high[capacity] = {};
  int size = 0;

  constexpr void add(int a, int b) {
    low[size] = a;
    high[size++] = b;
  }
};

/// Sorts `size` values that are already sorted within each aligned group of `sorted`.
constexpr network_table odd_even_table(int size, int sorted) {
  network_table table;
  for (int half = sorted; half < size; half *= 2) {
    for (int gap = half; gap >= 1; gap /= 2) {
      for (int i = gap % half; i + gap < size; ++i) {
        const bool starts_pair = ((i - gap % half) / gap) % 2 == 0;
        if (starts_pair && i / (2 * half) == (i + gap) / (2 * half)) table.add(i, i + gap);
      }
    }
  }
  return table;
}

/// Sorts `size` values that rise and then fall.
constexpr network_table bitonic_table(int size, int /*sorted*/) {
  network_table table;
  for (int gap = size / 2; gap >= 1; gap /= 2) {
    for (int i = 0; i < size; ++i) {
      if ((i & gap) == 0) table.add(i, i + gap);
    }
  }
  return table;
}

template <network_table (*Make)(int, int), int Size, int Sorted>
struct network_from {
  static constexpr network_table table = Make(Size, Sorted);

  template <int... I>
  static network<comparator<table.low[I], table.high[I]>...> expand(std::integer_sequence<int, I...>);

  using type = decltype(expand(std::make_integer_sequence<int, table.size>{}));
};

template <int Size>
using sorting_network = typename network_from<odd_even_table, Size, 1>::type;

/// Merges the two sorted halves of `Size` values.
template <int Size>
using merging_network = typename network_from<odd_even_table, Size, Size / 2>::type;

template <int Size>
using bitonic_network = typename network_from<bitonic_table, Size, 1>::type;

}  // namespace ragged3d::detail
