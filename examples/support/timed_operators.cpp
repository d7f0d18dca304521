#include "support/timed_operators.inl"
#include "support/timed_convolution.inl"

template struct examples::timed_operators<examples::cpu_device, float>;
template struct examples::timed_operators<examples::cpu_device, double>;
template struct examples::timed_convolution<examples::cpu_device, float>;
template struct examples::timed_convolution<examples::cpu_device, double>;
