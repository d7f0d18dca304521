#pragma once

// The walk is that of kNN, a warp for each query, with a point's row in place of its distance.

#include <cstdint>

#include "ragged3d/neighbors/detail/ball/gpu/scan.cuh"
#include "ragged3d/neighbors/detail/gpu/nearest_by_warp.cuh"

namespace ragged3d::detail::gpu {

/// The visitor of walk_alone().
template <class T>
class lowest_rows {
 public:
  static constexpr int per_lane = 4;
  static constexpr std::uint32_t longest = longest_warp_list(per_lane);
  using buffer = key_buffer<T, per_lane>;

  RAGGED3D_DEVICE lowest_rows(const tree<T>& index, shell<T> hits, const xyz<T>& at,
                              typename buffer::shared_storage& shared)
      : index_(index), hits_(hits), at_(at), found_(shared) {}

  /// Finds, in order, the next `wanted` hits in `item`: those above the last that the call before found.
  RAGGED3D_DEVICE const buffer& find_next(std::uint32_t item, std::uint32_t wanted) {
    if (found_.size() != 0) least_row_ = found_[found_.size() - 1].row + 1;
    wanted_ = wanted;
    worst_ = {no_row, infinity_bits<T>};
    found_.clear();
    walk_alone(index_, frontier<T>::whole(index_, item), *this);
    found_.sort_and_keep(wanted);
    return found_;
  }

  [[nodiscard]] RAGGED3D_DEVICE key<T> worst() const { return worst_; }

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> gap(const node<T>& target) const {
    const bits_t<T> least = least_distance(squared_norm{}, target.bounds, at_);
    const bool is_in_hollow =
        hits_.inner > 1 && least != 0 && greatest_distance(squared_norm{}, target.bounds, at_) < hits_.inner;
    return least < hits_.outer && !is_in_hollow ? key_of(target.row_floor()).distance : unreachable<T>;
  }

  RAGGED3D_DEVICE void scan(std::uint32_t first, std::uint32_t count) {
    const point<T> p = load_lane_point(index_, first, count);
    const key<T> candidate = key_of(static_cast<std::uint32_t>(p.row));
    found_.append(candidate, (lane_id() < count) & hits_.holds(distance(squared_norm{}, p.at, at_)) &
                                 (candidate < worst_) & (candidate.row >= least_row_));
    const std::uint32_t most_held = lesser(greater(2 * wanted_, warp_size), buffer::capacity - fan_out);
    if (found_.size() > most_held) worst_ = found_.keep_least(wanted_, (most_held - wanted_) / 4);
  }

 private:
  /// Rows that round to one number are still told apart, as equal distances are.
  RAGGED3D_DEVICE static key<T> key_of(std::uint32_t row) { return {row, bits_of(static_cast<T>(row))}; }

  const tree<T>& index_;
  shell<T> hits_;
  xyz<T> at_;
  buffer found_;
  key<T> worst_{};
  std::uint32_t least_row_ = 0;
  std::uint32_t wanted_ = 0;
};

template <class T>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::by_warp_warps))
    walk_balls(const __grid_constant__ search<T> job, const __grid_constant__ ball_job<T> balls) {
  __shared__ typename lowest_rows<T>::buffer::shared_storage shared[tuning::warps_per_block];
  await_previous_kernel();
  if (job.queries.is_unneeded()) return;
  const ball_rows& out = balls.out;
  const std::uint32_t* const starts = job.index.cloud.starts;
  for (std::uint32_t position = packet_number(); position < job.queries.rows;
       position += gridDim.x * tuning::warps_per_block) {
    const query<T> own =
        from_lane(job.query_at(position, item_of_row(job.queries.starts, job.queries.items, position)), 0);
    if (!any_lane(balls.needs_walk(own.row))) continue;
    const bool is_in_item = position < job.queries.starts[job.queries.items];
    const std::uint32_t index_base = job.index_base(own.item);
    std::uint32_t first = is_in_item ? first_of({starts[own.item], starts[own.item + 1]}) : no_row;
    std::uint32_t found = 0;
    lowest_rows<T> list(job.index, balls.hits, own.at, shared[warp_in_block()]);
    for (bool goes_on = own.is_active && out.k != 0; goes_on;) {
      const std::uint32_t wanted = lesser(out.k - found, lowest_rows<T>::longest);
      const auto& next = list.find_next(own.item, wanted);
      next.write({out.indices, nullptr, out.counts, out.k, nullptr}, out.begin(own.row) + found, next.size(),
                 index_base);
      if (found == 0 && next.size() != 0) first = next[0].row;
      found += next.size();
      goes_on = next.size() == wanted && found < out.k;
    }
    pad_ball(out, own.row, found, first, index_base);
  }
}

}  // namespace ragged3d::detail::gpu
