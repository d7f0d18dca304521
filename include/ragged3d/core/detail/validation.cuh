#pragma once

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/runtime.cuh"
#include "ragged3d/core/detail/validation.hpp"

namespace ragged3d::detail {

template <>
struct memory_checks<cuda_context> {
  static status context(const cuda_context& ctx) { return gpu::check_flag_word(ctx.flags()); }
  static status reachable(const void* pointer, const char* argument) { return gpu::check_reachable(pointer, argument); }
};

}  // namespace ragged3d::detail
