#pragma once

// What a timed job needs, written once for both back ends. A Device has:
//   array<T>                 memory with assign(std::vector), resize(), data() and to_host()
//   splits(pointer, items)   the batch_view for that memory
//   context(allocator)       the context to call with
//   wait(), check(context)   the end of a timed call, and the report of bad data

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "support/cloud.hpp"
#include "support/settings.hpp"
#include "support/timing.hpp"

namespace examples {

class cpu_device {
 public:
  template <class T>
  class array {
   public:
    void assign(const std::vector<T>& values) { values_ = values; }
    T* resize(std::int64_t size) { return ragged3d::resizing(values_)(size); }
    T* data() { return values_.data(); }
    std::vector<T> to_host() { return std::move(values_); }

   private:
    std::vector<T> values_;
  };

  explicit cpu_device(const settings& how) : pool_(how.threads), simd_limit_(how.simd_limit) {}

  static ragged3d::batch_view splits(const std::int64_t* splits, std::int64_t items) {
    return ragged3d::host_splits(splits, items);
  }
  ragged3d::cpu_context context(ragged3d::arena_allocator& arena) {
    return ragged3d::cpu_context{pool_, arena}.with_simd_limit(simd_limit_);
  }
  static void wait() {}
  static void check(const ragged3d::cpu_context& /*ctx*/) {}

 private:
  ragged3d::thread_pool pool_;
  ragged3d::simd_level simd_limit_;
};

/// It owns the arrays that it makes.
template <class Device>
class timed_job {
 public:
  template <class T>
  using array = typename Device::template array<T>;

  explicit timed_job(const settings& how) : how_(how), device_(how) {}

  template <class T>
  array<T>& make_array(std::int64_t size = 0) {
    const auto made = std::make_shared<array<T>>();
    arrays_.push_back(made);
    made->resize(size);
    return *made;
  }

  template <class T>
  T* hold(const std::vector<T>& values) {
    array<T>& held = make_array<T>();
    held.assign(values);
    return held.data();
  }

  template <class T>
  ragged3d::points_view<T> hold(const cloud<T>& source) {
    const auto items = static_cast<std::int64_t>(source.splits.size()) - 1;
    ragged3d::points_view<T> held{hold(source.values), source.rows(), source.dims, source.columns};
    if (items >= 0) {
      held.batch = source.is_dense ? ragged3d::equal_items(items) : Device::splits(hold(source.splits), items);
    }
    return held;
  }

  /// Times call(context) with an arena of workspace_size(context). Errors are thrown.
  template <class WorkspaceSize, class Call>
  cost time(const WorkspaceSize& workspace_size, const Call& call) {
    return repeat(how_.repeats, workspace_size, call);
  }

  /// The same for a call that a timed one needs beforehand.
  template <class WorkspaceSize, class Call>
  void prepare(const WorkspaceSize& workspace_size, const Call& call) {
    repeat(1, workspace_size, call);
  }

 private:
  template <class WorkspaceSize, class Call>
  cost repeat(int repeats, const WorkspaceSize& workspace_size, const Call& call) {
    ragged3d::arena_allocator no_memory(nullptr, 0);
    const std::size_t bytes = workspace_size(device_.context(no_memory));
    array<std::byte> block;
    ragged3d::arena_allocator arena(block.resize(static_cast<std::int64_t>(bytes)), bytes);
    const auto ctx = device_.context(arena);
    const double milliseconds = median_milliseconds(repeats, [&] {
      call(ctx).throw_if_error();
      device_.wait();
    });
    Device::check(ctx);
    return {milliseconds, bytes};
  }

  settings how_;
  Device device_;
  std::vector<std::shared_ptr<void>> arrays_;
};

/// An output allocator for a Device's array.
template <class Array>
auto growing(Array& array) {
  return [&array](std::int64_t count) { return array.resize(count); };
}

}  // namespace examples
