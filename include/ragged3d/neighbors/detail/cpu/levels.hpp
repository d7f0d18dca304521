#pragma once

// Builds the nodes over a sorted cloud, level by level, by the rule in grouping.hpp.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/grouping.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::cpu {

inline constexpr std::uint32_t words_per_task = 64;

struct level_scratch {
  depth_t* parent_depths;
  cut_word* words;
  std::uint32_t* first_parents;  ///< For each task.

  static level_scratch carve(carver& memory, std::int64_t rows) {
    const std::int64_t words = rows / 32 + 1;
    return {memory.take<depth_t>(most_parents(rows) + 1), memory.take<cut_word>(words),
            memory.take<std::uint32_t>(words / words_per_task + 1)};
  }
};

/// Whether the subtree that splits at `boundary` has too many children for one node.
inline bool must_cut(const depth_t* depths, std::uint32_t boundary) {
  const depth_t depth = depths[boundary];
  if (depth == item_boundary || depth == no_boundary) return depth == item_boundary;
  std::uint32_t begin = boundary - 1;
  std::uint32_t end = boundary + 1;
  while (end - begin <= fan_out && depths[begin] >= depth) --begin;
  while (end - begin <= fan_out && depths[end] >= depth) ++end;
  return end - begin > fan_out;
}

/// Whether an item begins at `boundary` and fits one node, which is then its root.
inline bool begins_root(const depth_t* depths, std::uint32_t boundary) {
  if (depths[boundary] != item_boundary) return false;
  for (std::uint32_t children = 1; children <= fan_out; ++children) {
    if (depths[boundary + children] == item_boundary) return true;
  }
  return false;
}

inline cut_word find_cuts(const level& below, std::uint32_t word) {
  const std::uint32_t first = word * 32;
  std::uint32_t marked = 0;
  for (std::uint32_t bit = lesser(32U, below.size + 1 - first); bit-- > 0;) {
    marked += marked + (below.depths[first + bit] != no_boundary ? 1 : 0);
  }
  std::uint32_t cuts = 0;
  std::uint32_t item_starts = 0;
  std::uint32_t not_parents = 0;
  for (; marked != 0; marked &= marked - 1) {
    const std::uint32_t bit = marked & (0U - marked);
    const std::uint32_t boundary = first + static_cast<std::uint32_t>(lowest_bit(marked));
    // The CPU's sort marks only those boundaries between points that are cuts.
    if (below.is_points || must_cut(below.depths, boundary)) cuts |= bit;
    if (below.depths[boundary] == item_boundary) item_starts |= bit;
    if (boundary == below.size || begins_root(below.depths, boundary)) not_parents |= bit;
  }
  cuts = thin_cuts(cuts) | item_starts;
  return {cuts, cuts & ~not_parents};
}

template <class T, class Child>
summary<T> summarize(const Child* children, std::uint32_t count) {
  summary<T> content;
  for (std::uint32_t i = 0; i < count; ++i) content.include(summary_of(children[i]));
  return content;
}

template <class T>
void make_nodes(const tree<T>& index, const level& below, const cut_word* words, range own_words,
                std::uint32_t parent) {
  for (std::uint32_t word = own_words.begin; word < own_words.end; ++word) {
    for (std::uint32_t cuts = words[word].cuts; cuts != 0; cuts &= cuts - 1) {
      const std::uint32_t boundary = word * 32 + static_cast<std::uint32_t>(lowest_bit(cuts));
      if (boundary == below.size) return;
      const std::uint32_t count = children_from(words, boundary);
      const summary<T> content = below.is_points ? summarize<T>(index.cloud.points + boundary, count)
                                                 : summarize<T>(index.nodes + below.first + boundary, count);
      const bool is_root = ((words[word].parents >> (boundary % 32)) & 1U) == 0;
      place_node(index, below, boundary, count, content, is_root, is_root ? 0 : parent++);
    }
  }
}

/// `depths` are those that sorting index.cloud left. They are overwritten.
template <class T>
void build_levels(const cpu_context& ctx, const tree<T>& index, depth_t* depths, const level_scratch& scratch) {
  std::fill_n(index.roots, index.cloud.items, node<T>::over({}, true, 0, 0));
  level below{true, 0, index.cloud.starts[index.cloud.items], depths, scratch.parent_depths};
  while (below.size > 0) {
    const chunks tasks{{0, below.words()}, words_per_task};
    for_each_chunk(ctx, tasks, [&](std::uint32_t task, range own_words) {
      std::uint32_t parents = 0;
      for (std::uint32_t word = own_words.begin; word < own_words.end; ++word) {
        scratch.words[word] = find_cuts(below, word);
        parents += static_cast<std::uint32_t>(count_bits(scratch.words[word].parents));
      }
      scratch.first_parents[task] = parents;
    });
    std::uint32_t parents = 0;
    for (std::uint32_t task = 0; task < tasks.count(); ++task) {
      parents += std::exchange(scratch.first_parents[task], parents);
    }
    for_each_chunk(ctx, tasks, [&](std::uint32_t task, range own_words) {
      make_nodes(index, below, scratch.words, own_words, scratch.first_parents[task]);
    });
    below.parent_depths[parents] = item_boundary;
    below = below.above(parents);
  }
}

}  // namespace ragged3d::detail::cpu
