// Taking a sample, for one instruction set.

template <class T>
RAGGED3D_INLINE xyz<reals<T>> load_corners(const xyz<T*>& columns, std::uint32_t first, std::uint32_t room) {
  return {load_up_to(columns.x + first, room), load_up_to(columns.y + first, room),
          load_up_to(columns.z + first, room)};
}

template <class T>
RAGGED3D_INLINE ints<T> all_out() {
  return broadcast_bits<T>(static_cast<bits_t<T>>(out_of_reach));
}

/// The best claim in each lane, of the entries so far.
template <class T>
struct best_claims {
  ints<T> reaches;
  ints<T> rows;

  RAGGED3D_INLINE void include(ints<T> more_reaches, ints<T> more_rows) {
    const ints<T> of_tie = more_rows < rows ? more_rows : rows;
    rows = more_reaches > reaches ? more_rows : more_reaches == reaches ? of_tie : rows;
    reaches = more_reaches > reaches ? more_reaches : reaches;
  }

  [[nodiscard]] RAGGED3D_INLINE claim<T> best() const {
    const ints<T> most = fold_greatest<lane_count<T>>(reaches);
    const ints<T> lowest = ~fold_greatest<lane_count<T>>(~(reaches == most ? rows : broadcast_bits<T>(no_row)));
    return {most[0], static_cast<std::uint32_t>(lowest[0])};
  }
};

/// One vector of a level's claims. The lanes beyond `room` are out.
template <class T>
RAGGED3D_INLINE best_claims<T> load_claims(const cpu::level<T>& entries, std::uint32_t first, std::uint32_t room) {
  const ints<T> reaches = bits_of(load_up_to(reinterpret_cast<const T*>(entries.reaches + first), room));
  return {room >= lane_count<T> ? reaches : reaches | ~lane_flags<T>(low_bits(room)),
          bits_of(load_up_to(reinterpret_cast<const T*>(entries.rows + first), room))};
}

/// Lowers the reaches of a group of points, and returns the best claim among them.
template <class T>
RAGGED3D_INLINE claim<T> absorb_in_points(const cpu::level<T>& points, range group, const point<T>& sample) {
  best_claims<T> found{all_out<T>(), all_out<T>()};
  for (std::uint32_t first = group.begin; first < group.end; first += lane_count<T>) {
    const std::uint32_t room = group.end - first;
    const best_claims<T> own = load_claims(points, first, room);
    const ints<T> apart = distance(squared_norm{}, load_corners(points.low, first, room), broadcast(sample.at));
    const ints<T> reaches = own.rows == broadcast_bits<T>(sample.row) ? all_out<T>()
                            : apart < own.reaches                     ? apart
                                                                      : own.reaches;
    store_up_to(points.reaches + first, reaches, room);
    found.include(reaches, own.rows);
  }
  return found.best();
}

/// As absorb_in_points(), for a group of any level. A box is entered if the sample is nearer than its reach, or if the
/// sample was its claim, which matters where the reach is 0.
template <class T>
claim<T> absorb(const cpu::pyramid<T>& pyramid, int depth, std::uint32_t number, const point<T>& sample) {
  const cpu::level<T>& entries = pyramid.levels[depth];
  const range group = entries.group(number);
  if (depth == 0) return absorb_in_points(entries, group, sample);
  best_claims<T> untouched{all_out<T>(), all_out<T>()};
  std::uint32_t touched = 0;
  for (std::uint32_t first = group.begin; first < group.end; first += lane_count<T>) {
    const std::uint32_t room = group.end - first;
    const best_claims<T> own = load_claims(entries, first, room);
    const box<reals<T>> bounds{load_corners(entries.low, first, room), load_corners(entries.high, first, room)};
    const ints<T> gaps = own.rows == broadcast_bits<T>(sample.row)
                             ? all_out<T>()
                             : least_distance(squared_norm{}, bounds, broadcast(sample.at));
    touched |= lanes_below(gaps, own.reaches) << (first - group.begin);
    untouched.include(gaps < own.reaches ? all_out<T>() : own.reaches, own.rows);
  }
  claim<T> best = untouched.best();
  const cpu::level<T>& below = pyramid.levels[depth - 1];
  for (touched &= low_bits(group.size()); touched != 0; touched &= touched - 1) {
    const std::uint32_t child = group.begin + lowest_bit(touched);
    const claim<T> own =
        depth == 1 ? absorb_in_points(below, below.group(child), sample) : absorb(pyramid, depth - 1, child, sample);
    entries.store(child, own);
    if (own.beats(best)) best = own;
  }
  return best;
}
