// Distances, written once for the scalars of CUDA threads and for the vectors of each CPU instruction set.
// RAGGED3D_LANE_FUNCTION holds the qualifiers. Results are bit patterns, which order as the distances do.
//
// Rounding is monotonic, so the distance to a box, made of the same steps, is never above that of a point inside it.

template <class Real>
RAGGED3D_LANE_FUNCTION auto length(squared_norm /*norm*/, Real dx, Real dy, Real dz) {
  return bits_of(add(add(multiply(dx, dx), multiply(dy, dy)), multiply(dz, dz)));
}

template <class Real>
RAGGED3D_LANE_FUNCTION auto length(absolute_norm norm, Real dx, Real dy, Real dz) {
  const Real x = magnitude(dx);
  const Real y = magnitude(dy);
  const Real z = magnitude(dz);
  return bits_of(norm.sums ? add(add(x, y), z) : maximum(maximum(x, y), z));
}

template <class Norm, class Real>
RAGGED3D_LANE_FUNCTION auto distance(Norm norm, const xyz<Real>& a, const xyz<Real>& b) {
  return length(norm, subtract(a.x, b.x), subtract(a.y, b.y), subtract(a.z, b.z));
}

template <class Real>
RAGGED3D_LANE_FUNCTION Real gap(Real low, Real high, Real other_low, Real other_high) {
  return maximum(maximum(subtract(low, other_high), subtract(other_low, high)), Real{});
}

/// The least distance between a point of `a` and a point of `b`.
template <class Norm, class Real>
RAGGED3D_LANE_FUNCTION auto least_distance(Norm norm, const box<Real>& a, const box<Real>& b) {
  return length(norm, gap(a.low.x, a.high.x, b.low.x, b.high.x), gap(a.low.y, a.high.y, b.low.y, b.high.y),
                gap(a.low.z, a.high.z, b.low.z, b.high.z));
}

template <class Norm, class Real>
RAGGED3D_LANE_FUNCTION auto least_distance(Norm norm, const box<Real>& bounds, const xyz<Real>& at) {
  return least_distance(norm, bounds, box<Real>{at, at});
}

/// The distance from `at` to the farthest corner of `bounds`.
template <class Norm, class Real>
RAGGED3D_LANE_FUNCTION auto greatest_distance(Norm norm, const box<Real>& bounds, const xyz<Real>& at) {
  return length(norm, maximum(subtract(at.x, bounds.low.x), subtract(bounds.high.x, at.x)),
                maximum(subtract(at.y, bounds.low.y), subtract(bounds.high.y, at.y)),
                maximum(subtract(at.z, bounds.low.z), subtract(bounds.high.z, at.z)));
}

/// Equal coordinates, which a squared distance of 0 does not prove: it may have underflowed.
template <class Real>
RAGGED3D_LANE_FUNCTION auto coincide(const xyz<Real>& a, const xyz<Real>& b) {
  return distance(absolute_norm{false}, a, b) == 0;
}

/// Whether every point in `bounds` coincides with `at`.
template <class Real>
RAGGED3D_LANE_FUNCTION auto coincide(const box<Real>& bounds, const xyz<Real>& at) {
  return greatest_distance(absolute_norm{false}, bounds, at) == 0;
}
