// The scan of ball query for one instruction set: a lane for each query, and one point after another.

/// shell::holds() for a vector: `if_hit` in the lanes whose distance is a hit, and 0 in the others. The distance of a
/// point that is not finite is infinite or a NaN of either sign, and so as an unsigned number above every bound.
template <class T>
RAGGED3D_INLINE ints<T> where_hit(const shell<T>& hits, ints<T> distances, ints<T> if_hit) {
  const auto apart = (unsigned_ints<T>)distances;
  const auto outer = (unsigned_ints<T>)broadcast_bits<T>(hits.outer);
  return (apart - 1 >= (unsigned_ints<T>)broadcast_bits<T>(hits.inner - 1) ? apart : outer) < outer ? if_hit
                                                                                                    : ints<T>{};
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

/// The scan of one item's `points` for some `lanes` of up to a vector of `queries`.
template <class T>
class item_scan {
 public:
  item_scan(const direct_search<T>& job, const ball_job<T>& balls, range points, range queries, std::uint32_t lanes)
      : source_(job.points),
        balls_(balls),
        points_(points),
        queries_(queries),
        index_base_(job.index_base(points)),
        lanes_(lanes) {
    for (std::uint32_t rest = points.size() != 0 && balls.out.k != 0 ? lanes : 0; rest != 0; rest &= rest - 1) {
      const int lane = lowest_bit(rest);
      const point<T> own = read_point(job.queries, queries.begin + lane);
      if (!own.is_present()) continue;
      at_.x[lane] = own.at.x;
      at_.y[lane] = own.at.y;
      at_.z[lane] = own.at.z;
      open_ |= 1U << lane;
    }
  }

  /// Returns how many it has left for the walk.
  int run(scan_budget budget, bool makes_probes) {
    constexpr std::uint32_t probes = 64;
    const bool may_leave = points_.size() > budget.rows;
    const std::uint32_t end = points_.begin + lesser(points_.size(), budget.rows);
    std::uint32_t left = 0;
    for (std::uint32_t first = points_.begin; first < end && open_ != 0; first += stretch) {
      if (may_leave && makes_probes && first == points_.begin + 2 * stretch) {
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

    for (std::uint32_t rest = lanes_; rest != 0; rest &= rest - 1) {
      const int lane = lowest_bit(rest);
      if ((left >> lane & 1U) != 0) {
        balls_.out.leave_for_walk(queries_.begin + lane);
      } else {
        pad_ball(balls_.out, queries_.begin + lane, found_[lane], points_, index_base_);
      }
    }
    return count_bits(left);
  }

 private:
  static constexpr std::uint32_t stretch = 32;

  /// In each lane, a bit for each of `count` rows, `step` apart, that is a hit.
  [[nodiscard]] RAGGED3D_INLINE ints<T> hits_among(std::uint32_t first, std::uint32_t count, std::uint32_t step) const {
    const xyz<reals<T>> from = at_;
    // An axis that the points lack reads a constant 0, which keeps branches out of the loop.
    const T zero = 0;
    const T* const row = source_.data + first * source_.stride;
    const std::int64_t stride = step * source_.stride;
    const xyz<const T*> axes{row, source_.dims > 1 ? row + 1 : &zero, source_.dims > 2 ? row + 2 : &zero};
    const xyz<std::int64_t> strides{stride, source_.dims > 1 ? stride : 0, source_.dims > 2 ? stride : 0};
    ints<T> hits{};
    unsigned_ints<T> bit = unsigned_ints<T>{} + 1;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i, bit += bit) {
      const xyz<T> at{axes.x[i * strides.x], axes.y[i * strides.y], axes.z[i * strides.z]};
      hits |= where_hit(balls_.hits, distance(squared_norm{}, broadcast(at), from), (ints<T>)bit);
    }
    return hits;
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
  std::uint32_t lanes_;
  std::uint32_t open_ = 0;
  std::uint32_t found_[lane_count<T>] = {};
};

/// The splits must be valid. A scan that `resumes` takes only the queries that are marked.
template <class T>
cpu::left_by_scan scan_balls(const direct_search<T>& job, const ball_job<T>& balls, scan_budget budget, bool resumes,
                             range queries) {
  cpu::left_by_scan left{};
  for (std::uint32_t row = queries.begin; row < queries.end;) {
    const item_rows own = item_holding(job.queries.batch, static_cast<std::uint32_t>(job.queries.rows), row);
    const bool is_in_item = own.rows.holds(row);
    const range points =
        is_in_item ? rows_of_item(job.points.batch, static_cast<std::uint32_t>(job.points.rows), own.item) : range{};
    const std::uint32_t end = lesser(lesser(row + lane_count<T>, queries.end), is_in_item ? own.rows.end : queries.end);
    std::uint32_t lanes = low_bits(end - row);
    for (std::uint32_t lane = 0; resumes && lane < end - row; ++lane) {
      lanes ^= balls.out.is_left_for_walk(row + lane) ? 0 : 1U << lane;
    }
    const int of_packet = lanes != 0 ? item_scan<T>(job, balls, points, {row, end}, lanes).run(budget, !resumes) : 0;
    left = {left.queries + of_packet, left.packets + (of_packet != 0 ? 1 : 0)};
    row = end;
  }
  return left;
}
