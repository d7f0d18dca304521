#pragma once

// The numbers that were chosen by timing, on an H100. None of them changes a result.

#include <cstdint>

namespace ragged3d::detail::gpu::tuning {

/// Warps work alone, and some take much longer than others, so small blocks free their slots sooner.
inline constexpr std::uint32_t warps_per_block = 2;

/// The warps that each search kernel keeps on a multiprocessor. More would spill registers.
inline constexpr std::uint32_t radius_warps = 28;
inline constexpr std::uint32_t by_warp_warps = 28;
template <int Length>
inline constexpr std::uint32_t by_lane_warps = Length <= 8 ? 32 : 24;

/// Radius search measures gathered points from registers, this many to a lane.
inline constexpr std::uint32_t gathered_per_lane = 8;

/// Its journal has room for the leaves of nearly every packet. It lies over the build's scratch.
inline constexpr std::uint32_t journal_entries_per_query = 5;

/// Levels of the tree up to this size are grouped by one block, which needs no grid-wide barrier.
inline constexpr std::uint32_t one_block_level = 511;

/// Up to this many points, the build's time goes into barriers, and a finer grid saves a round of them.
inline constexpr std::uint32_t most_finely_sorted_points = 1U << 19U;
inline constexpr std::uint32_t fine_cells_per_point = 3;

/// With more than these queries the build is soon repaid, so brute force is only for items half as large.
inline constexpr std::uint32_t few_brute_force_queries = 1U << 17U;

/// Brute force gives a warp several queries, as far as that leaves this many warps for each multiprocessor.
inline constexpr std::uint32_t least_brute_force_warps = 32;
inline constexpr std::uint32_t most_brute_force_warp_queries = 16;

/// Queries share a walk only if they lie close together: there must be one for every so many points.
inline constexpr std::uint32_t most_points_per_packed_query = 8;

/// kNN takes a lane for each query from this many queries a multiprocessor on, and a warp for each below.
inline constexpr std::uint32_t least_packed_queries = 128;

/// A warp takes several kNN queries in turn, as far as that leaves this many warps for each multiprocessor.
inline constexpr std::uint32_t least_warp_packets = 128;
inline constexpr std::uint32_t longest_warp_packet = 16;

/// The k-th squared distance is guessed to be at most 1 + guess_margin / sqrt(k) times that of the query before.
inline constexpr float guess_margin = 2.5F;

/// Queries share a frontier if there are so many within so many times its distance bound.
inline constexpr int least_frontier_queries = 3;
inline constexpr float frontier_spread = 4;

/// A packet with a lane for each query gives up after this effort, which is counted in nodes visited. Hardly one in a
/// hundred needs more on real scans, and a longer launch can hide a longer packet.
constexpr int most_packet_effort(std::int64_t k, std::uint32_t queries_per_multiprocessor) {
  return static_cast<int>(400 + 20 * k + queries_per_multiprocessor / 8);
}
template <int Length>
inline constexpr int merge_effort = Length / 4 + 1;
inline constexpr int leaf_effort = 4;

/// A leaf that at most so many lanes want is first sifted for the points that are a hit for any of them.
inline constexpr int most_sifting_lanes = 6;

/// Radius search takes one wave of so many warps a multiprocessor, if that leaves its packets short enough.
inline constexpr std::uint32_t one_wave_warps = 24;
inline constexpr std::uint32_t longest_one_wave_packet = 16;

/// Otherwise it makes its packets as long as leaves this many for each multiprocessor.
inline constexpr std::uint32_t least_radius_packets = 96;
inline constexpr std::uint32_t longest_radius_packet = 24;
inline constexpr std::uint32_t longest_sparse_packet = 4;

/// Ball query scans as many rows as take about the time of the build and a walk.
inline constexpr std::uint32_t scanned_rows_a_walk = 4096;

}  // namespace ragged3d::detail::gpu::tuning
