#pragma once

// Reads an edge list by blocks of rows. The end of a row is a branch that no processor predicts, and the widths of
// indices and taps are branches too. So a window of entries is first laid out in plain arrays, by loops without any.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "ragged3d/convolution/detail/cpu/pair_lists.hpp"
#include "ragged3d/convolution/detail/edge_rule.hpp"

namespace ragged3d::detail::cpu {

/// The entries of at most pair_lists::block_rows outputs, as far as they are in the rule's piece. The splits must be
/// valid.
template <class W>
class edge_block {
 public:
  static constexpr std::uint32_t window = 4096;

  /// It keeps a copy of the rule, which no store in a caller's loop can change.
  edge_block(const edge_rule<W>& rule, range outputs)
      : rule_(rule), outputs_(outputs), positions_{start_of(outputs.begin), start_of(outputs.end)} {}

  /// To be called before weight_of().
  void sum_rows() {
    for (std::uint32_t output = outputs_.begin; output < outputs_.end; ++output) {
      const bool is_needed = rule_.divides_by_rows && start_of(output) < start_of(output + 1);
      row_sums_[output - outputs_.begin] = is_needed ? static_cast<W>(rule_.importance_sum(rule_.lists[output])) : 0;
    }
  }

  [[nodiscard]] range positions() const { return positions_; }
  [[nodiscard]] std::uint32_t faults() const { return faults_; }

  /// Calls visit(tap) for each entry whose tap is in range, edge or not.
  template <class Visit>
  RAGGED3D_INLINE void for_each_tap(const Visit& visit) {
    for_each_window([&](range part) {
      const std::uint32_t taps = rule_.taps;
      for (std::uint32_t i = 0; i < part.size(); ++i) {
        if (taps_[i] < taps) visit(taps_[i]);
      }
    });
  }

  /// Calls visit(output, position, input, tap) for each edge, in order.
  template <class Visit>
  RAGGED3D_INLINE void for_each_edge(const Visit& visit) {
    for_each_window([&](range part) {
      const edge_rule<W> rule = rule_;
      const std::int32_t* const indices = indices_of(part);
      const std::uint32_t first_output = outputs_.begin;
      std::uint32_t faults = no_fault;
      for (std::size_t i = 0; i < part.size(); ++i) {
        const auto entry = rule.entry_of(indices[i], taps_[i], faults);
        if (entry.is_edge) visit(first_output + places_[i], part.begin + i, entry.input, entry.tap);
      }
      faults_ |= faults;
    });
  }

  RAGGED3D_INLINE W weight_of(std::uint32_t output, std::uint32_t position, std::uint32_t input) {
    return rule_.weight_of(output, position, input, row_sums_[output - outputs_.begin], faults_);
  }

 private:
  static constexpr std::uint32_t stride = 32;

  [[nodiscard]] std::uint32_t start_of(std::uint32_t output) const {
    const std::uint32_t start = item_start(rule_.lists.splits, rule_.lists.rows.size, output);
    return std::clamp(start, rule_.piece.begin, rule_.piece.end);
  }

  template <class Work>
  RAGGED3D_INLINE void for_each_window(const Work& work) {
    const chunks windows{positions_, window};
    for (std::uint32_t number = 0; number < windows.count(); ++number) {
      if (number != laid_out_) lay_out(windows[number]);
      laid_out_ = number;
      work(windows[number]);
    }
  }

  __attribute__((noinline)) void lay_out(range part) {
    rule_.tap_numbers.visit([&](const auto* numbers) {
      const auto copy = [&](std::size_t first, std::size_t count) {
        // Through an array that nothing else can overlap, so that compilers use vectors.
        std::uint16_t taps[stride];
        for (std::size_t i = 0; i < count; ++i) taps[i] = rule_.tap_of(numbers[part.begin + first + i]);
        std::memcpy(taps_ + first, taps, count * sizeof(taps[0]));
      };
      for (std::uint32_t first = 0; first + stride <= part.size(); first += stride) copy(first, stride);
      copy(part.size() / stride * stride, part.size() % stride);
    });
    // A row writes whole strides, and later rows overwrite what is too much.
    std::uint32_t begin = 0;
    for (std::uint32_t place = 0; begin < part.size(); ++place) {
      const std::uint32_t end = std::clamp(start_of(outputs_.begin + place + 1), part.begin, part.end) - part.begin;
      do {
        std::memset(places_ + begin, static_cast<int>(place), stride);
        begin += stride;
      } while (begin < end);
      begin = end;
    }
  }

  const std::int32_t* indices_of(range part) {
    const const_index_pointer given = rule_.lists.rows.data;
    if (given.as_int32() != nullptr) return given.as_int32() + part.begin;
    for (std::uint32_t i = 0; i < part.size(); ++i) narrowed_[i] = given.load_int32(part.begin + i);
    return narrowed_;
  }

  edge_rule<W> rule_;
  range outputs_;
  range positions_;
  std::uint32_t faults_ = no_fault;
  std::uint32_t laid_out_ = UINT32_MAX;
  W row_sums_[pair_lists::block_rows];
  std::uint16_t taps_[window];
  std::uint8_t places_[window + stride];
  std::int32_t narrowed_[window];
};

}  // namespace ragged3d::detail::cpu
