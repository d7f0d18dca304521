#pragma once

// A warp scans for a few queries at once, with a lane for each of 32 rows, so a ballot gives the hits in their order.
// Each lane keeps one ballot, and the hits of up to 32 are written together.

#include <cstdint>

#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/neighbors/detail/ball/job.hpp"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t scanned_queries = 4;
inline constexpr std::uint32_t scan_warps = 4;

/// Finishes a row that has `found` hits, with the whole warp. `first` is as ball_rows::padding() takes it.
RAGGED3D_DEVICE void pad_ball(const ball_rows& out, std::uint32_t row, std::uint32_t found, std::uint32_t first,
                              std::uint32_t index_base) {
#pragma unroll 1
  for (std::uint32_t i = found + lane_id(); i < out.k; i += warp_size) {
    out.indices.store(out.begin(row) + i, out.padding(first, index_base));
  }
  if (lane_id() == 0) out.store_count(row, found);
}

/// The number of the set bit of `word` that has `rank` set ones below it.
RAGGED3D_DEVICE std::uint32_t bit_of_rank(std::uint32_t word, std::uint32_t rank) {
  std::uint32_t bit = 0;
#pragma unroll
  for (std::uint32_t step = warp_size / 2; step > 0; step /= 2) {
    if (__popc(word << (warp_size - bit - step)) <= rank) bit += step;
  }
  return bit;
}

/// Writes the hits in each lane's `word`, which is for 32 rows from first_row + 32 * lane on, as the row's from `found`
/// on. Returns the row of the first.
RAGGED3D_DEVICE std::uint32_t write_hits(const ball_rows& out, std::uint32_t row, std::uint32_t found,
                                         std::uint32_t word, std::uint32_t first_row, std::uint32_t index_base) {
  const std::uint32_t up_to_here = sum_up_to_here(__popc(word));
  const std::uint32_t count = lesser(from_lane(up_to_here, warp_size - 1), out.k - found);
  std::uint32_t first_hit = no_row;
#pragma unroll 1
  for (std::uint32_t done = 0; done < count; done += warp_size) {
    const std::uint32_t rank = done + lane_id();
    std::uint32_t owner = 0;
#pragma unroll
    for (std::uint32_t step = warp_size / 2; step > 0; step /= 2) {
      const std::uint32_t before = from_lane(up_to_here, owner + step - 1);
      owner += before <= rank ? step : 0;
    }
    const std::uint32_t theirs = from_lane(word, owner);
    const std::uint32_t hit =
        first_row + owner * warp_size + bit_of_rank(theirs, rank + __popc(theirs) - from_lane(up_to_here, owner));
    if (rank < count) out.indices.store(out.begin(row) + found + rank, static_cast<std::int32_t>(hit - index_base));
    first_hit = lesser(first_hit, from_lane(hit, 0));
  }
  return first_hit;
}

/// The scan of one item's `points` for up to scanned_queries `queries`. Lane q keeps the state of query q.
template <class T>
class item_scan {
 public:
  RAGGED3D_DEVICE item_scan(const direct_search<T>& job, const ball_job<T>& balls, range points, range queries)
      : job_(job), balls_(balls), points_(points), queries_(queries), index_base_(job.index_base(points)) {
    next_ = load_stretch(points.begin);
    const bool searches = lane_id() < queries.size() && points.size() != 0 && balls.out.k != 0;
    const point<T> own = searches ? read_point(job.queries, queries.begin + lane_id()) : absent_point<T>(0);
    open_ = ballot(own.is_present());
#pragma unroll
    for (std::uint32_t q = 0; q < scanned_queries; ++q) at_[q] = from_lane(own.at, q);
  }

  /// Returns whether it has answered them all.
  RAGGED3D_DEVICE bool run(scan_budget budget) {
    const bool may_leave = points_.size() > budget.rows;
    const std::uint32_t end = points_.begin + lesser(points_.size(), budget.rows);
    std::uint32_t left = 0;
#pragma unroll 1
    for (std::uint32_t first = points_.begin; first < end && open_ != 0; first += stretch) {
      if (may_leave && first == points_.begin + stretch) {
        left = unpromising(budget);
        open_ &= ~left;
        if (open_ == 0) break;
      }
      scan_stretch(first, first + stretch >= end);
    }
    if (may_leave) left |= open_;

    if (has_lane(left)) balls_.out.leave_for_walk(queries_.begin + lane_id());
#pragma unroll 1
    for (std::uint32_t done = low_bits(queries_.size()) & ~left; done != 0; done &= done - 1) {
      const std::uint32_t q = lowest_bit(done);
      pad_ball(balls_.out, queries_.begin + q, from_lane(written_, q),
               from_lane(written_ != 0 ? first_hit_ : first_of(points_), q), index_base_);
    }
    return left == 0;
  }

 private:
  static constexpr std::uint32_t steps = 4;
  static constexpr std::uint32_t stretch = steps * warp_size;

  struct stretch_points {
    xyz<T> of[steps];
  };

  [[nodiscard]] RAGGED3D_DEVICE stretch_points load_stretch(std::uint32_t first) const {
    stretch_points loaded;
#pragma unroll
    for (std::uint32_t step = 0; step < steps; ++step) {
      const std::uint32_t row = first + step * warp_size + lane_id();
      loaded.of[step] = row < points_.end ? read_coordinates(job_.points, row) : absent_point<T>(row).at;
    }
    return loaded;
  }

  /// A point that is not finite needs no test: its distance is NaN or infinite, whose bits are above every bound.
  [[nodiscard]] RAGGED3D_DEVICE bool is_hit(const xyz<T>& at, std::uint32_t q) const {
    return balls_.hits.holds(distance(squared_norm{}, at, at_[q]));
  }

  RAGGED3D_DEVICE void scan_stretch(std::uint32_t first, bool is_last) {
    const stretch_points loaded = next_;
    next_ = load_stretch(first + stretch);
    const std::uint32_t first_lane = (first - points_.begin) / warp_size % warp_size;
    std::uint32_t own_held = 0;
#pragma unroll
    for (std::uint32_t q = 0; q < scanned_queries; ++q) {
#pragma unroll
      for (std::uint32_t step = 0; step < steps; ++step) {
        const std::uint32_t hits = ballot(is_hit(loaded.of[step], q));
        if (lane_id() == first_lane + step) words_[q] = hits;
      }
      const std::uint32_t held = warp_sum(__popc(words_[q]));
      if (lane_id() == q) own_held = held;
    }

    const std::uint32_t full = open_ & ballot(written_ + own_held >= balls_.out.k);
    const bool lanes_are_full = is_last || first_lane + steps == warp_size;
#pragma unroll 1
    for (std::uint32_t due = lanes_are_full ? open_ : full; due != 0; due &= due - 1) {
      const std::uint32_t q = lowest_bit(due);
      std::uint32_t word = 0;
#pragma unroll
      for (std::uint32_t i = 0; i < scanned_queries; ++i) word = i == q ? words_[i] : word;
      const std::uint32_t hit = write_hits(balls_.out, queries_.begin + q, from_lane(written_, q), word,
                                           first - first_lane * warp_size, index_base_);
      if (lane_id() != q) continue;
      first_hit_ = lesser(first_hit_, hit);
      written_ = lesser(written_ + own_held, balls_.out.k);
    }
    open_ &= ~full;
#pragma unroll
    for (std::uint32_t& word : words_) word = lanes_are_full ? 0 : word;
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t unpromising(scan_budget budget) const {
    constexpr std::uint32_t probes = 2 * warp_size;
    const xyz<T> low = read_coordinates(job_.points, scan_budget::probe_row(points_, lane_id(), probes));
    const xyz<T> high = read_coordinates(job_.points, scan_budget::probe_row(points_, warp_size + lane_id(), probes));
    std::uint32_t found = 0;
#pragma unroll
    for (std::uint32_t q = 0; q < scanned_queries; ++q) {
      const std::uint32_t hits = __popc(ballot(is_hit(low, q))) + __popc(ballot(is_hit(high, q)));
      found |= budget.is_promising(hits, probes, balls_.out.k) ? 0 : 1U << q;
    }
    return found & open_;
  }

  const direct_search<T>& job_;
  const ball_job<T>& balls_;
  range points_;
  range queries_;
  std::uint32_t index_base_;
  stretch_points next_;
  xyz<T> at_[scanned_queries];
  std::uint32_t words_[scanned_queries] = {};  ///< The hits that are not written yet.
  std::uint32_t open_;                         ///< A bit for each query that goes on.
  std::uint32_t written_ = 0;
  std::uint32_t first_hit_ = no_row;
};

/// Clears `is_answered`, unless that is null, if it leaves a query or meets bad splits, which the build then reports.
template <class T>
__global__ void __launch_bounds__(scan_warps* warp_size)
    scan_balls(const __grid_constant__ direct_search<T> job, const __grid_constant__ ball_job<T> balls,
               const scan_budget budget, std::uint32_t* const is_answered) {
  const auto point_rows = static_cast<std::uint32_t>(job.points.rows);
  const auto query_rows = static_cast<std::uint32_t>(job.queries.rows);
  const std::uint32_t first = (blockIdx.x * scan_warps + warp_in_block()) * scanned_queries;
  const std::uint32_t end = lesser(first + scanned_queries, query_rows);
  bool answers = true;
  for (std::uint32_t row = first; row < end;) {
    const item_rows own = item_holding(job.queries.batch, query_rows, row);
    const bool is_in_item = own.rows.holds(row);
    const range queries = words_from_lane(range{row, is_in_item ? lesser(own.rows.end, end) : end}, 0);
    const range points =
        words_from_lane(is_in_item ? rows_of_item(job.points.batch, point_rows, own.item) : range{}, 0);
    answers &= item_scan<T>(job, balls, points, queries).run(budget);
    row = queries.end;
  }
  if (is_answered == nullptr) return;
  for (std::uint64_t item = thread_number(); item <= static_cast<std::uint64_t>(job.points.batch.items());
       item += std::uint64_t{gridDim.x} * blockDim.x) {
    answers &= item_start_is_valid(job.points.batch, point_rows, static_cast<std::uint32_t>(item)) &&
               item_start_is_valid(job.queries.batch, query_rows, static_cast<std::uint32_t>(item));
  }
  if (any_lane(!answers) && lane_id() == 0) *is_answered = 0;
}

}  // namespace ragged3d::detail::gpu
