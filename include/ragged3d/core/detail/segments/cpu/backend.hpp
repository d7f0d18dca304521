#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/segments/cpu/invert.hpp"
#include "ragged3d/core/detail/segments/cpu/reduce.hpp"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail {

template <>
struct list_backend<cpu_context> {
  /// It serves fewer positions and channels too.
  template <class F>
  struct reduce_scratch {
    static_assert(is_coordinate<F>, "features must be float or double on the CPU");
    std::byte* slots;

    static reduce_scratch carve(carver& memory, std::int64_t positions, std::int64_t channels) {
      return {memory.take<std::byte>(segment_pieces::bytes_for(positions, cpu::piece_slots::slot_bytes_for<F>(channels),
                                                               cpu::piece_slots::shortest_piece))};
    }
  };

  struct invert_scratch {
    std::uint32_t* counters;

    static invert_scratch carve(carver& memory, std::int64_t size, std::int64_t limit) {
      return {memory.take<std::uint32_t>(cpu::most_inversion_counters(size, limit))};
    }
  };

  using run_scratch = invert_scratch;

  /// Refuses the caller's indices or lists before anything is written. On CUDA the kernels that read them flag them.
  static status check(const cpu_context& ctx, const index_list& indices) {
    if (indices.data.address() == nullptr) return {};
    std::atomic<bool> all_valid{true};
    for_each_chunk_of_rows(ctx, indices.size, sizeof(std::int32_t), [&](range positions) {
      bool are_valid = true;
      for (std::uint32_t position = positions.begin; position < positions.end; ++position) {
        indices.at(position, are_valid);
      }
      if (!are_valid) all_valid = false;
    });
    return all_valid ? status{} : status_of_faults(indices.if_invalid);
  }

  /// Entries past the last split are never read.
  static status check(const cpu_context& ctx, const segment_lists& lists) {
    if (!is_valid(lists.splits, lists.rows.size)) return status_of_faults(bad_segment_splits);
    index_list listed = lists.rows;
    listed.size = item_start(lists.splits, lists.rows.size, lists.count());
    return check(ctx, listed);
  }

  /// The order of each sum depends only on the segment and on the shapes.
  template <class F>
  static status reduce(const cpu_context& ctx, const reduce_job<F>& job, const reduce_scratch<F>& scratch) {
    const auto kernel = with_reduction(
        job.kind, [&](auto kind) { return RAGGED3D_FOR_LEVEL(ctx.simd(), reduce<decltype(kind)::value, false, F>); });
    cpu::reduce_segments(ctx, kernel, job, scratch.slots);
    return {};
  }

  /// As reduce() for a sum, with each row times the weight at its position. The lists must be a
  /// list_storage that invert() has filled.
  template <class F>
  static status weighted_sum(const cpu_context& ctx, const reduce_job<F>& job, const reduce_scratch<F>& scratch) {
    cpu::reduce_segments(ctx, RAGGED3D_FOR_LEVEL(ctx.simd(), reduce<reduction::sum, true, F>), job, scratch.slots);
    return {};
  }

  /// For each index below indices.limit, lists the positions that hold it, in ascending order. Indices is anything
  /// like an index_list. It fills out.splits, and calls out.put(place in the lists, out.fetch(position)), or past the
  /// last list out.pad(place).
  template <class Indices, class Sink>
  static status invert(const cpu_context& ctx, const Indices& indices, const invert_scratch& scratch, const Sink& out) {
    cpu::invert(ctx, indices, scratch.counters, out);
    return {};
  }

  /// The same, for a list in which equal indices mostly come together, as the voxels of a scan's points do.
  static status invert_runs(const cpu_context& ctx, const index_list& indices, const run_scratch& scratch,
                            const list_storage& out) {
    return invert(ctx, indices, scratch, out);
  }
};

}  // namespace ragged3d::detail
