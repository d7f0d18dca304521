#pragma once

// A thread handles 16 bytes of a row of features at a time: one vector where the memory allows, and otherwise as many
// single elements, spaced so that neighbouring threads still touch neighbouring addresses.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail::gpu {

template <class F>
inline constexpr bool is_feature = is_coordinate<F> || std::is_same_v<F, __half> || std::is_same_v<F, __nv_bfloat16>;

// By intrinsics, since frameworks turn the implicit conversions off.
template <class F>
RAGGED3D_DEVICE weight_t<F> widen(F value) {
  if constexpr (std::is_same_v<F, __half>) {
    return __half2float(value);
  } else if constexpr (std::is_same_v<F, __nv_bfloat16>) {
    return __bfloat162float(value);
  } else {
    return value;
  }
}

template <class F>
RAGGED3D_DEVICE F narrow(weight_t<F> value) {
  if constexpr (std::is_same_v<F, __half>) {
    return __float2half_rn(value);
  } else if constexpr (std::is_same_v<F, __nv_bfloat16>) {
    return __float2bfloat16_rn(value);
  } else {
    return value;
  }
}

/// For halves, a product with the reciprocal has digits to spare. A zero, of which gradients have many, is kept from
/// the division, which would take its slow path.
template <class F>
RAGGED3D_DEVICE F mean_of(weight_t<F> total, std::uint32_t count) {
  const auto divisor = static_cast<weight_t<F>>(count);
  if (sizeof(F) < sizeof(total)) return narrow<F>(multiply(total, divide<weight_t<F>>(1, divisor)));
  const auto quotient = divide<weight_t<F>>(total == 0 ? 1 : total, divisor);
  return narrow<F>(total == 0 ? total : quotient);
}

/// It is held as whole words, so that nothing has to take a loaded vector apart, and wait for it, before it is used.
template <class Element, int Width>
struct alignas(lesser<std::size_t>(sizeof(Element) * Width, 16)) pack {
  std::uint32_t words[sizeof(Element) * Width / 4];

  /// With element_at(i) in each place.
  template <class ElementAt>
  RAGGED3D_DEVICE static pack of(const ElementAt& element_at) {
    Element elements[Width];
#pragma unroll
    for (int i = 0; i < Width; ++i) elements[i] = element_at(i);
    pack made;
    memcpy(made.words, static_cast<const void*>(elements), sizeof(elements));
    return made;
  }

  RAGGED3D_DEVICE Element operator[](int i) const {
    Element elements[Width];
    memcpy(static_cast<void*>(elements), words, sizeof(elements));
    return elements[i];
  }
};

/// How rows of F divide into packs. Arrays of another type beside them, such as winners, divide in the same way.
template <class F>
struct row_packs {
  static constexpr int width = 16 / sizeof(F);

  std::uint32_t channels;
  std::uint32_t count;
  bool are_vectors;

  /// For rows that are `stride` apart in one of `arrays`, and contiguous in the others.
  template <class... Elements>
  static row_packs of(std::int64_t channels, std::int64_t stride, const Elements*... arrays) {
    const std::uintptr_t addresses = (reinterpret_cast<std::uintptr_t>(arrays) | ... | std::uintptr_t{0});
    return {static_cast<std::uint32_t>(channels), static_cast<std::uint32_t>(divide_up<std::int64_t>(channels, width)),
            channels % width == 0 && stride % width == 0 && addresses % 16 == 0};
  }

  /// Calls work(a copy of which the compiler knows `are_vectors`), so that loads in it need no branch between them.
  template <class Work>
  RAGGED3D_DEVICE void specialize(const Work& work) const {
    if (are_vectors) {
      work(row_packs{channels, count, true});
    } else {
      work(row_packs{channels, count, false});
    }
  }

  /// The lanes that share a row are a power of two, so that shuffles can combine rows.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t crew_lanes_log2() const {
    return count <= 1 ? 0 : highest_bit(lesser(count, warp_size) - 1) + 1;
  }

  template <class Element>
  RAGGED3D_DEVICE pack<Element, width> load(const Element* row, std::uint32_t number) const {
    if (are_vectors) return reinterpret_cast<const pack<Element, width>*>(row)[number];
    return pack<Element, width>::of(
        [&](int i) { return number + i * count < channels ? row[number + i * count] : Element{}; });
  }

  /// A function that loads pack `number` of any row, whose address then takes one instruction.
  RAGGED3D_DEVICE auto column(const features_view<F>& rows, std::uint32_t number) const {
    const char* const first = reinterpret_cast<const char*>(rows.data) + (are_vectors ? number * 16 : 0);
    const auto row_bytes = static_cast<std::uint32_t>(rows.stride * sizeof(F));
    return [packs = *this, first, row_bytes, number](std::uint32_t row) {
      const F* address = nullptr;
      asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(row), "r"(row_bytes), "l"(first));
      __builtin_assume(__isGlobal(address));
      return packs.load(address, packs.are_vectors ? 0 : number);
    };
  }

  template <class Element>
  RAGGED3D_DEVICE void store(Element* row, std::uint32_t number, const pack<Element, width>& stored) const {
    if (are_vectors) {
      reinterpret_cast<pack<Element, width>*>(row)[number] = stored;
      return;
    }
#pragma unroll
    for (int i = 0; i < width; ++i) {
      if (number + i * count < channels) row[number + i * count] = stored[i];
    }
  }
};

template <class F>
using feature_pack = pack<F, row_packs<F>::width>;

/// Gives a block whole rows, for kernels that treat each pack alone.
struct row_tiling {
  /// Loads that a thread has in flight.
  static constexpr std::uint32_t rows_per_thread = 4;

  std::int64_t rows;
  std::uint32_t packs;
  std::uint32_t threads_per_row = lesser(greater(packs, 1U), plain_block_threads);
  std::uint32_t rows_per_turn = plain_block_threads / threads_per_row;

  [[nodiscard]] launch_shape shape() const {
    const auto blocks = divide_up<std::int64_t>(rows, rows_per_turn * rows_per_thread);
    return {static_cast<std::uint32_t>(lesser<std::int64_t>(blocks, INT32_MAX)), rows_per_turn * threads_per_row};
  }

  /// Calls store(row, pack number, load(look_up(row), pack number)) for each pack of each row.
  template <class LookUp, class Load, class Store>
  RAGGED3D_DEVICE void for_each(const LookUp& look_up, const Load& load, const Store& store) const {
    const std::int64_t first =
        std::int64_t{blockIdx.x} * rows_per_turn * rows_per_thread + threadIdx.x / threads_per_row;
    decltype(look_up(first)) found[rows_per_thread];
#pragma unroll
    for (std::uint32_t i = 0; i < rows_per_thread; ++i) found[i] = look_up(lesser(first + i * rows_per_turn, rows - 1));
#pragma unroll 1
    for (std::uint32_t number = threadIdx.x % threads_per_row; number < packs; number += threads_per_row) {
      decltype(load(found[0], number)) loaded[rows_per_thread];
#pragma unroll
      for (std::uint32_t i = 0; i < rows_per_thread; ++i) loaded[i] = load(found[i], number);
#pragma unroll
      for (std::uint32_t i = 0; i < rows_per_thread; ++i) {
        if (first + i * rows_per_turn < rows) store(first + i * rows_per_turn, number, loaded[i]);
      }
    }
  }
};

}  // namespace ragged3d::detail::gpu
