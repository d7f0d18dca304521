#pragma once

// Shapes and launches the kernels. cpu/backend.hpp has the contracts of these functions.

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/segments/gpu/invert.cuh"
#include "ragged3d/core/detail/segments/gpu/invert_runs.cuh"
#include "ragged3d/core/detail/segments/gpu/reduce.cuh"
#include "ragged3d/core/detail/validation.cuh"

namespace ragged3d::detail {

template <>
struct list_backend<cuda_context> {
  template <class F>
  struct reduce_scratch {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    std::uint32_t* heads;
    std::byte* slots;

    static reduce_scratch carve(carver& memory, std::int64_t positions, std::int64_t channels) {
      return {memory.take<std::uint32_t>(probe_blocks(positions) * gpu::warp_size),
              memory.take<std::byte>(segment_pieces::bytes_for(positions, slot_bytes<F>(channels), crew_piece_rows))};
    }
  };

  using invert_scratch = gpu::invert_scratch;
  using run_scratch = gpu::run_scratch;

  static status check(const cuda_context& /*ctx*/, const index_list& /*indices*/) { return {}; }
  static status check(const cuda_context& /*ctx*/, const segment_lists& /*lists*/) { return {}; }

  template <class F>
  static status reduce(const cuda_context& ctx, const reduce_job<F>& job, const reduce_scratch<F>& scratch) {
    return with_reduction(job.kind,
                          [&](auto kind) { return launch_reduce<decltype(kind)::value, false>(ctx, job, scratch); });
  }

  template <class F>
  static status weighted_sum(const cuda_context& ctx, const reduce_job<F>& job, const reduce_scratch<F>& scratch) {
    return launch_reduce<reduction::sum, true>(ctx, job, scratch);
  }

  template <class Indices, class Sink>
  static status invert(const cuda_context& ctx, const Indices& indices, const invert_scratch& scratch,
                       const Sink& out) {
    using team = gpu::grid_team;
    constexpr std::uint32_t long_share = 4 * team::block_threads * gpu::entries_per_thread;
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    std::uint32_t blocks = multiprocessors;
    // Fewer blocks meet sooner, and have fewer counts to add up.
    if (greater(indices.size, indices.limit) >= blocks * long_share) {
      RAGGED3D_TRY(gpu::most_sorting_blocks(gpu::invert<Indices, Sink>, multiprocessors, blocks));
    }
    blocks = lesser(blocks, invert_scratch::most_blocks(indices.size, indices.limit));
    return gpu::launch(gpu::invert<Indices, Sink>, {blocks, team::block_threads, gpu::launch_kind::cooperative},
                       ctx.stream(), indices, scratch, out, ctx.flags());
  }

  template <class Indices>
  static status invert_runs(const cuda_context& ctx, const Indices& indices, const run_scratch& scratch,
                            const list_storage& out) {
    gpu::launch_shape shape{};
    RAGGED3D_TRY(gpu::ranking_team::shape_for(greater(indices.size, indices.limit), shape));
    RAGGED3D_TRY(
        gpu::launch(gpu::count_indices<Indices>, shape, ctx.stream(), indices, scratch, out.splits, ctx.flags()));
    return gpu::launch(gpu::list_positions<Indices>, gpu::threads_for(indices.size).early(), ctx.stream(), indices,
                       scratch.ranks, out.rows);
  }

 private:
  /// A piece has at least this many rows for each crew of its warp.
  static constexpr std::uint32_t crew_piece_rows = 2 * gpu::longest_short;

  /// A crew takes several short segments in turn, as far as that leaves so many warps for each multiprocessor.
  static constexpr std::uint32_t least_warps = 192;

  template <reduction Kind, bool Weighted, class F>
  static status launch_reduce(const cuda_context& ctx, const reduce_job<F>& job, const reduce_scratch<F>& scratch) {
    const auto packs = gpu::row_packs<F>::of(job.values.channels, job.values.stride, job.values.data,
                                             job.out.reduced.data, job.out.winners.data);
    const std::uint32_t crew_lanes_log2 = packs.crew_lanes_log2();
    const std::uint32_t warp_crews = gpu::warp_size >> crew_lanes_log2;
    const std::uint32_t tiles = greater(divide_up(packs.count, gpu::warp_size), 1U);
    const std::uint32_t positions = job.lists.rows.size;
    const std::uint32_t longest = lesser(job.lists.longest, positions);
    const std::uint32_t piece_length =
        segment_pieces::length_for(positions, slot_bytes<F>(job.values.channels), crew_piece_rows * warp_crews);
    const std::uint32_t probing =
        longest > gpu::longest_short ? probe_blocks(positions) * gpu::blocks_a_probe<Weighted> : 0;

    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    const std::uint32_t segments = greater(static_cast<std::uint32_t>(job.out.reduced.rows), 1U);
    const std::uint32_t turns = segments / (multiprocessors * least_warps * warp_crews) + 1;
    const std::uint32_t warp_segments = lesser(turns * warp_crews, gpu::warp_size);

    const gpu::reduce_plan<F> plan{job,     packs,         crew_lanes_log2, tiles,         piece_length,
                                   probing, warp_segments, scratch.heads,   scratch.slots, ctx.flags()};
    const std::uint32_t blocks = (probing + divide_up(segments, warp_segments * gpu::reduce_warps)) * tiles;
    RAGGED3D_TRY(
        gpu::launch(gpu::reduce_segments<Kind, Weighted, F>, {blocks, gpu::plain_block_threads}, ctx.stream(), plan));
    if (longest / 2 < piece_length) return {};
    return gpu::launch(gpu::merge_pieces<Kind, F>,
                       {probe_blocks(positions) * tiles, gpu::plain_block_threads, gpu::launch_kind::early},
                       ctx.stream(), plan);
  }

  static std::uint32_t probe_blocks(std::int64_t positions) {
    return static_cast<std::uint32_t>(divide_up<std::int64_t>(positions, gpu::longest_short * gpu::warp_size));
  }

  template <class F>
  static std::int64_t slot_bytes(std::int64_t channels) {
    return divide_up<std::int64_t>(channels, gpu::row_packs<F>::width) * sizeof(gpu::partial_pack<reduction::max, F>);
  }
};

}  // namespace ragged3d::detail
