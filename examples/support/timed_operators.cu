#include "support/gpu_device.cuh"
#include "support/timed_convolution.inl"
#include "support/timed_operators.inl"

std::string examples::why_no_gpu() { return why_cuda_cannot_run(); }

template struct examples::timed_operators<examples::gpu_device, float>;
template struct examples::timed_operators<examples::gpu_device, double>;
template struct examples::timed_convolution<examples::gpu_device, float>;
template struct examples::timed_convolution<examples::gpu_device, double>;
