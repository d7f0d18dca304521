#pragma once

// A map takes four launches, for both its directions: index the outputs, find each input's outputs, order the targets,
// and write the steps. With two directions a fifth checks the inputs. cpu/maps.hpp has the contracts.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/row_order.cuh"
#include "ragged3d/convolution/detail/gpu/step_table.cuh"
#include "ragged3d/convolution/detail/gpu/team.cuh"
#include "ragged3d/convolution/detail/maps.hpp"
#include "ragged3d/core/detail/gpu/each.cuh"

namespace ragged3d::detail::gpu {

/// The sources of each target, in the rows' own order.
struct found_links {
  std::uint32_t rows;
  tap_summary summary;
  std::uint32_t words;       ///< Of a row's taps.
  std::uint32_t* tap_words;  ///< (rows, words)
  std::uint32_t* summaries;  ///< The same array, if a row has one word.
  std::uint32_t* sources;    ///< (taps, rows). Only those of a row's taps are written.

  static found_links carve(carver& memory, std::int64_t rows, std::uint32_t taps) {
    const std::uint32_t words = divide_up(taps, warp_size);
    auto* const tap_words = memory.take<std::uint32_t>(rows * words);
    return {static_cast<std::uint32_t>(rows),
            {taps},
            words,
            tap_words,
            words == 1 ? tap_words : memory.take<std::uint32_t>(rows),
            memory.take<std::uint32_t>(rows * taps)};
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t& source_of(std::uint32_t row, std::uint32_t tap) const {
    return sources[tap * rows + row];
  }

  RAGGED3D_DEVICE void clear(std::uint32_t row) const {
    summaries[row] = 0;
    for (std::uint32_t i = 0; i < words && words > 1; ++i) tap_words[row * words + i] = 0;
  }

  /// From any thread, once the row is clear. It returns false if the row had that tap already.
  RAGGED3D_DEVICE bool add(std::uint32_t row, std::uint32_t tap, std::uint32_t source) const {
    source_of(row, tap) = source;
    if (words > 1) atomicOr(summaries + row, summary.bit_of(tap));
    return mark(row, tap);
  }

  RAGGED3D_DEVICE bool mark(std::uint32_t row, std::uint32_t tap) const {
    const std::uint32_t bit = 1U << tap % warp_size;
    return (atomicOr(tap_words + row * words + tap / warp_size, bit) & bit) == 0;
  }
};

template <class Finders>
struct map_plan {
  Finders finders;
  both_ways<found_links> found;
  both_ways<step_table> tables;
  std::uint32_t* has_lone_input;  ///< One word.
  std::uint32_t* flags;
};

/// With two directions, the last block checks the inputs' splits.
template <class Finders>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    index_outputs(const __grid_constant__ map_plan<Finders> plan, const grid_team::mailboxes mail,
                  const bool has_both_ways) {
  __shared__ grid_team::shared_storage shared;
  const std::uint32_t indexers = gridDim.x - (has_both_ways ? 1 : 0);
  const int way = blockIdx.x < indexers ? 0 : 1;
  const range blocks = way == 0 ? range{0, indexers} : range{indexers, gridDim.x};
  brick_team team(blocks, mail[blocks], shared, plan.flags);
  const site_index& own = plan.finders.way[way].targets;
  if (way == 0) {
    if (has_both_ways) {
      team.for_each(plan.found.way[0].rows, [&](std::uint32_t row) { plan.found.way[0].clear(row); });
    }
    own.build(team);
  } else {
    team.copy_starts(own.table.sites.batch, own.table.sites.rows, own.table.starts, own.table.if_bad_splits);
    *plan.has_lone_input = 0;
  }
}

/// A thread for each target of the last direction. With two directions it enters each pair in the other too, where
/// duplicate inputs then meet.
template <bool HasBoth, class Finders>
__global__ void find_links(const __grid_constant__ map_plan<Finders> plan) {
  await_previous_kernel();
  const link_finder& finder = plan.finders.way[HasBoth ? 1 : 0];
  const found_links& found = plan.found.way[HasBoth ? 1 : 0];
  const std::uint32_t target = thread_number();
  if (target < 2) *plan.tables.way[target].targets.live_rows = plan.finders.way[target].targets.table.live_rows();
  if (target >= finder.rows()) return;
  if (found.words > 1) found.clear(target);
  std::uint32_t summary = 0;
  bool is_unique = true;
  finder.for_each_link(target, [&](std::uint32_t tap, std::uint32_t source) {
    found.source_of(target, tap) = source;
    summary |= found.summary.bit_of(tap);
    if (found.words > 1) found.mark(target, tap);
    if (HasBoth) is_unique &= plan.found.way[0].add(source, tap, target);
  });
  found.summaries[target] = summary;
  if (!is_unique) atomicOr(plan.flags, repeated_site);
  if (HasBoth && summary == 0 && target < finder.targets.table.live_rows()) *plan.has_lone_input = 1;
}

/// Inputs that reach no output may be duplicates too, which only an index of their own can tell.
template <class Finders>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    check_lone_inputs(const __grid_constant__ map_plan<Finders> plan, const grid_team::mailboxes mail) {
  __shared__ grid_team::shared_storage shared;
  if (*plan.has_lone_input == 0) return;
  brick_team team({0, gridDim.x}, mail.all, shared, plan.flags);
  plan.finders.way[1].targets.build(team);
}

/// A block for each tile, and then for each of the way back.
template <class Finders>
__global__ void write_steps(const __grid_constant__ map_plan<Finders> plan) {
  __shared__ std::uint32_t taps_of_groups[step_table::tile_groups];
  await_previous_kernel();
  const std::uint32_t forward_tiles = plan.tables.way[0].tiles();
  const int way = blockIdx.x < forward_tiles ? 0 : 1;
  const step_table& table = plan.tables.way[way];
  const found_links& found = plan.found.way[way];
  const std::uint32_t tile = blockIdx.x - way * forward_tiles;
  const std::uint32_t slot = tile * step_table::tile_rows + threadIdx.x;
  const std::uint32_t group = slot / warp_size;
  const std::uint32_t row = table.targets.row_in(slot);
  for (std::uint32_t word = 0; word < found.words; ++word) {
    const std::uint32_t first_tap = word * warp_size;
    const std::uint32_t own_taps = row < table.targets.rows ? found.tap_words[row * found.words + word] : 0;
    const std::uint32_t group_taps = warp_or(own_taps);
    if (lane_id() == 0) taps_of_groups[threadIdx.x / warp_size] = group_taps;
    __syncthreads();
    // Each lane answers for one tap.
    std::uint32_t groups = 0;
    std::uint32_t lanes = 0;
    for (std::uint32_t i = 0; i < step_table::tile_groups; ++i) groups |= has_lane(taps_of_groups[i]) ? 1U << i : 0;
    __syncthreads();

    const auto source_at = [&](std::uint32_t i) {
      return (own_taps >> i & 1U) != 0 ? static_cast<std::int32_t>(found.source_of(row, first_tap + i)) : no_index;
    };
    for_each_loaded(ballot(groups != 0), source_at, [&](std::uint32_t i, std::int32_t source) {
      table.own_source(group, first_tap + i) = source;
      const std::uint32_t with_source = ballot(source != no_index);
      if (lane_id() == i) lanes = with_source;
    });
    const std::uint32_t own_tap = first_tap + lane_id();
    if (own_tap >= table.taps) continue;
    table.lanes[group * table.taps + own_tap] = lanes;
    if (threadIdx.x < warp_size) table.group_sets[tile * table.taps + own_tap] = static_cast<std::uint8_t>(groups);
  }
}

template <class Maker>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    count_sites(const __grid_constant__ Maker maker, const grid_team::mailbox mail, std::uint32_t* const flags) {
  __shared__ grid_team::shared_storage shared;
  brick_team team({0, gridDim.x}, mail, shared, flags);
  maker.count(team);
  // So that the host learns every block's flags by the same copy.
  team.sync();
  if (team.is_first_thread()) maker.report[1] = atomicOr(flags, 0);
}

}  // namespace ragged3d::detail::gpu

namespace ragged3d::detail {

template <>
struct map_backend<cuda_context> {
  using table = gpu::step_table;

  struct map_scratch {
    gpu::grid_team::mailboxes mail;
    both_ways<gpu::found_links> found;
    gpu::order_scratch for_order;
    std::uint32_t* has_lone_input;

    static map_scratch carve(carver& memory, const map_shape& shape) {
      return {gpu::grid_team::mailboxes::carve(memory), carve_both_ways<gpu::found_links>(memory, shape),
              gpu::order_scratch::carve(memory, std::int64_t{shape.outputs} + backward_rows(shape)),
              memory.take<std::uint32_t>(1)};
    }
  };

  using site_scratch = gpu::grid_team::mailbox;

  template <class Finders>
  static status build(const cuda_context& ctx, const map_shape& shape, const Finders& finders,
                      const map_scratch& scratch, const both_ways<table>& tables) {
    using namespace gpu;
    const map_plan<Finders> plan{finders, scratch.found, tables, scratch.has_lone_input, ctx.flags()};
    RAGGED3D_TRY(find_all_links(ctx, shape, plan, scratch.mail));
    if (table::is_ordered(shape.taps)) {
      const auto rows_of = [&](int way, std::uint32_t rows) {
        return rows_to_order::of(rows, shape.taps, scratch.found.way[way].summaries, tables.way[way].targets.order);
      };
      const order_job job{{rows_of(0, shape.outputs), rows_of(1, backward_rows(shape))}, {shape.taps}};
      RAGGED3D_TRY(launch_order_rows<dependent<order_job, Finders>>(ctx, job, scratch.for_order));
    }
    const std::uint32_t tiles = tables.way[0].tiles() + (shape.is_submanifold ? 0 : tables.way[1].tiles());
    return launch(write_steps<Finders>, {tiles, step_table::tile_rows, launch_kind::early}, ctx.stream(), plan);
  }

  template <class Maker>
  static status count_sites(const cuda_context& ctx, const Maker& maker, const site_scratch& mail,
                            std::uint32_t* total) {
    gpu::launch_shape shape{};
    RAGGED3D_TRY(gpu::grid_team::shape_for(static_cast<std::uint32_t>(maker.table.sites.rows), shape));
    RAGGED3D_TRY(gpu::launch(gpu::count_sites<Maker>, shape, ctx.stream(), maker, mail, ctx.flags()));
    if (total == nullptr) return {};
    uint2 report{};
    RAGGED3D_TRY(gpu::read_and_wait(ctx.stream(), reinterpret_cast<const uint2*>(maker.report), report));
    *total = report.x;
    return gpu::report_and_clear(ctx.stream(), ctx.flags(), report.y);
  }

 private:
  static std::uint32_t backward_rows(const map_shape& shape) { return shape.is_submanifold ? 0 : shape.inputs; }

  template <class Finders>
  static status find_all_links(const cuda_context& ctx, const map_shape& shape, const gpu::map_plan<Finders>& plan,
                               const gpu::grid_team::mailboxes& mail) {
    using namespace gpu;
    launch_shape teams{};
    RAGGED3D_TRY(grid_team::shape_for(shape.outputs, teams));
    if (!shape.is_submanifold) teams.blocks = greater(teams.blocks, 2U);
    RAGGED3D_TRY(launch(index_outputs<Finders>, teams, ctx.stream(), plan, mail, !shape.is_submanifold));

    // With no rows it still needs threads, to say so.
    const launch_shape by_input = threads_for(greater(shape.inputs, 1U)).early();
    if (shape.is_submanifold) return launch(find_links<false, Finders>, by_input, ctx.stream(), plan);
    RAGGED3D_TRY(launch(find_links<true, Finders>, by_input, ctx.stream(), plan));
    RAGGED3D_TRY(grid_team::shape_for(shape.inputs, teams));
    return launch(check_lone_inputs<Finders>, teams, ctx.stream(), plan, mail);
  }
};

}  // namespace ragged3d::detail
