// Reductions, written once for the scalars of CUDA threads and for the vectors of each CPU instruction set.
// RAGGED3D_LANE_FUNCTION holds the qualifiers. Real holds one or several T, and Ints as many signed integers.

template <class To, class From>
RAGGED3D_LANE_FUNCTION To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

/// Each has none(), include(value, its row), merge(other) and result(). That of a mean has yet to be divided.
template <reduction Kind, class T, class Real, class Ints>
struct accumulator;

template <class T, class Real, class Ints>
struct accumulator<reduction::sum, T, Real, Ints> {
  Real total;

  static RAGGED3D_LANE_FUNCTION accumulator none() { return {Real{}}; }
  RAGGED3D_LANE_FUNCTION void include(Real value, Ints /*row*/) { total = add(total, value); }
  RAGGED3D_LANE_FUNCTION void merge(const accumulator& other) { total = add(total, other.total); }
  [[nodiscard]] RAGGED3D_LANE_FUNCTION Real result() const { return total; }
};

/// It keeps what each addition rounds away (Knuth's two-sum). A plain sum of coordinates far from the origin would
/// lose the very digits in which they differ.
template <class T, class Real, class Ints>
struct accumulator<reduction::mean, T, Real, Ints> {
  Real total;
  Real lost;

  static RAGGED3D_LANE_FUNCTION accumulator none() { return {Real{}, Real{}}; }

  RAGGED3D_LANE_FUNCTION void include(Real value, Ints /*row*/) {
    const Real sum = add(total, value);
    const Real of_value = subtract(sum, total);
    lost = add(lost, add(subtract(total, subtract(sum, of_value)), subtract(value, of_value)));
    total = sum;
  }

  RAGGED3D_LANE_FUNCTION void merge(const accumulator& other) {
    include(other.total, Ints{});
    lost = add(lost, other.lost);
  }

  [[nodiscard]] RAGGED3D_LANE_FUNCTION Real result() const {
    // An infinite total makes `lost` NaN, and is right without it.
    constexpr auto infinity = static_cast<std::make_signed_t<bits_t<T>>>(infinity_bits<T>);
    const Ints bits = same_bits<Ints>(lost);
    return add(total, same_bits<Real>((bits & infinity) == infinity ? Ints{} : bits));
  }
};

/// Values are compared as integers that order as they do, with NaN above all, so no compiler flag can lose a NaN.
template <class T, class Real, class Ints>
struct accumulator<reduction::max, T, Real, Ints> {
  using word = std::make_signed_t<bits_t<T>>;
  static constexpr word nan_key = static_cast<word>(~bits_t<T>{0} >> 1U);
  static constexpr word no_key = -nan_key - 1;

  Ints key;
  Ints winner;

  static RAGGED3D_LANE_FUNCTION accumulator none() { return {Ints{} + no_key, Ints{} - 1}; }

  RAGGED3D_LANE_FUNCTION void include(Real value, Ints row) {
    const Ints bits = same_bits<Ints>(value);
    const Ints size = bits & nan_key;
    merge({size > static_cast<word>(infinity_bits<T>) ? Ints{} + nan_key : bits < 0 ? -size : size, row});
  }

  RAGGED3D_LANE_FUNCTION void merge(const accumulator& other) {
    const Ints of_tie = other.winner < winner ? other.winner : winner;
    winner = other.key > key ? other.winner : other.key == key ? of_tie : winner;
    key = other.key > key ? other.key : key;
  }

  [[nodiscard]] RAGGED3D_LANE_FUNCTION Real result() const {
    const Ints found = key == no_key ? Ints{} : key;
    return same_bits<Real>(found < 0 ? -found | no_key : found);
  }
};
