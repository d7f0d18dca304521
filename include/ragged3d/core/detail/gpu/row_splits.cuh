#pragma once

// From the length of each ragged row to its row splits, for the exact and the bounded form of an output.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstddef>
#include <cstdint>
#include <cub/device/device_scan.cuh>
#include <iterator>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

/// All that the host needs after counting, side by side, so that one copy brings it.
struct count_report {
  std::int64_t total;
  std::int64_t faults;
};

/// The length of the row that ends at a split.
struct length_before {
  const std::uint32_t* lengths;

  __host__ __device__ std::int64_t operator()(std::uint32_t split) const { return split == 0 ? 0 : lengths[split - 1]; }
};

/// The output iterator of the scan, and its own reference. It clamps each split, and reports the last, which saves a
/// launch.
struct split_writer {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::int64_t;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = split_writer;

  std::int64_t* split;
  const std::int64_t* last_split;
  std::int64_t capacity;
  std::int64_t* needed;
  std::uint32_t* flags;
  count_report* report;

  __host__ __device__ split_writer operator+(difference_type offset) const {
    return {split + offset, last_split, capacity, needed, flags, report};
  }
  __host__ __device__ split_writer operator[](difference_type offset) const { return *this + offset; }
  __host__ __device__ split_writer operator*() const { return *this; }

  __device__ split_writer& operator=(std::int64_t end) {
    *split = lesser(end, capacity);
    if (split != last_split) return *this;
    if (needed != nullptr) *needed = end;
    *report = {end, atomicOr(flags, end > capacity ? output_overflow : 0U)};
    return *this;
  }
};

/// A template so that only programs that use it compile CUB's kernels.
template <class Writer = split_writer>
struct row_lengths {
  std::uint32_t* lengths;  ///< For the operator to fill.
  std::uint32_t rows;
  count_report* report;
  std::byte* scan_storage;
  std::size_t scan_bytes;

  static row_lengths carve(carver& memory, std::int64_t rows) {
    // CUB keeps two sums and a status for each tile of its input, and refuses storage that is too small. Asking it for
    // the size would make the layout depend on the runtime's state: the query fails while any error is pending.
    const std::int64_t scan_bytes = (rows / 128 + 128) * 32;
    return {memory.take<std::uint32_t>(rows), static_cast<std::uint32_t>(rows), memory.take<count_report>(1),
            memory.take<std::byte>(scan_bytes), static_cast<std::size_t>(scan_bytes)};
  }

  /// Clamps the splits to `capacity`, and flags an overflow.
  status to_bounded_splits(const cuda_context& ctx, std::int64_t* row_splits, std::int64_t capacity,
                           std::int64_t* needed) const {
    const auto in =
        thrust::make_transform_iterator(thrust::counting_iterator<std::uint32_t>(0), length_before{lengths});
    const Writer out{row_splits, row_splits + rows, capacity, needed, ctx.flags(), report};
    std::size_t bytes = scan_bytes;
    cudaGetLastError();  // CUB would take an error that the caller has already dealt with for its own.
    return status_of(cub::DeviceScan::InclusiveSum(scan_storage, bytes, in, out, rows + 1, ctx.stream()),
                     "summing row lengths");
  }

  /// Synchronises, and reports the context's flags.
  status to_exact_splits(const cuda_context& ctx, std::int64_t* row_splits, std::int64_t& total) const {
    RAGGED3D_TRY(to_bounded_splits(ctx, row_splits, INT64_MAX, nullptr));
    count_report on_host{};
    RAGGED3D_TRY(read_and_wait(ctx.stream(), report, on_host));
    total = on_host.total;
    return report_and_clear(ctx.stream(), ctx.flags(), static_cast<std::uint32_t>(on_host.faults));
  }
};

}  // namespace ragged3d::detail::gpu
