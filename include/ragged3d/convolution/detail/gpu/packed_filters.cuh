#pragma once

// The filters in the order in which the kernels read them: by tap, by 64 bytes of depth, by place, and then by pack.
// It is also the image of a wgmma operand with the 64-byte swizzle, so a plain copy takes it to shared memory.
//
// Columns are dealt to places so that a lane's sums are runs of consecutive columns, which it can store whole, and a
// quad's runs lie side by side.

#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/gpu/products.cuh"
#include "ragged3d/convolution/detail/jobs.hpp"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

/// The columns of four products, which hold whole runs of any type.
inline constexpr std::uint32_t band_columns = 32;
inline constexpr std::uint32_t widest_tile = 128;

template <class F>
struct packed_filters {
  feature_pack<F>* packs;
  bool has_remainders;  ///< Those of floats, as a second array like the first.
  std::uint32_t taps;
  std::uint32_t chunks;  ///< At least 1.
  std::uint32_t places;  ///< The columns, with zeros up to the fewest equal tiles of whole bands.

  static packed_filters carve(carver& memory, const filter_sizes& sizes, bool has_remainders) {
    const std::uint32_t chunks = greater(divide_up<std::uint32_t>(sizes.depth * sizeof(F), chunk_bytes), 1U);
    const std::uint32_t tiles = greater(divide_up(sizes.columns, widest_tile), 1U);
    const std::uint32_t places = tiles * round_up(divide_up(sizes.columns, tiles), band_columns);
    packed_filters made{nullptr, has_remainders, sizes.taps, chunks, places};
    made.packs = memory.take<feature_pack<F>>(made.size() * (has_remainders ? 2 : 1));
    return made;
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t size() const {
    return std::int64_t{taps} * chunks * places * quad_size;
  }

  [[nodiscard]] RAGGED3D_DEVICE const feature_pack<F>* at(std::uint32_t tap, std::uint32_t chunk,
                                                          std::uint32_t place) const {
    return packs + std::uint64_t{tap * chunks + chunk} * (places * quad_size) + place * quad_size;
  }

  /// Where a place has one of its four packs, and equally which pack it has there.
  RAGGED3D_DEVICE static std::uint32_t swizzle(std::uint32_t place, std::uint32_t pack) {
    return pack ^ (place / 2 % 4);
  }

  template <std::uint32_t Run>
  RAGGED3D_DEVICE static std::uint32_t column_at(std::uint32_t place) {
    const std::uint32_t in_lane = place / 8 * 2 + place % 2;
    return (in_lane / Run * quad_size + place / 2 % quad_size) * Run + in_lane % Run;
  }

  /// Writes pack `i`, which must be below size().
  template <std::uint32_t Run>
  RAGGED3D_DEVICE void fill(std::uint32_t i, const filter_matrices<F>& filters, [[maybe_unused]] bool to_tf32) const {
    const std::uint32_t place = i / quad_size % places;
    const std::uint32_t matrix_chunk = i / quad_size / places;
    const std::uint32_t pack = matrix_chunk % chunks * quad_size + swizzle(place, i % quad_size);
    auto values = feature_pack<F>::of([&](int j) {
      return filters.at(matrix_chunk / chunks, pack * row_packs<F>::width + j, column_at<Run>(place));
    });
#if __CUDA_ARCH__ >= 800
    // A tensor core would truncate them.
    for (std::uint32_t& word : values.words) {
      if (to_tf32) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(bit_cast<float>(word)));
    }
#endif
    packs[i] = values;
    if constexpr (std::is_same_v<F, float>) {
      if (has_remainders && !to_tf32) packs[size() + i] = remainder_of(values);
    }
  }
};

}  // namespace ragged3d::detail::gpu
