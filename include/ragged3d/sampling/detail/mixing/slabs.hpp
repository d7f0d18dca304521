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
    const std::int64_t size = lesser(rows * round_up(channels, alignment), greater(rows * 2 * line, budget));
    memory_ = memory.take<F>(size);
    const std::int64_t most = rows == 0 || size / rows >= channels ? channels : size / rows / line * line;
    const std::int64_t even = channels == most ? most : round_up(divide_up(channels, divide_up(channels, most)), line);
    channels_ = {{0, static_cast<std::uint32_t>(channels)}, static_cast<std::uint32_t>(greater<std::int64_t>(even, 1))};
  }

  /// Calls work(range of channels) for each slab, and at least once.
  template <class Work>
  status for_each(const Work& work) const {
    for (std::uint32_t slab = 0; slab < greater(channels_.count(), 1U); ++slab) RAGGED3D_TRY(work(channels_[slab]));
    return {};
  }

  /// The rows of `slab` from `first_row` on. They are aligned to 16 bytes, and so may have a few more channels.
  [[nodiscard]] matrix_view<F> room(range slab, std::int64_t first_row, std::int64_t rows) const {
    const std::int64_t channels = round_up<std::int64_t>(slab.size(), alignment);
    return {memory_ + first_row * channels, rows, channels};
  }

  /// Transposes a slab into its room from `first_row` on.
  template <class Element>
  status load(const Context& ctx, const channels_first_view<Element>& from, range slab, std::int64_t first_row,
              features_view<F>& loaded, ordering order = ordering::in_turn) const {
    const matrix_view<F> to = room(slab, first_row, from.items * from.rows);
    loaded = {to.data, to.rows, to.columns};
    return mixing_backend<Context>::to_rows(ctx, plane_slab<const F>::of(from, slab), to, order);
  }

 private:
  // In elements.
  static constexpr std::int64_t alignment = 16 / sizeof(F);
  static constexpr std::int64_t line = 64 / sizeof(F);
  static constexpr std::int64_t budget = mixing_backend<Context>::slab_bytes / sizeof(F);

  F* memory_;
  chunks channels_;
};

}  // namespace ragged3d::detail
