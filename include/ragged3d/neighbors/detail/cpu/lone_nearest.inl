// The nearest neighbours of a call's only query. A packet would leave all its lanes but one idle, so here they take the
// children of a node instead.

/// To one vector's worth of consecutive points, or nodes.
template <class T, class Norm>
RAGGED3D_INLINE ints<T> distances_to(Norm norm, const xyz<reals<T>>& at, const point<T>* points) {
  return distance(norm, point_lanes<T>::from(points).at, at);
}

template <class T, class Norm>
RAGGED3D_INLINE ints<T> distances_to(Norm norm, const xyz<reals<T>>& at, const node<T>* nodes) {
  return least_distance(norm, node_bounds(nodes), at);
}

/// Gives out the children of a node, be they points or nodes, about in the order of their distances.
template <class T>
class nearest_first {
 public:
  template <class Norm, class Child>
  RAGGED3D_INLINE nearest_first(Norm norm, const xyz<reals<T>>& at, const Child* children, std::uint32_t count)
      : vectors_(divide_up(count, lane_count<T>)) {
    const auto lanes = (ints<T>)(sizeof(T) == 4 ? lane_numbers() : interleave<0>(lane_numbers(), i32{}));
    for (std::uint32_t i = 0; i < vectors_; ++i) {
      const ints<T> numbers = lanes + broadcast_bits<T>(i * lane_count<T>);
      const ints<T> measured = distances_to(norm, at, children + i * lane_count<T>);
      distances_[i] = numbers < broadcast_bits<T>(count) ? measured : unreachable<T>();
      keys_[i] = ~((distances_[i] & ~broadcast_bits<T>(child_mask)) | numbers);
    }
  }

  /// Moves on to the next child. False once no other can be within `bound`.
  RAGGED3D_INLINE bool advance(bits_t<T> bound) {
    ints<T> best = ~unreachable<T>();
    for (std::uint32_t i = 0; i < vectors_; ++i) {
      const ints<T> waiting = keys_[i] < latest_ ? keys_[i] : ~unreachable<T>();
      best = waiting > best ? waiting : best;
    }
    latest_ = fold_greatest<lane_count<T>>(best);
    return latest_key() <= (bound | child_mask);
  }

  [[nodiscard]] RAGGED3D_INLINE std::uint32_t child() const {
    return static_cast<std::uint32_t>(latest_key() & child_mask);
  }
  [[nodiscard]] RAGGED3D_INLINE bits_t<T> distance() const {
    return static_cast<bits_t<T>>(distances_[child() / lane_count<T>][child() % lane_count<T>]);
  }

 private:
  static constexpr bits_t<T> child_mask = fan_out - 1;

  [[nodiscard]] RAGGED3D_INLINE bits_t<T> latest_key() const { return static_cast<bits_t<T>>(~latest_[0]); }

  ints<T> distances_[fan_out / lane_count<T>];
  /// A distance with the child's number in its lowest bits, inverted, so that all are negative and the nearest is the
  /// greatest.
  ints<T> keys_[fan_out / lane_count<T>];
  ints<T> latest_{};
  std::uint32_t vectors_;
};

template <class T, class Norm>
class lone_search {
 public:
  static bool suits(const search<T>& job, const neighbor_rows<T>& out) {
    return job.queries.rows == 1 && out.row_splits == nullptr && out.k <= capacity && !job.rule.filters();
  }

  static void write(const search<T>& job, Norm norm, const neighbor_rows<T>& out) {
    const query<T> asked = job.query_at(0, item_of_row(job.queries.starts, job.queries.items, 0));
    lone_search own(job.index, norm, asked, static_cast<std::uint32_t>(out.k));
    if (asked.is_active && own.length_ != 0) own.visit(job.index.roots[asked.item]);
    const std::uint32_t index_base = job.index_base(asked.item);
    std::uint32_t found = 0;
    for (std::uint32_t rank = 0; rank < own.length_; ++rank) {
      out.store(rank, own.nearest_[rank].row, own.nearest_[rank].distance, index_base);
      found += own.nearest_[rank].row != no_row ? 1 : 0;
    }
    out.store_count(0, found);
  }

 private:
  /// The longest row. Each neighbour is inserted on its own, which longer ones would not repay.
  static constexpr std::int64_t capacity = 32;

  struct neighbor {
    bits_t<T> distance;
    std::uint32_t row;

    [[nodiscard]] RAGGED3D_INLINE bool precedes(const neighbor& other) const {
      return distance + (row < other.row ? 0 : 1) <= other.distance;
    }
  };

  lone_search(const tree<T>& index, Norm norm, const query<T>& asked, std::uint32_t length)
      : at_(broadcast(asked.at)), index_(index), norm_(norm), length_(length) {
    for (std::uint32_t rank = 0; rank < length; ++rank) nearest_[rank] = {asked.bound, no_row};
  }

  [[nodiscard]] RAGGED3D_INLINE const neighbor& worst() const { return nearest_[length_ - 1]; }

  void visit(const node<T>& parent) {
    if (parent.is_leaf()) return scan(parent);
    const node<T>* const children = index_.nodes + parent.first();
    nearest_first<T> order(norm_, at_, children, parent.count());
    while (order.advance(worst().distance)) {
      const node<T>& child = children[order.child()];
      if (neighbor{order.distance(), child.row_floor()}.precedes(worst())) visit(child);
    }
  }

  void scan(const node<T>& leaf) {
    const point<T>* const points = index_.cloud.points + leaf.first();
    nearest_first<T> order(norm_, at_, points, leaf.count());
    while (order.advance(worst().distance)) {
      const neighbor next{order.distance(), static_cast<std::uint32_t>(points[order.child()].row)};
      if (!next.precedes(worst())) continue;
      std::uint32_t rank = length_ - 1;
      for (; rank > 0 && next.precedes(nearest_[rank - 1]); --rank) nearest_[rank] = nearest_[rank - 1];
      nearest_[rank] = next;
    }
  }

  xyz<reals<T>> at_;
  neighbor nearest_[capacity];
  const tree<T>& index_;
  Norm norm_;
  std::uint32_t length_;
};
