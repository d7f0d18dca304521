#pragma once

#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/voxels/detail/cpu/pooling.hpp"

namespace ragged3d {

/// Copies the first dense.length rows of each segment into `dense`, of shape (segments, length, channels), and sets
/// the rest, and entries of -1, to `fill`.
///
/// The elements may be of any type of 1, 2, 4 or 8 bytes, so lists of indices can be padded too. It takes no scratch,
/// and on CUDA does not synchronise.
template <class Context, class E>
status ragged_to_dense(const Context& ctx, const features_view<E>& values, const segments_view& segments,
                       const detail::non_deduced<E>& fill, const detail::non_deduced<padded_view<E>>& dense) {
  using namespace detail;
  static_assert(8 % sizeof(E) == 0, "elements must have 1, 2, 4 or 8 bytes");
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_features<Context>(values, "values"));
  segment_lists lists{};
  RAGGED3D_TRY(read_segments<Context>(segments, values.rows, lists));
  RAGGED3D_TRY(check_padded<Context>(dense, lists.count(), dense.length, values.channels, "dense",
                                     "the shape must be (segments, length, channels)"));
  RAGGED3D_TRY(list_backend<Context>::check(ctx, lists));
  return pooling_backend<Context>::pad(ctx, pad_job<E>{values, lists, fill, dense});
}

}  // namespace ragged3d
