// Compiles the file named by RAGGED3D_SIMD_SOURCE once for each instruction set, in the namespaces
// ragged3d::detail::portable, ::avx2 and ::avx512. That file must include no standard header, and pass no vector to a
// function from outside these namespaces: such a function is compiled for the baseline processor.

#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675  // nvcc does not know `#pragma GCC unroll`, which is for the host compiler.
#endif

namespace ragged3d::detail::portable {
#include RAGGED3D_SIMD_SOURCE
}

#ifdef __x86_64__

RAGGED3D_BEGIN_AVX2
namespace ragged3d::detail::avx2 {
#include RAGGED3D_SIMD_SOURCE
}
RAGGED3D_END_TARGET

RAGGED3D_BEGIN_AVX512
namespace ragged3d::detail::avx512 {
#include RAGGED3D_SIMD_SOURCE
}
RAGGED3D_END_TARGET

#endif

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

#undef RAGGED3D_SIMD_SOURCE
