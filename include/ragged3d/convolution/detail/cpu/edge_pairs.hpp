#pragma once

// Sorts the edges of a list into buckets by counting. The sort is stable.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "ragged3d/convolution/detail/cpu/edge_blocks.hpp"
#include "ragged3d/convolution/detail/routes.hpp"

namespace ragged3d::detail::cpu {

template <class W>
struct edge_pairs {
  pair_lists lists;
  W* weights;
  std::uint32_t most_parts;  ///< Backward, the threads that can count side by side.
  std::uint32_t* counters;

  static edge_pairs carve(carver& memory, const edge_route<W>& route) {
    const std::int64_t edges = route.most_pairs();
    const pair_lists lists =
        pair_lists::carve(memory, static_cast<std::uint32_t>(route.targets()), route.rule.taps, edges);
    const std::int64_t buckets = lists.bucket_count();
    // The counters stay in proportion to the list.
    const auto most_parts = static_cast<std::uint32_t>(route.is_backward ? edges / (buckets + 4096) + 1 : 0);
    return {lists, memory.take<W>(edges), most_parts, memory.take<std::uint32_t>(most_parts * buckets)};
  }

  /// It leaves the weights alone unless the rule has any.
  status fill(const cpu_context& ctx, const edge_route<W>& route) const {
    const edge_rule<W>& rule = route.rule;
    if (!is_valid(rule.lists.splits, rule.lists.rows.size)) return status_of_faults(bad_neighbor_splits);
    *lists.live_rows = lists.rows;
    return status_of_faults(route.is_backward ? fill_backward(ctx, rule) : fill_forward(ctx, rule));
  }

 private:
  /// A block's entries are side by side in the list, so its buckets can take their places, and need no other block.
  [[nodiscard]] std::uint32_t fill_forward(const cpu_context& ctx, const edge_rule<W>& rule) const {
    std::atomic<std::uint32_t> faults{no_fault};
    constexpr std::uint32_t task_rows = 4 * pair_lists::block_rows;
    for_each_chunk(ctx, {{0, lists.rows}, task_rows}, [&](std::uint32_t /*task*/, range outputs) {
      faults |= for_each_block(rule, outputs, [&](edge_block<W>& block, std::uint32_t first_output) {
        range* const buckets = lists.buckets + lists.bucket_of(first_output, 0);
        std::fill_n(buckets, lists.taps, range{0, 0});
        block.for_each_tap([buckets](std::uint32_t tap) { ++buckets[tap].end; });
        for (std::uint32_t tap = 0, listed = block.positions().begin - rule.piece.begin; tap < lists.taps; ++tap) {
          buckets[tap].begin = listed;
          listed += std::exchange(buckets[tap].end, listed);
        }
        place<false>(rule, block, [buckets](std::uint32_t /*input*/, std::uint32_t tap) { return buckets[tap].end++; });
      });
    });
    return faults;
  }

  /// Each thread counts its own outputs.
  [[nodiscard]] std::uint32_t fill_backward(const cpu_context& ctx, const edge_rule<W>& rule) const {
    const auto threads = lesser<std::uint32_t>(greater(ctx.concurrency(), 1), most_parts);
    const chunks parts{{0, rule.lists.count()}, greater(divide_up(rule.lists.count(), threads), 1U)};
    const std::int64_t buckets = lists.bucket_count();
    const auto counter_of = [&](std::uint32_t part) {
      return [own = counters + part * buckets, shape = lists](std::uint32_t input, std::uint32_t tap) {
        return own[shape.bucket_of(input, tap)]++;
      };
    };
    for_each_chunk(ctx, parts, [&](std::uint32_t part, range outputs) RAGGED3D_FLATTEN {
      std::fill_n(counters + part * buckets, buckets, 0);
      for_each_block(rule, outputs, [count = counter_of(part)](edge_block<W>& block, std::uint32_t /*first_output*/) {
        block.for_each_edge([&](std::uint32_t /*output*/, std::uint32_t /*position*/, std::uint32_t input,
                                std::uint32_t tap) { count(input, tap); });
      });
    });

    std::uint32_t listed = 0;
    for (std::int64_t bucket = 0, part_count = parts.count(); bucket < buckets; ++bucket) {
      lists.buckets[bucket].begin = listed;
      for (std::int64_t part = 0; part < part_count; ++part) {
        listed += std::exchange(counters[part * buckets + bucket], listed);
      }
      lists.buckets[bucket].end = listed;
    }

    std::atomic<std::uint32_t> faults{no_fault};
    for_each_chunk(ctx, parts, [&](std::uint32_t part, range outputs) {
      faults |= for_each_block(rule, outputs, [&](edge_block<W>& block, std::uint32_t /*first_output*/) {
        place<true>(rule, block, counter_of(part));
      });
    });
    return faults;
  }

  /// Calls work(block, its first output), and returns the faults that it met.
  template <class Work>
  static std::uint32_t for_each_block(const edge_rule<W>& rule, range outputs, const Work& work) {
    const chunks blocks{outputs, pair_lists::block_rows};
    std::uint32_t faults = no_fault;
    for (std::uint32_t number = 0; number < blocks.count(); ++number) {
      edge_block<W> block(rule, blocks[number]);
      work(block, blocks[number].begin);
      faults |= block.faults();
    }
    return faults;
  }

  /// Puts each edge at next_place(input, tap).
  template <bool Backward, class NextPlace>
  RAGGED3D_FLATTEN void place(const edge_rule<W>& rule, edge_block<W>& block, const NextPlace next_place) const {
    if (rule.is_weighted()) block.sum_rows();
    block.for_each_edge([&, to = lists, to_weights = rule.is_weighted() ? weights : nullptr](
                            std::uint32_t output, std::uint32_t position, std::uint32_t input, std::uint32_t tap) {
      const std::uint32_t pair = next_place(input, tap);
      to.put(pair, Backward ? output : input, Backward ? input : output);
      if (to_weights != nullptr) to_weights[pair] = block.weight_of(output, position, input);
    });
  }
};

}  // namespace ragged3d::detail::cpu
