#pragma once

// How a level of the tree is cut into the nodes of the next.
//
// Sorting leaves a depth on the boundary before each point: the number of halvings of space after which the point and
// the one before it were first apart. The depths describe a binary tree, and a node is a largest subtree of it with at
// most `fan_out` children. Boxes cut this way do not overlap, which makes searches several times faster than boxes cut
// every 32 points. The depths at the cuts then serve the next level in the same way.

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail {

/// A level of n children has n + 1 depths: both its ends are item boundaries.
using depth_t = std::uint16_t;

inline constexpr depth_t item_boundary = 0;

/// Between two points that sorting never separated. At most `fan_out` points are joined by these.
inline constexpr depth_t no_boundary = UINT16_MAX;

/// The depth between two cells of a cell_grid of `bits` bits, in a run whose ends are no deeper than `outer`.
RAGGED3D_HOST_DEVICE inline depth_t depth_between(std::uint32_t cell, std::uint32_t other, int bits,
                                                  std::uint32_t outer) {
  const auto halvings = static_cast<std::uint32_t>(bits - highest_bit(cell ^ other));
  return static_cast<depth_t>(lesser<std::uint32_t>(outer + 1 + halvings, no_boundary - 1));
}

/// Keeps the first and last of the cuts in each byte, which merges a few tiny nodes. With the cuts between items, a
/// level of n children then has at most n / 4 + 2 + n / 33 parents that are not roots, whatever the data.
RAGGED3D_HOST_DEVICE inline std::uint32_t thin_cuts(std::uint32_t cuts) {
  std::uint32_t kept = 0;
  for (std::uint32_t byte = 0xFF; byte != 0; byte <<= 8U) {
    if ((cuts & byte) != 0) kept |= 1U << lowest_bit(cuts & byte) | 1U << highest_bit(cuts & byte);
  }
  return kept;
}

/// 32 consecutive boundaries of a level, a bit each.
struct cut_word {
  std::uint32_t cuts;     ///< A node begins here, or the level ends.
  std::uint32_t parents;  ///< A node begins here that is not a root, and so joins the next level.
};

/// The number of children of the node that begins at `boundary`.
RAGGED3D_HOST_DEVICE inline std::uint32_t children_from(const cut_word* words, std::uint32_t boundary) {
  const std::uint32_t later = words[boundary / 32].cuts >> (boundary % 32) >> 1U;
  if (later != 0) return static_cast<std::uint32_t>(lowest_bit(later)) + 1;
  return 32 - boundary % 32 + static_cast<std::uint32_t>(lowest_bit(words[boundary / 32 + 1].cuts));
}

/// One level of the tree as it is being grouped: the points, or nodes[first, first + size).
struct level {
  bool is_points;
  std::uint32_t first;
  std::uint32_t size;
  depth_t* depths;
  depth_t* parent_depths;

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t words() const { return size / 32 + 1; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t first_parent() const { return is_points ? 0 : first + size; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE level above(std::uint32_t parents) const {
    return {false, first_parent(), parents, parent_depths, depths};
  }
};

/// Stores the node over `count` children from `boundary`: as parent number `parent` of the level, or as a root.
template <class T>
RAGGED3D_HOST_DEVICE void place_node(const tree<T>& index, const level& below, std::uint32_t boundary,
                                     std::uint32_t count, const summary<T>& content, bool is_root,
                                     std::uint32_t parent) {
  const node<T> made = node<T>::over(content, below.is_points, below.first + boundary, count);
  if (!is_root) {
    index.nodes[below.first_parent() + parent] = made;
    below.parent_depths[parent] = below.depths[boundary];
    return;
  }
  node<T> leftmost = made;
  while (!leftmost.is_leaf()) leftmost = index.nodes[leftmost.first()];
  index.roots[item_of_row(index.cloud.starts, index.cloud.items, leftmost.first())] = made;
}

}  // namespace ragged3d::detail
