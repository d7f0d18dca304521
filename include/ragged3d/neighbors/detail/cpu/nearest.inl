// The nearest neighbours of a packet, in order. Each point of a leaf is measured against all the lanes at once.

template <class T, class Norm>
class nearest_visitor {
 public:
  /// `seed` passes from packet to packet: the points of a leaf that was near the last one, and so probably is near
  /// this.
  nearest_visitor(const search<T>& job, Norm norm, const packet<T>& group, range& seed)
      : job_(job), norm_(norm), group_(group), seed_(seed) {}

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
    } else {
      const range of_item{job_.index.cloud.starts[item], job_.index.cloud.starts[item + 1]};
      measured_first_ = of_item.holds(seed_.begin) ? seed_ : range{0, 0};
    }
    measure(measured_first_, lanes);
    awaits_seed_ = true;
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
    if (awaits_seed_) seed_ = points;
    awaits_seed_ = false;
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
    if (length_ <= nearest_lists<T>::short_length) {
      lists_.insert(held_distances_, held_rows_, held);
      held = 0;
      read_worst();
    } else if (held >= batch) {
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
  bool awaits_seed_ = false;
  const search<T>& job_;
  Norm norm_;
  const packet<T>& group_;
  range& seed_;
};

/// The output rows of a packet.
template <class T>
class packet_rows {
 public:
  packet_rows(const search<T>& job, const packet<T>& group, const neighbor_rows<T>& out) : group_(group), out_(out) {
    for (std::uint32_t lane = 0; lane < group.size; ++lane) {
      const query<T>& own = group.queries[lane];
      begins_[lane] = out_.begin(own.row);
      lengths_[lane] = out_.length(own.row);
      index_bases_[lane] = job.index_base(own.item);
      longest_ = greater(longest_, lengths_[lane]);
      lanes_with_room_ |= lengths_[lane] != 0 ? 1U << lane : 0;
      prefetch_row(out_, own.row);
    }
  }

  [[nodiscard]] std::int64_t longest() const { return longest_; }
  [[nodiscard]] std::uint32_t lanes_with_room() const { return lanes_with_room_; }

  /// Writes `lanes`' lists from place `done` of their rows on. Returns those whose list is full, and whose row is not.
  template <class Index>
  std::uint32_t write(Index* indices, const nearest_lists<T>& lists, std::uint32_t length, std::int64_t done,
                      std::uint32_t lanes) {
    constexpr std::uint32_t block = nearest_lists<T>::batch;
    T* const distances = out_.distances;
    const auto bases = load<ints<T>>(index_bases_);
    for (std::uint32_t first = 0; first < length; first += block) {
      const std::uint32_t ranks = lesser(length - first, block);
      ints<T> as_indices[block];
      reals<T> as_distances[block];
      for (std::uint32_t i = 0; i < ranks; ++i) {
        const ints<T> rows = lists.rows(first + i);
        const ints<T> is_missing = rows == broadcast_bits<T>(no_row);
        as_indices[i] = (rows - bases) | is_missing;
        as_distances[i] = (reals<T>)(is_missing ? broadcast_bits<T>(infinity_bits<T>) : lists.distances(first + i));
        found_ += (1 + is_missing) & lane_flags<T>(lanes);
      }
      for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        const int lane = lowest_bit(rest);
        const std::int64_t begin = begins_[lane] + done + first;
        const auto room = lesser<std::int64_t>(lengths_[lane] - done - first, ranks);
        for (std::int64_t i = 0; i < room; ++i) {
          indices[begin + i] = static_cast<Index>(as_indices[i][lane]);
          if (distances != nullptr) distances[begin + i] = as_distances[i][lane];
        }
      }
    }
    if (done + length >= longest_) return 0;
    for (std::uint32_t lane = 0; lane < group_.size; ++lane) {
      if (found_[lane] < done + length || lengths_[lane] <= done + length) lanes &= ~(1U << lane);
    }
    return lanes;
  }

  void finish() const {
    for (std::uint32_t lane = 0; lane < group_.size; ++lane) {
      for (std::int64_t rank = found_[lane]; rank < lengths_[lane]; ++rank) {
        out_.store(begins_[lane] + rank, no_row, 0, 0);
      }
      out_.store_count(group_.queries[lane].row, static_cast<std::uint32_t>(found_[lane]));
    }
  }

 private:
  ints<T> found_{};
  bits_t<T> index_bases_[lane_count<T>] = {};
  std::int64_t begins_[lane_count<T>];
  std::int64_t lengths_[lane_count<T>];
  std::int64_t longest_ = 0;
  std::uint32_t lanes_with_room_ = 0;
  const packet<T>& group_;
  neighbor_rows<T> out_;
};

template <class T, class Norm>
void write_nearest(const search<T>& job, Norm norm, const packet<T>& group, const neighbor_rows<T>& out, range& seed) {
  nearest_visitor<T, Norm> visitor(job, norm, group, seed);
  packet_rows<T> rows(job, group, out);
  std::uint32_t lanes = rows.lanes_with_room() & group.active;
  for (std::int64_t done = 0; lanes != 0; done += nearest_lists<T>::capacity) {
    const auto length =
        static_cast<std::uint32_t>(lesser<std::int64_t>(rows.longest() - done, nearest_lists<T>::capacity));
    const nearest_lists<T>& lists = visitor.find_next(length, lanes);
    lanes = out.indices.as_int64() != nullptr ? rows.write(out.indices.as_int64(), lists, length, done, lanes)
                                              : rows.write(out.indices.as_int32(), lists, length, done, lanes);
  }
  rows.finish();
}

/// Fills the output rows of the queries at `positions` with their nearest neighbours, then padding.
template <class T, class Norm>
void find_nearest(const search<T>& job, Norm norm, range positions, const neighbor_rows<T>& out) {
  if (lone_search<T, Norm>::suits(job, out)) return lone_search<T, Norm>::write(job, norm, out);
  range seed{0, 0};
  for (std::uint32_t first = positions.begin; first < positions.end; first += lane_count<T>) {
    write_nearest(job, norm, packet<T>(job, first), out, seed);
  }
}
