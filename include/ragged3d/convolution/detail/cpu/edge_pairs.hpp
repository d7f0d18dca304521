#pragma once

// Sorts the edges of a list into buckets by counting. Each thread counts its own rows, and the sort is stable.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "ragged3d/convolution/detail/cpu/pair_lists.hpp"
#include "ragged3d/convolution/detail/routes.hpp"

namespace ragged3d::detail::cpu {

template <class W>
struct edge_pairs {
  pair_lists lists;
  W* weights;
  std::uint32_t most_parts;
  std::uint32_t* counters;

  static edge_pairs carve(carver& memory, const edge_route<W>& route) {
    const std::int64_t edges = route.most_pairs();
    const pair_lists lists =
        pair_lists::carve(memory, static_cast<std::uint32_t>(route.targets()), route.rule.taps, edges);
    const std::int64_t buckets = std::int64_t{lists.blocks().count()} * lists.taps;
    // The counters stay in proportion to the list.
    const auto most_parts = static_cast<std::uint32_t>(edges / (buckets + 4096) + 1);
    return {lists, memory.take<W>(edges), most_parts, memory.take<std::uint32_t>(most_parts * buckets)};
  }

  /// It leaves the weights alone unless the rule has any.
  template <bool Backward>
  status fill(const cpu_context& ctx, const edge_rule<W>& rule) const {
    const batch_view& splits = rule.lists.splits;
    if (!is_valid(splits, rule.lists.rows.size)) return status_of_faults(bad_neighbor_splits);
    *lists.live_rows = lists.rows;
    const auto threads = lesser<std::uint32_t>(greater(ctx.concurrency(), 1), most_parts);
    const chunks parts{{0, rule.lists.count()}, greater(divide_up(rule.lists.count(), threads), 1U)};
    const std::int64_t buckets = std::int64_t{lists.blocks().count()} * lists.taps;
    std::atomic<std::uint32_t> faults{no_fault};

    for_each_chunk(ctx, parts, [&](std::uint32_t part, range outputs) {
      std::fill_n(counters + part * buckets, buckets, 0);
      faults |= count<Backward>(rule, lists, outputs, counters + part * buckets);
    });
    RAGGED3D_TRY(status_of_faults(faults));

    std::uint32_t listed = 0;
    for (std::int64_t bucket = 0, part_count = parts.count(); bucket < buckets; ++bucket) {
      lists.buckets[bucket].begin = listed;
      for (std::int64_t part = 0; part < part_count; ++part) {
        listed += std::exchange(counters[part * buckets + bucket], listed);
      }
      lists.buckets[bucket].end = listed;
    }

    for_each_chunk(ctx, parts, [&](std::uint32_t part, range outputs) {
      faults |= place<Backward>(rule, lists, weights, outputs, counters + part * buckets);
    });
    return status_of_faults(faults);
  }

 private:
  static range positions_of(const edge_rule<W>& rule, range outputs) {
    const segment_lists& rows = rule.lists;
    return {item_start(rows.splits, rows.rows.size, outputs.begin),
            item_start(rows.splits, rows.rows.size, outputs.end)};
  }

  // These take copies, which no store in their loops can change.

  /// It goes by blocks, since the end of a row is a branch that no processor predicts.
  template <bool Backward>
  static std::uint32_t count(const edge_rule<W> rule, const pair_lists lists, range outputs, std::uint32_t* counts) {
    std::uint32_t faults = no_fault;
    for (range block{outputs.begin, 0}; block.begin < outputs.end; block.begin = block.end) {
      block.end = lesser(round_up(block.begin + 1, pair_lists::block_rows), outputs.end);
      faults |= rule.for_each_edge(positions_of(rule, block),
                                   [&](std::uint32_t /*position*/, std::uint32_t input, std::uint32_t tap) {
                                     ++counts[lists.bucket_of(Backward ? input : block.begin, tap)];
                                   });
    }
    return faults;
  }

  template <bool Backward>
  RAGGED3D_FLATTEN static std::uint32_t place(const edge_rule<W> rule, const pair_lists lists, W* weights,
                                              range outputs, std::uint32_t* next) {
    const auto put = [&](std::uint32_t output, std::uint32_t input, std::uint32_t tap) {
      const std::uint32_t to = next[lists.bucket_of(Backward ? input : output, tap)]++;
      lists.put(to, Backward ? output : input, Backward ? input : output);
      return to;
    };
    std::uint32_t output = outputs.begin;
    if (!rule.is_weighted()) {
      return rule.for_each_edge(
          positions_of(rule, outputs), [&](std::uint32_t position, std::uint32_t input, std::uint32_t tap) {
            const auto has_ended = [&] { return position >= positions_of(rule, {output, output + 1}).end; };
            // The usual step to the next row takes no branch.
            output += has_ended() ? 1 : 0;
            while (has_ended()) ++output;
            put(output, input, tap);
          });
    }
    std::uint32_t faults = no_fault;
    for (; output < outputs.end; ++output) {
      faults |= rule.for_each_weighted_edge(output, positions_of(rule, {output, output + 1}),
                                            [&](std::uint32_t /*position*/, std::uint32_t input, std::uint32_t tap,
                                                W weight) { weights[put(output, input, tap)] = weight; });
    }
    return faults;
  }
};

}  // namespace ragged3d::detail::cpu
