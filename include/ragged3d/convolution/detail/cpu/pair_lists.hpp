#pragma once

#include <cstdint>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::cpu {

/// What the CPU's engine reads: for each block of targets and each tap, a bucket of (source, target) pairs.
struct pair_lists {
  static constexpr std::uint32_t block_rows = 256;

  std::uint32_t rows;
  std::uint32_t taps;
  range* buckets;
  std::uint32_t* sources;
  std::uint8_t* places;      ///< Of the targets in their block.
  std::uint32_t* live_rows;  ///< One word. Targets from there on belong to no batch item.

  static pair_lists carve(carver& memory, std::uint32_t rows, std::uint32_t taps, std::int64_t pairs) {
    pair_lists made{rows, taps, nullptr, nullptr, nullptr, nullptr};
    made.buckets = memory.take<range>(made.bucket_count());
    made.sources = memory.take<std::uint32_t>(pairs);
    made.places = memory.take<std::uint8_t>(pairs);
    made.live_rows = memory.take<std::uint32_t>(1);
    return made;
  }

  /// For a map, in which every target may have every tap once.
  static pair_lists carve(carver& memory, std::uint32_t rows, std::uint32_t taps) {
    return carve(memory, rows, taps, std::int64_t{rows} * taps);
  }

  [[nodiscard]] chunks blocks() const { return {{0, rows}, block_rows}; }
  [[nodiscard]] std::int64_t bucket_count() const { return std::int64_t{blocks().count()} * taps; }
  [[nodiscard]] std::int64_t bucket_of(std::uint32_t target, std::uint32_t tap) const {
    return std::int64_t{target / block_rows} * taps + tap;
  }

  void put(std::uint32_t position, std::uint32_t source, std::uint32_t target) const {
    sources[position] = source;
    places[position] = static_cast<std::uint8_t>(target % block_rows);
  }
};

}  // namespace ragged3d::detail::cpu
