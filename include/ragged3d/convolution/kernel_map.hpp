#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/convolution/detail/cpu/maps.hpp"
#include "ragged3d/convolution/geometry.hpp"
#include "ragged3d/core/detail/validation.hpp"

namespace ragged3d {

namespace detail {
struct map_access;
}

/// All that there is to a map beside its block.
struct kernel_map_shape {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  kernel_shape kernel = {};
  bool is_submanifold = false;
};

/// Which input feeds which output through which tap. One map serves a convolution, its transpose and all their
/// gradients, for any channels and types. It is a trivially copyable view of a block that the caller owns, and needs
/// the coordinates no longer. Convolutions only read it. It is not a storage format.
class kernel_map {
 public:
  /// A map that is not built yet, which convolutions refuse.
  kernel_map() = default;

  /// The same, but the size queries of layers take it, unless no map can have that shape.
  explicit kernel_map(const kernel_map_shape& shape)
      : shape_(detail::map_shape::checked(shape.inputs, shape.outputs, shape.kernel, shape.is_submanifold)) {}

  [[nodiscard]] std::int64_t inputs() const { return shape_.inputs; }
  [[nodiscard]] std::int64_t outputs() const { return shape_.outputs; }
  [[nodiscard]] kernel_shape kernel() const { return shape_.kernel; }
  [[nodiscard]] kernel_map_shape shape() const { return {inputs(), outputs(), kernel(), shape_.is_submanifold}; }

 private:
  friend struct detail::map_access;

  detail::map_shape shape_ = {};
  const void* block_ = nullptr;
  memory_space space_ = memory_space::host;
};

namespace detail {

struct map_access {
  static const map_shape& shape_of(const kernel_map& map) { return map.shape_; }

  template <class Context>
  static status check(const kernel_map& map) {
    RAGGED3D_TRY(require(map.block_ != nullptr, "map", "it has not been built"));
    RAGGED3D_TRY(require(map.space_ == Context::space, "map", "it was built on the other back end"));
    return check_memory<Context>(map.block_, 1, "map");
  }

  template <class Context>
  static auto tables_of(const kernel_map& map) {
    carver memory = carver::of_kept(map.block_);
    return carve_both_ways<typename map_backend<Context>::table>(memory, map.shape_);
  }

  static kernel_map make(const map_shape& shape, const void* block, memory_space space) {
    kernel_map map;
    map.shape_ = shape;
    map.block_ = block;
    map.space_ = space;
    return map;
  }
};

inline status check_shape(const map_job& job) {
  RAGGED3D_TRY(check_shape(job.inputs, "inputs"));
  RAGGED3D_TRY(check_shape(job.outputs, "outputs"));
  RAGGED3D_TRY(require(job.outputs.dims == job.inputs.dims, "outputs", "dims must be those of the inputs"));
  RAGGED3D_TRY(require(job.outputs.batch.items() == job.inputs.batch.items(), "outputs",
                       "they must have as many batch items as the inputs"));
  RAGGED3D_TRY(check_geometry(job.geometry, job.inputs.dims, greater(job.inputs.rows, job.outputs.rows)));
  return require(!job.is_submanifold || job.shape().taps % 2 == 1, "geometry.kernel",
                 "a submanifold convolution needs odd sizes");
}

inline map_job submanifold_job(const coords_view& sites, const submanifold_geometry& geometry) {
  return {sites, sites, geometry.centred(), true};
}

template <class Context>
auto map_layout(const map_job& job) {
  return [job](carver& memory) {
    return std::pair{job.carve_finders(memory), map_backend<Context>::map_scratch::carve(memory, job.shape())};
  };
}

template <class Context>
std::size_t map_size(const map_shape& shape) {
  return bytes_of([&](carver& memory) { carve_both_ways<typename map_backend<Context>::table>(memory, shape); });
}

template <class Context>
std::size_t map_size(const map_job& job) {
  return check_shape(job).ok() ? map_size<Context>(job.shape()) : 0;
}

template <class Context>
std::size_t map_workspace_size(const map_job& job) {
  return check_shape(job).ok() ? workspace_size_of(map_layout<Context>(job)) : 0;
}

template <class Context>
status view_map(const map_shape& shape, const void* block, std::size_t bytes, kernel_map& map) {
  RAGGED3D_TRY(require(bytes >= map_size<Context>(shape), "block", "it is smaller than kernel_map_size()"));
  RAGGED3D_TRY(check_memory<Context>(block, 1, "block"));
  map = map_access::make(shape, block, Context::space);
  return {};
}

template <class Context>
status build_map(const Context& ctx, const map_job& job, void* block, std::size_t bytes, kernel_map& map) {
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_shape(job));
  RAGGED3D_TRY(check_points<Context>(job.inputs, "inputs"));
  if (!job.is_submanifold) RAGGED3D_TRY(check_points<Context>(job.outputs, "outputs"));
  kernel_map built;
  RAGGED3D_TRY(view_map<Context>(job.shape(), block, bytes, built));
  RAGGED3D_TRY(with_scratch(ctx.allocator(), map_layout<Context>(job), [&](const auto& scratch) {
    return map_backend<Context>::build(ctx, job.shape(), scratch.first, scratch.second,
                                       map_access::tables_of<Context>(built));
  }));
  map = built;
  return {};
}

}  // namespace detail

/// The bytes of the block that build_kernel_map() needs, at any alignment.
template <class Context>
std::size_t kernel_map_size(const Context& /*ctx*/, const coords_view& inputs, const coords_view& outputs,
                            const conv_geometry& geometry) {
  return detail::map_size<Context>(detail::map_job{inputs, outputs, geometry, false});
}

template <class Context>
std::size_t kernel_map_size(const Context& /*ctx*/, const coords_view& sites, const submanifold_geometry& geometry) {
  return detail::map_size<Context>(detail::submanifold_job(sites, geometry));
}

/// The scratch that build_kernel_map() takes from the context's allocator.
template <class Context>
std::size_t build_kernel_map_workspace_size(const Context& /*ctx*/, const coords_view& inputs,
                                            const coords_view& outputs, const conv_geometry& geometry) {
  return detail::map_workspace_size<Context>({inputs, outputs, geometry, false});
}

template <class Context>
std::size_t build_kernel_map_workspace_size(const Context& /*ctx*/, const coords_view& sites,
                                            const submanifold_geometry& geometry) {
  return detail::map_workspace_size<Context>(detail::submanifold_job(sites, geometry));
}

/// Builds the map from `inputs` to `outputs` in `block`, which has `bytes` >= kernel_map_size() in the context's
/// memory space, and sets `map` to a view of it. Either side may be any sites, or what conv_sites() or
/// conv_transpose_sites() made of the other. Duplicate coordinates are bad data. On CUDA it does not synchronise.
template <class Context>
status build_kernel_map(const Context& ctx, const coords_view& inputs, const coords_view& outputs,
                        const conv_geometry& geometry, void* block, std::size_t bytes, kernel_map& map) {
  return detail::build_map(ctx, {inputs, outputs, geometry, false}, block, bytes, map);
}

/// The same for a submanifold convolution, whose outputs are its inputs.
template <class Context>
status build_kernel_map(const Context& ctx, const coords_view& sites, const submanifold_geometry& geometry, void* block,
                        std::size_t bytes, kernel_map& map) {
  return detail::build_map(ctx, detail::submanifold_job(sites, geometry), block, bytes, map);
}

/// Sets `map` to a view of a block that build_kernel_map() has filled, for a caller that keeps the block but not the
/// view. `shape` must be that map's. The block may be a copy, if both are aligned to 64 bytes.
template <class Context>
status view_kernel_map(const Context& /*ctx*/, const kernel_map_shape& shape, const void* block, std::size_t bytes,
                       kernel_map& map) {
  using namespace detail;
  const map_shape checked = map_access::shape_of(kernel_map(shape));
  RAGGED3D_TRY(require(checked.taps != 0, "shape", "no map can have it"));
  return view_map<Context>(checked, block, bytes, map);
}

}  // namespace ragged3d
