// A packet is one vector's worth of consecutive sorted queries, a lane each, that walk the tree together.

template <class T>
RAGGED3D_INLINE xyz<reals<T>> broadcast(const xyz<T>& at) {
  return {broadcast(at.x), broadcast(at.y), broadcast(at.z)};
}

template <class T>
RAGGED3D_INLINE box<reals<T>> broadcast(const box<T>& bounds) {
  return {broadcast(bounds.low), broadcast(bounds.high)};
}

/// One vector's worth of consecutive points, a lane each.
template <class T>
struct point_lanes {
  xyz<reals<T>> at;
  ints<T> rows;

  RAGGED3D_INLINE static point_lanes from(const void* points) {
    const auto* const bytes = static_cast<const unsigned char*>(points);
    const auto a = load<ints<T>>(bytes);
    const auto b = load<ints<T>>(bytes + sizeof(a));
    const auto c = load<ints<T>>(bytes + 2 * sizeof(a));
    const auto d = load<ints<T>>(bytes + 3 * sizeof(a));
    const ints<T> xz[2] = {alternate_lanes<0>(a, b), alternate_lanes<0>(c, d)};
    const ints<T> y_row[2] = {alternate_lanes<1>(a, b), alternate_lanes<1>(c, d)};
    return {{(reals<T>)alternate_lanes<0>(xz[0], xz[1]), (reals<T>)alternate_lanes<0>(y_row[0], y_row[1]),
             (reals<T>)alternate_lanes<1>(xz[0], xz[1])},
            alternate_lanes<1>(y_row[0], y_row[1])};
  }
};

/// The boxes of one vector's worth of consecutive nodes. A node is laid out as two points would be.
template <class T>
RAGGED3D_INLINE box<reals<T>> node_bounds(const node<T>* nodes) {
  static_assert(sizeof(node<T>) == 2 * sizeof(point<T>));
  const auto a = point_lanes<T>::from(nodes);
  const auto b = point_lanes<T>::from(nodes + lane_count<T> / 2);
  return {{(reals<T>)alternate_lanes<0>(bits_of(a.at.x), bits_of(b.at.x)),
           (reals<T>)alternate_lanes<0>(bits_of(a.at.y), bits_of(b.at.y)),
           (reals<T>)alternate_lanes<0>(bits_of(a.at.z), bits_of(b.at.z))},
          {(reals<T>)alternate_lanes<0>(a.rows, b.rows), (reals<T>)alternate_lanes<1>(bits_of(a.at.x), bits_of(b.at.x)),
           (reals<T>)alternate_lanes<1>(bits_of(a.at.y), bits_of(b.at.y))}};
}

template <class T>
struct packet {
  query<T> queries[lane_count<T>];
  xyz<reals<T>> at;
  ints<T> rows;
  box<reals<T>> bounds;  ///< Around the active queries, in every lane.
  std::uint32_t first;   ///< The position of lane 0 in the sorted order.
  std::uint32_t size;    ///< The lanes that have a row of the output.
  std::uint32_t active = 0;
  bool spans_items = false;
  bool has_bad_radius = false;

  packet(const search<T>& job, std::uint32_t start)
      : first(start), size(lesser(lane_count<T>, job.queries.rows - first)) {
    const std::uint32_t end = job.queries.starts[job.queries.items];
    const std::uint32_t item = first < end ? item_of_row(job.queries.starts, job.queries.items, first) : 0;
    const auto points = point_lanes<T>::from(job.queries.points + lesser(first, end));
    if (first < end && first + lane_count<T> <= job.queries.starts[item + 1] && job.rule.radii == nullptr &&
        lanes_below(bits_of(magnitude(points.at.x)), broadcast_bits<T>(infinity_bits<T>)) == low_bits(lane_count<T>)) {
      read_alike(job, item);
    } else {
      read_each(job, item, end);
    }
    // Idle lanes stand where an active one does, so that they are finite and do not widen the box.
    const ints<T> is_active = lane_flags<T>(active);
    const xyz<reals<T>> stand_in = broadcast(queries[active != 0 ? lowest_bit(active) : 0].at);
    at = {is_active ? points.at.x : stand_in.x, is_active ? points.at.y : stand_in.y,
          is_active ? points.at.z : stand_in.z};
    constexpr std::uint32_t all = lane_count<T>;
    bounds = {{-fold_greatest<all>(-at.x), -fold_greatest<all>(-at.y), -fold_greatest<all>(-at.z)},
              {fold_greatest<all>(at.x), fold_greatest<all>(at.y), fold_greatest<all>(at.z)}};
    rows = points.rows;
  }

 private:
  /// The usual case: the queries are all present, in one item, and of one radius.
  RAGGED3D_INLINE void read_alike(const search<T>& job, std::uint32_t item) {
    const point<T>* const points = job.queries.points + first;
    const bits_t<T> bound = bound_of_radius(job.rule.kind, job.rule.radius);
    for (std::uint32_t lane = 0; lane < lane_count<T>; ++lane) {
      queries[lane] = {points[lane].at, static_cast<std::uint32_t>(points[lane].row), item, bound, true, false};
    }
    active = low_bits(lane_count<T>);
  }

  void read_each(const search<T>& job, std::uint32_t item, std::uint32_t end) {
    for (std::uint32_t lane = 0; lane < lane_count<T>; ++lane) {
      const std::uint32_t position = first + lane;
      if (position < end && position >= job.queries.starts[item + 1]) {
        item = item_of_row(job.queries.starts, job.queries.items, position);
        spans_items = true;
      }
      queries[lane] = job.query_at(position, item);
      active |= (queries[lane].is_active ? 1U : 0U) << lane;
      has_bad_radius |= queries[lane].has_bad_radius;
    }
  }
};

/// The waiting child that is nearest to one lane; among equals, the one with the lowest rows.
template <class T>
RAGGED3D_INLINE int nearest_child(const node<T>* children, const ints<T>* gaps, std::uint32_t waiting, int lane) {
  std::uint64_t best = UINT64_MAX;
  for (; waiting != 0; waiting &= waiting - 1) {
    const int child = lowest_bit(waiting);
    const std::uint64_t gap = static_cast<std::uint64_t>(gaps[child][lane]) >> (8 * sizeof(T) - 32);
    best = lesser(best, gap << 32U | children[child].row_floor() | static_cast<std::uint32_t>(child));
  }
  return static_cast<int>(best % fan_out);
}

/// Takes a visitor through the nodes that its lanes want. A visitor has:
///   near_packet(children, count, lanes)   a quick first cull: see children_near()
///   gaps(node)             each lane's least distance to the node, or `unreachable`
///   wanting(node, gaps)    the lanes that the node could still give a neighbour
///   scan(leaf, lanes)
///   narrows                whether scanning changes what the lanes want. If so, also:
///   neediest(lanes)        the lane whose nearest child is visited first
template <class T, class Visitor>
void walk(const tree<T>& index, const node<T>& parent, std::uint32_t lanes, Visitor& visitor) {
  if (parent.is_leaf()) return visitor.scan(parent, lanes);
  const node<T>* const children = index.nodes + parent.first();
  ints<T> gaps[fan_out];
  std::uint32_t waiting = 0;
  for (std::uint32_t near = visitor.near_packet(children, parent.count(), lanes); near != 0; near &= near - 1) {
    const int child = lowest_bit(near);
    gaps[child] = visitor.gaps(children[child]);
    waiting |= ((visitor.wanting(children[child], gaps[child]) & lanes) != 0 ? 1U : 0U) << child;
  }
  while (waiting != 0) {
    int child = lowest_bit(waiting);
    if constexpr (Visitor::narrows) child = nearest_child(children, gaps, waiting, visitor.neediest(lanes));
    walk(index, children[child], visitor.wanting(children[child], gaps[child]) & lanes, visitor);
    waiting &= ~(1U << child);
    if constexpr (Visitor::narrows) {
      for (std::uint32_t rest = waiting; rest != 0; rest &= rest - 1) {
        const int other = lowest_bit(rest);
        waiting ^= ((visitor.wanting(children[other], gaps[other]) & lanes) == 0 ? 1U : 0U) << other;
      }
    }
  }
}

/// Calls search_item(item, its lanes) for each batch item among `lanes`.
template <class T, class SearchItem>
RAGGED3D_INLINE void for_each_item(const packet<T>& group, std::uint32_t lanes, SearchItem& search_item) {
  while (lanes != 0) {
    const std::uint32_t item = group.queries[lowest_bit(lanes)].item;
    std::uint32_t together = lanes;
    for (std::uint32_t lane = 0; group.spans_items && lane < lane_count<T>; ++lane) {
      // In one expression with the shift, GCC 12's undefined-behaviour sanitizer miscompiles this.
      const bool is_elsewhere = group.queries[lane].item != item;
      together &= ~((is_elsewhere ? 1U : 0U) << lane);
    }
    search_item(item, together);
    lanes &= ~together;
  }
}

/// A bit for each child that is within the highest of the bounds of `lanes` from the packet's box. A lane tests each.
template <class T, class Norm>
RAGGED3D_INLINE std::uint32_t children_near(Norm norm, const node<T>* children, std::uint32_t count,
                                            const packet<T>& group, ints<T> bounds, std::uint32_t lanes) {
  const ints<T> highest = fold_greatest<lane_count<T>>(bounds & lane_flags<T>(lanes));
  std::uint32_t too_far = 0;
  for (std::uint32_t first = 0; first < count; first += lane_count<T>) {
    too_far |= lanes_below(highest, least_distance(norm, node_bounds(children + first), group.bounds)) << first;
  }
  return low_bits(count) & ~too_far;
}

/// Above every bound.
template <class T>
RAGGED3D_INLINE ints<T> unreachable() {
  return broadcast_bits<T>(nan_bits<T>);
}

/// Each lane's least distance to a node. Skipping a mass of points that ignore_query_point would drop one by one
/// keeps the search from taking quadratic time.
template <class T, class Norm>
RAGGED3D_INLINE ints<T> gaps_to(Norm norm, const node<T>& target, const packet<T>& group, bool ignore_query_point) {
  const box<reals<T>> bounds = broadcast(target.bounds);
  const ints<T> gaps = least_distance(norm, bounds, group.at);
  return ignore_query_point ? (coincide(bounds, group.at) ? unreachable<T>() : gaps) : gaps;
}

/// As store_up_to(), for indices of either width.
template <class Ints>
RAGGED3D_INLINE void store_indices(index_pointer to, std::int64_t offset, Ints indices, std::uint32_t room) {
  if (to.as_int64() != nullptr) {
    store_up_to(to.as_int64() + offset, indices, room);
  } else {
    store_up_to(to.as_int32() + offset, indices, room);
  }
}

/// Output rows are in the caller's order, so each is a cache miss, which the walk can hide.
template <class T>
RAGGED3D_INLINE void prefetch_row(const neighbor_rows<T>& out, std::uint32_t row) {
  constexpr std::int64_t most = 128;
  const std::int64_t begin = out.begin(row);
  for (std::int64_t offset = begin; offset < begin + lesser(out.length(row), most); offset += 16) {
    if (out.indices.as_int32() != nullptr) __builtin_prefetch(out.indices.as_int32() + offset, 1);
    if (out.indices.as_int64() != nullptr) __builtin_prefetch(out.indices.as_int64() + offset, 1);
    if (out.distances != nullptr) __builtin_prefetch(out.distances + offset, 1);
  }
}
