// Mixing, and the gradient of its weights, for one instruction set.

template <bool Weighted, class T>
struct mixed_rows {
  cpu::packed_recipe<T> made_of;
  plain_rows<T> sources;

  /// `Count` vectors of a target's channels. Only one alone may reach past the last channel.
  template <std::uint32_t Count>
  RAGGED3D_INLINE void get(std::uint32_t target, std::uint32_t channel, reals<T> (&mixed)[Count]) const {
    const std::uint32_t k = Weighted ? made_of.k : 1;
#pragma GCC unroll 4
    for (reals<T>& each : mixed) each = reals<T>{};
    for (std::uint32_t entry = target * k; entry < (target + 1) * k; ++entry) {
      const std::int32_t source = made_of.indices[entry];
      if (source == no_index) continue;
      const T* const from = sources.values.data + source * sources.values.stride + channel;
      const reals<T> weight = broadcast(Weighted ? made_of.weights[entry] : T{1});
#pragma GCC unroll 4
      for (std::uint32_t i = 0; i < Count; ++i) {
        const reals<T> value = Count == 1 ? sources.at(source, channel) : load<reals<T>>(from + i * lane_count<T>);
        mixed[i] = Weighted ? add(mixed[i], multiply(value, weight)) : value;
      }
    }
  }

  [[nodiscard]] RAGGED3D_INLINE reals<T> at(std::uint32_t target, std::uint32_t channel) const {
    reals<T> mixed[1];
    get(target, channel, mixed);
    return mixed[0];
  }
};

template <bool Weighted, class T>
void mix_rows(const cpu::packed_recipe<T>& made_of, const features_view<T> sources, T* targets, range rows) {
  constexpr std::uint32_t tile = 4;
  const mixed_rows<Weighted, T> mixed{made_of, {sources}};
  const auto channels = static_cast<std::uint32_t>(sources.channels);
  for (std::uint32_t target = rows.begin; target < rows.end; ++target) {
    T* const to = targets + target * sources.channels;
    std::uint32_t channel = 0;
    for (; channel + tile * lane_count<T> <= channels; channel += tile * lane_count<T>) {
      reals<T> some[tile];
      mixed.get(target, channel, some);
#pragma GCC unroll 4
      for (std::uint32_t i = 0; i < tile; ++i) memcpy(to + channel + i * lane_count<T>, some + i, sizeof(some[i]));
    }
    for (; channel < channels; channel += lane_count<T>) {
      store_up_to(to + channel, mixed.at(target, channel), channels - channel);
    }
  }
}

template <bool Weighted, class T>
void mix_to_planes(const cpu::packed_recipe<T>& made_of, const features_view<T>& sources, const plane_slab<T> targets,
                   const cpu::patch part) {
  fill_planes(mixed_rows<Weighted, T>{made_of, {sources}}, targets, part);
}

/// A plane is a column of packed rows, if it is taken to begin at the first item's.
template <bool Weighted, class T>
void mix_planes(const cpu::packed_recipe<T>& made_of, const plane_slab<const T> sources, const plane_slab<T> targets,
                const cpu::patch part) {
  for (std::uint32_t channel = part.channels.begin; channel < part.channels.end; ++channel) {
    const mixed_rows<Weighted, T> mixed{made_of,
                                        {{sources.plane(part.item, channel) - part.item * sources.rows, 0, 1}}};
    T* const plane = targets.plane(part.item, channel);
    for (std::uint32_t row = part.rows.begin; row < part.rows.end; ++row) {
      plane[row] = mixed.at(part.item * targets.rows + row, 0)[0];
    }
  }
}

template <class T>
void dots(const cpu::packed_indices indices, std::uint32_t k, const dot_job<T> job, range rows) {
  const plain_rows<T> sources{job.sources};
  const plain_rows<T> targets{job.targets};
  for (std::uint32_t target = rows.begin; target < rows.end; ++target) {
    for (std::uint32_t entry = target * k; entry < (target + 1) * k; ++entry) {
      const std::int32_t source = indices[entry];
      reals<T> sums{};
      for (std::uint32_t channel = 0; source != no_index && channel < job.targets.channels; channel += lane_count<T>) {
        sums = add(sums, multiply(sources.at(source, channel), targets.at(target, channel)));
      }
      job.products[entry] = fold_sum<lane_count<T>>(sums)[0] + (job.adds ? job.products[entry] : T{0});
    }
  }
}
