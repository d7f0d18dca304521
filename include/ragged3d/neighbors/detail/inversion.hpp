#pragma once

// What invert_neighbors() reads and writes, round the inversion of a list of indices.

#include <cstdint>

#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail {

/// Like an index_list, but the entries past the last split read as -1.
struct listed_indices {
  segment_lists lists;
  std::uint32_t size = lists.rows.size;
  std::uint32_t limit = lists.rows.limit;
  fault if_invalid = lists.rows.if_invalid;

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t at(std::uint32_t position, bool& are_valid) const {
    const std::uint32_t end = item_start(lists.splits, size, lists.count());
    return position < end ? lists.rows.at(position, are_valid) : no_index;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t operator[](std::uint32_t position) const {
    bool unheeded = true;
    return at(position, unheeded);
  }
};

/// The work for each entry and each split: it notes the entry's list, and checks the split.
struct list_finder {
  split_check check;
  std::uint32_t* lists;
  /// The list of the last entry, which on the CPU is mostly that of the next one too.
  item_rows last = {};

  [[nodiscard]] std::uint32_t count() const {
    return static_cast<std::uint32_t>(greater(check.rows, check.batch.items() + 1));
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE fault operator()(std::uint32_t i) {
    if (i < check.rows) {
      if (!last.rows.holds(i)) last = item_holding(check.batch, static_cast<std::uint32_t>(check.rows), i);
      lists[i] = last.item;
    }
    return i <= check.batch.items() ? check(i) : no_fault;
  }
};

/// The sink of the inversion.
template <class E>
struct inverted_edges {
  std::int64_t* splits;
  const std::uint32_t* lists;
  features_view<E> attributes;
  index_pointer indices;
  E* carried;

  struct edge {
    std::uint32_t list;
    std::uint32_t position;
    E first_attribute;  ///< Often the only one.
  };

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE edge fetch(std::uint32_t position) const {
    return {lists[position], position, attributes.channels != 0 ? attributes.data[position * attributes.stride] : E{}};
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void put(std::uint32_t place, const edge& fetched) const {
    indices.store(place, static_cast<std::int32_t>(fetched.list));
    for (std::int64_t i = 0; i < attributes.channels; ++i) {
      carried[place * attributes.channels + i] =
          i == 0 ? fetched.first_attribute : attributes.data[fetched.position * attributes.stride + i];
    }
  }

  RAGGED3D_HOST_DEVICE void pad(std::uint32_t place) const {
    indices.store(place, no_index);
    for (std::int64_t i = 0; i < attributes.channels; ++i) carried[place * attributes.channels + i] = E{};
  }
};

}  // namespace ragged3d::detail
