#pragma once

// Channels-first features go through the channels-last kernels by being transposed, a *slab* of channels at a time, so
// that the scratch does not grow with the channels.

#include <cstdint>

#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail {

template <class Context, class F>
class slabs {
 public:
  /// Room for `rows` in all, of features with so many channels.
  slabs(carver& memory, std::int64_t rows, std::int64_t channels) {
    const std::int64_t whole = rows * padded(channels);
    const std::int64_t size = lesser(whole, greater(rows * 2 * line, budget));
    memory_ = memory.take<F>(size);
    const std::int64_t count = size == whole ? 1 : divide_up(channels, size / rows / line * line);
    const std::int64_t each =
        count == 1 ? greater<std::int64_t>(channels, 1) : round_up(divide_up(channels, count), line);
    channels_ = {{0, static_cast<std::uint32_t>(channels)}, static_cast<std::uint32_t>(each)};
  }

  /// The length of a row in scratch, which is a multiple of 16 bytes.
  static std::int64_t padded(std::int64_t channels) { return round_up<std::int64_t>(channels, 16 / sizeof(F)); }

  /// Calls work(range of channels) for each slab, and at least once.
  template <class Work>
  status for_each(const Work& work) const {
    for (std::uint32_t slab = 0; slab < greater(channels_.count(), 1U); ++slab) RAGGED3D_TRY(work(channels_[slab]));
    return {};
  }

  /// The rows of `slab` from `first_row` on.
  [[nodiscard]] matrix_view<F> room(range slab, std::int64_t first_row, std::int64_t rows) const {
    const std::int64_t channels = padded(slab.size());
    return {memory_ + first_row * channels, rows, channels};
  }

  /// Of a slab into its room from `first_row` on.
  template <class Element>
  [[nodiscard]] transposition<F> loading(const channels_first_view<Element>& from, range slab,
                                         std::int64_t first_row = 0) const {
    return {plane_slab<const F>::of(from, slab), room(slab, first_row, from.items * from.rows)};
  }

 private:
  // In elements.
  static constexpr std::int64_t line = 64 / sizeof(F);
  static constexpr std::int64_t budget = mixing_backend<Context>::slab_bytes / sizeof(F);

  F* memory_;
  chunks channels_;
};

}  // namespace ragged3d::detail
