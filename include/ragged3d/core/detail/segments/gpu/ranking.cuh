#pragma once

// Puts elements in buckets, and finds how many lower elements share each one's bucket: a stable counting sort without
// the sort. Atomics decide only where notes are kept, never a result.
//
// The elements of one warp that share a bucket are a *group*, and their order is that of their lanes. A bucket keeps a
// note of each of its groups, in any order. An element's rank is its rank in its group, plus the sizes of the groups
// from lower warps. Where a bucket has few notes, each element reads them all. Where it has many, they are sorted
// first.
//
// The steps, with the team synchronised between them: clear(), join(), a scan of sums_of(), settle() with file(),
// sort_long_lists() if there are any, and rank().

#include <cstdint>

#include "ragged3d/core/detail/gpu/grid_team.cuh"
#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

struct alignas(16) bucket_sums {
  std::uint32_t buckets;
  std::uint32_t elements;
  std::uint32_t short_notes;
  std::uint32_t long_notes;

  RAGGED3D_DEVICE bucket_sums operator+(const bucket_sums& other) const {
    return {buckets + other.buckets, elements + other.elements, short_notes + other.short_notes,
            long_notes + other.long_notes};
  }
};

using ranking_team = basic_grid_team<bucket_sums>;

inline constexpr std::uint32_t no_bucket = UINT32_MAX;

/// What a scan of bucket_sums keeps, in half the bytes: large inputs are bound by memory. Of the two sums of notes,
/// only the one that the element's own bucket uses comes back right.
struct bucket_marks {
  uint2* marks;
  std::uint32_t* elements;  ///< Optional.

  RAGGED3D_DEVICE void store(std::uint32_t i, const bucket_sums& before, const bucket_sums& own) const {
    marks[i] = {before.buckets, own.long_notes != 0 ? before.long_notes : before.short_notes};
    if (elements != nullptr) elements[i] = before.elements;
  }
  [[nodiscard]] RAGGED3D_DEVICE bucket_sums load(std::uint32_t i) const {
    const uint2 mark = marks[i];
    return {mark.x, elements != nullptr ? elements[i] : 0, mark.y, mark.y};
  }
};

class ranking {
 public:
  struct alignas(8) load {
    std::uint32_t groups;
    std::uint32_t size;
  };

  struct alignas(8) address {
    std::uint32_t notes;  ///< Where they begin.
    std::uint32_t label;  ///< The caller's.
  };

  struct bucket : load {
    address at;
  };

  struct alignas(8) member {
    std::uint32_t bucket;
    /// The element's rank in its group. For the first, which leads it: the groups that joined before it times 64, plus
    /// 31, plus its size.
    std::uint32_t place;

    [[nodiscard]] RAGGED3D_DEVICE bool leads() const { return bucket != no_bucket && place >= warp_size; }
    [[nodiscard]] RAGGED3D_DEVICE std::uint32_t rank_in_group() const { return place >= warp_size ? 0 : place; }
  };

  /// `homes` is a word an element, which rank() no longer needs. `spare` is 16 bytes an element, which the caller may
  /// use until sort_long_lists().
  ranking(carver& memory, std::int64_t elements, std::int64_t buckets, std::uint32_t* homes, void* spare)
      : loads_(memory.take<load>(buckets)),
        addresses_(memory.take<address>(buckets)),
        members_(memory.take<member>(elements)),
        notes_(memory.take<std::uint32_t>(elements + 3)),
        homes_(homes),
        sorted_(static_cast<sorted_note*>(spare)),
        elements_(static_cast<std::uint32_t>(elements)) {}

  [[nodiscard]] RAGGED3D_DEVICE member member_of(std::uint32_t element) const { return load_whole(members_ + element); }
  [[nodiscard]] RAGGED3D_DEVICE load load_of(std::uint32_t number) const { return load_whole(loads_ + number); }
  [[nodiscard]] RAGGED3D_DEVICE bucket operator[](std::uint32_t number) const {
    return {load_of(number), load_whole(addresses_ + number)};
  }

  RAGGED3D_DEVICE void clear(std::uint32_t number) const { loads_[number] = {}; }

  /// `group` must be all the lanes with that bucket, which may be no_bucket. Lane l must hold an element 32 * w + l.
  RAGGED3D_DEVICE member join(std::uint32_t element, std::uint32_t number, std::uint32_t group) const {
    member own{number, rank_among(group)};
    if (number != no_bucket && own.place == 0) {
      const auto one_group = bit_cast<unsigned long long>(load{1, static_cast<std::uint32_t>(__popc(group))});
      const auto before = bit_cast<load>(atomicAdd(reinterpret_cast<unsigned long long*>(loads_ + number), one_group));
      own.place = before.groups * 2 * warp_size + warp_size - 1 + __popc(group);
    }
    return members_[element] = own;
  }

  /// What the scan adds for a bucket, of whose elements at most `cap` count. A single group needs no note.
  [[nodiscard]] RAGGED3D_DEVICE static bucket_sums sums_of(load own, std::uint32_t cap) {
    return {1, lesser(own.size, cap), own.groups > 1 && !is_long(own) ? own.groups : 0, is_long(own) ? own.groups : 0};
  }

  /// `before` is what the scan gave the bucket, and `total` its total.
  RAGGED3D_DEVICE void settle(std::uint32_t number, load own, const bucket_sums& before, const bucket_sums& total,
                              std::uint32_t label) const {
    addresses_[number] = {notes_begin(own, before, total), label};
  }

  /// Notes the group that the element leads. It need not wait for settle().
  RAGGED3D_DEVICE void file(std::uint32_t element, member own, load home, const bucket_sums& before,
                            const bucket_sums& total) const {
    if (home.groups == 1) return;
    const std::uint32_t place = notes_begin(home, before, total) + own.place / (2 * warp_size);
    notes_[place] = warp_of(element) + own.place % warp_size;
    if (is_long(home)) homes_[place] = own.bucket;
  }

  /// Leaves each long list as at most `fan_in` sorted runs.
  RAGGED3D_DEVICE void sort_long_lists(ranking_team& team, std::uint32_t notes) const {
    for (std::uint32_t round = 0;; ++round) {
      bool needs_more = false;
      team.for_each(notes, [&](std::uint32_t place) {
        const bucket home = (*this)[homes_[place]];
        if (round > last_round(home)) return;
        needs_more |= round < last_round(home);
        if (round == 0) return sort_note(home, place);
        merge_note(home, place, round);
      });
      if (!team.any(needs_more)) return;
    }
  }

  /// `home` is the element's bucket.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t rank(std::uint32_t element, member own, const bucket& home) const {
    const range notes{home.at.notes, home.at.notes + home.groups};
    if (home.groups == 1) return own.rank_in_group();
    const tally lower =
        is_long(home) ? search(notes, last_round(home), warp_of(element)) : read_all(notes, warp_of(element));
    return lower.elements + own.rank_in_group();
  }

 private:
  static constexpr std::uint32_t longest_unsorted = 128;
  static constexpr std::uint32_t fan_in = 4;

  /// A note is the first element of its group's warp, plus the group's size less one.
  struct alignas(8) sorted_note {
    std::uint32_t note;
    std::uint32_t elements;  ///< Of its run, up to and including it.
  };

  struct tally {
    std::uint32_t notes;
    std::uint32_t elements;
  };

  RAGGED3D_DEVICE static std::uint32_t warp_of(std::uint32_t note) { return note / warp_size * warp_size; }
  RAGGED3D_DEVICE static std::uint32_t size_of(std::uint32_t note) { return note % warp_size + 1; }
  RAGGED3D_DEVICE static bool is_long(load own) { return own.groups > longest_unsorted; }

  /// The long lists come first.
  RAGGED3D_DEVICE static std::uint32_t notes_begin(load own, const bucket_sums& before, const bucket_sums& total) {
    return is_long(own) ? before.long_notes : total.long_notes + before.short_notes;
  }

  RAGGED3D_DEVICE static std::uint32_t run_length(std::uint32_t round) { return longest_unsorted << (2 * round); }
  RAGGED3D_DEVICE static std::uint32_t last_round(const bucket& home) {
    static_assert(fan_in == 4);
    return static_cast<std::uint32_t>(highest_bit((home.groups - 1) / longest_unsorted)) / 2;
  }
  [[nodiscard]] RAGGED3D_DEVICE sorted_note* sorted_by(std::uint32_t round) const {
    return sorted_ + std::size_t{round % 2} * elements_;
  }

  /// The run that `round` makes of the notes around `place`.
  RAGGED3D_DEVICE static range run_at(const bucket& home, std::uint32_t place, std::uint32_t round) {
    const std::uint32_t begin = home.at.notes + ((place - home.at.notes) & ~(run_length(round) - 1));
    return {begin, lesser(begin + run_length(round), home.at.notes + home.groups)};
  }

  /// What lies below `warp` in unsorted notes.
  [[nodiscard]] RAGGED3D_DEVICE tally read_all(range notes, std::uint32_t warp) const {
    constexpr std::uint32_t in_flight = 4;
    using four = pack<std::uint32_t, 4>;
    tally lower{};
#pragma unroll 1
    for (std::uint32_t first = notes.begin / 4; 4 * first < notes.end; first += in_flight) {
      four loaded[in_flight];
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        loaded[i] = load_whole(reinterpret_cast<const four*>(notes_) + lesser(first + i, (notes.end - 1) / 4));
      }
#pragma unroll
      for (std::uint32_t i = 0; i < 4 * in_flight; ++i) {
        if (i % 4 == 0 && 4 * first + i >= notes.end) break;
        const std::uint32_t note = loaded[i / 4].words[i % 4];
        if (4 * first + i - notes.begin < notes.size() && note < warp) {
          lower = {lower.notes + 1, lower.elements + size_of(note)};
        }
      }
    }
    return lower;
  }

  /// What lies below `warp` in up to `fan_in` runs that `round` has sorted. The searches go in step.
  [[nodiscard]] RAGGED3D_DEVICE tally search(range notes, std::uint32_t round, std::uint32_t warp) const {
    const sorted_note* const sorted = sorted_by(round);
    tally in_run[fan_in] = {};
    for (std::uint32_t step = run_length(round); step > 0; step /= 2) {
#pragma unroll
      for (std::uint32_t run = 0; run < fan_in; ++run) {
        const std::uint32_t tried = in_run[run].notes + step;
        const std::uint32_t place = notes.begin + run * run_length(round) + tried - 1;
        const sorted_note found =
            tried <= run_length(round) && place < notes.end ? sorted[place] : sorted_note{warp, 0};
        if (found.note < warp) in_run[run] = {tried, found.elements};
      }
    }
    tally lower{};
#pragma unroll
    for (const tally& each : in_run) lower = {lower.notes + each.notes, lower.elements + each.elements};
    return lower;
  }

  RAGGED3D_DEVICE void sort_note(const bucket& home, std::uint32_t place) const {
    const range run = run_at(home, place, 0);
    const std::uint32_t note = notes_[place];
    const tally lower = read_all(run, warp_of(note));
    sorted_by(0)[run.begin + lower.notes] = {note, lower.elements + size_of(note)};
  }

  RAGGED3D_DEVICE void merge_note(const bucket& home, std::uint32_t place, std::uint32_t round) const {
    const range run = run_at(home, place, round);
    const std::uint32_t note = sorted_by(round - 1)[place].note;
    const tally lower = search(run, round - 1, warp_of(note));
    sorted_by(round)[run.begin + lower.notes] = {note, lower.elements + size_of(note)};
  }

  load* loads_;
  address* addresses_;
  member* members_;
  std::uint32_t* notes_;
  std::uint32_t* homes_;
  sorted_note* sorted_;
  std::uint32_t elements_;
};

}  // namespace ragged3d::detail::gpu
