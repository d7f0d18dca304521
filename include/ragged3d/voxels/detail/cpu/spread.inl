// The gradient of a reduction, for one instruction set.

template <class T>
void spread(const spread_job<T> job, const std::uint32_t* sizes, range rows) {
  const auto channels = static_cast<std::uint32_t>(job.grad_reduced.channels);
  for (std::uint32_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t owner = job.owners[row];
    T* const to = job.grad_values + std::int64_t{row} * channels;
    for (std::uint32_t channel = 0; channel < channels; channel += lane_count<T>) {
      const std::uint32_t room = channels - channel;
      reals<T> share{};
      if (owner != no_index) {
        share = load_up_to(job.grad_reduced.data + owner * job.grad_reduced.stride + channel, room);
        if (job.kind == reduction::mean) share = divide(share, broadcast(static_cast<T>(sizes[owner])));
        if (job.kind == reduction::max) {
          const ints<T> winners = load_indices_up_to<T>(job.winners + owner * channels + channel, room);
          share = (reals<T>)(bits_of(share) & (winners == broadcast_bits<T>(row)));
        }
      }
      store_up_to(to + channel, share, room);
    }
  }
}
