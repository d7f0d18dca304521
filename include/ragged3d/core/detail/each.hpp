#pragma once

// For steps so plain that one function object serves both back ends.

#include <atomic>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"

namespace ragged3d::detail {

/// gpu/each.cuh adds the CUDA one.
template <class Context>
struct each_backend;

template <>
struct each_backend<cpu_context> {
  /// Calls work(i) for every i below `count`, in parallel, and reports the faults that it returns. Consecutive
  /// calls may be on one copy of `work`.
  template <class Work>
  static status run(const cpu_context& ctx, std::uint32_t count, const Work& work) {
    constexpr std::uint32_t chunk_size = 4096;
    std::atomic<std::uint32_t> all_faults{no_fault};
    for_each_chunk(ctx, {{0, count}, chunk_size}, [&](std::uint32_t /*chunk*/, range part) {
      Work own = work;
      std::uint32_t faults = no_fault;
      for (std::uint32_t i = part.begin; i < part.end; ++i) faults |= own(i);
      if (faults != no_fault) all_faults |= faults;
    });
    return status_of_faults(all_faults);
  }
};

/// The work that checks a batch's splits, for each i up to and including its number of items.
struct split_check {
  batch_view batch;
  std::int64_t rows;
  fault if_invalid;

  RAGGED3D_HOST_DEVICE fault operator()(std::uint32_t i) const {
    return item_start_is_valid(batch, rows, i) ? no_fault : if_invalid;
  }
};

/// On CUDA it only flags bad splits, so the kernels that follow must still be safe with them.
template <class Context>
status report_bad_splits(const Context& ctx, const batch_view& batch, std::int64_t rows, fault if_invalid) {
  const auto splits = static_cast<std::uint32_t>(batch.has_splits() ? batch.items() + 1 : 0);
  return each_backend<Context>::run(ctx, splits, split_check{batch, rows, if_invalid});
}

}  // namespace ragged3d::detail
