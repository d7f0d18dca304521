// The walk of ball query for one instruction set. A packet shares it, and goes to the lowest rows first.

/// The hits of one query, in any order.
class row_buffer {
 public:
  /// The most that one walk finds.
  static constexpr std::uint32_t longest = 96;

  [[nodiscard]] std::uint32_t size() const { return size_; }
  std::int32_t operator[](std::uint32_t i) const { return rows_[i]; }
  void clear() { size_ = 0; }

  /// It must hold no more than twice `longest` before each leaf.
  template <class Ints>
  RAGGED3D_INLINE void append(Ints rows, std::uint32_t lanes) {
    store_up_to(rows_ + size_, compress(rows, lanes), fan_out);
    size_ += static_cast<std::uint32_t>(count_bits(lanes));
  }

  /// Keeps the `count` lowest, in order. For so few, counting each row's lower ones is quicker than any sort that
  /// branches.
  void sort_and_keep(std::uint32_t count) {
    constexpr std::uint32_t lanes = lane_count<float>;
    std::int32_t sorted[capacity];
    store_up_to(rows_ + size_, i32{}, lanes);
    for (std::uint32_t first = 0; first < size_; first += lanes) {
      const auto rows = load<i32>(rows_ + first);
      i32 ranks{};
#pragma GCC unroll 4
      for (std::uint32_t i = 0; i < size_; ++i) ranks = broadcast_bits<float>(rows_[i]) < rows ? ranks + 1 : ranks;
      for (std::uint32_t lane = 0; lane < lesser(size_ - first, lanes); ++lane) sorted[ranks[lane]] = rows[lane];
    }
    size_ = lesser(size_, count);
    memcpy(rows_, sorted, size_ * sizeof(rows_[0]));
  }

 private:
  static constexpr std::uint32_t capacity = 2 * longest + 2 * fan_out;
  std::int32_t rows_[capacity];
  std::uint32_t size_ = 0;
};

/// The visitor of walk().
template <class T>
class lowest_rows {
 public:
  lowest_rows(const search<T>& job, shell<T> hits, const packet<T>& group) : job_(job), hits_(hits), group_(group) {}

  /// Finds, in order, the next `wanted` hits of `lanes`: those above the last that the call before found.
  void find_next(std::uint32_t lanes, std::uint32_t wanted) {
    for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      row_buffer& own = found[lowest_bit(rest)];
      least_rows_[lowest_bit(rest)] = own.size() != 0 ? own[own.size() - 1] + 1 : 0;
      own.clear();
    }
    wanted_ = wanted;
    row_limits_ = broadcast_bits<T>(no_row);
    for_each_item(group_, lanes, *this);
    for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) found[lowest_bit(rest)].sort_and_keep(wanted);
  }

  void operator()(std::uint32_t item, std::uint32_t lanes) { walk(job_.index, job_.index.roots[item], lanes, *this); }

  [[nodiscard]] RAGGED3D_INLINE std::uint32_t near_packet(const node<T>* children, std::uint32_t count,
                                                          std::uint32_t lanes) const {
    return children_near(squared_norm{}, children, count, group_, broadcast_bits<T>(hits_.outer), lanes);
  }

  /// 0 where the node may hold a hit, so that its rows alone decide the order.
  [[nodiscard]] RAGGED3D_INLINE ints<T> gaps(const node<T>& target) const {
    const box<reals<T>> bounds = broadcast(target.bounds);
    const ints<T> least = least_distance(squared_norm{}, bounds, group_.at);
    ints<T> is_near = least < broadcast_bits<T>(hits_.outer);
    if (hits_.inner > 1) {
      is_near &=
          (least == 0) | (greatest_distance(squared_norm{}, bounds, group_.at) >= broadcast_bits<T>(hits_.inner));
    }
    return ~is_near & unreachable<T>();
  }

  [[nodiscard]] RAGGED3D_INLINE std::uint32_t wanting(const node<T>& target, ints<T> gaps) const {
    return lanes_below(gaps, broadcast_bits<T>(1)) & lanes_below(broadcast_bits<T>(target.row_floor()), row_limits_);
  }

  static constexpr bool narrows = true;
  [[nodiscard]] RAGGED3D_INLINE int neediest(std::uint32_t lanes) const { return greatest_lane<T>(row_limits_, lanes); }

  void scan(const node<T>& leaf, std::uint32_t lanes) {
    for (std::uint32_t done = 0; done < leaf.count(); done += lane_count<T>) {
      const auto points = point_lanes<T>::from(job_.index.cloud.points + leaf.first() + done);
      const std::uint32_t in_leaf = low_bits(lesser(leaf.count() - done, lane_count<T>));
      for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        const int lane = lowest_bit(rest);
        const ints<T> distances = distance(squared_norm{}, points.at, broadcast(group_.queries[lane].at));
        const std::uint32_t in_range = lanes_below(points.rows, broadcast_bits<T>(row_limits_[lane])) &
                                       ~lanes_below(points.rows, broadcast_bits<T>(least_rows_[lane]));
        found[lane].append(points.rows,
                           in_leaf & in_range & lanes_below(where_hit(hits_, distances, ints<T>{} - 1), ints<T>{}));
      }
    }
    for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      row_buffer& own = found[lowest_bit(rest)];
      if (own.size() <= 2 * wanted_) continue;
      own.sort_and_keep(wanted_);
      row_limits_[lowest_bit(rest)] = own[wanted_ - 1];
    }
  }

  row_buffer found[lane_count<T>];

 private:
  ints<T> row_limits_{};
  std::int32_t least_rows_[lane_count<T>] = {};
  const search<T>& job_;
  shell<T> hits_;
  const packet<T>& group_;
  std::uint32_t wanted_ = 0;
};

template <class T>
void walk_balls(const search<T>& job, const ball_job<T> balls, range positions) {
  const ball_rows& out = balls.out;
  const std::uint32_t* const starts = job.index.cloud.starts;
  for (std::uint32_t first = positions.begin; first < positions.end; first += lane_count<T>) {
    const packet<T> group(job, first);
    std::uint32_t needy = 0;
    for (std::uint32_t lane = 0; lane < group.size; ++lane) {
      needy |= balls.needs_walk(group.queries[lane].row) ? 1U << lane : 0;
    }

    lowest_rows<T> lists(job, balls.hits, group);
    std::uint32_t found[lane_count<T>] = {};
    for (std::uint32_t open = needy & group.active, done = 0; open != 0 && done < out.k; done += row_buffer::longest) {
      const std::uint32_t wanted = lesser(out.k - done, row_buffer::longest);
      lists.find_next(open, wanted);
      for (std::uint32_t rest = open; rest != 0; rest &= rest - 1) {
        const int lane = lowest_bit(rest);
        const row_buffer& next = lists.found[lane];
        const std::int64_t begin = out.begin(group.queries[lane].row) + done;
        const auto index_base = static_cast<std::int32_t>(job.index_base(group.queries[lane].item));
        for (std::uint32_t i = 0; i < next.size(); ++i) out.indices.store(begin + i, next[i] - index_base);
        found[lane] += next.size();
        open &= next.size() < wanted ? ~(1U << lane) : ~0U;
      }
    }

    for (; needy != 0; needy &= needy - 1) {
      const query<T>& own = group.queries[lowest_bit(needy)];
      const bool is_in_item = first + lowest_bit(needy) < job.queries.starts[job.queries.items];
      const range points = is_in_item ? range{starts[own.item], starts[own.item + 1]} : range{};
      pad_ball(out, own.row, found[lowest_bit(needy)], points, job.index_base(own.item));
    }
  }
}
