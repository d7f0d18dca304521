using half_feature = float;

#include "timed_voxels.inl"

template struct benchmark::timed_voxels<examples::cpu_device>;
