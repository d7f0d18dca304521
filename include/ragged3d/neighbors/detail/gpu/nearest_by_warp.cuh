#pragma once

// The nearest neighbours for any k and any queries: a warp for each query, and a lane for each point of a leaf. Hits
// gather unsorted in a buffer, which is cut back to the k least when it fills, and sorted once at the end.

#include <cstdint>

#include "ragged3d/neighbors/detail/gpu/key_buffer.cuh"
#include "ragged3d/neighbors/detail/gpu/walk.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Finds up to `Length` neighbours in one walk. With `Filters`, it heeds the rule's exclusions, and further walks find
/// the next ones.
template <class T, class Norm, int Length, bool Filters>
class warp_list {
 public:
  using buffer = key_buffer<T, Length / warp_size + 2>;

  RAGGED3D_DEVICE warp_list(const search<T>& job, Norm norm, const query<T>& own,
                            typename buffer::shared_storage& shared)
      : job_(job), norm_(norm), own_(own), found_(shared) {}

  /// Finds, in order, the next `wanted` neighbours: those beyond the last that the call before found.
  RAGGED3D_DEVICE const buffer& find_next(std::uint32_t wanted) {
    if (Filters && found_.size() != 0) {
      floor_ = found_[found_.size() - 1];
      ++floor_.row;
    }
    found_.clear();
    wanted_ = wanted;
    narrow_at_ = wanted;
    worst_ = {no_row, own_.bound};
    walk_alone(job_.index, load_whole(job_.index.roots + own_.item), *this);
    if (found_.size() > wanted) found_.keep_least(wanted);
    found_.template sort<Length / warp_size>();
    return found_;
  }

  [[nodiscard]] RAGGED3D_DEVICE key<T> worst() const { return worst_; }

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> gap(const node<T>& target) const {
    if (Filters && floor_.distance != 0 && greatest_distance(norm_, target.bounds, own_.at) < floor_.distance)
      return unreachable<T>;
    return gap_to(norm_, target, own_.at, Filters && job_.rule.ignore_query_point);
  }

  RAGGED3D_DEVICE void scan(std::uint32_t first, std::uint32_t count) {
    const point<T> p = load_leaf(job_.index, first, count);
    const key<T> candidate{static_cast<std::uint32_t>(p.row), distance(norm_, p.at, own_.at)};
    bool is_hit = candidate < worst_ && !(job_.rule.exclude_self && candidate.row == own_.row);
    if constexpr (Filters)
      is_hit &= !(candidate < floor_) && !(job_.rule.ignore_query_point && coincide(p.at, own_.at));
    found_.append(candidate, ballot(is_hit));
    if (found_.size() >= narrow_at_) {
      worst_ = found_.keep_least(wanted_);
      narrow_at_ = lesser(wanted_ + greater(wanted_ / 2, 8U), buffer::capacity - fan_out + 1);
    }
  }

 private:
  const search<T>& job_;
  Norm norm_;
  const query<T>& own_;
  buffer found_;
  key<T> floor_{0, 0};
  key<T> worst_{};
  std::uint32_t wanted_ = 0;
  std::uint32_t narrow_at_ = 0;  ///< The size at which the buffer is cut back. It leaves room for a whole leaf.
};

/// Without `Filters`, no row of `out` may be longer than `Length`, and the rule may not ignore the query point.
template <class T, class Norm, int Length, bool Filters>
__global__ void __launch_bounds__(search_threads)
    nearest_by_warp(const search<T> job, const Norm norm, const neighbor_rows<T> out) {
  using list_type = warp_list<T, Norm, Length, Filters>;
  __shared__ typename list_type::buffer::shared_storage shared[tuning::warps_per_block];
  if (warp_in_grid() >= job.queries.rows) return;
  const query<T> own = load_query(job, warp_in_grid());
  const std::int64_t begin = out.begin(own.row);
  const std::int64_t length = out.length(own.row);

  list_type list(job, norm, own, shared[warp_in_block()]);
  std::uint32_t found = 0;
  for (bool goes_on = own.is_active && length > 0; goes_on;) {
    const auto& next = list.find_next(static_cast<std::uint32_t>(lesser<std::int64_t>(length - found, Length)));
    const std::uint32_t base = job.index_base(own.item);
    for (std::uint32_t i = lane_id(); i < next.size(); i += warp_size)
      out.store(begin + found + i, next[i].row, next[i].distance, base);
    found += next.size();
    goes_on = Filters && next.size() == Length && found < length;
  }
  for (std::int64_t i = found + lane_id(); i < length; i += warp_size) out.store(begin + i, no_row, 0, 0);
  if (lane_id() == 0) out.store_count(own.row, found);
}

}  // namespace ragged3d::detail::gpu
