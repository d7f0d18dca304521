// The segment reduction for one instruction set.

#define RAGGED3D_LANE_FUNCTION RAGGED3D_INLINE
#include "ragged3d/core/detail/segments/accumulators.inl"
#undef RAGGED3D_LANE_FUNCTION

/// `Vectors` vectors of consecutive channels, part of the way through a segment.
template <reduction Kind, class T, std::uint32_t Vectors>
struct channel_tile {
  using lanes = accumulator<Kind, T, reals<T>, ints<T>>;
  static constexpr std::uint32_t width = Vectors * lane_count<T>;

  lanes parts[Vectors];
  std::uint32_t rows;

  RAGGED3D_INLINE void clear() {
#pragma GCC unroll 4
    for (std::uint32_t i = 0; i < Vectors; ++i) parts[i] = lanes::none();
    rows = 0;
  }

  /// How many channels there are from vector i of the tile at `channel` on.
  static RAGGED3D_INLINE std::uint32_t room(const reduce_job<T>& job, std::uint32_t channel, std::uint32_t i) {
    const auto left = static_cast<std::uint32_t>(job.values.channels) - channel;
    return left - lesser(left, i * lane_count<T>);
  }

  template <bool Weighted>
  RAGGED3D_INLINE void include(const reduce_job<T>& job, range positions, std::uint32_t channel, range lookahead) {
    constexpr std::uint32_t prefetch_distance = 12;
    const auto part_of = [&](std::int64_t row) { return job.values.data + row * job.values.stride + channel; };
    const auto row_at = [&](std::uint32_t position) {
      return Weighted ? job.lists.rows.trusted(position) : job.lists.rows[position];
    };
    for (std::uint32_t position = positions.begin; position < positions.end; ++position) {
      const std::int32_t later_row =
          position + prefetch_distance < lookahead.end ? row_at(position + prefetch_distance) : no_index;
      if (later_row != no_index) {
        const T* const later = part_of(later_row);
#pragma GCC unroll 4
        for (std::uint32_t i = 0; i < width; i += 64 / sizeof(T)) __builtin_prefetch(later + i);
      }
      const std::int32_t row = row_at(position);
      if (row == no_index) continue;
      const T* const from = part_of(row);
      const reals<T> weight = broadcast(Weighted && job.weights != nullptr ? job.weights[position] : T{1});
#pragma GCC unroll 4
      for (std::uint32_t i = 0; i < Vectors; ++i) {
        const reals<T> value = load_up_to(from + i * lane_count<T>, room(job, channel, i));
        parts[i].include(Weighted ? multiply(value, weight) : value, broadcast_bits<T>(row));
      }
      ++rows;
    }
  }

  RAGGED3D_INLINE void merge(const channel_tile& other) {
    for (std::uint32_t i = 0; i < Vectors; ++i) parts[i].merge(other.parts[i]);
    rows += other.rows;
  }

  RAGGED3D_INLINE void write(const reduce_job<T>& job, std::uint32_t segment, std::uint32_t channel) const {
#pragma GCC unroll 4
    for (std::uint32_t i = 0; i < Vectors; ++i) {
      const std::int64_t offset = segment * job.values.channels + channel + i * lane_count<T>;
      const std::uint32_t left = room(job, channel, i);
      reals<T> result = parts[i].result();
      if constexpr (Kind == reduction::mean) result = divide(result, broadcast(static_cast<T>(greater(rows, 1U))));
      store_up_to(job.out.reduced.data + offset, result, left);
      if constexpr (Kind == reduction::max) {
        if (job.out.winners.data != nullptr) store_up_to(job.out.winners.data + offset, parts[i].winner, left);
      }
    }
  }
};

/// Reduces the segments that are one piece each, or one piece of another into its slot, or a segment's slots.
template <reduction Kind, bool Weighted, class T, std::uint32_t Vectors>
void reduce_in_tiles(const reduce_job<T> job, const cpu::reduce_task& task) {
  using tile = channel_tile<Kind, T, Vectors>;
  const auto channels = static_cast<std::uint32_t>(job.values.channels);
  const range all_positions{0, job.lists[lesser(task.segments.end, job.lists.count()) - 1].end};
  for (std::uint32_t segment = task.segments.begin; segment < task.segments.end; ++segment) {
    const segment_pieces pieces{job.lists[segment], task.slots.piece_length};
    if (task.step == cpu::reduce_step::whole_segments && pieces.whole.size() / 2 >= pieces.length) continue;
    for (std::uint32_t channel = 0; channel < channels; channel += tile::width) {
      const std::size_t within_slot = channel / tile::width * sizeof(tile);
      tile sums;
      sums.clear();
      if (task.step == cpu::reduce_step::merge_pieces) {
        for (std::uint32_t piece = 0; piece < pieces.count(); ++piece) {
          tile part;
          memcpy(&part, task.slots[pieces.slot(piece)] + within_slot, sizeof(part));
          sums.merge(part);
        }
      } else {
        const bool is_piece = task.step == cpu::reduce_step::one_piece;
        sums.template include<Weighted>(job, is_piece ? pieces[task.piece] : pieces.whole, channel, all_positions);
        if (is_piece) {
          const tile part = sums;
          memcpy(task.slots[pieces.slot(task.piece)] + within_slot, &part, sizeof(part));
          continue;
        }
      }
      sums.write(job, segment, channel);
    }
  }
}

template <reduction Kind, bool Weighted, class T>
void reduce(const reduce_job<T>& job, const cpu::reduce_task& task) {
  if (job.values.channels <= 2 * lane_count<T>) return reduce_in_tiles<Kind, Weighted, T, 1>(job, task);
  reduce_in_tiles<Kind, Weighted, T, 4>(job, task);
}
