#pragma once

#include <cstdint>

#include "ragged3d/convolution/detail/cpu/pair_lists.hpp"
#include "ragged3d/convolution/detail/cpu/team.hpp"
#include "ragged3d/convolution/detail/maps.hpp"
#include "ragged3d/core/detail/each.hpp"

namespace ragged3d::detail {

template <>
struct map_backend<cpu_context> {
  using table = cpu::pair_lists;

  /// What it needs beside the bricks.
  struct map_scratch {
    static map_scratch carve(carver& /*memory*/, const map_shape& /*shape*/) { return {}; }
  };
  struct site_scratch {
    static site_scratch carve(carver& /*memory*/) { return {}; }
  };

  /// Builds the finders' indexes, and from them the tables.
  template <class Finders>
  static status build(const cpu_context& ctx, const map_shape& shape, const Finders& finders,
                      const map_scratch& /*scratch*/, const both_ways<table>& tables) {
    cpu::team team(ctx);
    for (int way = 0; way < shape.directions(); ++way) finders.way[way].targets.build(team);
    RAGGED3D_TRY(team.result());
    for (int way = 0; way < shape.directions(); ++way) list_pairs(ctx, finders.way[way], tables.way[way]);
    return {};
  }

  /// Runs maker.count(). Unless `total` is null, it waits for that, and reports what has been flagged.
  template <class Maker>
  static status count_sites(const cpu_context& ctx, const Maker& maker, const site_scratch& /*scratch*/,
                            std::uint32_t* total) {
    cpu::team team(ctx);
    maker.count(team);
    if (total != nullptr && !team.has_failed()) *total = *maker.report;
    return team.result();
  }

 private:
  /// Every bucket has room for its whole block, so one pass is enough.
  template <class Finder>
  static void list_pairs(const cpu_context& ctx, const Finder& finder, const table& lists) {
    *lists.live_rows = finder.targets.table.live_rows();
    for_each_chunk(ctx, lists.blocks(), [finder, lists](std::uint32_t /*block*/, range targets) RAGGED3D_FLATTEN {
      range* const buckets = lists.buckets + lists.bucket_of(targets.begin, 0);
      for (std::uint32_t tap = 0; tap < lists.taps; ++tap) {
        buckets[tap].begin = buckets[tap].end = targets.begin * lists.taps + tap * targets.size();
      }
      for (std::uint32_t target = targets.begin; target < targets.end; ++target) {
        finder.for_each_link(
            target, [&](std::uint32_t tap, std::uint32_t source) { lists.put(buckets[tap].end++, source, target); });
      }
    });
  }
};

}  // namespace ragged3d::detail
