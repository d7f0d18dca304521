#pragma once

// What invert_neighbors() reads and writes, round the inversion of a list of indices.

#include <cstdint>

#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail {

/// An index_list in which the entries past the last split read as -1.
struct listed_indices : index_list {
  batch_view splits;

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t at(std::uint32_t position, bool& are_valid) const {
    const std::uint32_t end = item_start(splits, size, static_cast<std::uint32_t>(splits.items()));
    return position < end ? index_list::at(position, are_valid) : no_index;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t operator[](std::uint32_t position) const {
    bool unheeded = true;
    return at(position, unheeded);
  }
};

/// The sink of the inversion.
template <class E>
struct inverted_edges {
  std::int64_t* splits;
  segment_lists lists;
  features_view<E> attributes;
  index_pointer sources;
  E* carried;
  /// The list of the last position, which on the CPU is mostly that of the next one too.
  item_rows last = {};

  struct edge {
    std::uint32_t list;
    std::uint32_t position;
  };

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE edge fetch(std::uint32_t position) {
    if (!last.rows.holds(position)) last = item_holding(lists.splits, lists.rows.size, position);
    return {last.item, position};
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void put(std::uint32_t place, edge fetched) const {
    sources.store(place, static_cast<std::int32_t>(fetched.list));
    for (std::int64_t i = 0; i < attributes.channels; ++i) {
      carried[place * attributes.channels + i] = attributes.data[fetched.position * attributes.stride + i];
    }
  }

  /// As the work for each place: pads those past the last list.
  RAGGED3D_HOST_DEVICE fault operator()(std::uint32_t place) const {
    if (place < splits[lists.rows.limit]) return no_fault;
    sources.store(place, no_index);
    for (std::int64_t i = 0; i < attributes.channels; ++i) carried[place * attributes.channels + i] = E{};
    return no_fault;
  }
};

}  // namespace ragged3d::detail
