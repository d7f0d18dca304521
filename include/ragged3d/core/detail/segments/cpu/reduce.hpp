#pragma once

// The segment reduction on the CPU. Long segments are cut at fixed lengths, so sums do not depend on the threads.

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/detail/segments/lists.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"

namespace ragged3d::detail::cpu {

/// Where the pieces of long segments wait to be merged.
struct piece_slots {
  static constexpr std::uint32_t shortest_piece = 2048;

  std::byte* memory;
  std::int64_t slot_bytes;
  std::uint32_t piece_length;

  /// It holds two words a channel and a count a tile, in whole tiles of any instruction set.
  template <class T>
  static std::int64_t slot_bytes_for(std::int64_t channels) {
    return divide_up<std::int64_t>(channels * sizeof(T), 256) * 768;
  }

  std::byte* operator[](std::uint32_t slot) const { return memory + slot * slot_bytes; }
};

enum class reduce_step { whole_segments, one_piece, merge_pieces };

struct reduce_task {
  reduce_step step;
  range segments;
  std::uint32_t piece;
  piece_slots slots;
};

}  // namespace ragged3d::detail::cpu

#define RAGGED3D_SIMD_SOURCE "ragged3d/core/detail/segments/cpu/reduce.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"

namespace ragged3d::detail::cpu {

template <class Kernel, class T>
void reduce_segments(const cpu_context& ctx, Kernel kernel, const reduce_job<T>& job, std::byte* slot_memory) {
  const segment_lists& lists = job.lists;
  const std::int64_t slot_bytes = piece_slots::slot_bytes_for<T>(job.values.channels);
  const piece_slots slots{slot_memory, slot_bytes,
                          segment_pieces::length_for(lists.rows.size, slot_bytes, piece_slots::shortest_piece)};

  // Tasks have equal shares of the rows that are read and written.
  const auto segments = static_cast<std::uint32_t>(job.out.reduced.rows);
  const auto work_before = [&](std::uint32_t segment) {
    return std::int64_t{segment} + item_start(lists.splits, lists.rows.size, lesser(segment, lists.count()));
  };
  for_each_share(ctx, segments, 65'536 / (job.values.channels + 16) + 1, work_before,
                 [&](range part) { kernel(job, {reduce_step::whole_segments, part, 0, slots}); });

  // The piece that has a slot covers the slot's last position.
  const std::uint32_t slot_count = lists.longest / 2 < slots.piece_length ? 0 : lists.rows.size / slots.piece_length;
  for (const reduce_step step : {reduce_step::one_piece, reduce_step::merge_pieces}) {
    ctx.run(slot_count, [&](std::int64_t slot) {
      const auto position = static_cast<std::uint32_t>((slot + 1) * slots.piece_length - 1);
      const std::uint32_t segment = lists.segment_at(position);
      const segment_pieces pieces{lists[segment], slots.piece_length};
      const std::uint32_t piece = pieces.piece_at(position);
      if (pieces.count() == 1 || pieces.slot(piece) != slot || (step == reduce_step::merge_pieces && piece != 0)) {
        return;
      }
      kernel(job, {step, {segment, segment + 1}, piece, slots});
    });
  }
}

}  // namespace ragged3d::detail::cpu
