// The hash of a cell, for scalars and for the vectors of each CPU instruction set. RAGGED3D_LANE_FUNCTION holds the
// qualifiers.

/// It is not linear in its arguments, so no line or lattice of points collides with itself.
template <class Unsigned>
RAGGED3D_LANE_FUNCTION Unsigned hash_of(Unsigned x, Unsigned y, Unsigned z, Unsigned item) {
  Unsigned mixed = x * 0x9E3779B1U + item * 0x27D4EB2FU;
  mixed = ((mixed ^ (mixed >> 15U)) + y) * 0x85EBCA6BU;
  mixed = ((mixed ^ (mixed >> 13U)) + z) * 0xC2B2AE35U;
  return (mixed ^ (mixed >> 16U)) * 0x7FEB352DU;
}
