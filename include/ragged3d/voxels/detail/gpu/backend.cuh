#pragma once

// Launches the voxelizer's kernels. cpu/backend.hpp has the contracts of these functions.

#include <cstdint>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/validation.cuh"
#include "ragged3d/voxels/detail/gpu/write.cuh"

namespace ragged3d::detail {

template <>
struct voxel_backend<cuda_context> {
  using scratch = gpu::voxel_scratch;

  template <class T>
  static status write_cells(const cuda_context& ctx, const points_view<T>& points, const cell_rule<T>& rule,
                            const coords_writer& out) {
    return gpu::launch(gpu::write_cells<T>, gpu::threads_for(greater(points.rows, points.batch.items() + 1)),
                       ctx.stream(), points, rule, out, ctx.flags());
  }

  template <class T>
  static status find(const cuda_context& ctx, const voxel_job<T>& job, const scratch& found) {
    gpu::launch_shape shape{};
    RAGGED3D_TRY(
        gpu::ranking_team::shape_for(greater(static_cast<std::uint32_t>(job.points.rows), job.items()), shape));
    return gpu::launch(gpu::find_voxels<T>, shape, ctx.stream(), job, found, ctx.flags());
  }

  static status read_totals(const cuda_context& ctx, const scratch& found, voxel_totals& totals) {
    RAGGED3D_TRY(gpu::read_and_wait(ctx.stream(), found.totals, totals));
    return gpu::report_and_clear(ctx.stream(), ctx.flags(), totals.faults);
  }

  template <class T>
  static status write(const cuda_context& ctx, const voxel_job<T>& job, const scratch& found, const voxel_writer& out,
                      const list_writer& lists) {
    return launch_write(ctx, job, found, out, gpu::list_sink{lists});
  }

  template <class T, class F>
  static status write(const cuda_context& ctx, const voxel_job<T>& job, const scratch& found, const voxel_writer& out,
                      const padded_writer<F>& padded) {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    constexpr std::int64_t most_bytes_for_a_warp = 4096;
    constexpr std::int64_t most_clearing_threads = 1 << 20;
    const features_view<F>& features = padded.features;
    const std::int64_t voxel_bytes = padded.voxel_bytes();
    const gpu::padded_sink<F> sink{
        padded, gpu::row_packs<F>::of(features.channels, features.stride, features.data, padded.out.data),
        voxel_bytes <= most_bytes_for_a_warp};
    if (padded.clears_unused || !sink.writes_padding) {
      const auto shape =
          gpu::threads_for(lesser(divide_up<std::int64_t>(out.rows * voxel_bytes, 16), most_clearing_threads));
      RAGGED3D_TRY(gpu::launch(gpu::clear_voxels<F>, shape, ctx.stream(), sink, found.totals));
    }
    return launch_write(ctx, job, found, out, sink);
  }

 private:
  template <class T, class Sink>
  static status launch_write(const cuda_context& ctx, const voxel_job<T>& job, const scratch& found,
                             const voxel_writer& out, const Sink& sink) {
    const std::uint32_t threads = greater(greater(static_cast<std::uint32_t>(job.points.rows), out.rows), 1U);
    return gpu::launch(gpu::write_voxels<T, Sink>,
                       {divide_up(threads, gpu::write_threads), gpu::write_threads, gpu::launch_kind::early},
                       ctx.stream(), job, found, out, sink);
  }
};

}  // namespace ragged3d::detail
