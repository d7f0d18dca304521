// The cell of a coordinate and its hash, written once for the scalars of CUDA threads and for the vectors of each CPU
// instruction set. RAGGED3D_LANE_FUNCTION holds the qualifiers.

/// Sets `outside` to -1 where there is no such cell. A coordinate that is not finite has none.
template <class T, class Real, class Ints>
RAGGED3D_LANE_FUNCTION Ints cell_along(const grid_axis<T>& axis, Real at, Ints& outside) {
  constexpr auto two_to_the_31 =
      static_cast<std::make_signed_t<bits_t<T>>>(sizeof(T) == 4 ? 0x4F000000 : 0x41E0000000000000);
  const Real cells = divide(subtract(at, Real{} + axis.origin), Real{} + axis.size);
  const auto fits = bits_of(magnitude(cells)) < two_to_the_31;
  const Ints cell = floor_to_int(fits ? cells : Real{});
  outside = (fits & (cell >= axis.lowest) & (cell <= axis.highest)) != 0 ? outside : Ints{} - 1;
  return cell;
}

/// Of a cell_key's members. It is not linear in them, so no line or lattice of points collides with itself.
template <class Unsigned>
RAGGED3D_LANE_FUNCTION Unsigned hash_of(Unsigned x, Unsigned y, Unsigned z, Unsigned item) {
  Unsigned mixed = x * 0x9E3779B1U + item * 0x27D4EB2FU;
  mixed = ((mixed ^ (mixed >> 15U)) + y) * 0x85EBCA6BU;
  mixed = ((mixed ^ (mixed >> 13U)) + z) * 0xC2B2AE35U;
  return (mixed ^ (mixed >> 16U)) * 0x7FEB352DU;
}
