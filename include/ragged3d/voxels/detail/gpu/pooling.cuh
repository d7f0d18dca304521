#pragma once

// The gradient of a reduction, and padding. cpu/pooling.hpp has the contracts of the back end's functions.

#include <cstdint>

#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/core/detail/segments/gpu/backend.cuh"
#include "ragged3d/voxels/detail/pooling.hpp"

namespace ragged3d::detail::gpu {

/// Flags bad splits, with a thread for each segment.
RAGGED3D_DEVICE void check_segment(const segment_lists& lists, std::uint32_t segment, std::uint32_t* flags) {
  bool are_valid = true;
  lists.positions(segment, are_valid);
  if (!are_valid) atomicOr(flags, bad_segment_splits);
}

/// A thread for each position and each segment. `owners` must be all -1.
template <class Lists>
__global__ void find_owners(const Lists lists, std::int32_t* const owners, std::uint32_t* const flags) {
  const std::uint32_t position = thread_number();
  check_segment(lists, position, flags);
  const std::uint32_t segment = lists.segment_at(position);
  const range positions = lists[segment];
  if (position - positions.begin >= positions.size()) return;
  bool is_valid = true;
  const std::int32_t row = lists.rows.at(position, is_valid);
  if (!is_valid) atomicOr(flags, lists.rows.if_invalid);
  if (row != no_index && atomicExch(owners + row, static_cast<std::int32_t>(segment)) != no_index) {
    atomicOr(flags, repeated_segment_row);
  }
}

/// `sizes` must be all 0.
template <class Indices>
__global__ void count_owned(const Indices owners, std::uint32_t* const sizes) {
  const std::int32_t owner = thread_number() < owners.size ? owners[thread_number()] : no_index;
  const std::uint32_t group = lanes_with(owner);
  if (owner != no_index && rank_among(group) == 0) atomicAdd(sizes + owner, __popc(group));
}

template <reduction Kind, class F>
__global__ void __launch_bounds__(plain_block_threads, 3)
    spread(const __grid_constant__ spread_job<F> job, const row_packs<F> layout, const row_tiling tiling,
           const std::uint32_t* const sizes, std::uint32_t* const flags) {
  constexpr int width = row_packs<F>::width;
  struct of_owner {
    pack<F, width> gradient;
    pack<std::int32_t, width> winners;
    std::uint32_t size;
  };
  bool are_valid = true;
  const auto owner_of = [&](std::int64_t row) { return job.owners.at(static_cast<std::uint32_t>(row), are_valid); };
  layout.specialize([&](const row_packs<F>& packs) {
    const auto load = [&](std::int32_t owner, std::uint32_t number) {
      of_owner loaded{{}, {}, 1};
      if (owner == no_index) return loaded;
      loaded.gradient = packs.load(job.grad_reduced.data + owner * job.grad_reduced.stride, number);
      if (Kind == reduction::max) {
        loaded.winners = packs.load(job.winners + std::int64_t{owner} * packs.channels, number);
      }
      if (Kind == reduction::mean) loaded.size = sizes[owner];
      return loaded;
    };
    const auto store = [&](std::int64_t row, std::uint32_t number, const of_owner& loaded) {
      const auto share = [&](int i) {
        if (Kind == reduction::mean) return mean_of<F>(widen(loaded.gradient[i]), loaded.size);
        return Kind == reduction::sum || loaded.winners[i] == static_cast<std::int32_t>(row) ? loaded.gradient[i] : F{};
      };
      packs.store(job.grad_values + row * packs.channels, number, pack<F, width>::of(share));
    };
    tiling.for_each(owner_of, load, store);
  });
  if (!are_valid) atomicOr(flags, job.owners.if_invalid);
}

template <class E>
__global__ void __launch_bounds__(plain_block_threads)
    pad_lists(const __grid_constant__ pad_job<E> job, const row_packs<E> packs, const row_tiling tiling,
              std::uint32_t* const flags) {
  using whole_pack = pack<E, row_packs<E>::width>;
  bool splits_are_valid = true;
  bool rows_are_valid = true;
  const auto row_in = [&](std::int64_t slot) {
    const range positions = job.lists.positions(static_cast<std::uint32_t>(slot / job.out.length), splits_are_valid);
    const auto rank = static_cast<std::uint32_t>(slot % job.out.length);
    return rank < positions.size() ? job.lists.rows.at(positions.begin + rank, rows_are_valid) : no_index;
  };
  const auto load = [&](std::int32_t row, std::uint32_t number) {
    return row == no_index ? whole_pack::of([&](int /*i*/) { return job.fill; })
                           : packs.load(job.values.data + row * job.values.stride, number);
  };
  tiling.for_each(row_in, load, [&](std::int64_t slot, std::uint32_t number, const whole_pack& loaded) {
    packs.store(job.out.data + slot * packs.channels, number, loaded);
  });
  if (!splits_are_valid) atomicOr(flags, bad_segment_splits);
  if (!rows_are_valid) atomicOr(flags, job.lists.rows.if_invalid);
}

}  // namespace ragged3d::detail::gpu

namespace ragged3d::detail {

template <>
struct pooling_backend<cuda_context> {
  template <class Lists>
  static status find_owners(const cuda_context& ctx, const Lists& lists, std::int32_t* owners) {
    RAGGED3D_TRY(gpu::fill_bytes(ctx.stream(), owners, lists.rows.limit, 0xFF));
    return gpu::launch(gpu::find_owners<Lists>, gpu::threads_for(greater(lists.rows.size, lists.count() + 1)),
                       ctx.stream(), lists, owners, ctx.flags());
  }

  template <class F>
  static status spread(const cuda_context& ctx, const spread_job<F>& job, std::uint32_t* sizes) {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    if (job.kind == reduction::mean) {
      RAGGED3D_TRY(gpu::fill_bytes(ctx.stream(), sizes, job.owners.limit, 0));
      RAGGED3D_TRY(gpu::launch(gpu::count_owned<decltype(job.owners)>, gpu::threads_for(job.owners.size), ctx.stream(),
                               job.owners, sizes));
    }
    const features_view<F>& from = job.grad_reduced;
    const auto packs = gpu::row_packs<F>::of(from.channels, from.stride, from.data, job.winners, job.grad_values);
    const gpu::row_tiling tiling{job.owners.size, packs.count};
    return with_reduction(job.kind, [&](auto kind) {
      return gpu::launch(gpu::spread<decltype(kind)::value, F>, tiling.shape(), ctx.stream(), job, packs, tiling, sizes,
                         ctx.flags());
    });
  }

  template <class E>
  static status pad(const cuda_context& ctx, const pad_job<E>& job) {
    const auto packs = gpu::row_packs<E>::of(job.values.channels, job.values.stride, job.values.data, job.out.data);
    const gpu::row_tiling tiling{job.out.lists * job.out.length, packs.count};
    return gpu::launch(gpu::pad_lists<E>, tiling.shape(), ctx.stream(), job, packs, tiling, ctx.flags());
  }
};

}  // namespace ragged3d::detail
