#pragma once

// Farthest point sampling in one cooperative launch. An item that fits one contest is sampled whole. A larger one takes
// rounds of three steps:
//  1. Every point absorbs the last round's samples, and is counted in its item's window.
//  2. The points above the window's cut become the candidates.
//  3. A block samples among them for as long as the winner is above the cut. That is exact, because reaches only fall.

#include <cstdint>

#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/sampling/detail/gpu/contest.cuh"
#include "ragged3d/sampling/detail/gpu/teams.cuh"
#include "ragged3d/sampling/detail/gpu/tiles.cuh"

namespace ragged3d::detail::gpu {

template <class T>
struct farthest_scratch {
  grid_team::mailbox mail;
  grid_team::mailboxes of_teams;
  std::uint32_t* sample_starts;
  reach_t<T>* reaches;    ///< For each sorted point of a large item.
  item_round<T>* rounds;  ///< No two large items begin within largest_contest of each other.

  static farthest_scratch carve(carver& memory, std::int64_t rows, std::int64_t items) {
    return {grid_team::mailbox::carve(memory), grid_team::mailboxes::carve(memory),
            memory.take<std::uint32_t>(items + 1), memory.take<reach_t<T>>(rows),
            memory.take<item_round<T>>(rows / largest_contest)};
  }
};

template <class T>
class farthest_sampler {
 public:
  struct shared_storage {
    grid_team::shared_storage team;
    contest_storage<T> winners;
    tile_storage<T> tile;
  };

  RAGGED3D_DEVICE farthest_sampler(const farthest_job<T>& job, const farthest_scratch<T>& scratch,
                                   shared_storage& shared)
      : job_(job),
        scratch_(scratch),
        shared_(shared),
        own_(sampling_team::of_this_block(job.cloud)),
        team_(own_.blocks, scratch.of_teams[own_.blocks], shared.team) {}

  RAGGED3D_DEVICE void run(std::uint32_t* flags) {
    const std::uint32_t base = job_.cloud.starts[own_.items.begin];
    const range share = team_.share(job_.cloud.starts[own_.items.end] - base, grid_team::block_threads);
    positions_ = {base + share.begin, base + share.end};
    if (own_.items.size() != 0) first_rows_ = job_.rows_of(own_.items.begin);
    team_.sync();
    bool starts_are_valid = true;
    for (bool is_first = true;; is_first = false) {
      bool goes_on = false;
      // The shuffle shows the compiler that warps do not diverge here.
      const bool contends = from_lane(threadIdx.x, 0) < contest_threads;
      for (std::uint32_t item = own_.items.begin + (blockIdx.x - own_.blocks.begin); contends && item < own_.items.end;
           item += own_.blocks.size()) {
        if (is_first) goes_on |= begin(item, starts_are_valid);
        if (!is_first && is_large(rows_of(item))) goes_on |= take_candidates(item);
      }
      if (is_first && !starts_are_valid) atomicOr(flags, bad_start);
      if (!team_.any(goes_on)) return;
      for_each_tile(is_first, [&](item_round<T>& round, const progress& now, const member& own) {
        absorb_and_count(round, now, own, scratch_.reaches, shared_.tile);
      });
      team_.sync();
      for_each_tile(false,
                    [&](item_round<T>& round, const progress& now, const member& own) { nominate(round, now, own); });
      team_.sync();
    }
  }

 private:
  using progress = typename item_round<T>::progress;
  using member = tile_member<T>;

  [[nodiscard]] RAGGED3D_DEVICE range rows_of(std::uint32_t item) const {
    return item == own_.items.begin ? first_rows_ : job_.rows_of(item);
  }
  RAGGED3D_DEVICE static bool is_large(range rows) { return rows.size() > largest_contest; }
  [[nodiscard]] RAGGED3D_DEVICE item_round<T>& round_of(range rows) const {
    return scratch_.rounds[rows.begin / largest_contest];
  }
  [[nodiscard]] RAGGED3D_DEVICE range places_of(std::uint32_t item) const {
    return {scratch_.sample_starts[item], scratch_.sample_starts[item + 1]};
  }

  RAGGED3D_DEVICE void store_sample(std::uint32_t item, std::uint32_t place, const point<T>& sample) const {
    job_.samples.data.store(place, static_cast<std::int32_t>(sample.row - job_.index_base(item)));
  }

  /// Takes the item's start, and if it is small all its samples. Returns whether it needs rounds. A first row that is
  /// not finite is no start, and the first finite one then wins by itself.
  RAGGED3D_DEVICE bool begin(std::uint32_t item, bool& start_is_valid) const {
    const range rows = job_.rows_of(item);
    const range places = places_of(item);
    const std::uint32_t given = job_.given_start(item, start_is_valid);
    const bool has_work = rows.size() != 0 && places.size() != 0;
    const point<T> start =
        has_work ? read_point(job_.points, given != no_row ? given : rows.begin) : absent_point<T>(no_row);
    const std::uint32_t taken = start.is_present() ? 1 : 0;
    if (taken != 0 && threadIdx.x == 0) store_sample(item, places.begin, start);
    const bool needs_more = has_work && taken < places.size();
    if (is_large(rows)) {
      if (threadIdx.x == 0) round_of(rows).fresh_samples[0] = start;
      prepare_round(round_of(rows), {window<T>::over_all(), taken, taken, needs_more});
      return needs_more;
    }
    if (!needs_more) return false;
    const auto reach_of = [&](std::uint32_t /*slot*/, const point<T>& p) {
      if (taken == 0) return first_reach(p);
      return p.row == start.row ? out_of_reach : reach_after(first_reach(p), p.at, start.at);
    };
    const auto keep = [&](std::uint32_t i, const point<T>& sample) {
      store_sample(item, places.begin + taken + i, sample);
    };
    contest<T, largest_contest>(shared_.winners, job_.cloud.points + rows.begin, rows.size(), reach_of)
        .run(places.size() - taken, {out_of_reach, 0}, keep);
    return false;
  }

  RAGGED3D_DEVICE static void prepare_round(item_round<T>& round, const progress& next) {
    for (std::uint32_t bin = threadIdx.x; bin < window<T>::bins; bin += contest_threads) {
      round.histogram.counts[bin] = 0;
    }
    if (threadIdx.x != 0) return;
    round.now = next;
    round.candidate_count = 0;
    round.best = {out_of_reach, no_row};
  }

  /// Step 3. Returns whether the item needs another round.
  RAGGED3D_DEVICE bool take_candidates(std::uint32_t item) const {
    item_round<T>& round = round_of(rows_of(item));
    const progress now = load_whole(&round.now);
    const range places = places_of(item);
    const auto cut = window<T>::cut_of(round.histogram);
    const claim<T> best = round.best;
    if (!now.goes_on) return false;
    window<T> next = now.claims.after(cut);
    // Making the contest waits for its warps, so they have all read the round before it is prepared anew.
    contest<T, most_candidates> candidates(
        shared_.winners, round.candidates, cut.points,
        [&](std::uint32_t place, const point<T>& /*p*/) { return round.candidate_reaches[place]; });
    const auto keep = [&](std::uint32_t i, const point<T>& sample) {
      store_sample(item, places.begin + now.taken + i, sample);
      round.fresh_samples[i] = sample;
    };
    std::uint32_t fresh = candidates.run(places.size() - now.taken, next.first_below(), keep);
    if (cut.points == 0 && best.reach >= 0) {
      // The window has missed, but no round goes without a sample, and the next one looks just below it.
      if (threadIdx.x == 0) keep(0, read_point(job_.points, best.row));
      fresh = 1;
      next.ceiling = window<T>::number_of(best);
    }
    const bool goes_on = now.taken + fresh < places.size() && next.ceiling != 0 && best.reach >= 0;
    prepare_round(round, {next, now.taken + fresh, fresh, goes_on});
    return goes_on;
  }

  /// Calls work(round, its progress, member) with the whole block, for each tile of sorted points and each large item
  /// in it that goes on. Only a tile's first and last item can be large. A point is loaded before it is known to be
  /// needed, because each wait here delays the whole round.
  template <class Work>
  RAGGED3D_DEVICE void for_each_tile(bool is_first, const Work& work) const {
    const sorted_cloud<T>& cloud = job_.cloud;
    for (std::uint32_t first = positions_.begin; first < positions_.end; first += grid_team::block_threads) {
      const std::uint32_t last = lesser(first + grid_team::block_threads, positions_.end) - 1;
      const std::uint32_t position = first + threadIdx.x;
      const point<T> own = load_whole(cloud.points + lesser(position, last));
      const reach_t<T> reach = is_first ? first_reach(own) : scratch_.reaches[lesser(position, last)];
      for (std::uint32_t probe = first;; probe = last) {
        const range rows =
            rows_of(own_.items.begin + item_of_row(cloud.starts + own_.items.begin, own_.items.size(), probe));
        if (is_large(rows)) {
          const progress now = load_whole(&round_of(rows).now);
          const bool is_in_item = position - rows.begin < rows.size();
          if (now.goes_on) {
            work(round_of(rows), now, member{position, own, is_in_item ? reach : out_of_reach, is_in_item});
          }
        }
        if (rows.end > last) break;
      }
    }
  }

  const farthest_job<T>& job_;
  const farthest_scratch<T>& scratch_;
  shared_storage& shared_;
  sampling_team own_;
  grid_team team_;
  range positions_{};   ///< This block's share of the sorted points.
  range first_rows_{};  ///< Of the team's first item, which is often its only one, and then costs no load.
};

/// One block a multiprocessor, because a contest needs the registers.
template <class T>
__global__ void __launch_bounds__(grid_team::block_threads, 1)
    sample_farthest(const __grid_constant__ farthest_job<T> job, const __grid_constant__ farthest_scratch<T> scratch,
                    std::uint32_t* const flags) {
  __shared__ typename farthest_sampler<T>::shared_storage shared;
  grid_team all({0, gridDim.x}, scratch.mail, shared.team);
  all.for_each(static_cast<std::uint32_t>(job.samples.size), [&](std::uint32_t i) { job.samples.data.store(i, -1); });
  if (!all.copy_starts(job.sample_batch, job.samples.size, scratch.sample_starts, bad_sample_splits, flags)) return;
  farthest_sampler<T>(job, scratch, shared).run(flags);
}

}  // namespace ragged3d::detail::gpu
