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

/// The work that fills what a bounded output has past its last split.
template <class T>
struct unused_filler {
  const std::int64_t* last_split;
  index_array_view indices;
  T* distances;
  std::uint32_t count;

  RAGGED3D_HOST_DEVICE fault operator()(std::uint32_t i) const {
    for (std::int64_t position = *last_split + i; position < indices.size; position += count) {
      indices.data.store(position, -1);
      if (distances != nullptr) distances[position] = bit_cast<T>(infinity_bits<T>);
    }
    return no_fault;
  }
};

/// Sets the indices past the last split to -1, and the distances, if there are any, to infinity.
template <class Context, class T = float>
status clear_unused(const Context& ctx, const array_view<std::int64_t>& splits, const index_array_view& indices,
                    T* distances = nullptr) {
  const auto count = static_cast<std::uint32_t>(lesser<std::int64_t>(indices.size, 1 << 20));
  return each_backend<Context>::run(ctx, count,
                                    unused_filler<T>{splits.data + splits.size - 1, indices, distances, count});
}

/// On CUDA it only flags bad splits, so the kernels that follow must still be safe with them.
template <class Context>
status report_bad_splits(const Context& ctx, const batch_view& batch, std::int64_t rows, fault if_invalid) {
  const auto splits = static_cast<std::uint32_t>(batch.has_splits() ? batch.items() + 1 : 0);
  return each_backend<Context>::run(ctx, splits, split_check{batch, rows, if_invalid});
}

}  // namespace ragged3d::detail
