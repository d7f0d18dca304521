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

  /// Transposes a slab into the room from `first_row` on.
  template <class Element>
  status load(const Context& ctx, const channels_first_view<Element>& from, range slab, std::int64_t first_row,
              features_view<F>& loaded) const {
    const std::int64_t stride = round_up<std::int64_t>(slab.size(), alignment);
    loaded = {room(first_row), from.items * from.rows, slab.size(), stride};
    return mixing_backend<Context>::transpose(ctx, transposition<F>{narrowed(from.items),
                                                                    slab.size(),
                                                                    narrowed(from.rows),
                                                                    from.data + slab.begin * from.rows,
                                                                    {from.channels * from.rows, from.rows},
                                                                    room(first_row),
                                                                    {from.rows * stride, stride}});
  }

  /// The inverse of load(), for rows that lie side by side.
  status store(const Context& ctx, const F* rows, range slab, const channels_first_view<F>& to) const {
    return mixing_backend<Context>::transpose(ctx, transposition<F>{narrowed(to.items),
                                                                    narrowed(to.rows),
                                                                    slab.size(),
                                                                    rows,
                                                                    {to.rows * slab.size(), slab.size()},
                                                                    to.data + slab.begin * to.rows,
                                                                    {to.channels * to.rows, to.rows}});
  }

  [[nodiscard]] F* room(std::int64_t first_row) const {
    return memory_ + first_row * round_up<std::int64_t>(channels_[0].size(), alignment);
  }

 private:
  // In elements.
  static constexpr std::int64_t alignment = 16 / sizeof(F);
  static constexpr std::int64_t line = 64 / sizeof(F);
  static constexpr std::int64_t budget = mixing_backend<Context>::slab_bytes / sizeof(F);

  static std::uint32_t narrowed(std::int64_t size) { return static_cast<std::uint32_t>(size); }

  F* memory_;
  chunks channels_;
};

}  // namespace ragged3d::detail
