#pragma once

#include "support/backend.hpp"

namespace testing {

ragged3d::cpu_context make_context(scratch_source& scratch);

inline ragged3d::status finish(scratch_source& /*scratch*/, ragged3d::status result) { return result; }

}  // namespace testing
