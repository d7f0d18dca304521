#pragma once

// What every voxelizer does around its own outputs, in the exact and in the bounded form: check the arguments, take
// scratch, find the voxels, and get memory for them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/voxels/detail/cpu/backend.hpp"
#include "ragged3d/voxels/options.hpp"

namespace ragged3d::detail {

inline status read_cap(const std::optional<std::int64_t>& given, const char* argument, std::uint32_t& cap) {
  RAGGED3D_TRY(require(given.value_or(0) >= 0, argument, "it must not be negative; for no cap, leave it empty"));
  cap = static_cast<std::uint32_t>(lesser<std::int64_t>(given.value_or(no_cap), no_cap));
  return {};
}

/// The features that a voxelizer copies or reduces. With no channels, they need no rows either.
template <class Context, class T, class F>
status check_point_features(const points_view<T>& points, const features_view<F>& features) {
  RAGGED3D_TRY(check_features<Context>(features, "features"));
  return require(features.rows == points.rows || features.channels == 0, "features", "it must have one row a point");
}

inline constexpr auto no_own_scratch = [](carver& /*memory*/) { return nullptr; };

template <class Context, class T, class OwnLayout>
auto voxelizer_layout(const points_view<T>& points, const OwnLayout& own_layout) {
  return [=](carver& memory) {
    const auto found = voxel_backend<Context>::scratch::carve(memory, points.rows, points.batch.items());
    return std::pair{found, own_layout(memory)};
  };
}

template <class Context, class T, class OwnLayout>
std::size_t voxelizer_workspace_size(const points_view<T>& points, const OwnLayout& own_layout) {
  return check_shape(points, "points").ok() ? workspace_size_of(voxelizer_layout<Context>(points, own_layout)) : 0;
}

/// Outputs is voxel_outputs or bounded_voxel_outputs.
template <class Context, class T, class Outputs>
class voxelizer {
 public:
  using backend = voxel_backend<Context>;
  using scratch = typename backend::scratch;

  /// The voxels have been found, and their common outputs have memory.
  struct found_voxels {
    const voxelizer& call;
    const scratch& found;
    voxel_writer out;
    voxel_totals totals;  ///< In the exact form alone.

    /// Writes the common outputs, and those of a list_writer or a padded_writer.
    template <class Writer>
    status write(const Writer& own) const {
      return backend::write(call.ctx_, call.job_, found, out, own);
    }
  };

  voxelizer(const Context& ctx, const points_view<T>& points, const voxel_options& options, const Outputs& outputs)
      : ctx_(ctx), options_(options), outputs_(outputs), job_{points, {}, {}} {}

  /// It must come first.
  status check() {
    const std::int64_t items = job_.points.batch.items();
    RAGGED3D_TRY(memory_checks<Context>::context(ctx_));
    RAGGED3D_TRY(check_points<Context>(job_.points, "points"));
    RAGGED3D_TRY(make_rule(options_.grid, job_.points.dims, job_.rule));
    RAGGED3D_TRY(check_origin(options_.origin));
    voxel_numbering& numbering = job_.numbering;
    numbering = {0, 0, unbounded, {}, outputs_.row_splits.data, outputs_.dropped.data, nullptr};
    RAGGED3D_TRY(read_cap(options_.max_points, "options.max_points", numbering.max_points));
    RAGGED3D_TRY(read_cap(options_.max_voxels, "options.max_voxels", numbering.max_voxels));
    RAGGED3D_TRY(
        check_array<Context>(outputs_.row_splits, items + 1, "outputs.row_splits", "it must have items + 1 elements"));
    RAGGED3D_TRY(check_optional<Context>(outputs_.point_voxels, job_.points.rows, "outputs.point_voxels",
                                         "it must have one element a point"));
    RAGGED3D_TRY(
        check_optional<Context>(outputs_.dropped, items, "outputs.dropped", "it must have one element a batch item"));
    if constexpr (is_bounded) {
      const std::int64_t capacity = outputs_.coords.rows;
      RAGGED3D_TRY(check_count(capacity, "outputs.coords"));
      RAGGED3D_TRY(check_matrix<Context>(outputs_.coords, capacity, job_.points.dims, "outputs.coords",
                                         "the shape must be (capacity, dims)"));
      RAGGED3D_TRY(check_optional<Context>(outputs_.counts, capacity, "outputs.counts",
                                           "it must have one element for each row of the coordinates"));
      if (outputs_.needed != nullptr) RAGGED3D_TRY(check_memory<Context>(outputs_.needed, 1, "outputs.needed"));
      numbering.capacity = static_cast<std::uint32_t>(capacity);
      numbering.needed = outputs_.needed;
    }
    return {};
  }

  /// Finds the voxels, and calls finish(found_voxels, the arrays of own_layout).
  template <class OwnLayout, class Finish>
  status run(voxel_needs needs, const OwnLayout& own_layout, const Finish& finish) {
    job_.numbering.needs = needs;
    const auto layout = voxelizer_layout<Context>(job_.points, own_layout);
    return with_scratch(ctx_.allocator(), layout, [&](const auto& memory) -> status {
      const status numbered = backend::find(ctx_, job_, memory.first);
      if (numbered.code() != status_code::capacity_exceeded) RAGGED3D_TRY(numbered);
      const coords_writer coords{nullptr, job_.points.dims, options_.grid.order};
      found_voxels voxels{*this, memory.first, {coords, nullptr, outputs_.point_voxels.data, options_.origin, 0}, {}};
      RAGGED3D_TRY(get_memory(voxels));
      RAGGED3D_TRY(finish(voxels, memory.second));
      return numbered;
    });
  }

 private:
  static constexpr bool is_bounded = std::is_same_v<Outputs, bounded_voxel_outputs>;

  status get_memory(found_voxels& voxels) const {
    voxel_writer& out = voxels.out;
    if constexpr (is_bounded) {
      out.rows = job_.numbering.capacity;
      out.coords.data = outputs_.coords.data;
      out.counts = outputs_.counts.data;
    } else {
      RAGGED3D_TRY(backend::read_totals(ctx_, voxels.found, voxels.totals));
      out.rows = voxels.totals.kept.voxels;
      if (outputs_.coords != nullptr) {
        RAGGED3D_TRY(allocate_output<Context>(outputs_.coords, std::int64_t{out.rows} * job_.points.dims,
                                              "outputs.coords", out.coords.data));
      }
      if (outputs_.counts != nullptr) {
        RAGGED3D_TRY(allocate_output<Context>(outputs_.counts, out.rows, "outputs.counts", out.counts));
      }
    }
    return {};
  }

  const Context& ctx_;
  const voxel_options& options_;
  const Outputs& outputs_;
  voxel_job<T> job_;
};

}  // namespace ragged3d::detail
