#pragma once

namespace ragged3d {

/// The instruction sets that CPU kernels are compiled for, whatever the compiler's flags, narrowest first.
enum class simd_level { portable, avx2, avx512 };

/// The widest level that this processor runs.
inline simd_level best_simd_level() {
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("popcnt");
  if (!has_avx2) return simd_level::portable;
  const bool has_avx512 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? simd_level::avx512 : simd_level::avx2;
#else
  return simd_level::portable;
#endif
}

}  // namespace ragged3d
