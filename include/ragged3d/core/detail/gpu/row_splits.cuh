#pragma once

// From the length of each ragged row to its row splits, for the exact and the bounded form of an output.

#include <cstddef>
#include <cstdint>
#include <cub/device/device_scan.cuh>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

/// All that the host needs after counting, side by side, so that one copy brings it.
struct count_report {
  std::int64_t total;
  std::uint32_t faults;
};

template <class Size>
__global__ void publish_row_splits(const Size* ends, std::uint32_t rows, Size capacity, Size* row_splits, Size* needed,
                                   std::uint32_t* flags, count_report* report) {
  const std::uint32_t split = blockIdx.x * blockDim.x + threadIdx.x;
  if (split > rows) return;
  const Size end = split == 0 ? 0 : ends[split - 1];
  row_splits[split] = lesser(end, capacity);
  if (split < rows) return;
  if (needed != nullptr) *needed = end;
  *report = {end, atomicOr(flags, end > capacity ? output_overflow : 0U)};
}

template <class Size = std::int64_t>
struct row_lengths {
  Size* lengths;  ///< For the operator to fill.
  std::uint32_t rows;
  count_report* report;
  std::byte* scan_storage;
  std::size_t scan_bytes;

  static row_lengths carve(carver& memory, std::int64_t rows) {
    // If CUB cannot size its storage the device is unusable, which the first launch reports.
    std::size_t scan_bytes = 0;
    Size* const none = nullptr;
    static_cast<void>(scan(nullptr, scan_bytes, none, static_cast<std::uint32_t>(rows), nullptr));
    return {memory.take<Size>(rows), static_cast<std::uint32_t>(rows), memory.take<count_report>(1),
            memory.take<std::byte>(static_cast<std::int64_t>(scan_bytes)), scan_bytes};
  }

  /// Clamps the splits to `capacity`, and flags an overflow.
  status to_bounded_splits(const cuda_context& ctx, Size* row_splits, Size capacity, Size* needed) const {
    constexpr std::uint32_t threads = 256;
    std::size_t bytes = scan_bytes;
    RAGGED3D_TRY(scan(scan_storage, bytes, lengths, rows, ctx.stream()));
    return launch(publish_row_splits<Size>, {rows / threads + 1, threads}, ctx.stream(), lengths, rows, capacity,
                  row_splits, needed, ctx.flags(), report);
  }

  /// Synchronises, and reports the context's flags.
  status to_exact_splits(const cuda_context& ctx, Size* row_splits, Size& total) const {
    RAGGED3D_TRY(to_bounded_splits(ctx, row_splits, INT64_MAX, nullptr));
    count_report on_host{};
    RAGGED3D_TRY(read_and_wait(ctx.stream(), report, on_host));
    total = on_host.total;
    return report_and_clear(ctx.stream(), ctx.flags(), on_host.faults);
  }

 private:
  static status scan(void* storage, std::size_t& bytes, Size* values, std::uint32_t count, cudaStream_t stream) {
    return status_of(cub::DeviceScan::InclusiveSum(storage, bytes, values, values, count, stream),
                     "summing row lengths");
  }
};

}  // namespace ragged3d::detail::gpu
