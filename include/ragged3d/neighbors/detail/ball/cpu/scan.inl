// The scan of ball query for one instruction set: a lane for each query, and one point after another.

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

/// The scan of one item's `points` for up to a vector of `queries`.
template <class T>
class item_scan {
 public:
  item_scan(const direct_search<T>& job, const ball_job<T>& balls, range points, range queries)
      : source_(job.points), balls_(balls), points_(points), queries_(queries), index_base_(job.index_base(points)) {
    for (std::uint32_t lane = 0; lane < queries.size() && points.size() != 0 && balls.out.k != 0; ++lane) {
      const point<T> own = read_point(job.queries, queries.begin + lane);
      if (!own.is_present()) continue;
      at_.x[lane] = own.at.x;
      at_.y[lane] = own.at.y;
      at_.z[lane] = own.at.z;
      open_ |= 1U << lane;
    }
  }

  /// Returns whether it has answered them all.
  bool run(scan_budget budget) {
    constexpr std::uint32_t probes = 64;
    const bool may_leave = points_.size() > budget.rows;
    const std::uint32_t end = points_.begin + lesser(points_.size(), budget.rows);
    std::uint32_t left = 0;
    for (std::uint32_t first = points_.begin; first < end && open_ != 0; first += stretch) {
      if (may_leave && first == points_.begin + 2 * stretch) {
        const ints<T> low = hits_among(points_.begin, stretch, points_.size() / probes);
        const ints<T> high =
            hits_among(scan_budget::probe_row(points_, stretch, probes), stretch, points_.size() / probes);
        for (std::uint32_t lane = 0; lane < queries_.size(); ++lane) {
          const int hits =
              count_bits(static_cast<std::uint32_t>(low[lane])) + count_bits(static_cast<std::uint32_t>(high[lane]));
          left |= budget.is_promising(hits, probes, balls_.out.k) ? 0 : open_ & 1U << lane;
        }
        open_ &= ~left;
      }
      if (open_ != 0) write(hits_among(first, lesser(points_.end - first, stretch), 1), first - index_base_);
    }
    if (may_leave) left |= open_;

    for (std::uint32_t lane = 0; lane < queries_.size(); ++lane) {
      if ((left >> lane & 1U) != 0) {
        balls_.out.leave_for_walk(queries_.begin + lane);
      } else {
        pad_ball(balls_.out, queries_.begin + lane, found_[lane], points_, index_base_);
      }
    }
    return left == 0;
  }

 private:
  static constexpr std::uint32_t stretch = 32;

  /// In each lane, a bit for each of `count` rows, `step` apart, that is a hit. The distance of a point that is not
  /// finite is infinite or a NaN of either sign, and so as an unsigned number above every bound.
  [[nodiscard]] RAGGED3D_INLINE ints<T> hits_among(std::uint32_t first, std::uint32_t count, std::uint32_t step) const {
    const auto inner = (unsigned_ints<T>)broadcast_bits<T>(balls_.hits.inner);
    const auto outer = (unsigned_ints<T>)broadcast_bits<T>(balls_.hits.outer);
    unsigned_ints<T> hits{};
    for (std::uint32_t i = count; i-- > 0;) {
      const auto apart =
          (unsigned_ints<T>)distance(squared_norm{}, broadcast(read_coordinates(source_, first + i * step)), at_);
      hits += hits;
      hits = (apart - 1 >= inner - 1 ? apart : outer) < outer ? hits + 1 : hits;
    }
    return (ints<T>)hits;
  }

  RAGGED3D_INLINE void write(ints<T> hits, std::uint32_t first_index) {
    const ball_rows out = balls_.out;
    for (std::uint32_t rest = open_ & lanes_below(hits != 0, ints<T>{}); rest != 0; rest &= rest - 1) {
      const int lane = lowest_bit(rest);
      const std::int64_t begin = out.begin(queries_.begin + lane);
      std::uint32_t found = found_[lane];
      for (std::uint32_t done = 0; done < stretch; done += lane_count<float>) {
        const std::uint32_t some = static_cast<std::uint32_t>(hits[lane]) >> done & low_bits(lane_count<float>);
        if (lane_count<float> < 16 && some == 0) continue;  // Wider vectors are too seldom empty for a branch to pay.
        store_indices(out.indices, begin + found, compress((i32)((u32)lane_numbers() + (first_index + done)), some),
                      out.k - found);
        found = lesser(found + count_bits(some), out.k);
      }
      found_[lane] = found;
      open_ &= found == out.k ? ~(1U << lane) : ~0U;
    }
  }

  xyz<reals<T>> at_{};
  points_view<T> source_;
  ball_job<T> balls_;
  range points_;
  range queries_;
  std::uint32_t index_base_;
  std::uint32_t open_ = 0;
  std::uint32_t found_[lane_count<T>] = {};
};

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
    answers &= item_scan<T>(job, balls, points, {row, end}).run(budget);
    row = end;
  }
  return answers;
}
