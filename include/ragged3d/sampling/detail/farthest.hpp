#pragma once

// What farthest point sampling asks of a back end.
//
// A point's *reach* is its squared distance to the nearest sample, as signed bits, which order as the distances do. It
// only ever falls. It is negative for a point that is out: taken, or not finite.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail {

template <class T>
using reach_t = std::make_signed_t<bits_t<T>>;

inline constexpr int out_of_reach = -1;

template <class T>
RAGGED3D_HOST_DEVICE reach_t<T> first_reach(const point<T>& p) {
  return p.is_present() ? static_cast<reach_t<T>>(infinity_bits<T>) : out_of_reach;
}

/// A point's claim to be the next sample.
template <class T>
struct alignas(2 * sizeof(T)) claim {
  reach_t<T> reach;
  std::uint32_t row;

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool beats(const claim& other) const {
    if constexpr (sizeof(T) == 4) return as_one_word() > other.as_one_word();
    return reach > other.reach || (reach == other.reach && row < other.row);
  }

 private:
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t as_one_word() const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(reach) << 32U | ~row);
  }
};

template <class T>
struct farthest_job {
  points_view<T> points;
  sorted_cloud<T> cloud;
  const_index_pointer starts;  ///< May be null.
  index_origin origin;
  index_array_view samples;
  batch_view sample_batch;

  [[nodiscard]] RAGGED3D_HOST_DEVICE range rows_of(std::uint32_t item) const {
    return {cloud.starts[item], cloud.starts[item + 1]};
  }

  /// What to subtract from a row of `item` to make an index.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t index_base(std::uint32_t item) const {
    return origin == index_origin::item ? cloud.starts[item] : 0;
  }

  /// The row at which the caller wants the item to start, or no_row if there is none or it is not finite. One that is
  /// not in the item clears `is_valid`.
  RAGGED3D_HOST_DEVICE std::uint32_t given_start(std::uint32_t item, bool& is_valid) const {
    const std::int64_t index = starts.address() != nullptr ? starts.load(item) : -1;
    if (index == -1) return no_row;
    const range rows = rows_of(item);
    const std::uint32_t base = index_base(item);
    if (index < rows.begin - base || index >= rows.end - base) {
      is_valid = false;
      return no_row;
    }
    const auto row = static_cast<std::uint32_t>(index + base);
    return read_point(points, row).is_present() ? row : no_row;
  }
};

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct farthest_backend;

}  // namespace ragged3d::detail
