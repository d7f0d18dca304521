#include "support/cpu_backend.hpp"
// It needs the back end first.
#include "support/conv_library.inl"
