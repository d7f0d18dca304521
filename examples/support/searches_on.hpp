#pragma once

// The timed searches, written once for both back ends. A Device has:
//   array<T>                 memory with assign(std::vector), resize(), data() and to_host()
//   splits(pointer, items)   the batch_view for that memory
//   context(allocator)       the context to call with
//   wait(), check(context)   the end of a timed call, and the report of bad data

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "support/timed_search.hpp"
#include "support/timing.hpp"

namespace examples {

template <class Device, class T>
class searches_on {
 public:
  static neighbors<T> knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                          const ragged3d::knn_options& options) {
    searches_on job(how, points, queries);
    const std::int64_t rows = job.queries_.rows;
    if (rows != 0 && options.k > PTRDIFF_MAX / 8 / rows) {
      throw std::length_error("queries times k is more than memory can hold");
    }
    job.indices_.resize(rows * options.k);
    job.distances_.resize(rows * options.k);
    return job.time(
        [&](const auto& ctx) { return ragged3d::knn_workspace_size(ctx, job.points_, job.queries_, options); },
        [&](const auto& ctx) {
          return ragged3d::knn(ctx, job.points_, job.queries_, options,
                               {{job.indices_.data(), rows, options.k}, {job.distances_.data(), rows, options.k}});
        });
  }

  static neighbors<T> radius_search(const settings& how, const cloud<T>& points, const cloud<T>& queries, double radius,
                                    const ragged3d::radius_options& options) {
    searches_on job(how, points, queries);
    job.row_splits_.resize(job.queries_.rows + 1);
    const ragged3d::radius_outputs<T> outputs{{job.row_splits_.data(), job.queries_.rows + 1},
                                              [&](std::int64_t count) { return job.indices_.resize(count); },
                                              [&](std::int64_t count) { return job.distances_.resize(count); }};
    return job.time(
        [&](const auto& ctx) {
          return ragged3d::radius_search_workspace_size(ctx, job.points_, job.queries_, options);
        },
        [&](const auto& ctx) {
          return ragged3d::radius_search(ctx, job.points_, job.queries_, radius, options, outputs);
        });
  }

 private:
  template <class Element>
  using array = typename Device::template array<Element>;

  struct resident_cloud {
    array<T> values;
    array<std::int64_t> splits;

    ragged3d::points_view<T> hold(const cloud<T>& source) {
      values.assign(source.values);
      splits.assign(source.splits);
      const auto items = static_cast<std::int64_t>(source.splits.size()) - 1;
      return {values.data(), source.rows(), source.dims, source.columns,
              source.splits.empty() ? ragged3d::batch_view{} : Device::splits(splits.data(), items)};
    }
  };

  searches_on(const settings& how, const cloud<T>& points, const cloud<T>& queries)
      : how_(how),
        device_(how),
        points_(held_points_.hold(points)),
        queries_(&queries == &points ? points_ : held_queries_.hold(queries)) {}

  template <class WorkspaceSize, class Search>
  neighbors<T> time(const WorkspaceSize& workspace_size, const Search& search) {
    neighbors<T> found;
    ragged3d::arena_allocator no_memory(nullptr, 0);
    found.scratch_bytes = workspace_size(device_.context(no_memory));
    array<std::byte> block;
    ragged3d::arena_allocator arena(block.resize(static_cast<std::int64_t>(found.scratch_bytes)), found.scratch_bytes);
    const auto ctx = device_.context(arena);
    found.milliseconds = median_milliseconds(how_.repeats, [&] {
      search(ctx).throw_if_error();
      device_.wait();
    });
    Device::check(ctx);
    found.row_splits = row_splits_.to_host();
    if (how_.fetches_neighbors) {
      found.indices = indices_.to_host();
      found.distances = distances_.to_host();
    }
    return found;
  }

  settings how_;
  Device device_;
  resident_cloud held_points_;
  resident_cloud held_queries_;
  ragged3d::points_view<T> points_;
  ragged3d::points_view<T> queries_;
  array<std::int32_t> indices_;
  array<T> distances_;
  array<std::int64_t> row_splits_;
};

/// Defined in timed_search.cu.
template <class T>
struct gpu_searches {
  static neighbors<T> knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                          const ragged3d::knn_options& options);
  static neighbors<T> radius_search(const settings& how, const cloud<T>& points, const cloud<T>& queries, double radius,
                                    const ragged3d::radius_options& options);
};

}  // namespace examples
