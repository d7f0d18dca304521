// The best neighbours so far of every lane of a packet, kept sorted by (distance, row) with sorting networks.

/// One (distance, row) key for each of some lanes. A packet's lanes are divided among `parts` of these.
template <class T>
struct keys;

/// A float distance and a row make one positive double, so that a minimum and a maximum order two keys.
template <>
struct keys<float> {
  static constexpr int parts = 2;

  /// Lifts the keys of distance 0 out of the denormals, which a processor may be set to flush.
  static constexpr std::int32_t bias = 1 << 20;

  f64 packed;

  RAGGED3D_INLINE static keys make(int part, i32 distances, i32 rows) {
    return {(f64)(part == 0 ? interleave<0>(rows, distances + bias) : interleave<1>(rows, distances + bias))};
  }
  RAGGED3D_INLINE static i32 distances(const keys* all) {
    return alternate_lanes<1>((i32)all[0].packed, (i32)all[1].packed) - bias;
  }
  RAGGED3D_INLINE static i32 rows(const keys* all) {
    return alternate_lanes<0>((i32)all[0].packed, (i32)all[1].packed);
  }

  RAGGED3D_INLINE static bool any_below(keys a, keys b) { return lanes_below((i64)a.packed, (i64)b.packed) != 0; }
  RAGGED3D_INLINE static void order(keys& low, keys& high) {
    const f64 least = minimum(low.packed, high.packed);
    high.packed = maximum(low.packed, high.packed);
    low.packed = least;
  }
};

/// Whether (distance, row) is below (other_distance, other_row), as all ones or zero in each lane.
template <class Ints>
RAGGED3D_INLINE Ints key_below(Ints distance, Ints row, Ints other_distance, Ints other_row) {
  return distance + (row < other_row) < other_distance;
}

template <>
struct keys<double> {
  static constexpr int parts = 1;

  i64 distance;
  i64 row;

  RAGGED3D_INLINE static keys make(int /*part*/, i64 distances, i64 rows) { return {distances, rows}; }
  RAGGED3D_INLINE static i64 distances(const keys* all) { return all->distance; }
  RAGGED3D_INLINE static i64 rows(const keys* all) { return all->row; }

  RAGGED3D_INLINE static bool any_below(keys a, keys b) {
    return lanes_below(key_below(a.distance, a.row, b.distance, b.row), i64{}) != 0;
  }
  RAGGED3D_INLINE static void order(keys& low, keys& high) {
    const i64 swap = key_below(high.distance, high.row, low.distance, low.row);
    const keys least{swap ? high.distance : low.distance, swap ? high.row : low.row};
    high = {swap ? low.distance : high.distance, swap ? low.row : high.row};
    low = least;
  }
};

template <class Keys, int... Low, int... High>
RAGGED3D_INLINE void apply(network<comparator<Low, High>...> /*network*/, Keys* values) {
  (Keys::order(values[Low], values[High]), ...);
}

template <class T>
class nearest_lists {
 public:
  /// Candidates are merged this many at a time, in registers.
  static constexpr std::uint32_t batch = 8;

  /// Up to this length it is quicker to insert them one by one.
  static constexpr std::uint32_t short_length = 4;

  /// The longest list. Longer rows are found in several walks.
  static constexpr std::uint32_t capacity = 256;

  /// Empties the lists. They will hold the `length` nearest within `bounds`; a lane whose bound is -1 takes none.
  void reset(std::uint32_t length, ints<T> bounds) {
    length_ = length;
    for (int part = 0; part < parts; ++part) {
      const keys<T> empty = keys<T>::make(part, bounds, broadcast_bits<T>(no_row));
      for (std::uint32_t i = 0; i < round_up(length, batch); ++i) lists_[i][part] = empty;
    }
  }

  [[nodiscard]] RAGGED3D_INLINE ints<T> distances(std::uint32_t rank) const { return keys<T>::distances(lists_[rank]); }
  [[nodiscard]] RAGGED3D_INLINE ints<T> rows(std::uint32_t rank) const { return keys<T>::rows(lists_[rank]); }

  /// As merge(), for any number of points and short lists.
  void insert(const ints<T>* distances, const std::uint32_t* rows, std::uint32_t count) {
#pragma GCC unroll 2
    for (int part = 0; part < parts; ++part) {
      keys<T> held[short_length];
#pragma GCC unroll 4
      for (std::uint32_t rank = 0; rank < short_length; ++rank) held[rank] = lists_[rank][part];
      for (std::uint32_t i = 0; i < count; ++i) {
        keys<T> carried = keys<T>::make(part, distances[i], broadcast_bits<T>(rows[i]));
#pragma GCC unroll 4
        for (keys<T>& kept : held) keys<T>::order(kept, carried);
      }
#pragma GCC unroll 4
      for (std::uint32_t rank = 0; rank < short_length; ++rank) lists_[rank][part] = held[rank];
    }
  }

  /// Merges `batch` points, given each one's row and its distance from every lane.
  void merge(const ints<T>* distances, const std::uint32_t* rows) {
#pragma GCC unroll 2
    for (int part = 0; part < parts; ++part) {
      // The lower half is a block of the list; the upper half carries the keys that move on to the next block.
      keys<T> held[2 * batch];
      keys<T>* const carried = held + batch;
#pragma GCC unroll 8
      for (std::uint32_t i = 0; i < batch; ++i) {
        carried[i] = keys<T>::make(part, distances[i], broadcast_bits<T>(rows[i]));
      }
      apply(sorting_network<batch>{}, carried);

      std::uint32_t block = 0;
      for (; block + batch < length_; block += batch) {
        if (!keys<T>::any_below(carried[0], lists_[block + batch - 1][part])) continue;
#pragma GCC unroll 8
        for (std::uint32_t i = 0; i < batch; ++i) held[i] = lists_[block + i][part];
        apply(merging_network<2 * batch>{}, held);
#pragma GCC unroll 8
        for (std::uint32_t i = 0; i < batch; ++i) lists_[block + i][part] = held[i];
      }

      // Nothing moves on from the last block. The lesser of opposite pairs are the keys to keep, rising then falling.
#pragma GCC unroll 8
      for (std::uint32_t i = 0; i < batch; ++i) {
        held[i] = lists_[block + i][part];
        keys<T>::order(held[i], carried[batch - 1 - i]);
      }
      apply(bitonic_network<batch>{}, held);
#pragma GCC unroll 8
      for (std::uint32_t i = 0; i < batch; ++i) lists_[block + i][part] = held[i];
    }
  }

 private:
  static constexpr int parts = keys<T>::parts;

  keys<T> lists_[capacity][parts];
  std::uint32_t length_ = 0;
};
