#pragma once

// A task takes a stretch of targets through all the taps, so that its rows stay in the cache and no other task
// touches them.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ragged3d/convolution/detail/cpu/batches.hpp"
#include "ragged3d/convolution/detail/cpu/stretch_sums.hpp"
#include "ragged3d/convolution/detail/jobs.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"

#define RAGGED3D_SIMD_SOURCE "ragged3d/convolution/detail/cpu/products.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"

namespace ragged3d::detail::cpu {

/// The depth of one product, which is a single sum. A deeper layer takes several for each pair.
inline constexpr std::uint32_t deepest_product = 256;

template <class T>
struct conv_scratch {
  std::int64_t packed_columns;  ///< Enough for any instruction set.
  T* packed;                    ///< (taps, depth, packed_columns)
  T* zeros;                     ///< One row.
  double* totals;               ///< A row for each target that may be long.

  static conv_scratch carve(carver& memory, const filter_sizes& sizes, std::int64_t targets, std::int64_t pairs,
                            std::int64_t pairs_a_target) {
    const auto packed_columns = round_up<std::int64_t>(sizes.columns, 64 / sizeof(T));
    const std::int64_t products = divide_up(sizes.depth, deepest_product);
    const std::int64_t long_rows =
        pairs_a_target * products < longest_sum ? 0 : lesser(pairs * products / longest_sum, targets);
    return {packed_columns, memory.take<T>(packed_columns * sizes.taps * sizes.depth), memory.take<T>(sizes.columns),
            memory.take<double>(long_rows * sizes.columns)};
  }
};

/// Longer stretches read the filters less often, as long as their sources and targets fit the second cache.
template <class T>
std::uint32_t stretch_blocks(const filter_sizes& sizes) {
  constexpr std::size_t stretch_bytes = 1 << 19;
  const std::size_t block_bytes = pair_lists::block_rows * sizeof(T) * (sizes.depth + sizes.columns + 1);
  return static_cast<std::uint32_t>(lesser<std::size_t>(stretch_bytes / block_bytes + 1, most_stretch_blocks));
}

template <class T>
void convolve(const cpu_context& ctx, const weighted_pairs<T>& pairs, const conv_job<T, T>& job,
              const conv_scratch<T>& scratch) {
  const filter_sizes& sizes = job.filters.sizes;
  const chunks products{{0, sizes.columns != 0 && job.features.rows != 0 ? sizes.depth : 0}, deepest_product};
  const auto packed_at = [&](std::int64_t tap, range depth) {
    return scratch.packed + (tap * sizes.depth + depth.begin) * scratch.packed_columns;
  };
  for_each_chunk_of_rows(ctx, sizes.taps, sizes.depth * scratch.packed_columns * sizeof(T), [&](range taps) {
    for (std::uint32_t tap = taps.begin; tap < taps.end; ++tap) {
      for (std::uint32_t i = 0; i < products.count(); ++i) {
        RAGGED3D_FOR_LEVEL(ctx.simd(), pack_filter<T>)(job.filters, tap, products[i], packed_at(tap, products[i]));
      }
    }
  });

  std::fill_n(scratch.zeros, sizes.columns, T{});
  const features_view<T> starts =
      job.epilogue.residual.data != nullptr ? job.epilogue.residual : features_view<T>{scratch.zeros, 0, 0, 0};
  total_pool pool(scratch.totals, sizes.columns);
  const auto add_products = RAGGED3D_FOR_LEVEL(ctx.simd(), add_products<T>);
  const std::uint32_t blocks = pairs.lists.blocks().count();
  const std::uint32_t for_all_threads = blocks / (4 * greater(ctx.concurrency(), 1)) + 1;
  const chunks stretches{{0, blocks}, lesser(stretch_blocks<T>(sizes), for_all_threads)};
  for_each_chunk(ctx, stretches, [&](std::uint32_t /*stretch*/, range own) {
    const range rows{pairs.lists.blocks()[own.begin].begin, pairs.lists.blocks()[own.end - 1].end};
    const range live{rows.begin, std::clamp(*pairs.lists.live_rows, rows.begin, rows.end)};
    stretch_sums<T> sums(live, starts, job.out, sizes.columns, pool);
    for (std::uint32_t tap = 0; tap < sizes.taps; ++tap) {
      for (std::uint32_t i = 0; i < products.count(); ++i) {
        const range depth = products[i];
        for_each_batch(pairs, own, tap, job.features.data + depth.begin, job.features.stride, job.out, sizes.columns,
                       sums.next_addends(), [&](const pair_batch<T, T>& batch) {
                         add_products(batch, packed_at(tap, depth), depth.size(), sizes.columns);
                         sums.move_long_sums();
                       });
      }
    }
    sums.finish();
    std::fill(job.out + std::size_t{live.end} * sizes.columns, job.out + std::size_t{rows.end} * sizes.columns, T{});
    if (job.epilogue.bias.data == nullptr && !job.epilogue.relu) return;
    RAGGED3D_FOR_LEVEL(ctx.simd(), finish_rows<T>)(job.epilogue, live, sizes.columns, job.out);
  });
}

}  // namespace ragged3d::detail::cpu
