#pragma once

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/detail/cpu/backend.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d {

namespace detail {
struct index_access;
}

/// A search structure over a batch of points, for every metric, k and radius. It is a trivially copyable view of a
/// block that the caller owns and gave to build_index(). The block holds a copy of the points, so they may change or
/// go. Searches only read it. It is not a storage format.
template <class T>
class spatial_index {
 public:
  /// An index that is not built yet, which searches refuse.
  spatial_index() = default;

 private:
  friend struct detail::index_access;

  detail::tree<T> tree_;
  points_view<T> source_;  ///< For its shape and identity. Never read through.
  memory_space space_ = memory_space::host;
};

namespace detail {

struct index_access {
  template <class T>
  static spatial_index<T> make(const tree<T>& built, const points_view<T>& source, memory_space space) {
    spatial_index<T> index;
    index.tree_ = built;
    index.source_ = source;
    index.space_ = space;
    return index;
  }
  template <class T>
  static const tree<T>& tree_of(const spatial_index<T>& index) {
    return index.tree_;
  }
  template <class T>
  static const points_view<T>& source_of(const spatial_index<T>& index) {
    return index.source_;
  }
  template <class T>
  static memory_space space_of(const spatial_index<T>& index) {
    return index.space_;
  }
};

template <class Context, class T>
auto build_layout(const points_view<T>& points) {
  using scratch = typename search_backend<Context>::template build_scratch<T>;
  return [rows = points.rows](carver& memory) { return scratch::carve(memory, rows); };
}

}  // namespace detail

/// The bytes of the block that build_index() needs, at any alignment. Like every size query, it reads the shapes and
/// no data, and gives 0 for a view that is not valid.
template <class Context, class T>
std::size_t index_size(const Context& /*ctx*/, const points_view<T>& points) {
  if (!detail::check_shape(points, "points").ok()) return 0;
  return detail::bytes_of([&](detail::carver& memory) { return detail::tree<T>::carve(memory, points); });
}

/// The scratch that build_index() takes from the context's allocator.
template <class Context, class T>
std::size_t build_index_workspace_size(const Context& /*ctx*/, const points_view<T>& points) {
  if (!detail::check_shape(points, "points").ok()) return 0;
  return detail::workspace_size_of(detail::build_layout<Context>(points));
}

/// Sets `index` to a view of a block that build_index() has filled, for a caller that keeps the block but not the view.
/// `points` must have the shape that it had then. The block may be a copy, if both are aligned to 64 bytes.
template <class Context, class T>
status view_index(const Context& ctx, const points_view<T>& points, const void* block, std::size_t bytes,
                  spatial_index<T>& index) {
  using namespace detail;
  RAGGED3D_TRY(check_shape(points, "points"));
  RAGGED3D_TRY(require(bytes >= index_size(ctx, points), "block", "it is smaller than index_size()"));
  RAGGED3D_TRY(check_memory<Context>(block, 1, "block"));
  carver memory = carver::of_kept(block);
  index = index_access::make(tree<T>::carve(memory, points), points, Context::space);
  return {};
}

/// Builds an index of `points` in `block`, which has `bytes` >= index_size() in the context's memory space, and sets
/// `index` to a view of it. On CUDA it does not synchronise.
template <class Context, class T>
status build_index(const Context& ctx, const points_view<T>& points, void* block, std::size_t bytes,
                   spatial_index<T>& index) {
  using namespace detail;
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_points<Context>(points, "points"));
  spatial_index<T> built;
  RAGGED3D_TRY(view_index(ctx, points, block, bytes, built));
  RAGGED3D_TRY(with_scratch(ctx.allocator(), build_layout<Context>(points), [&](const auto& scratch) {
    return search_backend<Context>::template build<T>(
        ctx, {points, index_access::tree_of(built), scratch, bad_point_splits});
  }));
  index = built;
  return {};
}

}  // namespace ragged3d
