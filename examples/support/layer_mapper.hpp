#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "support/timed_convolution.hpp"
#include "support/timed_job.hpp"

namespace examples {

/// Makes a layer's sites and map as often as it is asked, in arrays that grow only the first time.
template <class Device>
class layer_mapper {
 public:
  layer_mapper(timed_job<Device>& job, const conv_layer& layer)
      : layer_(layer),
        given_(job.hold(layer.sites)),
        result_(layer.result_sites ? job.hold(*layer.result_sites) : given_),
        coords_(job.template make_array<std::int32_t>()),
        splits_(job.template make_array<std::int64_t>(given_.batch.items() + 1)),
        block_(job.template make_array<std::byte>()) {
    // The sizes of the map depend on the sites, and those of a layer on the map.
    if (makes_sites()) {
      job.prepare([&](const auto& ctx) { return sites_workspace_size(ctx); },
                  [&](const auto& ctx) { return make_sites(ctx); });
    }
    job.prepare([&](const auto& ctx) { return workspace_size(ctx); }, [&](const auto& ctx) { return build_map(ctx); });
  }

  [[nodiscard]] std::int64_t result_rows() const { return result_.rows; }
  [[nodiscard]] const ragged3d::kernel_map& map() const { return map_; }

  template <class Context>
  [[nodiscard]] std::size_t workspace_size(const Context& ctx) const {
    return std::max(sites_workspace_size(ctx), with_map_arguments([&](const auto&... which) {
                      return build_kernel_map_workspace_size(ctx, which...);
                    }));
  }

  template <class Context>
  ragged3d::status build(const Context& ctx) {
    if (makes_sites()) make_sites(ctx).throw_if_error();
    return build_map(ctx);
  }

  cloud<std::int32_t> fetch_result_sites() {
    if (!makes_sites()) return layer_.result_sites.value_or(layer_.sites);
    return {coords_.to_host(), given_.dims, given_.dims, splits_.to_host()};
  }

 private:
  [[nodiscard]] bool makes_sites() const { return !layer_.is_submanifold && !layer_.result_sites; }

  template <class Context>
  [[nodiscard]] std::size_t sites_workspace_size(const Context& ctx) const {
    if (!makes_sites()) return 0;
    return layer_.is_transposed ? conv_transpose_sites_workspace_size(ctx, given_, layer_.geometry)
                                : conv_sites_workspace_size(ctx, given_, layer_.geometry);
  }

  template <class Context>
  ragged3d::status make_sites(const Context& ctx) {
    const std::int64_t items = given_.batch.items();
    const ragged3d::site_outputs made{{splits_.data(), items + 1}, [&](std::int64_t count) {
                                        result_ = {coords_.resize(count), count / given_.dims, given_.dims, given_.dims,
                                                   Device::splits(splits_.data(), items)};
                                        return coords_.data();
                                      }};
    const auto grid = ragged3d::conv_grid::unbounded();
    return layer_.is_transposed ? conv_transpose_sites(ctx, given_, layer_.geometry, grid, made)
                                : conv_sites(ctx, given_, layer_.geometry, grid, made);
  }

  template <class Context>
  ragged3d::status build_map(const Context& ctx) {
    return with_map_arguments([&](const auto&... which) {
      const std::size_t bytes = kernel_map_size(ctx, which...);
      return build_kernel_map(ctx, which..., block_.resize(static_cast<std::int64_t>(bytes)), bytes, map_);
    });
  }

  /// A transposed layer's features are on the outputs of its map.
  template <class Call>
  auto with_map_arguments(const Call& call) const {
    if (layer_.is_submanifold) {
      return call(given_, ragged3d::submanifold_geometry{layer_.geometry.kernel, layer_.geometry.dilation});
    }
    return layer_.is_transposed ? call(result_, given_, layer_.geometry) : call(given_, result_, layer_.geometry);
  }

  template <class T>
  using array = typename Device::template array<T>;

  const conv_layer& layer_;
  ragged3d::coords_view given_;
  ragged3d::coords_view result_;
  array<std::int32_t>& coords_;
  array<std::int64_t>& splits_;
  array<std::byte>& block_;
  ragged3d::kernel_map map_;
};

}  // namespace examples
