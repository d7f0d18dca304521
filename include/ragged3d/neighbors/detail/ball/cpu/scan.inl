// The scan of ball query for one instruction set: a lane for each query, and one point after another.

/// The lanes whose distance is a hit.
template <class T>
RAGGED3D_INLINE std::uint32_t lanes_in(const shell<T>& hits, ints<T> distances) {
  const std::uint32_t within = lanes_below(distances, broadcast_bits<T>(hits.outer));
  if (hits.inner == 1) return within;
  return within & ~(lanes_below(distances, broadcast_bits<T>(hits.inner)) & lanes_below(ints<T>{}, distances));
}

/// Finishes a row that has `found` hits, among the item's `points`.
RAGGED3D_INLINE void pad_ball(const ball_rows& out, std::uint32_t row, std::uint32_t found, range points,
                              std::uint32_t index_base) {
  const std::int64_t begin = out.begin(row);
  const std::uint32_t first =
      found != 0 ? static_cast<std::uint32_t>(const_index_pointer(out.indices).load(begin)) + index_base
                 : first_of(points);
  const std::int32_t padding = out.padding(first, index_base);
  for (std::uint32_t i = found; i < out.k; ++i) out.indices.store(begin + i, padding);
  out.store_count(row, found);
}

/// Scans `points` for up to a vector of `queries`. Returns whether it has answered them all.
template <class T>
bool scan_item(const direct_search<T>& job, const ball_job<T> balls, scan_budget budget, range points, range queries) {
  constexpr std::uint32_t stretch = 64;
  const ball_rows& out = balls.out;
  const points_view<T> source = job.points;
  const std::uint32_t index_base = job.origin == index_origin::item ? points.begin : 0;
  xyz<reals<T>> at{};
  std::uint32_t open = 0;
  for (std::uint32_t lane = 0; lane < queries.size() && points.size() != 0 && out.k != 0; ++lane) {
    const point<T> own = read_point(job.queries, queries.begin + lane);
    if (!own.is_present()) continue;
    at.x[lane] = own.at.x;
    at.y[lane] = own.at.y;
    at.z[lane] = own.at.z;
    open |= 1U << lane;
  }

  std::uint32_t found[lane_count<T>] = {};
  std::uint32_t left = 0;
  for (std::uint32_t first = points.begin; first < points.end && open != 0; first += stretch) {
    // A bit for each row that is a hit. Gathering them needs no branch.
    const std::uint32_t size = lesser(points.end - first, stretch);
    ints<T> hits[stretch / 32] = {};
    for (std::uint32_t word = 0; word < stretch / 32; ++word) {
      ints<T> bits{};
      for (std::uint32_t i = 32 * word; i < lesser(size, 32 * word + 32); ++i) {
        const xyz<T> p = read_point(source, first + i).at;
        bits |= lane_flags<T>(lanes_in(balls.hits, distance(squared_norm{}, broadcast(p), at))) &
                broadcast_bits<T>(1U << (i % 32));
      }
      hits[word] = bits;
    }
    for (std::uint32_t rest = open; rest != 0; rest &= rest - 1) {
      const int lane = lowest_bit(rest);
      const std::int64_t begin = out.begin(queries.begin + lane);
      std::uint32_t count = found[lane];
      for (std::uint32_t word = 0; word < stretch / 32; ++word) {
        for (auto bits = static_cast<std::uint32_t>(hits[word][lane]); bits != 0 && count < out.k; bits &= bits - 1) {
          out.indices.store(begin + count++,
                            static_cast<std::int32_t>(first + 32 * word + lowest_bit(bits) - index_base));
        }
      }
      found[lane] = count;
      const bool is_spent = count < out.k && budget.is_spent(points.size(), first + size - points.begin, count, out.k);
      left |= is_spent ? 1U << lane : 0;
      open &= count == out.k || is_spent ? ~(1U << lane) : ~0U;
    }
  }

  for (std::uint32_t lane = 0; lane < queries.size(); ++lane) {
    if ((left >> lane & 1U) != 0) {
      out.leave_for_walk(queries.begin + lane);
    } else {
      pad_ball(out, queries.begin + lane, found[lane], points, index_base);
    }
  }
  return left == 0;
}

/// The splits must be valid. Returns whether it has answered all the `queries`.
template <class T>
bool scan_balls(const direct_search<T>& job, const ball_job<T>& balls, scan_budget budget, range queries) {
  bool answers = true;
  for (std::uint32_t row = queries.begin; row < queries.end;) {
    const item_rows own = item_holding(job.queries.batch, static_cast<std::uint32_t>(job.queries.rows), row);
    const bool is_in_item = own.rows.holds(row);
    const range points =
        is_in_item ? rows_of_item(job.points.batch, static_cast<std::uint32_t>(job.points.rows), own.item) : range{};
    const std::uint32_t end = lesser(lesser(row + lane_count<T>, queries.end), is_in_item ? own.rows.end : queries.end);
    answers &= scan_item(job, balls, budget, points, {row, end});
    row = end;
  }
  return answers;
}
