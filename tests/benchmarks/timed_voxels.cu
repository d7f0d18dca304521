#include "support/gpu_device.cuh"

using half_feature = __half;

#include "timed_voxels.inl"

template struct benchmark::timed_voxels<examples::gpu_device>;
