#pragma once

// Both kinds of edge list as one: each edge has an input, a tap, and a weight that holds all its importances.

#include <cstdint>

#include "ragged3d/convolution/operands.hpp"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail {

/// Arrays that take no part are null.
template <class W>
struct edge_rule {
  segment_lists lists;
  range piece;  ///< The entries that take part. A cap on the scratch has a list taken in several pieces.
  tap_array_view tap_numbers;
  std::uint32_t taps;
  const W* importance;
  const W* input_importance;
  const W* output_importance;
  bool divides_by_rows;
  const W* input_sums;
  const std::int64_t* input_splits;

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_weighted() const {
    return importance != nullptr || input_importance != nullptr || output_importance != nullptr || divides_by_rows ||
           input_sums != nullptr || input_splits != nullptr;
  }

  /// A tap that 16 bits cannot hold becomes one that is above any limit.
  template <class Number>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE static std::uint16_t tap_of(Number number) {
    return static_cast<std::uint16_t>(lesser<std::uint64_t>(number, UINT16_MAX));
  }

  /// What an entry of the list is. One that is bad is no edge, and adds to `faults`.
  struct entry {
    std::uint32_t input;
    std::uint32_t tap;
    bool is_edge;
  };

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE entry entry_of(std::int32_t index, std::uint32_t tap,
                                                      std::uint32_t& faults) const {
    const auto input = static_cast<std::uint32_t>(index);
    const bool is_edge = input < lists.rows.limit && tap < taps;
    if (!is_edge && index != no_index) faults |= input < lists.rows.limit ? bad_tap : bad_neighbor;
    return {input, tap, is_edge};
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE entry entry_at(std::uint32_t position, std::uint32_t& faults) const {
    return entry_of(lists.rows.data.load_int32(position),
                    tap_numbers.visit([&](const auto* numbers) { return tap_of(numbers[position]); }), faults);
  }

  /// Of the edges at every `stride`-th position, in or out of the piece. It is a double, so that a long row's sum is as
  /// good as a short one's.
  [[nodiscard]] RAGGED3D_HOST_DEVICE double importance_sum(range positions, std::uint32_t stride = 1) const {
    double sum = 0;
    for (std::uint32_t position = positions.begin; position < positions.end; position += stride) {
      const W own = or_one(importance, position);
      sum += lists.rows.data.load_int32(position) != no_index ? own : 0;
    }
    return sum;
  }

  /// `row_sum` is the importance sum of the output's row if the rule divides by rows, and otherwise 0.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE W weight_of(std::uint32_t output, std::uint32_t position, std::uint32_t input,
                                                   W row_sum, std::uint32_t& faults) const {
    W divisor = row_sum;
    if (input_sums != nullptr) {
      divisor = input_sums[input];
    } else if (input_splits != nullptr) {
      if (input_splits[input + 1] < input_splits[input]) faults |= bad_input_lists;
      divisor = static_cast<W>(static_cast<std::uint64_t>(input_splits[input + 1]) - input_splits[input]);
    }
    const W share = divisor == 0 ? or_one(importance, position) : divide(or_one(importance, position), divisor);
    return share * or_one(input_importance, input) * or_one(output_importance, output);
  }

 private:
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE static W or_one(const W* values, std::uint32_t i) {
    return values != nullptr ? values[i] : W{1};
  }
};

/// On the host: whether the whole list is valid, in or out of the piece.
template <class W>
status check_edges(const edge_rule<W>& rule) {
  const segment_lists& lists = rule.lists;
  if (!is_valid(lists.splits, lists.rows.size)) return status_of_faults(bad_neighbor_splits);
  std::uint32_t faults = no_fault;
  for (std::uint32_t i = 0, end = item_start(lists.splits, lists.rows.size, lists.count()); i < end; ++i) {
    const auto entry = rule.entry_at(i, faults);
    // Weighing an edge checks its input's own splits.
    if (entry.is_edge) rule.weight_of(0, i, entry.input, 0, faults);
  }
  return status_of_faults(faults);
}

}  // namespace ragged3d::detail
