#pragma once

// A set of cells, as a hash table of bricks. Of given sites it is an index, in which a 3x3x3 kernel takes 3.4 lookups
// on average instead of 27. Of all that some sites reach, it is the outputs of a strided convolution.
//
// Each row offers the bricks that it reaches. Some offer of each brick becomes its owner, and the others merge into
// that. Which one changes no result, since bricks are numbered by their lowest offers.
//
// The steps are written once, for a Team: the threads of a CPU or of a cooperative launch. cpu/team.hpp has the
// contract.

#include <cstdint>

#include "ragged3d/convolution/detail/reach.hpp"
#include "ragged3d/core/detail/atomics.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/hashing.hpp"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail {

struct alignas(32) brick {
  site key;
  std::uint32_t base;  ///< For an owner: the cells of all the bricks that are numbered before it.
  std::uint64_t cells;
  std::uint32_t owner;
  std::uint32_t lowest_offer;  ///< For an owner.

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE bool is_at(const site& other) const {
    return ((key.at[0] ^ other.at[0]) | (key.at[1] ^ other.at[1]) | (key.at[2] ^ other.at[2])) == 0;
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE site site_at(std::uint32_t cell) const {
    const auto on_axis = [&](int axis, std::uint32_t place) {
      return key.at[axis] * static_cast<std::int32_t>(brick_side) + static_cast<std::int32_t>(place % brick_side);
    };
    return {{on_axis(0, cell / (brick_side * brick_side)), on_axis(1, cell / brick_side), on_axis(2, cell)}};
  }

  /// How many of its cells come before the one that `bit` stands for.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t rank_of(std::uint64_t bit) const {
    return count_bits64(cells & (bit - 1));
  }
};

/// Each batch item has its own part of the table.
struct brick_table {
  coords_view sites;
  fault if_bad_splits;
  std::uint32_t offers_per_row;
  std::uint32_t* starts;
  std::uint32_t* slots;
  brick* offers;
  std::uint32_t* offer_counts;
  std::uint32_t* sums;

  static brick_table carve(carver& memory, const coords_view& sites, fault if_bad_splits,
                           std::uint32_t offers_per_row) {
    return {sites,
            if_bad_splits,
            offers_per_row,
            memory.take<std::uint32_t>(sites.batch.items() + 1),
            memory.take<std::uint32_t>(sites.rows * (offers_per_row + 1)),
            memory.take<brick>(sites.rows * offers_per_row),
            memory.take<std::uint32_t>(sites.rows),
            memory.take<std::uint32_t>(sites.rows)};
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t items() const {
    return static_cast<std::uint32_t>(sites.batch.items());
  }

  /// The rows that belong to an item, once the table is filled.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t live_rows() const { return starts[items()]; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE range rows_of(std::uint32_t item) const {
    return {starts[item], starts[item + 1]};
  }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t item_of(std::uint32_t row) const {
    return item_of_row(starts, items(), row);
  }

  /// Null if the item, which must have rows, has no such brick.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE const brick* find(range item_rows, const site& key) const {
    for (probe_sequence probes = probes_for(item_rows, key);;) {
      const std::uint32_t owner = slots_of(item_rows.begin)[probes.next()];
      if (owner == probe_sequence::vacant) return nullptr;
      if (offers[owner].is_at(key)) return offers + owner;
    }
  }

  /// Calls visit(the owner) for each brick that `row` is the first to reach.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Visit>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void for_each_opened_by(std::uint32_t row, const Visit& visit) const {
    for (std::uint32_t offer = row * offers_per_row, end = offer + offer_counts[row]; offer < end; ++offer) {
      brick& owner = offers[offers[offer].owner];
      if (owner.lowest_offer == offer) visit(owner);
    }
  }

  /// Enters what the sites reach, and calls check(site, whether its reach was clipped) for each. If the splits are
  /// valid, it then calls finish(for each row, the cells of the bricks that earlier rows opened).
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Team, class Check, class Finish>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void fill(Team& team, const reach& rule, const Check& check,
                                                 const Finish& finish) const {
    const auto all_rows = static_cast<std::uint32_t>(sites.rows);
    const std::uint32_t rows = lesser(item_start(sites.batch, sites.rows, items()), all_rows);
    team.for_each(rows, [&](std::uint32_t row) {
      const site from = site_of(sites, row);
      check(from, make_offers(row, from, rule));
    });
    if (!team.copy_starts(sites.batch, sites.rows, starts, if_bad_splits)) return;
    team.for_each(rows, [&](std::uint32_t row) {
      const range item_rows = rows_of(item_of(row));
      for (std::uint32_t i = 0; i < offer_counts[row]; ++i) enter(item_rows, row * offers_per_row + i);
    });
    team.sync();
    finish(team.scan(rows, sums, [&](std::uint32_t row) {
      std::uint32_t cells = 0;
      for_each_opened_by(row, [&](const brick& opened) { cells += count_bits64(opened.cells); });
      return cells;
    }));
  }

 private:
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t* slots_of(std::uint32_t row) const {
    return slots + row * (offers_per_row + 1);
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE probe_sequence probes_for(range item_rows, const site& key) const {
    return {hash_of<std::uint32_t>(key.at[0], key.at[1], key.at[2], 0), item_rows.size(), offers_per_row + 1};
  }

  /// It also clears the row's share of the slots.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE bool make_offers(std::uint32_t row, const site& from, const reach& rule) const {
    for (std::uint32_t i = 0; i <= offers_per_row; ++i) slots_of(row)[i] = probe_sequence::vacant;
    std::uint32_t offer = row * offers_per_row;
    const bool is_clipped = rule.for_each_brick(from, [&](const brick_reach& part) {
      offers[offer] = {part.brick(), 0, part.cells(), offer, offer};
      ++offer;
    });
    offer_counts[row] = offer - row * offers_per_row;
    return is_clipped;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void enter(range item_rows, std::uint32_t offer) const {
    brick& own = offers[offer];
    for (probe_sequence probes = probes_for(item_rows, own.key);;) {
      std::uint32_t& slot = slots_of(item_rows.begin)[probes.next()];
      std::uint32_t owner = peek(slot);
      if (owner == probe_sequence::vacant) owner = compare_and_swap(slot, probe_sequence::vacant, offer);
      if (owner == probe_sequence::vacant) return;
      if (!offers[owner].is_at(own.key)) continue;
      own.owner = owner;
      set_bits(offers[owner].cells, own.cells);
      return lower_to(offers[owner].lowest_offer, offer);
    }
  }
};

}  // namespace ragged3d::detail
