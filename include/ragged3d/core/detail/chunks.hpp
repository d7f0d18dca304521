#pragma once

#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/batch.hpp"

namespace ragged3d::detail {

/// The half-open range [begin, end).
struct alignas(8) range {
  std::uint32_t begin;
  std::uint32_t end;

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t size() const { return end - begin; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE bool holds(std::uint32_t i) const { return i - begin < size(); }
};

/// For splits that nobody has checked yet: the rows of `item`, or none if they fall or overrun.
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE range rows_of_item(const batch_view& batch, std::uint32_t rows,
                                                        std::uint32_t item) {
  if (item >= batch.items()) return {0, 0};
  const range found{item_start(batch, rows, item), item_start(batch, rows, item + 1)};
  return found.begin <= found.end && found.end <= rows ? found : range{0, 0};
}

struct item_rows {
  std::uint32_t item;
  range rows;
};

/// The only item that can hold `row`, which must be below `rows`. Its splits need not have been checked.
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE item_rows item_holding(const batch_view& batch, std::uint32_t rows,
                                                            std::uint32_t row) {
  const auto items = static_cast<std::uint32_t>(batch.items());
  const std::uint32_t item = batch.has_splits()
                                 ? last_that(items, [&](std::uint32_t i) { return batch.splits()[i] <= row; })
                                 : row / (rows / items);
  return {item, rows_of_item(batch, rows, item)};
}

/// A range cut into consecutive pieces of `chunk_size`, one task each. The last may be shorter.
struct chunks {
  range whole;
  std::uint32_t chunk_size;

  [[nodiscard]] std::uint32_t count() const { return divide_up(whole.size(), chunk_size); }
  [[nodiscard]] range operator[](std::uint32_t chunk) const {
    const std::uint32_t begin = whole.begin + chunk * chunk_size;
    return {begin, begin + lesser(chunk_size, whole.end - begin)};
  }
};

/// Calls work(chunk number, its range) for every chunk, in parallel.
template <class Work>
void for_each_chunk(const cpu_context& ctx, const chunks& pieces, const Work& work) {
  ctx.run(pieces.count(), [&](std::int64_t task) {
    const auto chunk = static_cast<std::uint32_t>(task);
    work(chunk, pieces[chunk]);
  });
}

/// Calls work(range) over [0, rows) in parallel, in chunks that each move about as many bytes, whatever a row's.
template <class Work>
void for_each_chunk_of_rows(const cpu_context& ctx, std::int64_t rows, std::int64_t row_bytes, const Work& work) {
  constexpr std::int64_t chunk_bytes = 1 << 17;
  const auto chunk_size = static_cast<std::uint32_t>(chunk_bytes / greater<std::int64_t>(row_bytes, 1) + 1);
  for_each_chunk(ctx, {{0, static_cast<std::uint32_t>(rows)}, chunk_size},
                 [&](std::uint32_t /*chunk*/, range part) { work(part); });
}

/// Calls work(range) over [0, count) in parallel, for elements of uneven cost. cost_before(i), for i up to `count`,
/// must rise with i, and each task gets about `share` of it.
template <class CostBefore, class Work>
void for_each_share(const cpu_context& ctx, std::uint32_t count, std::int64_t share, const CostBefore& cost_before,
                    const Work& work) {
  const auto first_of = [&](std::int64_t task) {
    return last_that(count + 1, [&](std::uint32_t i) { return cost_before(i - 1) < task * share; });
  };
  ctx.run(divide_up(cost_before(count), share),
          [&](std::int64_t task) { work(range{first_of(task), first_of(task + 1)}); });
}

/// Calls work(item) for each item of a batch, in parallel. A task has about `share` rows, as far as whole items allow.
template <class Work>
void for_each_batch_item(const cpu_context& ctx, const std::uint32_t* starts, std::uint32_t items, std::int64_t share,
                         const Work& work) {
  const auto cost_before = [&](std::uint32_t item) { return std::int64_t{item} + starts[item]; };
  for_each_share(ctx, items, share, cost_before, [&](range part) {
    for (std::uint32_t item = part.begin; item < part.end; ++item) work(item);
  });
}

}  // namespace ragged3d::detail
