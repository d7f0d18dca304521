// The nearest neighbours of a packet, in order. Each point of a leaf is measured against all the lanes at once.

template <class T, class Norm>
class nearest_visitor {
 public:
  nearest_visitor(const search<T>& job, Norm norm, const packet<T>& group) : job_(job), norm_(norm), group_(group) {}

  /// Finds the next `length` neighbours of `lanes`: those beyond the last that the call before found.
  const nearest_lists<T>& find_next(std::uint32_t length, std::uint32_t lanes) {
    resumes_ = length_ != 0;
    found_distance_ = worst_distance_;
    found_row_ = worst_row_;
    ints<T> bounds;
    for (std::uint32_t lane = 0; lane < lane_count<T>; ++lane) {
      bounds[lane] =
          ((lanes >> lane) & 1U) != 0 ? static_cast<std::make_signed_t<bits_t<T>>>(group_.queries[lane].bound) : -1;
    }
    length_ = length;
    lists_.reset(length, bounds);
    read_worst();
    for_each_item(group_, lanes, *this);
    merge_rest();
    return lists_;
  }

  void operator()(std::uint32_t item, std::uint32_t lanes) {
    if (job_.queries.points == job_.index.cloud.points) {
      // The queries are the points, so the packet itself gives every lane a good first bound.
      measured_first_ = {group_.first + static_cast<std::uint32_t>(lowest_bit(lanes)),
                         group_.first + static_cast<std::uint32_t>(highest_bit(lanes)) + 1};
      measure(measured_first_, lanes);
    }
    walk(job_.index, job_.index.roots[item], lanes, *this);
  }

  [[nodiscard]] RAGGED3D_INLINE std::uint32_t near_packet(const node<T>* children, std::uint32_t count,
                                                          std::uint32_t lanes) const {
    return children_near(norm_, children, count, group_, worst_distance_, lanes);
  }

  [[nodiscard]] RAGGED3D_INLINE ints<T> gaps(const node<T>& target) const {
    const ints<T> least = gaps_to(norm_, target, group_, job_.rule.ignore_query_point);
    if (!resumes_) return least;
    return greatest_distance(norm_, broadcast(target.bounds), group_.at) < found_distance_ ? unreachable<T>() : least;
  }

  [[nodiscard]] RAGGED3D_INLINE std::uint32_t wanting(const node<T>& target, ints<T> gaps) const {
    return lanes_below(gaps + (broadcast_bits<T>(target.row_floor()) < worst_row_), worst_distance_);
  }

  static constexpr bool narrows = true;

  /// The lane whose list is worst. With any fixed choice, a lane far from the others would scan whole subtrees.
  [[nodiscard]] RAGGED3D_INLINE int neediest(std::uint32_t lanes) const {
    return greatest_lane<T>(worst_distance_, lanes);
  }

  void scan(const node<T>& leaf, std::uint32_t lanes) {
    const range points{leaf.first(), leaf.first() + leaf.count()};
    if (points.begin < measured_first_.begin) measure({points.begin, lesser(points.end, measured_first_.begin)}, lanes);
    if (points.end > measured_first_.end) measure({greater(points.begin, measured_first_.end), points.end}, lanes);
  }

 private:
  static constexpr std::uint32_t batch = nearest_lists<T>::batch;

  void measure(range positions, std::uint32_t lanes) {
    const point<T>* const points = job_.index.cloud.points;
    const bool filters = resumes_ || job_.rule.filters() || group_.spans_items;
    const xyz<reals<T>> at = group_.at;
    const ints<T> limit = worst_distance_ + 1;
    std::uint32_t held = held_;
    for (const point<T>* p = points + positions.begin; p != points + positions.end; ++p) {
      ints<T> distances = distance(norm_, broadcast(p->at), at);
      if (filters) distances = excluded(*p, distances, lanes) ? unreachable<T>() : distances;
      held_distances_[held] = distances;
      held_rows_[held] = static_cast<std::uint32_t>(p->row);
      held += lanes_below(distances, limit) != 0 ? 1 : 0;
    }
    if (held >= batch) {
      for (; held >= batch; held -= batch) lists_.merge(held_distances_ + held - batch, held_rows_ + held - batch);
      read_worst();
    }
    held_ = held;
  }

  [[nodiscard]] RAGGED3D_INLINE ints<T> excluded(const point<T>& p, ints<T> distances, std::uint32_t lanes) const {
    const ints<T> row = broadcast_bits<T>(p.row);
    ints<T> out = ~lane_flags<T>(lanes);
    if (resumes_) out |= ~key_below(found_distance_, found_row_, distances, row);
    if (job_.rule.exclude_self) out |= row == group_.rows;
    if (job_.rule.ignore_query_point) out |= coincide(broadcast(p.at), group_.at);
    return out;
  }

  void merge_rest() {
    if (held_ == 0) return;
    for (std::uint32_t i = held_; i < batch; ++i) {
      held_distances_[i] = unreachable<T>();
      held_rows_[i] = no_row;
    }
    lists_.merge(held_distances_, held_rows_);
    held_ = 0;
    read_worst();
  }

  RAGGED3D_INLINE void read_worst() {
    worst_distance_ = lists_.distances(length_ - 1);
    worst_row_ = lists_.rows(length_ - 1);
  }

  nearest_lists<T> lists_;
  ints<T> worst_distance_{};
  ints<T> worst_row_{};
  ints<T> found_distance_{};
  ints<T> found_row_{};
  /// Points that some lane wants, until there are enough to merge.
  ints<T> held_distances_[batch + fan_out];
  std::uint32_t held_rows_[batch + fan_out];
  range measured_first_{0, 0};
  std::uint32_t held_ = 0;
  std::uint32_t length_ = 0;
  bool resumes_ = false;
  const search<T>& job_;
  Norm norm_;
  const packet<T>& group_;
};

/// Writes the first `length` of a lane's list from `offset` on, and returns how many are real neighbours.
template <class T>
std::uint32_t write_list(const nearest_lists<T>& lists, std::uint32_t lane, std::uint32_t length,
                         const neighbor_rows<T> out, std::int64_t offset, std::uint32_t index_base) {
  std::uint32_t found = 0;
  for (std::uint32_t rank = 0; rank < length; ++rank) {
    const std::uint32_t row = lists.row(rank, lane);
    out.store(offset + rank, row, lists.distance(rank, lane), index_base);
    found += row != no_row ? 1 : 0;
  }
  return found;
}

template <class T, class Norm>
void write_nearest(const search<T>& job, Norm norm, const packet<T>& group, const neighbor_rows<T>& out) {
  std::int64_t lengths[lane_count<T>] = {};
  std::uint32_t found[lane_count<T>] = {};
  nearest_visitor<T, Norm> visitor(job, norm, group);
  for (std::uint32_t lane = 0; lane < group.size; ++lane) {
    lengths[lane] = out.length(group.queries[lane].row);
    prefetch_row(out, group.queries[lane].row);
  }

  for (std::int64_t done = 0;; done += nearest_lists<T>::capacity) {
    // A lane goes on while its row has room and its last list was full.
    std::uint32_t lanes = 0;
    std::int64_t most_room = 0;
    for (std::uint32_t lane = 0; lane < group.size; ++lane) {
      if (!group.queries[lane].is_active || found[lane] < done || lengths[lane] <= done) continue;
      lanes |= 1U << lane;
      most_room = greater(most_room, lengths[lane] - done);
    }
    if (lanes == 0) break;
    const auto length = static_cast<std::uint32_t>(lesser<std::int64_t>(most_room, nearest_lists<T>::capacity));
    const nearest_lists<T>& lists = visitor.find_next(length, lanes);
    for (; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::uint32_t>(lowest_bit(lanes));
      const query<T>& q = group.queries[lane];
      const auto room = static_cast<std::uint32_t>(lesser<std::int64_t>(lengths[lane] - done, length));
      found[lane] += write_list(lists, lane, room, out, out.begin(q.row) + done, job.index_base(q.item));
    }
  }

  for (std::uint32_t lane = 0; lane < group.size; ++lane) {
    const std::uint32_t row = group.queries[lane].row;
    for (std::int64_t rank = found[lane]; rank < lengths[lane]; ++rank) out.store(out.begin(row) + rank, no_row, 0, 0);
    out.store_count(row, found[lane]);
  }
}

/// Fills the output rows of the queries at `positions` with their nearest neighbours, then padding.
template <class T, class Norm>
void find_nearest(const search<T>& job, Norm norm, range positions, const neighbor_rows<T>& out) {
  for (std::uint32_t first = positions.begin; first < positions.end; first += lane_count<T>) {
    write_nearest(job, norm, packet<T>(job, first), out);
  }
}
