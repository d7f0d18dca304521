// Mixing, and the gradient of its weights, for one instruction set.

template <bool Weighted, class T>
struct mixed_rows {
  cpu::packed_recipe<T> made_of;
  plain_rows<T> sources;

  [[nodiscard]] RAGGED3D_INLINE reals<T> at(std::uint32_t target, std::uint32_t channel) const {
    if constexpr (Weighted) {
      reals<T> sum{};
      for (std::uint32_t entry = target * made_of.k; entry < (target + 1) * made_of.k; ++entry) {
        const std::int32_t source = made_of.indices[entry];
        if (source != no_index)
          sum = add(sum, multiply(sources.at(source, channel), broadcast(made_of.weights[entry])));
      }
      return sum;
    } else {
      const std::int32_t source = made_of.indices[target];
      return source != no_index ? sources.at(source, channel) : reals<T>{};
    }
  }
};

template <bool Weighted, class T>
void mix_rows(const cpu::packed_recipe<T>& made_of, const features_view<T> sources, T* targets, range rows) {
  const mixed_rows<Weighted, T> mixed{made_of, {sources}};
  const auto channels = static_cast<std::uint32_t>(sources.channels);
  for (std::uint32_t target = rows.begin; target < rows.end; ++target) {
    for (std::uint32_t channel = 0; channel < channels; channel += lane_count<T>) {
      store_up_to(targets + target * sources.channels + channel, mixed.at(target, channel), channels - channel);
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
    for (std::uint32_t row = part.rows.begin; row < part.rows.end; ++row)
      plane[row] = mixed.at(part.item * targets.rows + row, 0)[0];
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
