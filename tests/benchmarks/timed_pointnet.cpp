using half_feature = float;

#include "timed_pointnet.inl"

template struct benchmark::timed_pointnet<examples::cpu_device>;
