#pragma once

#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/sampling/detail/cpu/pyramid.hpp"

namespace ragged3d::detail {

template <>
struct farthest_backend<cpu_context> {
  template <class T>
  struct scratch {
    cpu::level<T> points;
    cpu::level<T> boxes;

    static scratch carve(carver& memory, std::int64_t rows, std::int64_t /*items*/) {
      return {cpu::level<T>::carve(memory, rows, true),
              cpu::level<T>::carve(memory, rows / cpu::pyramid<T>::points_per_box, false)};
    }
  };

  /// Fills job.samples from job.cloud, which is sorted.
  template <class T>
  static status sample(const cpu_context& ctx, const farthest_job<T>& job, const scratch<T>& memory) {
    const std::uint32_t items = job.cloud.items;
    if (!is_valid(job.sample_batch, job.samples.size)) return status_of_faults(bad_sample_splits);
    bool starts_are_valid = true;
    for (std::uint32_t item = 0; item < items; ++item) job.given_start(item, starts_are_valid);
    if (!starts_are_valid) return status_of_faults(bad_start);

    for (std::int64_t i = 0; i < job.samples.size; ++i) job.samples.data.store(i, -1);
    for_each_batch_item(ctx, job.cloud.starts, items, /*share=*/1024,
                        [&](std::uint32_t item) { sample_item(ctx.simd(), job, memory, item); });
    return {};
  }

 private:
  template <class T>
  static void sample_item(simd_level simd, const farthest_job<T>& job, const scratch<T>& memory, std::uint32_t item) {
    const range places{item_start(job.sample_batch, job.samples.size, item),
                       item_start(job.sample_batch, job.samples.size, item + 1)};
    if (places.size() == 0) return;
    const cpu::pyramid<T> pyramid(job.cloud.points, job.rows_of(item), memory.points, memory.boxes);
    const auto absorb = RAGGED3D_FOR_LEVEL(simd, absorb<T>);
    bool unheeded = true;
    std::uint32_t row = job.given_start(item, unheeded);
    if (row == no_row) row = pyramid.first_finite_row();
    for (std::uint32_t place = places.begin; place < places.end && row != no_row; ++place) {
      job.samples.data.store(place, static_cast<std::int32_t>(row - job.index_base(item)));
      const claim<T> next = absorb(pyramid, pyramid.top, 0, read_point(job.points, row));
      row = next.reach < 0 ? no_row : next.row;
    }
  }
};

}  // namespace ragged3d::detail
