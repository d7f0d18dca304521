#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp_sort.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"

namespace ragged3d::detail::gpu {

/// Up to 32 * PerLane distinct keys that one warp gathers in shared memory. Every lane makes every call.
template <class T, int PerLane>
class key_buffer {
 public:
  static constexpr std::uint32_t capacity = PerLane * warp_size;

  struct shared_storage {
    key<T> keys[capacity];
  };

  RAGGED3D_DEVICE explicit key_buffer(shared_storage& shared) : keys_(shared.keys) {}

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t size() const { return size_; }
  [[nodiscard]] RAGGED3D_DEVICE key<T> operator[](std::uint32_t i) const { return keys_[i]; }

  RAGGED3D_DEVICE void clear() {
    __syncwarp();
    size_ = 0;
  }

  /// Appends the keys of `lanes`, for which there must be room.
  RAGGED3D_DEVICE void append(const key<T>& own, std::uint32_t lanes) {
    if (has_lane(lanes)) keys_[size_ + rank_among(lanes)] = own;
    size_ += __popc(lanes);
  }

  /// Drops all but the `count` least keys, in any order, and returns a key that just those are below. There must be at
  /// least that many.
  RAGGED3D_DEVICE key<T> keep_least(std::uint32_t count) {
    key<T> held[PerLane];
    load_strided(held);
    const key<T> threshold = threshold_for(held, count);
    clear();
#pragma unroll
    for (const key<T>& own : held) append(own, ballot(own < threshold));
    return threshold;
  }

  /// Sorts the keys, of which there are at most 32 * SortedPerLane.
  ///
  /// Whole keys take three times the instructions to sort that single words do. So each key is first stood for by a
  /// word with the leading bits of its distance and its place in the buffer. That leaves only near ties out of order.
  template <int SortedPerLane>
  RAGGED3D_DEVICE void sort() {
    constexpr std::uint32_t places = SortedPerLane * warp_size;
    key<T> held[SortedPerLane];
    load_strided(held);
    const auto [least, greatest] = distance_range(held);
    const int shift = leading_zeros(greatest - least);
    std::uint32_t words[SortedPerLane];
#pragma unroll
    for (int i = 0; i < SortedPerLane; ++i) {
      const std::uint32_t place = i * warp_size + lane_id();
      const auto leading = static_cast<std::uint32_t>((held[i].distance - least) << shift >> (8 * sizeof(T) - 32));
      words[i] = place < size_ ? (leading & ~(places - 1)) | place : UINT32_MAX;
    }
    warp_sort(words);
#pragma unroll
    for (int i = 0; i < SortedPerLane; ++i)
      held[i] = lane_id() * SortedPerLane + i < size_ ? keys_[words[i] % places] : key<T>::last();
    settle_near_ties(held);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < SortedPerLane; ++i) keys_[lane_id() * SortedPerLane + i] = held[i];
    __syncwarp();
  }

 private:
  struct distances {
    bits_t<T> least, greatest;
  };

  RAGGED3D_DEVICE static int leading_zeros(std::uint32_t bits) { return __clz(static_cast<int>(bits | 1U)); }
  RAGGED3D_DEVICE static int leading_zeros(std::uint64_t bits) { return __clzll(static_cast<long long>(bits | 1U)); }

  template <int Count>
  RAGGED3D_DEVICE void load_strided(key<T> (&held)[Count]) const {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Count; ++i)
      held[i] = i * warp_size + lane_id() < size_ ? keys_[i * warp_size + lane_id()] : key<T>::last();
  }

  template <int Count>
  RAGGED3D_DEVICE static distances distance_range(const key<T> (&held)[Count]) {
    bits_t<T> least = unreachable<T>;
    bits_t<T> above = 0;
#pragma unroll
    for (const key<T>& own : held) {
      least = lesser(least, own.distance);
      above = greater<bits_t<T>>(above, own.distance + 1);  // An empty place wraps round to 0.
    }
    return {warp_min(least), warp_max(above) - 1};
  }

  template <class Test>
  RAGGED3D_DEVICE static std::uint32_t count_if(const key<T> (&held)[PerLane], const Test& test) {
    std::uint32_t count = 0;
#pragma unroll
    for (const key<T>& own : held) count += test(own) ? 1 : 0;
    return warp_sum(count);
  }

  /// A key that exactly `count` of the held keys are below, and that is at most one row above the greatest of them.
  [[nodiscard]] RAGGED3D_DEVICE key<T> threshold_for(const key<T> (&held)[PerLane], std::uint32_t count) const {
    // At most `count` distances are below `low`, and at least `count` are up to `high`, which is one of them.
    auto [low, high] = distance_range(held);
    std::uint32_t below_low = 0;
    std::uint32_t up_to_high = size_;
    for (std::uint32_t step = 0; up_to_high != count && low != high; ++step) {
      const bits_t<T> guess =
          step < 6 ? interpolate(low, high, count - below_low, up_to_high - below_low) : low + (high - low) / 2;
      const std::uint32_t up_to_guess = count_if(held, [&](const key<T>& own) { return own.distance <= guess; });
      if (up_to_guess >= count) {
        high = greatest_up_to(held, guess);
        up_to_high = up_to_guess;
      } else {
        low = least_above(held, guess);
        below_low = up_to_guess;
      }
    }
    // Among the keys at the last distance, the rows decide. Taking them from the top suits a single one best.
    std::uint32_t row_limit = UINT32_MAX;
    for (std::uint32_t kept = up_to_high; kept >= count; --kept) {
      std::uint32_t above = 0;
#pragma unroll
      for (const key<T>& own : held)
        above = own.distance == high && own.row < row_limit ? greater(above, own.row) : above;
      row_limit = warp_max(above);
    }
    return {row_limit + 1, high};
  }

  /// The distance in [low, high) that `part` of `whole` keys would reach if they were evenly spread. Squared distances
  /// to points on a surface are.
  RAGGED3D_DEVICE static bits_t<T> interpolate(bits_t<T> low, bits_t<T> high, std::uint32_t part, std::uint32_t whole) {
    const T fraction = __fdividef(static_cast<float>(part) - 0.5F, static_cast<float>(whole) - 1.0F);
    const T guess = bit_cast<T>(low) + (bit_cast<T>(high) - bit_cast<T>(low)) * fraction;
    return lesser<bits_t<T>>(greater(bits_of(guess), low), high - 1);
  }

  RAGGED3D_DEVICE static bits_t<T> greatest_up_to(const key<T> (&held)[PerLane], bits_t<T> limit) {
    bits_t<T> shortfall = unreachable<T>;
#pragma unroll
    for (const key<T>& own : held) shortfall = lesser<bits_t<T>>(shortfall, limit - own.distance);
    return limit - warp_min(shortfall);
  }

  RAGGED3D_DEVICE static bits_t<T> least_above(const key<T> (&held)[PerLane], bits_t<T> limit) {
    bits_t<T> excess = unreachable<T>;
#pragma unroll
    for (const key<T>& own : held) excess = lesser<bits_t<T>>(excess, own.distance - (limit + 1));
    return limit + 1 + warp_min(excess);
  }

  /// Odd-even transposition until the warp's keys, `Count` consecutive ones to a lane, are in order.
  template <int Count>
  RAGGED3D_DEVICE static void settle_near_ties(key<T> (&held)[Count]) {
    const std::uint32_t lane = lane_id();
    for (std::uint32_t pass = 0;; ++pass) {
      const key<T> after = from_lane(held[0], lane + 1);
      const bool crosses_up = lane != warp_size - 1 && after < held[Count - 1];
      bool is_out_of_order = crosses_up;
#pragma unroll
      for (int i = 1; i < Count; ++i) is_out_of_order |= held[i] < held[i - 1];
      if (!any_lane(is_out_of_order)) return;

      const key<T> before = from_lane(held[Count - 1], lane - 1);
      const bool crosses_down = lane != 0 && held[0] < before;
      // A lane with one key can swap with only one neighbour at a time.
      const bool looks_up = (lane + pass) % 2 == 0;
      if (crosses_up && (Count > 1 || looks_up)) held[Count - 1] = after;
      if (crosses_down && (Count > 1 || !looks_up)) held[0] = before;
      apply(sorting_network<Count>{}, held);
    }
  }

  key<T>* keys_;
  std::uint32_t size_ = 0;
};

}  // namespace ragged3d::detail::gpu
