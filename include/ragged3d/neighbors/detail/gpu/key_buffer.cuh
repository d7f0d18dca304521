#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp_sort.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Up to 32 * PerLane distinct keys that one warp gathers in shared memory. Every lane makes every call.
template <class T, int PerLane>
class key_buffer {
 public:
  static constexpr std::uint32_t capacity = PerLane * warp_size;

  struct shared_storage {
    key<T> keys[capacity];
  };

  RAGGED3D_DEVICE explicit key_buffer(shared_storage& shared) : keys_(held_in_register(shared.keys)) {}

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t size() const { return size_; }
  [[nodiscard]] RAGGED3D_DEVICE key<T> operator[](std::uint32_t i) const { return keys_[i]; }

  RAGGED3D_DEVICE void clear() {
    __syncwarp();
    size_ = 0;
  }

  /// Appends the keys of the lanes that offer one, for which there must be room.
  RAGGED3D_DEVICE void append(const key<T>& own, bool offers) {
    const std::uint32_t lanes = ballot(offers);
    key<T>* const place = keys_ + (size_ + rank_among(lanes));
    if (offers) *place = own;
    size_ += __popc(lanes);
  }

  /// Stores the first `count` keys as neighbours, from element `begin` of the outputs.
  RAGGED3D_DEVICE void write(const neighbor_rows<T>& out, std::int64_t begin, std::uint32_t count,
                             std::uint32_t index_base) const {
    __syncwarp();
    const auto write_to = [&](auto* own_indices) {
      T* const own_distances = out.distances + (out.distances != nullptr ? begin + lane_id() : 0);
#pragma unroll
      for (std::uint32_t done = 0; done < capacity; done += warp_size) {
        if (done > 0 && done >= count) break;
        if (done + lane_id() >= count) continue;
        const key<T> neighbor = keys_[done + lane_id()];
        own_indices[done] = neighbor.row - index_base;
        if (out.distances != nullptr) own_distances[done] = bit_cast<T>(neighbor.distance);
      }
    };
    if (out.indices.as_int64() != nullptr) {
      write_to(out.indices.as_int64() + (begin + lane_id()));
    } else {
      write_to(out.indices.as_int32() + (begin + lane_id()));
    }
  }

  /// Keeps the `count` least keys and up to `slack` more, in any order. Returns a key that those are below, and above
  /// which none is needed. There must be at least `count`.
  RAGGED3D_DEVICE key<T> keep_least(std::uint32_t count, std::uint32_t slack) {
    constexpr int most_halvings = 10;
    key<T> held[PerLane];
    load_strided(held);
    auto [low, high] = distance_range(held);
    std::uint32_t kept = size_;
    for (int halving = 0; halving < most_halvings && kept > count + slack; ++halving) {
      const bits_t<T> middle = lesser(bits_of((bit_cast<T>(low) + bit_cast<T>(high)) / 2), high);
      std::uint32_t own_kept = 0;
#pragma unroll
      for (const key<T>& own : held) own_kept += own.distance <= middle ? 1 : 0;
      const std::uint32_t up_to_middle = warp_sum(own_kept);
      if (up_to_middle < count) {
        low = middle;
      } else {
        high = middle;
        kept = up_to_middle;
      }
    }
    if (kept > count + slack) {
      // Many keys are at one distance, so the rows must decide.
      sort_and_keep(count);
      return {keys_[count - 1].row + 1, keys_[count - 1].distance};
    }
    if (kept < size_) {
      clear();
#pragma unroll
      for (const key<T>& own : held) append(own, own.distance <= high);
    }
    return {no_row, high};
  }

  /// Sorts the keys, with the smallest network that holds them, and drops all but the first `count`.
  template <int SortedPerLane = PerLane>
  RAGGED3D_DEVICE void sort_and_keep(std::uint32_t count) {
    if constexpr (SortedPerLane > 1) {
      if (size_ <= SortedPerLane / 2 * warp_size) return sort_and_keep<SortedPerLane / 2>(count);
    }
    sort<SortedPerLane>();
    size_ = lesser(size_, count);
  }

 private:
  struct distances {
    bits_t<T> least, greatest;
  };

  /// Whole keys take three times the instructions to sort that single words do. So each key is first stood for by a
  /// word with the leading bits of its distance and its place in the buffer. That leaves only near ties out of order.
  template <int Count>
  RAGGED3D_DEVICE void sort() {
    constexpr std::uint32_t places = Count * warp_size;
    key<T> held[Count];
    load_strided(held);
    const auto [least, greatest] = distance_range(held);
    const int shift = leading_zeros(greatest - least);
    std::uint32_t words[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const std::uint32_t place = i * warp_size + lane_id();
      const std::uint32_t leading = leading_bits((held[i].distance - least) << shift);
      words[i] = place < size_ ? (leading & ~(places - 1)) | place : UINT32_MAX;
    }
    warp_sort(words);
#pragma unroll
    for (int i = 0; i < Count; ++i) held[i] = lane_id() * Count + i < size_ ? keys_[words[i] % places] : key<T>::last();
    if (!settle_near_ties(held)) warp_sort(held);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Count; ++i) keys_[lane_id() * Count + i] = held[i];
    __syncwarp();
  }

  RAGGED3D_DEVICE static int leading_zeros(std::uint32_t bits) { return __clz(static_cast<int>(bits | 1U)); }
  RAGGED3D_DEVICE static int leading_zeros(std::uint64_t bits) { return __clzll(static_cast<long long>(bits | 1U)); }

  template <int Count>
  RAGGED3D_DEVICE void load_strided(key<T> (&held)[Count]) const {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      held[i] = i * warp_size + lane_id() < size_ ? keys_[i * warp_size + lane_id()] : key<T>::last();
    }
  }

  template <int Count>
  [[nodiscard]] RAGGED3D_DEVICE distances distance_range(const key<T> (&held)[Count]) const {
    distances own{unreachable<T>, 0};
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      own.least = lesser(own.least, held[i].distance);
      if (i * warp_size + lane_id() < size_) own.greatest = greater(own.greatest, held[i].distance);
    }
    return {warp_min(own.least), warp_max(own.greatest)};
  }

  /// A few passes of odd-even transposition over the warp's keys, `Count` consecutive ones to a lane. Returns whether
  /// they are in order, which long runs of ties prevent.
  template <int Count>
  RAGGED3D_DEVICE static bool settle_near_ties(key<T> (&held)[Count]) {
    const std::uint32_t lane = lane_id();
    constexpr std::uint32_t most_passes = 5;
#pragma unroll 1
    for (std::uint32_t pass = 0; pass < most_passes; ++pass) {
      const key<T> after = from_lane(held[0], lane + 1);
      const bool crosses_up = lane != warp_size - 1 && after < held[Count - 1];
      bool is_out_of_order = crosses_up;
#pragma unroll
      for (int i = 1; i < Count; ++i) is_out_of_order |= held[i] < held[i - 1];
      if (!any_lane(is_out_of_order)) return true;

      const key<T> before = from_lane(held[Count - 1], lane - 1);
      const bool crosses_down = lane != 0 && held[0] < before;
      // A lane with one key can swap with only one neighbour at a time.
      const bool looks_up = (lane + pass) % 2 == 0;
      if (crosses_up && (Count > 1 || looks_up)) held[Count - 1] = after;
      if (crosses_down && (Count > 1 || !looks_up)) held[0] = before;
      apply(sorting_network<Count>{}, held);
    }
    return false;
  }

  key<T>* keys_;
  std::uint32_t size_ = 0;
};

/// Finishes an output row that has `found` neighbours.
template <class T>
RAGGED3D_DEVICE void pad_row(const neighbor_rows<T>& out, std::uint32_t row, std::uint32_t found) {
#pragma unroll 1
  for (std::int64_t i = found + lane_id(); i < out.length(row); i += warp_size) {
    out.store(out.begin(row) + i, no_row, 0, 0);
  }
  if (lane_id() == 0) out.store_count(row, found);
}

}  // namespace ragged3d::detail::gpu
