// The cell of a coordinate, written once for the scalars of CUDA threads and for the vectors of each CPU instruction
// set. RAGGED3D_LANE_FUNCTION holds the qualifiers.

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
