#pragma once

// A task takes a stretch of targets through all the taps, so that its rows stay in the cache and no other task
// touches them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/convolution/detail/cpu/batches.hpp"
#include "ragged3d/convolution/detail/jobs.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"

#define RAGGED3D_SIMD_SOURCE "ragged3d/convolution/detail/cpu/products.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"

namespace ragged3d::detail::cpu {

/// The elements of one tap's packed matrix, for any instruction set.
template <class T>
std::int64_t packed_tap_size(const filter_sizes& sizes) {
  return std::int64_t{sizes.depth} * round_up<std::int64_t>(sizes.columns, 64 / sizeof(T));
}

inline constexpr std::uint32_t most_stretch_blocks = 8;

/// Longer stretches read the filters less often, as long as their sources and targets fit the second cache.
template <class T>
std::uint32_t stretch_blocks(const filter_sizes& sizes) {
  constexpr std::size_t stretch_bytes = 1 << 19;
  const std::size_t block_bytes = pair_lists::block_rows * sizeof(T) * (sizes.depth + sizes.columns + 1);
  return static_cast<std::uint32_t>(lesser<std::size_t>(stretch_bytes / block_bytes + 1, most_stretch_blocks));
}

/// `packed` has room for the filters, and then for a row of zeros.
template <class T>
void convolve(const cpu_context& ctx, const weighted_pairs<T>& pairs, const conv_job<T, T>& job, T* packed) {
  const filter_sizes& sizes = job.filters.sizes;
  const std::int64_t tap_size = packed_tap_size<T>(sizes);
  for_each_chunk_of_rows(ctx, sizes.taps, tap_size * sizeof(T), [&](range taps) {
    for (std::uint32_t tap = taps.begin; tap < taps.end; ++tap) {
      RAGGED3D_FOR_LEVEL(ctx.simd(), pack_filter<T>)(job.filters, tap, packed + tap * tap_size);
    }
  });

  T* const zeros = packed + sizes.taps * tap_size;
  std::fill_n(zeros, sizes.columns, T{});
  const features_view<T> starts =
      job.epilogue.residual.data != nullptr ? job.epilogue.residual : features_view<T>{zeros, 0, 0, 0};
  const auto add_products = RAGGED3D_FOR_LEVEL(ctx.simd(), add_products<T>);
  const std::uint32_t blocks = pairs.lists.blocks().count();
  const std::uint32_t for_all_threads = blocks / (4 * greater(ctx.concurrency(), 1)) + 1;
  const chunks stretches{{0, blocks}, lesser(stretch_blocks<T>(sizes), for_all_threads)};
  for_each_chunk(ctx, stretches, [&](std::uint32_t /*stretch*/, range own) {
    const range rows{pairs.lists.blocks()[own.begin].begin, pairs.lists.blocks()[own.end - 1].end};
    const range live{rows.begin, std::clamp(*pairs.lists.live_rows, rows.begin, rows.end)};
    const auto row_at = [&](std::size_t row) { return job.out + row * sizes.columns; };
    // A row begins with its first product, so that its cache misses overlap with arithmetic.
    const T* addends[most_stretch_blocks * pair_lists::block_rows];
    for (std::uint32_t row = live.begin; row < live.end; ++row) {
      addends[row - live.begin] = starts.data + row * starts.stride;
    }
    const auto addend_of = [&addends, first = live.begin](std::uint32_t row, const T* target) {
      return std::exchange(addends[row - first], target);
    };
    for (std::uint32_t tap = 0; tap < sizes.taps && sizes.elements() != 0; ++tap) {
      for_each_batch(pairs, own, tap, job.features, job.out, sizes.columns, addend_of,
                     [&](const pair_batch<T, T>& batch) {
                       add_products(batch, packed + tap * tap_size, sizes.depth, sizes.columns);
                     });
    }
    for (std::uint32_t row = live.begin; row < live.end; ++row) {
      if (addends[row - live.begin] != row_at(row)) std::copy_n(addends[row - live.begin], sizes.columns, row_at(row));
    }
    std::fill(row_at(live.end), row_at(rows.end), T{});
    if (job.epilogue.bias.data == nullptr && !job.epilogue.relu) return;
    RAGGED3D_FOR_LEVEL(ctx.simd(), finish_rows<T>)(job.epilogue, live, sizes.columns, job.out);
  });
}

}  // namespace ragged3d::detail::cpu
