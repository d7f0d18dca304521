#pragma once

// What a test needs of a back end. cpu_backend.cpp and cuda_backend.cu each define it, and a test program links one.

#include <cstddef>
#include <cstdint>
#include <ragged3d/ragged3d.hpp>
#include <string>

namespace testing {

/// Empty if it can run here.
std::string why_backend_cannot_run();

ragged3d::memory_space backend_space();

void* allocate_bytes(std::size_t bytes);
void free_bytes(void* block);

/// Between any two of host memory and the back end's, after all the work so far.
void copy_bytes(void* to, const void* from, std::size_t bytes);

/// Any allocator, as the tests hand it to a context.
class scratch_source {
 public:
  virtual ~scratch_source() = default;
  virtual void* allocate(std::size_t bytes, std::size_t alignment) = 0;
  virtual void deallocate(void* block, std::size_t bytes, std::size_t alignment) = 0;
};

/// The library's functions on this back end. Each waits for its work, and returns bad data as the CPU would.
template <class T>
struct library {
  using points = ragged3d::points_view<T>;
  using target = ragged3d::detail::search_target<T>;

  scratch_source& scratch;

  [[nodiscard]] std::size_t index_size(const points& cloud) const;
  [[nodiscard]] std::size_t build_index_workspace_size(const points& cloud) const;
  [[nodiscard]] std::size_t knn_workspace_size(const target& cloud, const points& queries) const;
  [[nodiscard]] std::size_t radius_search_workspace_size(const target& cloud, const points& queries) const;
  [[nodiscard]] std::size_t farthest_point_sample_workspace_size(const points& cloud) const;
  [[nodiscard]] std::size_t ball_query_workspace_size(const target& cloud, const points& queries) const;
  [[nodiscard]] std::size_t three_nn_workspace_size(const target& known, const points& unknown) const;
  [[nodiscard]] std::size_t invert_neighbors_workspace_size(const ragged3d::segments_view& lists,
                                                            std::int64_t count) const;

  ragged3d::status ball_query(const target& cloud, const points& queries, const ragged3d::ball_options& options,
                              const ragged3d::ball_outputs& outputs) const;
  ragged3d::status three_nn(const target& known, const points& unknown, ragged3d::index_origin origin,
                            const ragged3d::knn_outputs<T>& outputs) const;
  ragged3d::status inverse_distance_weights(const ragged3d::neighbors_view& neighbors,
                                            const ragged3d::matrix_view<T>& distances, ragged3d::distance_form form,
                                            const ragged3d::matrix_view<T>& weights) const;
  ragged3d::status invert_neighbors(const ragged3d::segments_view& lists,
                                    const ragged3d::inverted_outputs& outputs) const;
  ragged3d::status invert_neighbors(const ragged3d::segments_view& lists, const ragged3d::features_view<T>& attributes,
                                    const ragged3d::inverted_outputs& outputs,
                                    const ragged3d::matrix_view<T>& carried) const;
  ragged3d::status farthest_point_sample(const points& cloud, const ragged3d::farthest_options& options,
                                         const ragged3d::sample_outputs& outputs) const;
  ragged3d::status build_index(const points& cloud, void* block, std::size_t bytes,
                               ragged3d::spatial_index<T>& index) const;
  ragged3d::status view_index(const points& cloud, const void* block, std::size_t bytes,
                              ragged3d::spatial_index<T>& index) const;
  ragged3d::status knn(const target& cloud, const points& queries, const ragged3d::knn_options& options,
                       const ragged3d::knn_outputs<T>& outputs) const;
  ragged3d::status radius_search(const target& cloud, const points& queries, const ragged3d::search_radius<T>& radius,
                                 const ragged3d::radius_options& options,
                                 const ragged3d::radius_outputs<T>& outputs) const;
  ragged3d::status radius_search_bounded(const target& cloud, const points& queries,
                                         const ragged3d::search_radius<T>& radius,
                                         const ragged3d::radius_options& options,
                                         const ragged3d::bounded_radius_outputs<T>& outputs) const;
};

/// As library, for the voxel family, with features of the points' type.
template <class T>
struct voxel_library {
  using points = ragged3d::points_view<T>;
  using features = ragged3d::features_view<T>;

  scratch_source& scratch;

  [[nodiscard]] std::size_t voxelize_workspace_size(const points& cloud) const;
  [[nodiscard]] std::size_t grid_subsample_workspace_size(const points& cloud, const features& values) const;
  [[nodiscard]] std::size_t segment_reduce_workspace_size(const features& values,
                                                          const ragged3d::segments_view& segments) const;
  [[nodiscard]] std::size_t voxel_pool_workspace_size(const features& values, std::int64_t voxels) const;

  ragged3d::status dynamic_voxelize(const points& cloud, const ragged3d::voxel_grid& grid,
                                    const ragged3d::matrix_view<std::int32_t>& coords) const;
  ragged3d::status voxelize(const points& cloud, const ragged3d::voxel_options& options,
                            const ragged3d::voxelize_outputs& outputs) const;
  ragged3d::status voxelize_bounded(const points& cloud, const ragged3d::voxel_options& options,
                                    const ragged3d::bounded_voxelize_outputs& outputs) const;
  ragged3d::status hard_voxelize(const points& cloud, const features& values, const ragged3d::voxel_options& options,
                                 const ragged3d::hard_voxelize_outputs<T>& outputs) const;
  ragged3d::status hard_voxelize_bounded(const points& cloud, const features& values,
                                         const ragged3d::voxel_options& options,
                                         const ragged3d::bounded_hard_voxelize_outputs<T>& outputs) const;
  ragged3d::status voxelize_mean(const points& cloud, const features& values, const ragged3d::voxel_options& options,
                                 const ragged3d::voxelize_mean_outputs<T>& outputs) const;
  ragged3d::status voxelize_mean_bounded(const points& cloud, const features& values,
                                         const ragged3d::voxel_options& options,
                                         const ragged3d::bounded_voxelize_mean_outputs<T>& outputs) const;
  ragged3d::status grid_subsample(const points& cloud, const features& values,
                                  const ragged3d::subsample_options& options,
                                  const ragged3d::grid_subsample_outputs<T, T>& outputs) const;
  ragged3d::status grid_subsample_bounded(const points& cloud, const features& values,
                                          const ragged3d::subsample_options& options,
                                          const ragged3d::bounded_grid_subsample_outputs<T, T>& outputs) const;
  ragged3d::status segment_reduce(const features& values, const ragged3d::segments_view& segments,
                                  ragged3d::reduction kind, const ragged3d::reduction_outputs<T>& outputs) const;
  ragged3d::status segment_reduce_backward(const features& grad_reduced,
                                           const ragged3d::matrix_view<const std::int32_t>& winners,
                                           const ragged3d::segments_view& segments, ragged3d::reduction kind,
                                           const ragged3d::matrix_view<T>& grad_values) const;
  ragged3d::status voxel_pool(const features& values, const ragged3d::const_index_array_view& point_voxels,
                              ragged3d::reduction kind, const ragged3d::reduction_outputs<T>& outputs) const;
  ragged3d::status voxel_pool_backward(const features& grad_reduced,
                                       const ragged3d::matrix_view<const std::int32_t>& winners,
                                       const ragged3d::const_index_array_view& point_voxels, ragged3d::reduction kind,
                                       const ragged3d::matrix_view<T>& grad_values) const;
  ragged3d::status ragged_to_dense(const features& values, const ragged3d::segments_view& segments, T fill,
                                   const ragged3d::padded_view<T>& dense) const;
};

/// As library, for interpolation and grouping in the layout of `Features`.
template <class Features>
struct mixing_library {
  using neighbors = ragged3d::neighbors_view;
  using output = ragged3d::detail::output_of<Features>;
  using weight = ragged3d::detail::weight_of<Features>;

  scratch_source& scratch;

  [[nodiscard]] std::size_t three_interpolate_workspace_size(const Features& features, const neighbors& listed) const;
  [[nodiscard]] std::size_t three_interpolate_backward_workspace_size(const Features& features,
                                                                      const neighbors& listed) const;
  [[nodiscard]] std::size_t group_workspace_size(const Features& features, const neighbors& listed) const;
  [[nodiscard]] std::size_t group_backward_workspace_size(const Features& features, const neighbors& listed) const;

  ragged3d::status three_interpolate(const Features& features, const neighbors& listed,
                                     const ragged3d::matrix_view<const weight>& weights, const output& out) const;
  ragged3d::status three_interpolate_backward(const Features& gradient, const neighbors& listed,
                                              const ragged3d::matrix_view<const weight>& weights,
                                              const output& out) const;
  ragged3d::status three_interpolate_weights_backward(const Features& gradient, const Features& features,
                                                      const neighbors& listed,
                                                      const ragged3d::matrix_view<weight>& out) const;
  /// These call gather() and its gradient where k is 1.
  ragged3d::status group(const Features& features, const neighbors& listed, const output& out) const;
  ragged3d::status group_backward(const Features& gradient, const neighbors& listed, const output& out) const;
};

}  // namespace testing
