#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ragged3d/core/detail/segments/cpu/backend.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"
#include "ragged3d/voxels/detail/pooling.hpp"

#define RAGGED3D_SIMD_SOURCE "ragged3d/voxels/detail/cpu/spread.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"

namespace ragged3d::detail {

template <>
struct pooling_backend<cpu_context> {
  /// For each row, the segment that lists it, or -1. A row that is listed twice is bad data.
  static status find_owners(const cpu_context& /*ctx*/, const segment_lists& lists, std::int32_t* owners) {
    std::fill_n(owners, lists.rows.limit, no_index);
    for (std::uint32_t segment = 0; segment < lists.count(); ++segment) {
      const range positions = lists[segment];
      for (std::uint32_t position = positions.begin; position < positions.end; ++position) {
        const std::int32_t row = lists.rows[position];
        if (row != no_index && std::exchange(owners[row], static_cast<std::int32_t>(segment)) != no_index) {
          return status_of_faults(repeated_segment_row);
        }
      }
    }
    return {};
  }

  /// `sizes` is scratch, with a word for each owner.
  template <class F>
  static status spread(const cpu_context& ctx, const spread_job<F>& job, std::uint32_t* sizes) {
    static_assert(is_coordinate<F>, "features must be float or double on the CPU");
    if (job.kind == reduction::mean) {
      std::fill_n(sizes, job.owners.limit, 0);
      for (std::uint32_t row = 0; row < job.owners.size; ++row) {
        if (job.owners[row] != no_index) ++sizes[job.owners[row]];
      }
    }
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), spread<F>);
    for_each_chunk_of_rows(ctx, job.owners.size, (job.grad_reduced.channels + 16) * sizeof(F),
                           [&](range rows) { kernel(job, sizes, rows); });
    return {};
  }

  template <class E>
  static status pad(const cpu_context& ctx, const pad_job<E>& job) {
    const std::int64_t channels = job.out.channels;
    for_each_chunk_of_rows(ctx, job.out.lists, job.out.length * channels * sizeof(E), [&](range segments) {
      for (std::uint32_t segment = segments.begin; segment < segments.end; ++segment) {
        const range positions = job.lists[segment];
        const auto kept = lesser<std::int64_t>(positions.size(), job.out.length);
        E* to = job.out.data + segment * job.out.length * channels;
        for (std::uint32_t position = positions.begin; position < positions.begin + kept; ++position) {
          const std::int32_t row = job.lists.rows[position];
          to = row == no_index ? std::fill_n(to, channels, job.fill)
                               : std::copy_n(job.values.data + row * job.values.stride, channels, to);
        }
        std::fill_n(to, (job.out.length - kept) * channels, job.fill);
      }
    });
    return {};
  }
};

}  // namespace ragged3d::detail
