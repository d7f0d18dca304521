#pragma once

// The numbers that were chosen by timing, on an H100. None of them changes a result.

#include <cstdint>

namespace ragged3d::detail::gpu::tuning {

/// Warps work alone, and some take much longer than others, so small blocks free their slots sooner.
inline constexpr std::uint32_t warps_per_block = 2;

/// Levels of the tree up to this size are grouped by one block, which needs no grid-wide barrier.
inline constexpr std::uint32_t one_block_level = 1024;

/// Queries share a walk only if they lie close together: there must be one for every so many points.
inline constexpr std::uint32_t most_points_per_packed_query = 8;

/// kNN takes a lane for each query from this many queries a multiprocessor on, and a warp for each below.
inline constexpr std::uint32_t least_packed_queries = 128;

/// Radius search shrinks its packets until it has this many for each multiprocessor.
inline constexpr std::uint32_t least_radius_packets = 96;

}  // namespace ragged3d::detail::gpu::tuning
