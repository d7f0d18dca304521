#pragma once

// A few neighbours in small items, for many queries: a lane for each, so that a point read from shared memory serves a
// whole warp.
//
// Keeping a list in order costs as much as measuring a point. So a lane first lists *runs* of consecutive points, by
// their least distance. Its k nearest points lie in its k best runs, and only those are then read one by one.

#include <cstdint>

#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/small_batch.cuh"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t few_threads = 128;

/// With one more for a row that is left out.
inline constexpr std::uint32_t few_neighbors = 4;

template <class T>
struct point_runs {
  static constexpr std::uint32_t length = 8;

  struct alignas(16) run {
    xyz<T> points[length];
  };

  run runs[small_item_rows<T> / length];

  /// The whole block must call it.
  RAGGED3D_DEVICE void fill(const points_view<T>& source, range rows) {
    __syncthreads();
#pragma unroll 4
    for (std::uint32_t i = threadIdx.x; i < round_up(rows.size(), length); i += few_threads) {
      runs[i / length].points[i % length] =
          (i < rows.size() ? read_point(source, rows.begin + i) : absent_point<T>(no_row)).at;
    }
    __syncthreads();
  }
};

/// The least keys in order. A key's row is any number that breaks ties.
template <class T>
struct few_least {
  key<T> keys[few_neighbors];

  RAGGED3D_DEVICE static few_least within(bits_t<T> bound) {
    few_least made{};
#pragma unroll
    for (key<T>& each : made.keys) each = {no_row, bound};
    return made;
  }

  RAGGED3D_DEVICE void offer(const key<T>& offered) {
    bool is_below[few_neighbors];
#pragma unroll
    for (std::uint32_t i = 0; i < few_neighbors; ++i) is_below[i] = offered < keys[i];
#pragma unroll
    for (std::uint32_t i = few_neighbors - 1; i > 0; --i) {
      keys[i] = is_below[i - 1] ? keys[i - 1] : is_below[i] ? offered : keys[i];
    }
    keys[0] = is_below[0] ? offered : keys[0];
  }
};

template <class T, class Norm>
RAGGED3D_DEVICE few_least<T> nearest_few(const direct_search<T>& job, Norm norm, std::uint32_t k,
                                         const point_runs<T>& item, range rows, const point<T>& from) {
  constexpr std::uint32_t length = point_runs<T>::length;
  const bits_t<T> bound = bound_of_radius(job.rule.kind, job.rule.radius);
  auto best_runs = few_least<T>::within(bound);
#pragma unroll 4
  for (std::uint32_t number = 0; number < divide_up(rows.size(), length); ++number) {
    const auto loaded = load_whole(item.runs + number);
    bits_t<T> least = unreachable<T>;
#pragma unroll
    for (const xyz<T>& at : loaded.points) least = lesser(least, distance(norm, at, from.at));
    best_runs.offer({number, least});
  }

  auto nearest = few_least<T>::within(bound);
  const std::uint32_t excluded_row = job.rule.exclude_self ? static_cast<std::uint32_t>(from.row) : no_row;
#pragma unroll
  for (std::uint32_t rank = 0; rank < few_neighbors; ++rank) {
    const std::uint32_t number = best_runs.keys[rank].row;
    if (number == no_row || rank >= k + (job.rule.exclude_self ? 1 : 0)) break;
    const auto loaded = load_whole(item.runs + number);
#pragma unroll
    for (std::uint32_t i = 0; i < length; ++i) {
      const std::uint32_t row = rows.begin + number * length + i;
      nearest.offer({row, row != excluded_row ? lesser(distance(norm, loaded.points[i], from.at), unreachable<T>)
                                              : unreachable<T>});
    }
  }
  return nearest;
}

template <class T, class Norm>
__global__ void __launch_bounds__(few_threads)
    few_by_brute_force(const direct_search<T> job, const Norm norm, const neighbor_rows<T> out,
                       std::uint32_t* const is_answered) {
  __shared__ point_runs<T> item;
  const auto k = static_cast<std::uint32_t>(out.k);
  for_each_small_item(job, few_threads, is_answered, [&](range points, range queries) {
    const std::uint32_t row = blockIdx.x * few_threads + threadIdx.x;
    const point<T> own = queries.holds(row) && points.size() != 0 ? read_point(job.queries, row) : absent_point<T>(row);
    item.fill(job.points, points);
    if (!queries.holds(row)) return;
    const few_least<T> found = nearest_few(job, norm, k, item, points, own);
    std::uint32_t count = 0;
#pragma unroll
    for (std::uint32_t rank = 0; rank < few_neighbors; ++rank) {
      if (rank >= k) break;
      out.store(row * out.k + rank, found.keys[rank].row, found.keys[rank].distance, job.index_base(points));
      count += found.keys[rank].row != no_row ? 1 : 0;
    }
    out.store_count(row, count);
  });
}

}  // namespace ragged3d::detail::gpu
