#include "support/gpu_device.cuh"
#include "timed_lookups.inl"

template struct benchmark::timed_lookups<examples::gpu_device>;
