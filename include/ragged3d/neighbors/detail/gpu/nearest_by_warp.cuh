#pragma once

// The nearest neighbours for any k and any queries: a whole warp for one query after another, with a lane for each
// point of a leaf. Hits gather unsorted in a buffer, which is cut back when it fills, and sorted once at the end.

#include <cstdint>

#include "ragged3d/neighbors/detail/gpu/extent.cuh"
#include "ragged3d/neighbors/detail/gpu/key_buffer.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"
#include "ragged3d/neighbors/detail/gpu/walk_alone.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// The most neighbours that one walk finds with a buffer of 32 * per_lane keys. The rest is for a leaf and some slack.
constexpr std::uint32_t longest_warp_list(int per_lane) { return (per_lane - 1) * warp_size * 3 / 4; }

/// With `Filters`, it heeds ignore_query_point, and further walks find further neighbours.
template <class T, class Norm, int PerLane, bool Filters>
class warp_list {
 public:
  using buffer = key_buffer<T, PerLane>;
  static constexpr std::uint32_t longest = longest_warp_list(PerLane);

  RAGGED3D_DEVICE warp_list(const search<T>& job, Norm norm, const query<T>& own,
                            typename buffer::shared_storage& shared)
      : job_(job), norm_(norm), own_(own), excluded_row_(job.rule.exclude_self ? own.row : no_row), found_(shared) {}

  /// Finds, in order, the next `wanted` neighbours: those beyond the last that the call before found. If they are all
  /// within `guess`, which `start` must cover, it is quicker; if not, it walks twice.
  RAGGED3D_DEVICE const buffer& find_next(std::uint32_t wanted, bits_t<T> guess, frontier<T> start) {
    if (Filters && found_.size() != 0) {
      floor_ = found_[found_.size() - 1];
      ++floor_.row;
    }
    wanted_ = wanted;

    for (bits_t<T> bound = lesser(guess, own_.bound);; bound = own_.bound) {
      found_.clear();
      worst_ = {no_row, bound};
      most_held_ = bound == infinity_bits<T> ? wanted - 1 : most_held_with_bound();
      walk_alone(job_.index, start, *this);
      if (found_.size() >= wanted || bound == own_.bound) break;
      start = frontier<T>::whole(job_.index, own_.item);
    }
    found_.sort_and_keep(wanted);
    return found_;
  }

  [[nodiscard]] RAGGED3D_DEVICE key<T> worst() const { return worst_; }

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> gap(const node<T>& target) const {
    if (Filters && floor_.distance != 0 && greatest_distance(norm_, target.bounds, own_.at) < floor_.distance) {
      return unreachable<T>;
    }
    return gap_to(norm_, target, own_.at, Filters && job_.rule.ignore_query_point);
  }

  RAGGED3D_DEVICE void scan(std::uint32_t first, std::uint32_t count) {
    const point<T> p = load_lane_point(job_.index, first, count);
    const key<T> candidate{static_cast<std::uint32_t>(p.row), distance(norm_, p.at, own_.at)};
    bool is_hit = (lane_id() < count) & (candidate < worst_) & (candidate.row != excluded_row_);
    if constexpr (Filters) {
      is_hit &= !(candidate < floor_) && !(job_.rule.ignore_query_point && coincide(p.at, own_.at));
    }
    found_.append(candidate, is_hit);
    if (found_.size() > most_held_) {
      most_held_ = most_held_with_bound();
      worst_ = found_.keep_least(wanted_, (most_held_ - wanted_) / 4);
    }
  }

 private:
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t most_held_with_bound() const {
    return lesser(greater(2 * wanted_, warp_size), buffer::capacity - fan_out);
  }

  const search<T>& job_;
  Norm norm_;
  const query<T>& own_;
  std::uint32_t excluded_row_;
  buffer found_;
  key<T> floor_{0, 0};
  key<T> worst_{};
  std::uint32_t wanted_ = 0;
  std::uint32_t most_held_ = 0;
};

template <class T>
RAGGED3D_DEVICE query<T> from_lane(const query<T>& own, std::uint32_t lane) {
  return {from_lane(own.at, lane),
          from_lane(own.row, lane),
          from_lane(own.item, lane),
          from_lane(own.bound, lane),
          ((ballot(own.is_active) >> lane) & 1U) != 0,
          false};
}

/// What one query's result tells of the next ones, which lie close by: their k-th distance is guessed to be at most
/// `growth` times its own, and a frontier for that distance serves them all.
template <class T, class Norm>
class neighborhood {
 public:
  struct shared_storage {
    std::uint32_t queue[warp_size];
  };

  RAGGED3D_DEVICE neighborhood(const tree<T>& index, Norm norm, const query<T>& lane_query, T growth,
                               shared_storage& shared)
      : index_(index), norm_(norm), lane_query_(lane_query), growth_(growth), shared_(shared) {}

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> guess() const { return guess_; }
  RAGGED3D_DEVICE void learn(bits_t<T> kth_distance) { guess_ = scaled(kth_distance, growth_); }
  RAGGED3D_DEVICE void forget() { guess_ = unreachable<T>; }

  /// A frontier that covers guess() around `own`, the query of lane `owner`.
  RAGGED3D_DEVICE frontier<T> frontier_for(const query<T>& own, std::uint32_t owner) {
    if (guess_ >= infinity_bits<T>) return frontier<T>::whole(index_, own.item);
    if (((served_lanes_ >> owner) & 1U) == 0 || guess_ > served_bound_) {
      const bits_t<T> bound = scaled(guess_, growth_);
      const bool is_close = lane_query_.is_active && lane_query_.item == own.item && lane_id() >= owner &&
                            distance(norm_, lane_query_.at, own.at) <= scaled(bound, tuning::frontier_spread);
      if (__popc(ballot(is_close)) < tuning::least_frontier_queries) return frontier<T>::whole(index_, own.item);
      served_lanes_ = ballot(is_close);
      served_bound_ = bound;
      served_ = frontier_around(index_, norm_, own.item, warp_bounds(lane_query_.at, is_close), bound, shared_.queue);
    }
    return served_;
  }

 private:
  RAGGED3D_DEVICE static bits_t<T> scaled(bits_t<T> distance, T factor) {
    return greater(distance, bits_of(bit_cast<T>(distance) * factor));
  }

  const tree<T>& index_;
  Norm norm_;
  const query<T>& lane_query_;
  T growth_;
  shared_storage& shared_;
  bits_t<T> guess_ = unreachable<T>;
  frontier<T> served_{};
  bits_t<T> served_bound_ = 0;
  std::uint32_t served_lanes_ = 0;
};

/// Without `Filters`, no row of `out` may be longer than the list, and the rule may not ignore the query point.
template <class T, class Norm, int PerLane, bool Filters>
RAGGED3D_DEVICE void search_in_turn(const search<T>& job, Norm norm, const query<T>& lane_query,
                                    const neighbor_rows<T>& out, T growth) {
  using list_type = warp_list<T, Norm, PerLane, Filters>;
  __shared__ typename list_type::buffer::shared_storage shared[tuning::warps_per_block];
  __shared__ typename neighborhood<T, Norm>::shared_storage queues[tuning::warps_per_block];
  neighborhood<T, Norm> nearby(job.index, norm, lane_query, growth, queues[warp_in_block()]);
  const std::uint32_t queries = __popc(ballot(lane_query.row < job.queries.rows));
  for (std::uint32_t owner = 0; owner < queries; ++owner) {
    const query<T> own = from_lane(lane_query, owner);
    const std::int64_t begin = out.begin(own.row);
    const std::int64_t length = out.length(own.row);
    list_type list(job, norm, own, shared[warp_in_block()]);
    std::uint32_t found = 0;
    for (bool goes_on = own.is_active && length > 0; goes_on;) {
      const auto wanted = static_cast<std::uint32_t>(lesser<std::int64_t>(length - found, list_type::longest));
      const auto& next = list.find_next(wanted, nearby.guess(), nearby.frontier_for(own, owner));
      next.write(out, begin + found, next.size(), job.index_base(own.item));
      found += next.size();
      nearby.forget();
      if (out.k > 0 && next.size() == out.k) nearby.learn(next[wanted - 1].distance);
      goes_on = Filters && next.size() == wanted && found < length;
    }
    pad_row(out, own.row, found);
  }
}

template <class T, class Norm, int PerLane, bool Filters>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::by_warp_warps))
    nearest_by_warp(const search<T> job, const Norm norm, const std::uint32_t packet_size, const neighbor_rows<T> out,
                    const T growth) {
  if (job.queries.is_unneeded()) return;
  search_in_turn<T, Norm, PerLane, Filters>(job, norm, load_packet(job, packet_start(packet_size), packet_size), out,
                                            growth);
}

/// Shares the deferred queries, one by one, among any number of warps. `out` is as nearest_by_lane's.
template <class T, class Norm>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::by_warp_warps))
    nearest_of_deferred(const search<T> job, const Norm norm, const neighbor_rows<T> out,
                        const deferred_packets deferred) {
  const std::uint32_t queries = *deferred.count * warp_size;
  for (std::uint32_t i = packet_number(); i < queries; i += gridDim.x * tuning::warps_per_block) {
    search_in_turn<T, Norm, 2, false>(job, norm, load_packet(job, deferred.starts[i / warp_size] + i % warp_size, 1),
                                      out, T{1});
  }
}

}  // namespace ragged3d::detail::gpu
