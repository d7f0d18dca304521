// What is written once for every instruction set, on top of its primitives.

/// For sums that may wrap.
using u32 = std::uint32_t __attribute__((vector_size(sizeof(i32))));
using u64 = std::uint64_t __attribute__((vector_size(sizeof(i32))));

template <class T>
struct vector_types;

template <>
struct vector_types<float> {
  using reals = f32;
  using ints = i32;
  using unsigned_ints = u32;
};

template <>
struct vector_types<double> {
  using reals = f64;
  using ints = i64;
  using unsigned_ints = u64;
};

/// A full vector of T, and one of as many signed integers.
template <class T>
using reals = typename vector_types<T>::reals;
template <class T>
using ints = typename vector_types<T>::ints;
template <class T>
using unsigned_ints = typename vector_types<T>::unsigned_ints;

template <class T>
inline constexpr std::uint32_t lane_count = sizeof(f32) / sizeof(T);

template <class Vector, class Scalar, std::size_t... Lane>
RAGGED3D_INLINE Vector repeat(Scalar value, std::index_sequence<Lane...> /*lanes*/) {
  return Vector{(static_cast<void>(Lane), value)...};
}

template <class T>
RAGGED3D_INLINE reals<T> broadcast(T value) {
  return repeat<reals<T>>(value, std::make_index_sequence<lane_count<T>>{});
}

template <class T>
RAGGED3D_INLINE ints<T> broadcast_bits(bits_t<T> value) {
  return repeat<ints<T>>(static_cast<std::make_signed_t<bits_t<T>>>(value), std::make_index_sequence<lane_count<T>>{});
}

template <class Vector>
RAGGED3D_INLINE Vector load(const void* from) {
  Vector value;
  memcpy(&value, from, sizeof(value));
  return value;
}

/// Loads a vector of T, but no more than `room` of them. The other lanes are 0.
template <class T>
RAGGED3D_INLINE reals<T> load_up_to(const T* from, std::uint32_t room) {
  return room >= lane_count<T> ? load<reals<T>>(from) : (reals<T>)load_first(from, room * (sizeof(T) / 4));
}

RAGGED3D_INLINE i32 bits_of(f32 value) { return (i32)value; }
RAGGED3D_INLINE i64 bits_of(f64 value) { return (i64)value; }
RAGGED3D_INLINE f32 magnitude(f32 value) { return (f32)(bits_of(value) & INT32_MAX); }
RAGGED3D_INLINE f64 magnitude(f64 value) { return (f64)(bits_of(value) & INT64_MAX); }

RAGGED3D_INLINE f32 add(f32 a, f32 b) { return opaque(a + b); }
RAGGED3D_INLINE f64 add(f64 a, f64 b) { return opaque(a + b); }
RAGGED3D_INLINE f32 subtract(f32 a, f32 b) { return opaque(a - b); }
RAGGED3D_INLINE f64 subtract(f64 a, f64 b) { return opaque(a - b); }
RAGGED3D_INLINE f32 multiply(f32 a, f32 b) { return opaque(a * b); }
RAGGED3D_INLINE f64 multiply(f64 a, f64 b) { return opaque(a * b); }

/// Picks lanes from `a` followed by `b`.
template <int... Pick, class Ints>
RAGGED3D_INLINE Ints shuffle(Ints a, Ints b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pick...);
#else
  return __builtin_shuffle(a, b, Ints{Pick...});
#endif
}

template <int Parity, class Ints, int... Lane>
RAGGED3D_INLINE Ints alternate_lanes(Ints a, Ints b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return shuffle<(2 * Lane + Parity)...>(a, b);
}

/// The even (Parity 0) or odd lanes of `a` followed by `b`.
template <int Parity, class Ints>
RAGGED3D_INLINE Ints alternate_lanes(Ints a, Ints b) {
  return alternate_lanes<Parity>(a, b, std::make_integer_sequence<int, sizeof(a) / sizeof(a[0])>{});
}

template <int Half, class Ints, int... Lane>
RAGGED3D_INLINE Ints interleave(Ints a, Ints b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int lanes = sizeof...(Lane);
  return shuffle<(Half * lanes / 2 + Lane / 2 + Lane % 2 * lanes)...>(a, b);
}

/// The first (Half 0) or second half of a[0], b[0], a[1], b[1] ...: the inverse of alternate_lanes.
template <int Half, class Ints>
RAGGED3D_INLINE Ints interleave(Ints a, Ints b) {
  return interleave<Half>(a, b, std::make_integer_sequence<int, sizeof(a) / sizeof(a[0])>{});
}

template <int... Lane>
RAGGED3D_INLINE i32 lane_numbers(std::integer_sequence<int, Lane...> /*lanes*/) {
  return i32{Lane...};
}

/// 0, 1, 2 ...
RAGGED3D_INLINE i32 lane_numbers() { return lane_numbers(std::make_integer_sequence<int, lane_count<float>>{}); }

template <class Ints, int... Lane>
RAGGED3D_INLINE Ints lane_bits(std::integer_sequence<int, Lane...> /*lanes*/) {
  return Ints{(1 << Lane)...};
}

/// All ones in the lanes whose bit is set, and zero in the others.
template <class T>
RAGGED3D_INLINE ints<T> lane_flags(std::uint32_t lanes) {
  return (broadcast_bits<T>(lanes) & lane_bits<ints<T>>(std::make_integer_sequence<int, lane_count<T>>{})) != 0;
}

template <int Apart, class Ints, int... Lane>
RAGGED3D_INLINE Ints swap_lanes(Ints values, std::integer_sequence<int, Lane...> /*lanes*/) {
  return shuffle<(Lane ^ Apart)...>(values, values);
}

/// Lane i gets lane i ^ Apart.
template <int Apart, class Vector>
RAGGED3D_INLINE Vector swap_lanes(Vector values) {
  using ints_type = std::conditional_t<sizeof(values[0]) == 4, i32, i64>;
  return (Vector)swap_lanes<Apart>((ints_type)values,
                                   std::make_integer_sequence<int, sizeof(values) / sizeof(values[0])>{});
}

/// The greatest of all the lanes, in every lane.
template <std::uint32_t Lanes, class Vector>
RAGGED3D_INLINE Vector fold_greatest(Vector values) {
  if constexpr (Lanes == 1) {
    return values;
  } else {
    const Vector other = swap_lanes<Lanes / 2>(values);
    return fold_greatest<Lanes / 2>(values > other ? values : other);
  }
}

/// The sum of all the lanes, in every lane.
template <std::uint32_t Lanes, class Reals>
RAGGED3D_INLINE Reals fold_sum(Reals values) {
  if constexpr (Lanes == 1) {
    return values;
  } else {
    return fold_sum<Lanes / 2>(add(values, swap_lanes<Lanes / 2>(values)));
  }
}

/// The first of `lanes` that holds their greatest value. Those values must not be negative.
template <class T>
RAGGED3D_INLINE int greatest_lane(ints<T> values, std::uint32_t lanes) {
  values &= lane_flags<T>(lanes);
  return lowest_bit(lanes & ~lanes_below(values, fold_greatest<lane_count<T>>(values)));
}

/// As load_up_to(), for as many 32-bit integers as a vector has lanes of T. They widen without their sign.
template <class T>
RAGGED3D_INLINE ints<T> load_indices_up_to(const std::int32_t* from, std::uint32_t room) {
  const i32 loaded = load_first(from, lesser(room, lane_count<T>));
  return (ints<T>)(sizeof(T) == 4 ? loaded : interleave<0>(loaded, i32{}));
}

/// Stores the lanes of `values` as Element, but no more than `room` of them. Integers that narrow must fit, and those
/// that widen must not be negative.
template <class Element, class Vector>
RAGGED3D_INLINE void store_up_to(Element* to, Vector values, std::uint32_t room) {
  constexpr std::uint32_t lanes = sizeof(values) / sizeof(values[0]);
  if constexpr (sizeof(Element) == sizeof(values[0])) {
    store_first(to, (std::conditional_t<sizeof(Element) == 4, i32, i64>)values, lesser(room, lanes));
  } else if constexpr (sizeof(Element) < sizeof(values[0])) {
    store_first(to, alternate_lanes<0>((i32)values, i32{}), lesser(room, lanes));
  } else {
    store_first(to, (i64)interleave<0>(values, i32{}), lesser(room, lanes / 2));
    if (room > lanes / 2) {
      store_first(to + lanes / 2, (i64)interleave<1>(values, i32{}), lesser(room, lanes) - lanes / 2);
    }
  }
}
