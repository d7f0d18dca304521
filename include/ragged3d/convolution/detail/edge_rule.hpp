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

  /// Calls visit(position, input, tap) for each edge of the piece in `positions`. It leaves out those that are bad, and
  /// reports them.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Visit>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t for_each_edge(range positions, const Visit& visit) const {
    return read_edges({greater(positions.begin, piece.begin), lesser(positions.end, piece.end)}, visit);
  }

  /// The same for the edges of one output, with visit(position, input, tap, weight).
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Visit>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t for_each_weighted_edge(std::uint32_t output, range positions,
                                                                            const Visit& visit) const {
    if (positions.end <= piece.begin || positions.begin >= piece.end) return no_fault;
    // In double, so that a long row's sum is as good as a short one's.
    double row_sum = 0;
    if (divides_by_rows) {
      read_edges(positions, [&](std::uint32_t position, std::uint32_t /*input*/, std::uint32_t /*tap*/) {
        row_sum += or_one(importance, position);
      });
    }
    std::uint32_t faults = no_fault;
    const auto weigh = [&](std::uint32_t position, std::uint32_t input, std::uint32_t tap) {
      auto divisor = static_cast<W>(row_sum);
      if (input_sums != nullptr) {
        divisor = input_sums[input];
      } else if (input_splits != nullptr) {
        if (input_splits[input + 1] < input_splits[input]) faults = bad_input_lists;
        divisor = static_cast<W>(static_cast<std::uint64_t>(input_splits[input + 1]) - input_splits[input]);
      }
      const W share = divisor == 0 ? or_one(importance, position) : divide(or_one(importance, position), divisor);
      visit(position, input, tap, share * or_one(input_importance, input) * or_one(output_importance, output));
    };
    const std::uint32_t of_edges = for_each_edge(positions, weigh);
    return faults | of_edges;
  }

 private:
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Visit>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t read_edges(range positions, const Visit& visit) const {
    bool inputs_are_valid = true;
    std::uint32_t faults = no_fault;
    for (std::uint32_t position = positions.begin; position < positions.end; ++position) {
      const std::int32_t input = lists.rows.at(position, inputs_are_valid);
      if (input == no_index) continue;
      const std::uint64_t tap = tap_numbers.load(position);
      if (tap < taps) {
        visit(position, static_cast<std::uint32_t>(input), static_cast<std::uint32_t>(tap));
      } else {
        faults = bad_tap;
      }
    }
    return inputs_are_valid ? faults : faults | bad_neighbor;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE static W or_one(const W* values, std::uint32_t i) {
    return values != nullptr ? values[i] : W{1};
  }
};

/// The work that checks each output's splits and edges, and calls visit(output, position, input, tap, weight).
template <class W, class Visit>
struct edge_reader {
  edge_rule<W> rule;
  Visit visit;

  /// A list without outputs still has a split.
  [[nodiscard]] std::uint32_t count() const { return greater(rule.lists.count(), 1U); }

  RAGGED3D_CALLS_EITHER_SIDE
  RAGGED3D_HOST_DEVICE fault operator()(std::uint32_t output) const {
    bool splits_are_valid = true;
    const range positions = rule.lists.positions(output, splits_are_valid);
    const std::uint32_t faults =
        rule.for_each_weighted_edge(output, positions, [&](auto... of_edge) { visit(output, of_edge...); });
    return static_cast<fault>(splits_are_valid ? faults : faults | bad_neighbor_splits);
  }
};

}  // namespace ragged3d::detail
