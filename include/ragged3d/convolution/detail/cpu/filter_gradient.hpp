#pragma once

// Each of some consecutive shares of the targets is a part, with its own sums. Threads also divide the taps, which
// changes no sum.

#include <algorithm>
#include <cstdint>

#include "ragged3d/convolution/detail/cpu/engine.hpp"

namespace ragged3d::detail::cpu {

/// A matrix for each part and tap. Batches are added up in T, but only so many before that sum moves into one of
/// doubles, so that the error does not grow with their number.
template <class T>
struct partial_sums {
  std::uint32_t parts;
  std::int64_t matrix_size;
  std::uint32_t* batches;
  T* recent;
  double* earlier;  ///< A matrix of these is not touched before it is needed.

  static partial_sums carve(carver& memory, const filter_sizes& sizes, std::uint32_t parts) {
    return {parts, sizes.elements() / sizes.taps, memory.take<std::uint32_t>(std::int64_t{parts} * sizes.taps),
            memory.take<T>(parts * sizes.elements()), memory.take<double>(parts * sizes.elements())};
  }

  /// What the next batch of a matrix is to be added to.
  [[nodiscard]] T* next_sums(std::int64_t matrix) const {
    T* const sums = recent + matrix * matrix_size;
    const std::uint32_t before = batches[matrix]++;
    if (before % longest_sum != 0) return sums;
    double* const totals = earlier + matrix * matrix_size;
    for (std::int64_t i = 0; i < matrix_size && before != 0; ++i) {
      totals[i] = (before > longest_sum ? totals[i] : 0) + sums[i];
    }
    std::fill_n(sums, matrix_size, T{});
    return sums;
  }

  void add_total(std::int64_t matrix, T* to) const {
    const auto add = [&](const auto* sums) {
      for (std::int64_t i = 0; i < matrix_size; ++i) to[i] += static_cast<T>(sums[matrix * matrix_size + i]);
    };
    if (batches[matrix] > 0) add(recent);
    if (batches[matrix] > longest_sum) add(earlier);
  }
};

template <class T>
void filter_gradient(const cpu_context& ctx, const weighted_pairs<T>& pairs, bool mirrors_taps,
                     const filter_gradient_job<T, T>& job, const partial_sums<T>& partials) {
  const filter_sizes& sizes = job.sizes;
  if (sizes.elements() == 0) return;
  const auto add_outer_products = RAGGED3D_FOR_LEVEL(ctx.simd(), add_outer_products<T>);
  const std::int64_t parts = partials.parts;
  const std::int64_t blocks = pairs.lists.blocks().count();
  const auto slices =
      lesser<std::int64_t>(divide_up<std::int64_t>(2 * greater(ctx.concurrency(), 1), parts), sizes.taps);
  std::fill_n(partials.batches, parts * sizes.taps, 0);
  ctx.run(parts * slices, [&](std::int64_t task) {
    const std::int64_t part = task / slices;
    const range share{static_cast<std::uint32_t>(blocks * part / parts),
                      static_cast<std::uint32_t>(blocks * (part + 1) / parts)};
    const chunks stretches{share, stretch_blocks<T>(sizes)};
    const auto no_addend = [](std::uint32_t /*row*/, const T* /*target*/) { return nullptr; };
    for (std::uint32_t stretch = 0; stretch < stretches.count(); ++stretch) {
      for (auto tap = static_cast<std::uint32_t>(task % slices); tap < sizes.taps; tap += slices) {
        for_each_batch(pairs, stretches[stretch], tap, job.features.data, job.features.stride, job.gradient.data,
                       job.gradient.stride, no_addend, [&](const pair_batch<T, const T>& batch) {
                         add_outer_products(batch, sizes, partials.next_sums(part * sizes.taps + tap));
                       });
      }
    }
  });
  for_each_chunk_of_rows(ctx, sizes.taps, parts * partials.matrix_size * sizeof(T), [&](range taps) {
    for (std::uint32_t tap = taps.begin; tap < taps.end; ++tap) {
      T* const matrix = job.out + sizes.stored_tap(tap, mirrors_taps) * partials.matrix_size;
      if (!job.adds_to_out) std::fill_n(matrix, partials.matrix_size, T{});
      for (std::int64_t part = 0; part < parts; ++part) partials.add_total(part * sizes.taps + tap, matrix);
    }
  });
}

}  // namespace ragged3d::detail::cpu
