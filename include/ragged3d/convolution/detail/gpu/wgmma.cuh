#pragma once

// The products that four warps make together. They exist only in code that is compiled for sm_90a.

#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/gpu/rows.cuh"

namespace ragged3d::detail::gpu {

/// Swizzled rows of 64 or 128 bytes in shared memory. Eight rows must be aligned to their size.
template <std::uint32_t RowBytes>
class shared_matrix {
 public:
  RAGGED3D_DEVICE explicit shared_matrix(const void* first)
      : start_(shared_address(first) % (1U << 18U) / pack_bytes) {}

  /// The descriptor of the operand that begins so many packs further on.
  [[nodiscard]] RAGGED3D_DEVICE std::uint64_t from(std::uint32_t packs) const {
    constexpr std::uint32_t swizzle_mode = RowBytes == 128 ? 1 : 2;
    return bit_cast<std::uint64_t>(
        uint2{start_ + packs + (1U << 16U), swizzle_mode << 30U | 8 * RowBytes / pack_bytes});
  }

 private:
  std::uint32_t start_;
};

#define RAGGED3D_4_SUMS(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define RAGGED3D_16_SUMS(i) \
  RAGGED3D_4_SUMS(i), RAGGED3D_4_SUMS((i) + 1), RAGGED3D_4_SUMS((i) + 2), RAGGED3D_4_SUMS((i) + 3)
#define RAGGED3D_16_NAMES "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define RAGGED3D_32_NAMES \
  RAGGED3D_16_NAMES ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define RAGGED3D_48_NAMES \
  RAGGED3D_32_NAMES ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define RAGGED3D_64_NAMES \
  RAGGED3D_48_NAMES ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define RAGGED3D_WGMMA(depth_and_types, flags)                                                                       \
  if constexpr (Products == 4) {                                                                                     \
    asm volatile("wgmma.mma_async.sync.aligned.m64n32" depth_and_types " {" RAGGED3D_16_NAMES "}, %16, %17, " flags  \
                 : RAGGED3D_16_SUMS(0)                                                                               \
                 : "l"(left), "l"(right));                                                                           \
  } else if constexpr (Products == 8) {                                                                              \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64" depth_and_types " {" RAGGED3D_32_NAMES "}, %32, %33, " flags  \
                 : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4)                                                          \
                 : "l"(left), "l"(right));                                                                           \
  } else if constexpr (Products == 12) {                                                                             \
    asm volatile("wgmma.mma_async.sync.aligned.m64n96" depth_and_types " {" RAGGED3D_48_NAMES "}, %48, %49, " flags  \
                 : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4), RAGGED3D_16_SUMS(8)                                     \
                 : "l"(left), "l"(right));                                                                           \
  } else {                                                                                                           \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128" depth_and_types " {" RAGGED3D_64_NAMES "}, %64, %65, " flags \
                 : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4), RAGGED3D_16_SUMS(8), RAGGED3D_16_SUMS(12)               \
                 : "l"(left), "l"(right));                                                                           \
  }

/// Four warps start to add the product of 64 rows and 32, 64, 96 or 128 columns over 32 bytes of depth. Each warp has
/// the sums of 16 rows, laid out as in products.cuh.
template <class F, std::uint32_t Products>
RAGGED3D_DEVICE void start_product(float (&sums)[Products][4], std::uint64_t left, std::uint64_t right) {
  if constexpr (std::is_same_v<F, __half>) {
    RAGGED3D_WGMMA("k16.f32.f16.f16", "1, 1, 1, 0, 0;")
  } else if constexpr (std::is_same_v<F, __nv_bfloat16>) {
    RAGGED3D_WGMMA("k16.f32.bf16.bf16", "1, 1, 1, 0, 0;")
  } else {
    RAGGED3D_WGMMA("k8.f32.tf32.tf32", "1, 1, 1;")
  }
}

/// A warp's 16 rows of 32 bytes, as a left operand in registers. Lanes 0 to 15 give the address of their row's first
/// pack, and the others that of its second.
RAGGED3D_DEVICE feature_pack<float> load_left(std::uint32_t address) {
  feature_pack<float> left;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(left.words[0]), "=r"(left.words[1]), "=r"(left.words[2]), "=r"(left.words[3])
               : "r"(address)
               : "memory");
  return left;
}

/// A tf32 product with such an operand, of 32 or 64 columns. The first of a sum overwrites `sums`.
template <std::uint32_t Products>
RAGGED3D_DEVICE void start_product(float (&sums)[Products][4], const feature_pack<float>& left, std::uint64_t right,
                                   bool is_first) {
#define RAGGED3D_OPERANDS \
  "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]), "l"(right), "r"(is_first ? 0 : 1)
  if constexpr (Products == 4) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %21, 0; wgmma.mma_async.sync.aligned.m64n32k8.f32.tf32.tf32 {" RAGGED3D_16_NAMES
        "}, {%16, %17, %18, %19}, %20, p, 1, 1; }"
        : RAGGED3D_16_SUMS(0)
        : RAGGED3D_OPERANDS);
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %37, 0; wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 {" RAGGED3D_32_NAMES
        "}, {%32, %33, %34, %35}, %36, p, 1, 1; }"
        : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4)
        : RAGGED3D_OPERANDS);
  }
#undef RAGGED3D_OPERANDS
}

/// Keeps the compiler from moving the making of an operand in among the products.
RAGGED3D_DEVICE void pin(feature_pack<float>& left) {
  asm volatile("" : "+r"(left.words[0]), "+r"(left.words[1]), "+r"(left.words[2]), "+r"(left.words[3]));
}

#undef RAGGED3D_WGMMA
#undef RAGGED3D_64_NAMES
#undef RAGGED3D_48_NAMES
#undef RAGGED3D_32_NAMES
#undef RAGGED3D_16_NAMES
#undef RAGGED3D_16_SUMS

/// Calls start(), which starts products into `sums`, and waits for them. Other warps keep the tensor cores busy
/// meanwhile, so nothing is gained by leaving them in flight.
template <std::uint32_t Parts, std::uint32_t Products, class Start>
RAGGED3D_DEVICE void run_products(float (&parts)[Parts][Products][4], const Start& start) {
  const auto pin_sums = [&] {
#pragma unroll
    for (auto& sums : parts) {
#pragma unroll
      for (std::uint32_t i = 0; i < Products; ++i) asm volatile("" : RAGGED3D_4_SUMS(i)::"memory");
    }
  };
  pin_sums();
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  start();
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin_sums();
}

#undef RAGGED3D_4_SUMS

}  // namespace ragged3d::detail::gpu
