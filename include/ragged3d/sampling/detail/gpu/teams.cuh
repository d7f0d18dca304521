#pragma once

#include <cstdint>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail::gpu {

/// Blocks that go through their rounds together, and their batch items.
struct sampling_team {
  range blocks;
  range items;

  /// Blocks are spread evenly over the rows and items. Those that fall in one item are a team, which also takes the
  /// items after it that got none. So a large item need not wait for another's rounds.
  template <class T>
  RAGGED3D_DEVICE static sampling_team of_this_block(const sorted_cloud<T>& cloud) {
    constexpr std::uint64_t rows_an_item_costs = 64;
    const auto work_before = [&](std::uint32_t item) { return cloud.starts[item] + rows_an_item_costs * item; };
    const std::uint64_t spacing = work_before(cloud.items) / gridDim.x + 1;
    const auto item_of = [&](std::uint32_t block) {
      return last_that(cloud.items, [&](std::uint32_t item) { return work_before(item) <= block * spacing; });
    };
    const auto first_block = [&](std::uint32_t item) {
      return item >= cloud.items ? gridDim.x : static_cast<std::uint32_t>(divide_up(work_before(item), spacing));
    };
    const std::uint32_t item = item_of(blockIdx.x);
    const range blocks{item == 0 ? 0 : first_block(item), first_block(item + 1)};
    return {blocks, {blocks.begin == 0 ? 0 : item, blocks.end == gridDim.x ? cloud.items : item_of(blocks.end)}};
  }
};

}  // namespace ragged3d::detail::gpu
