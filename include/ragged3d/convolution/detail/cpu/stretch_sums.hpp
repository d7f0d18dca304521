#pragma once

// Where the rows of a stretch keep their sums. A row is summed in the output. After so many additions that sum moves
// into one of doubles, so that the error does not grow with the row's length.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "ragged3d/convolution/detail/cpu/batches.hpp"
#include "ragged3d/convolution/detail/jobs.hpp"

namespace ragged3d::detail::cpu {

inline constexpr std::uint32_t most_stretch_blocks = 8;

/// Rows of doubles, which tasks take as they need them. Which one a row gets changes no result.
class total_pool {
 public:
  total_pool(double* rows, std::uint32_t columns) : rows_(rows), columns_(columns) {}

  double* take_zeros() {
    double* const taken = rows_ + taken_++ * columns_;
    std::fill_n(taken, columns_, 0.0);
    return taken;
  }

 private:
  double* rows_;
  std::size_t columns_;
  std::atomic<std::size_t> taken_{0};
};

template <class T>
class stretch_sums {
 public:
  /// Each of `rows` begins as its row of `starts`.
  stretch_sums(range rows, const features_view<T>& starts, T* out, std::uint32_t columns, total_pool& pool)
      : rows_(rows), starts_(starts), out_(out), columns_(columns), pool_(pool) {
    std::fill_n(additions_, rows.size(), 0);
  }

  /// What gives, for a row and its address, what its next product is to be added to. So a row begins with its first
  /// product, and its cache misses overlap with arithmetic.
  auto next_addends() {
    return [this, first = rows_.begin, starts = starts_](std::uint32_t row, const T* target) {
      const std::uint64_t additions = ++additions_[row - first];
      if (additions % longest_sum == 0) note_long(row - first);
      // As a table, since compilers would take a branch that cannot be predicted.
      const T* const choices[2] = {target, starts.data + row * starts.stride};
      return choices[additions == 1 ? 1 : 0];
    };
  }

  /// To be called after each batch.
  void move_long_sums() {
    for (; due_count_ != 0; --due_count_) {
      const std::uint32_t place = due_[due_count_ - 1];
      T* const sums = row_at(place);
      for (std::uint32_t i = 0; i < columns_; ++i) totals_[place][i] += sums[i];
      std::fill_n(sums, columns_, T{});
    }
  }

  void finish() {
    for (std::uint32_t place = 0; place < rows_.size(); ++place) {
      T* const sums = row_at(place);
      const T* const start = starts_.data + (rows_.begin + place) * starts_.stride;
      if (additions_[place] == 0 && start != sums) std::copy_n(start, columns_, sums);
      if (additions_[place] < longest_sum) continue;
      for (std::uint32_t i = 0; i < columns_; ++i) sums[i] = static_cast<T>(totals_[place][i] + sums[i]);
    }
  }

 private:
  static constexpr std::uint32_t most_rows = most_stretch_blocks * pair_lists::block_rows;

  [[nodiscard]] T* row_at(std::size_t place) const { return out_ + (rows_.begin + place) * columns_; }

  __attribute__((noinline, cold)) void note_long(std::uint32_t place) {
    if (additions_[place] == longest_sum) totals_[place] = pool_.take_zeros();
    due_[due_count_++] = place;
  }

  range rows_;
  features_view<T> starts_;
  T* out_;
  std::uint32_t columns_;
  total_pool& pool_;
  std::uint32_t due_count_ = 0;
  std::uint32_t due_[pair_batch<T, T>::capacity];
  std::uint64_t additions_[most_rows];
  double* totals_[most_rows];
};

}  // namespace ragged3d::detail::cpu
