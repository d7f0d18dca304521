#pragma once

// One warp-wide product serves every type and kernel: 16 rows by 8 columns, over 64 bytes of depth.
//
// Lane 4 * g + t holds 16 bytes each of rows g and g + 8 of the left matrix, and of column g of the right. Which part
// of the depth those are does not matter, if it depends on t alone. It gets columns 2 * t and 2 * t + 1 of its rows.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/packs.cuh"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t pack_bytes = 16;
inline constexpr std::uint32_t quad_size = 4;
inline constexpr std::uint32_t chunk_bytes = quad_size * pack_bytes;

RAGGED3D_DEVICE std::uint32_t quad_id() { return lane_id() / quad_size; }
RAGGED3D_DEVICE std::uint32_t lane_in_quad() { return threadIdx.x % quad_size; }

/// Rounded to F again.
template <class F>
RAGGED3D_DEVICE feature_pack<F> scaled(const feature_pack<F>& values, weight_t<F> weight) {
  return feature_pack<F>::of([&](int i) { return narrow<F>(widen(values[i]) * weight); });
}

/// What a tensor core drops of each float: all but its top 11 significant bits.
RAGGED3D_DEVICE feature_pack<float> remainder_of(const feature_pack<float>& values) {
  return feature_pack<float>::of(
      [&](int i) { return subtract(values[i], bit_cast<float>(values.words[i] & 0xFFFFE000U)); });
}

/// For floats, `IsTf32` chooses speed over accuracy.
template <class F, bool IsTf32 = false>
struct product {
  using feature = F;
  using operand = feature_pack<F>;
  using sum = weight_t<F>;
  /// Whether each product is three of tf32: the operands', and each with the other's remainder.
  static constexpr bool has_remainders = std::is_same_v<F, float> && !IsTf32;

  RAGGED3D_DEVICE static void add(sum (&sums)[4], const operand& top, const operand& bottom, const operand& right) {
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<F, double>) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        add_8_rows(sums[0], sums[1], top[i], right[i]);
        add_8_rows(sums[2], sums[3], bottom[i], right[i]);
      }
    } else if constexpr (has_remainders) {
      add_in_three_parts(sums, top, bottom, right);
    } else {
      add_natively(sums, top, bottom, right);
    }
#else
    if constexpr (std::is_same_v<F, __half>) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(top.words[i]), "r"(bottom.words[i]), "r"(right.words[i]));
      }
    } else {
      add_by_shuffles(sums, top, bottom, right);
    }
#endif
  }

 private:
  RAGGED3D_DEVICE static void add_natively(float (&sums)[4], const operand& top, const operand& bottom,
                                           const operand& right) {
#define RAGGED3D_MMA(shape, type)                                                                                      \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type                                                          \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                           \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                                     \
      : "r"(top.words[i]), "r"(bottom.words[i]), "r"(top.words[i + 1]), "r"(bottom.words[i + 1]), "r"(right.words[i]), \
        "r"(right.words[i + 1]))
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      if constexpr (std::is_same_v<F, __half>) RAGGED3D_MMA("m16n8k16", "f16");
      if constexpr (std::is_same_v<F, __nv_bfloat16>) RAGGED3D_MMA("m16n8k16", "bf16");
      if constexpr (std::is_same_v<F, float>) RAGGED3D_MMA("m16n8k8", "tf32");
    }
#undef RAGGED3D_MMA
  }

  RAGGED3D_DEVICE static void add_8_rows(double& even, double& odd, double left, double right) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(even), "+d"(odd)
        : "d"(left), "d"(right));
  }

  /// Float accuracy from tf32 products. A tensor core rounds its sums toward zero, which over thousands of terms would
  /// cost two digits, so it adds only a few.
  RAGGED3D_DEVICE static void add_in_three_parts(float (&sums)[4], const operand& top, const operand& bottom,
                                                 const operand& right) {
    float part[4] = {};
    add_natively(part, remainder_of(top), remainder_of(bottom), right);
    add_natively(part, top, bottom, remainder_of(right));
    add_natively(part, top, bottom, right);
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] += part[i];
  }

  /// For the types that sm_75 has no tensor cores for.
  RAGGED3D_DEVICE static void add_by_shuffles(sum (&sums)[4], const operand& top, const operand& bottom,
                                              const operand& right) {
    sum part[4] = {};
#pragma unroll 1
    for (std::uint32_t t = 0; t < quad_size; ++t) {
      const operand rows[2] = {words_from_lane(top, quad_id() * quad_size + t),
                               words_from_lane(bottom, quad_id() * quad_size + t)};
      const operand columns[2] = {words_from_lane(right, 2 * lane_in_quad() * quad_size + t),
                                  words_from_lane(right, (2 * lane_in_quad() + 1) * quad_size + t)};
#pragma unroll
      for (int i = 0; i < 4 * row_packs<F>::width; ++i) {
        part[i % 4] += widen(rows[i % 4 / 2][i / 4]) * widen(columns[i % 2][i / 4]);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] += part[i];
  }
};

/// Calls work(the product for F).
template <class F, class Work>
status with_product(bool allows_tf32, const Work& work) {
  if constexpr (std::is_same_v<F, float>) {
    if (allows_tf32) return work(product<F, true>{});
  }
  return work(product<F>{});
}

}  // namespace ragged3d::detail::gpu
