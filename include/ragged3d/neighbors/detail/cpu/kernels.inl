// The search kernels for one instruction set.

#define RAGGED3D_LANE_FUNCTION RAGGED3D_INLINE
#include "ragged3d/neighbors/detail/distance.inl"
#undef RAGGED3D_LANE_FUNCTION

// clang-format off
#include "ragged3d/neighbors/detail/cpu/packet.inl"
#include "ragged3d/neighbors/detail/cpu/nearest_lists.inl"
#include "ragged3d/neighbors/detail/cpu/lone_nearest.inl"
#include "ragged3d/neighbors/detail/cpu/nearest.inl"
#include "ragged3d/neighbors/detail/cpu/within.inl"
// clang-format on
