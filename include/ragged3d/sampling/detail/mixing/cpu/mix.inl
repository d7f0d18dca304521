// Mixing, and the gradient of its weights, for one instruction set.

/// One vector of the channels of a target. `first` is that of source 0, and `room` the channels from there on.
template <bool Weighted, class T>
RAGGED3D_INLINE reals<T> mixed(const cpu::packed_recipe<T>& made_of, std::uint32_t target, const T* first,
                               std::int64_t stride, std::uint32_t room) {
  if constexpr (Weighted) {
    reals<T> sum{};
    for (std::uint32_t entry = target * made_of.k; entry < (target + 1) * made_of.k; ++entry) {
      const std::int32_t source = made_of.indices[entry];
      if (source == no_index) continue;
      sum = add(sum, multiply(load_up_to(first + source * stride, room), broadcast(made_of.weights[entry])));
    }
    return sum;
  } else {
    const std::int32_t source = made_of.indices[target];
    return source == no_index ? reals<T>{} : load_up_to(first + source * stride, room);
  }
}

template <bool Weighted, class T>
void mix_rows(const cpu::packed_recipe<T> made_of, const features_view<T> sources, T* targets, range rows) {
  const auto channels = static_cast<std::uint32_t>(sources.channels);
  for (std::uint32_t target = rows.begin; target < rows.end; ++target) {
    for (std::uint32_t channel = 0; channel < channels; channel += lane_count<T>) {
      const T* const first = sources.rows != 0 ? sources.data + channel : nullptr;
      store_up_to(targets + target * sources.channels + channel,
                  mixed<Weighted>(made_of, target, first, sources.stride, channels - channel), channels - channel);
    }
  }
}

/// The rows of the patch are channels, and its columns are targets.
template <bool Weighted, class T>
void mix_planes(const cpu::packed_recipe<T> made_of, const plane_job<T> job, const cpu::patch part) {
  constexpr std::uint32_t side = square<T>::side;
  const auto first_target = static_cast<std::uint32_t>(part.item * job.targets.rows);
  const auto plane_of = [&](const auto& planes, std::uint32_t channel) {
    return planes.data + (part.item * planes.channels + channel) * planes.rows;
  };
  if (job.transposed.data == nullptr) {
    for (std::uint32_t channel = part.rows.begin; channel < part.rows.end; ++channel) {
      // Sources count from the first item.
      const T* const first = plane_of(job.sources, channel) - part.item * job.sources.rows;
      T* const to = plane_of(job.targets, channel);
      for (std::uint32_t row = part.columns.begin; row < part.columns.end; ++row) {
        to[row] = mixed<Weighted>(made_of, first_target + row, first, 1, 1)[0];
      }
    }
    return;
  }
  for (std::uint32_t channel = part.rows.begin; channel < part.rows.end; channel += side) {
    const T* const first = job.transposed.data + (channel - job.channels.begin);
    const std::uint32_t channels = part.rows.end - channel;
    for (std::uint32_t row = part.columns.begin; row < part.columns.end; row += side) {
      square<T> values;
      for (std::uint32_t lane = 0; lane < side; ++lane) {
        const std::uint32_t target = first_target + lesser(row + lane, part.columns.end - 1);
        values.rows[lane] = bits_of(mixed<Weighted>(made_of, target, first, job.transposed.stride, channels));
      }
      values.transpose();
      values.store(plane_of(job.targets, channel) + row, job.targets.rows, channels, part.columns.end - row);
    }
  }
}

template <class T>
void dots(const cpu::packed_indices indices, std::uint32_t k, const dot_job<T> job, range rows) {
  const auto channels = static_cast<std::uint32_t>(job.targets.channels);
  for (std::uint32_t target = rows.begin; target < rows.end; ++target) {
    for (std::uint32_t entry = target * k; entry < (target + 1) * k; ++entry) {
      const std::int32_t source = indices[entry];
      reals<T> sums{};
      for (std::uint32_t channel = 0; source != no_index && channel < channels; channel += lane_count<T>) {
        const reals<T> of_source =
            load_up_to(job.sources.data + source * job.sources.stride + channel, channels - channel);
        const reals<T> of_target =
            load_up_to(job.targets.data + target * job.targets.stride + channel, channels - channel);
        sums = add(sums, multiply(of_source, of_target));
      }
      job.products[entry] = fold_sum<lane_count<T>>(sums)[0] + (job.adds ? job.products[entry] : T{0});
    }
  }
}
