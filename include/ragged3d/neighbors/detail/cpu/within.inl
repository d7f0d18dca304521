// All the points within each query's radius, in the order of the tree. The packet shares the walk; a leaf is then
// measured, a lane for each point, against one query after another.

/// Counts each lane's neighbours.
template <class T>
struct hit_counter {
  std::uint32_t counts[lane_count<T>] = {};

  RAGGED3D_INLINE void take(int lane, std::uint32_t hits, ints<T> /*rows*/, ints<T> /*distances*/) {
    counts[lane] += static_cast<std::uint32_t>(count_bits(hits));
  }
};

/// Appends each lane's neighbours to its row, for as long as the row has room.
template <class T>
class hit_writer {
 public:
  hit_writer(const search<T>& job, const packet<T>& group, const neighbor_rows<T>& out) : out_(out) {
    for (std::uint32_t lane = 0; lane < group.size; ++lane) {
      const query<T>& q = group.queries[lane];
      cursors_[lane] = out.begin(q.row);
      ends_[lane] = cursors_[lane] + out.length(q.row);
      index_bases_[lane] = q.is_active ? job.index_base(q.item) : 0;
      prefetch_row(out, q.row);
      if (ends_[lane] > cursors_[lane]) lanes_with_room_ |= 1U << lane;
    }
  }

  [[nodiscard]] std::uint32_t lanes_with_room() const { return lanes_with_room_; }

  RAGGED3D_INLINE void take(int lane, std::uint32_t hits, ints<T> rows, ints<T> distances) {
    if (lane_count<T> <= 4 && hits == 0) return;  // Wider vectors are too seldom empty for a branch to pay.
    const std::int64_t cursor = cursors_[lane];
    const auto room = static_cast<std::uint32_t>(ends_[lane] - cursor);
    const ints<T> indices = compress(rows, hits) - broadcast_bits<T>(index_bases_[lane]);
    store_indices(out_.indices, cursor, indices, room);
    if (out_.distances != nullptr) store_up_to(out_.distances + cursor, (reals<T>)compress(distances, hits), room);
    cursors_[lane] = cursor + lesser(room, static_cast<std::uint32_t>(count_bits(hits)));
  }

 private:
  neighbor_rows<T> out_;
  std::int64_t cursors_[lane_count<T>] = {};
  std::int64_t ends_[lane_count<T>] = {};
  std::uint32_t index_bases_[lane_count<T>] = {};
  std::uint32_t lanes_with_room_ = 0;
};

template <class T, class Norm, class Sink>
class within_visitor {
 public:
  within_visitor(const search<T>& job, Norm norm, const packet<T>& group, Sink& sink)
      : job_(job), norm_(norm), group_(group), sink_(sink) {
    for (std::uint32_t lane = 0; lane < lane_count<T>; ++lane) {
      limits_[lane] = static_cast<std::make_signed_t<bits_t<T>>>(group.queries[lane].bound + 1);
    }
  }

  [[nodiscard]] RAGGED3D_INLINE std::uint32_t near_packet(const node<T>* children, std::uint32_t count,
                                                          std::uint32_t lanes) const {
    return children_near(norm_, children, count, group_, limits_ - 1, lanes);
  }
  [[nodiscard]] RAGGED3D_INLINE ints<T> gaps(const node<T>& target) const {
    return gaps_to(norm_, target, group_, job_.rule.ignore_query_point);
  }
  [[nodiscard]] RAGGED3D_INLINE std::uint32_t wanting(const node<T>& /*target*/, ints<T> gaps) const {
    return lanes_below(gaps, limits_);
  }
  static constexpr bool narrows = false;

  void operator()(std::uint32_t item, std::uint32_t lanes) { walk(job_.index, job_.index.roots[item], lanes, *this); }

  void scan(const node<T>& leaf, std::uint32_t lanes) {
    const neighbor_rule<T> rule = job_.rule;
    for (std::uint32_t done = 0; done < leaf.count(); done += lane_count<T>) {
      const auto points = point_lanes<T>::from(job_.index.cloud.points + leaf.first() + done);
      const std::uint32_t in_leaf = low_bits(leaf.count() - done);
      for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        const int lane = lowest_bit(rest);
        const query<T>& q = group_.queries[lane];
        const ints<T> distances = distance(norm_, points.at, broadcast(q.at));
        std::uint32_t hits = in_leaf & ~lanes_below(broadcast_bits<T>(q.bound), distances);
        if (rule.exclude_self) hits &= ~lanes_below(points.rows == broadcast_bits<T>(q.row), ints<T>{});
        if (rule.ignore_query_point) hits &= ~lanes_below(coincide(points.at, broadcast(q.at)), ints<T>{});
        sink_.take(lane, hits & low_bits(lane_count<T>), points.rows, distances);
      }
    }
  }

 private:
  ints<T> limits_;
  const search<T>& job_;
  Norm norm_;
  const packet<T>& group_;
  Sink& sink_;
};

/// Sets counts[row] for the queries at `positions`. Returns false if one of their radii is bad.
template <class T, class Norm>
bool count_within(const search<T>& job, Norm norm, range positions, std::uint32_t* counts) {
  bool radii_are_good = true;
  for (std::uint32_t first = positions.begin; first < positions.end; first += lane_count<T>) {
    const packet<T> group(job, first);
    hit_counter<T> counter;
    within_visitor<T, Norm, hit_counter<T>> visitor(job, norm, group, counter);
    for_each_item(group, group.active, visitor);
    for (std::uint32_t lane = 0; lane < group.size; ++lane) counts[group.queries[lane].row] = counter.counts[lane];
    radii_are_good &= !group.has_bad_radius;
  }
  return radii_are_good;
}

template <class T, class Norm>
void write_within(const search<T>& job, Norm norm, range positions, const neighbor_rows<T>& out) {
  for (std::uint32_t first = positions.begin; first < positions.end; first += lane_count<T>) {
    const packet<T> group(job, first);
    hit_writer<T> writer(job, group, out);
    within_visitor<T, Norm, hit_writer<T>> visitor(job, norm, group, writer);
    for_each_item(group, group.active & writer.lanes_with_room(), visitor);
  }
}
