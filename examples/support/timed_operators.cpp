#include "support/timed_operators.inl"

template struct examples::timed_operators<examples::cpu_device, float>;
template struct examples::timed_operators<examples::cpu_device, double>;
