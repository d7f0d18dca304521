#include "support/gpu_device.cuh"

using half_feature = __half;

#include "timed_pointnet.inl"

template struct benchmark::timed_pointnet<examples::gpu_device>;
