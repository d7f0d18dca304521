#pragma once

// Inverts a list of indices by a counting sort. Each thread counts its own part of the list, as far as the counters
// stay in proportion to the list.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::cpu {

inline std::int64_t most_inversion_counters(std::int64_t size, std::int64_t limit) { return limit + 1 + 4 * size; }

template <class Indices, class Sink>
void invert(const cpu_context& ctx, const Indices& indices, std::uint32_t* counters, const Sink& out) {
  constexpr std::uint32_t least_part = 16'384;
  // Counter 0 of each part takes the entries that are -1.
  const std::int64_t row = std::int64_t{indices.limit} + 1;
  const auto most_parts = static_cast<std::uint32_t>(
      lesser<std::int64_t>(greater(ctx.concurrency(), 1), most_inversion_counters(indices.size, indices.limit) / row));
  const chunks parts{{0, indices.size}, greater(divide_up(indices.size, most_parts), least_part)};
  for_each_chunk(ctx, parts, [&](std::uint32_t part, range positions) {
    std::uint32_t* const counts = counters + part * row + 1;
    std::fill_n(counts - 1, row, 0);
    for (std::uint32_t position = positions.begin; position < positions.end; ++position) ++counts[indices[position]];
  });

  const std::uint32_t part_count = parts.count();
  std::uint32_t listed = 0;
  for (std::uint32_t index = 0; index < indices.limit; ++index) {
    out.splits[index] = listed;
    for (std::uint32_t part = 0; part < part_count; ++part) {
      std::uint32_t& counter = counters[part * row + 1 + index];
      listed += std::exchange(counter, listed);
    }
  }
  out.splits[indices.limit] = listed;

  for_each_chunk(ctx, parts, [&](std::uint32_t part, range positions) {
    std::uint32_t* const next = counters + part * row + 1;
    const Sink own = out;
    for (std::uint32_t position = positions.begin; position < positions.end; ++position) {
      const std::int32_t index = indices[position];
      if (index != no_index) own.put(next[index]++, own.fetch(position));
    }
  });
  for (std::uint32_t place = listed; place < indices.size; ++place) out.pad(place);
}

}  // namespace ragged3d::detail::cpu
