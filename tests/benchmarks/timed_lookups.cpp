#include "timed_lookups.inl"

template struct benchmark::timed_lookups<examples::cpu_device>;
