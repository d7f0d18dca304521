#pragma once

// A call for new sites, from its checks to its outputs.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/convolution/detail/cpu/maps.hpp"
#include "ragged3d/convolution/geometry.hpp"
#include "ragged3d/core/detail/validation.hpp"

namespace ragged3d::detail {

struct site_request {
  coords_view given;
  conv_geometry geometry;
  conv_grid grid;
  bool is_transposed;

  [[nodiscard]] const char* argument() const { return is_transposed ? "outputs" : "inputs"; }

  status check_shape() const {
    RAGGED3D_TRY(detail::check_shape(given, argument()));
    RAGGED3D_TRY(check_geometry(geometry, given.dims, given.rows));
    for (int axis = 0; grid.shape() && axis < given.dims; ++axis) {
      RAGGED3D_TRY(require(size_of(grid, axis) >= 1, "grid", "its shape must be at least 1 on every axis"));
      RAGGED3D_TRY(require(size_of(grid.after(geometry), axis) >= 1, "grid",
                           "with its padding it must hold the kernel, and have at most 2^31 - 1 outputs an axis"));
    }
    return {};
  }

  /// Without its outputs.
  [[nodiscard]] site_maker carve_maker(carver& memory) const {
    site_maker maker{};
    maker.rule = is_transposed ? reach::to_inputs(geometry, given.dims) : reach::to_outputs(geometry, given.dims);
    maker.table = brick_table::carve(memory, given, is_transposed ? bad_output_splits : bad_input_splits,
                                     maker.rule.most_bricks());
    maker.report = memory.take<std::uint32_t>(2);
    maker.has_shape = grid.shape().has_value();
    for (int axis = 0; maker.has_shape && axis < 3; ++axis) {
      maker.given_shape.at[axis] = size_of(is_transposed ? grid.after(geometry) : grid, axis);
      maker.rule.axes[axis].lowest = 0;
      maker.rule.axes[axis].highest = size_of(is_transposed ? grid : grid.after(geometry), axis) - 1;
    }
    return maker;
  }

  template <class Context>
  [[nodiscard]] auto layout() const {
    return [this](carver& memory) {
      return std::pair{carve_maker(memory), map_backend<Context>::site_scratch::carve(memory)};
    };
  }

  template <class Context>
  [[nodiscard]] std::size_t workspace_size() const {
    return check_shape().ok() ? workspace_size_of(layout<Context>()) : 0;
  }

  template <class Context>
  status run(const Context& ctx, const site_outputs& outputs) const {
    RAGGED3D_TRY(check(ctx, outputs.row_splits));
    RAGGED3D_TRY(require_allocator(outputs.coords, "sites.coords"));
    return with_scratch(ctx.allocator(), layout<Context>(), [&](auto scratch) -> status {
      site_maker& maker = scratch.first;
      maker.row_splits = outputs.row_splits.data;
      maker.capacity = max_rows;
      site_writer writer{maker.table, maker.report, nullptr, 0};
      RAGGED3D_TRY(map_backend<Context>::count_sites(ctx, maker, scratch.second, &writer.capacity));
      RAGGED3D_TRY(allocate_output<Context>(outputs.coords, std::int64_t{writer.capacity} * given.dims, "sites.coords",
                                            writer.coords));
      return each_backend<Context>::run(ctx, writer.count(), writer);
    });
  }

  template <class Context>
  status run(const Context& ctx, const bounded_site_outputs& outputs) const {
    const std::int64_t capacity = outputs.coords.rows;
    RAGGED3D_TRY(check(ctx, outputs.row_splits));
    RAGGED3D_TRY(check_count(capacity, "sites.coords"));
    RAGGED3D_TRY(check_matrix<Context>(outputs.coords, capacity, given.dims, "sites.coords",
                                       "it must have a column for each axis"));
    if (outputs.needed != nullptr) RAGGED3D_TRY(check_memory<Context>(outputs.needed, 1, "sites.needed"));
    return with_scratch(ctx.allocator(), layout<Context>(), [&](auto scratch) -> status {
      site_maker& maker = scratch.first;
      maker.row_splits = outputs.row_splits.data;
      maker.capacity = capacity;
      maker.needed = outputs.needed;
      const status counted = map_backend<Context>::count_sites(ctx, maker, scratch.second, nullptr);
      if (counted.code() != status_code::capacity_exceeded) RAGGED3D_TRY(counted);
      const site_writer writer{maker.table, maker.report, outputs.coords.data, static_cast<std::uint32_t>(capacity)};
      RAGGED3D_TRY(each_backend<Context>::run(ctx, writer.count(), writer));
      return counted;
    });
  }

 private:
  [[nodiscard]] std::int32_t size_of(const conv_grid& of, int axis) const {
    return axis < given.dims ? of.shape().value_or(1).at[axis] : 1;
  }

  template <class Context>
  status check(const Context& ctx, const array_view<std::int64_t>& row_splits) const {
    RAGGED3D_TRY(memory_checks<Context>::context(ctx));
    RAGGED3D_TRY(check_shape());
    RAGGED3D_TRY(check_points<Context>(given, argument()));
    return check_array<Context>(row_splits, given.batch.items() + 1, "sites.row_splits",
                                "it must have items + 1 elements");
  }
};

}  // namespace ragged3d::detail
