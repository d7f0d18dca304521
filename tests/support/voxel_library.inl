// testing::voxel_library, for a back end as library.inl needs it.

namespace testing {

template <class T>
std::size_t voxel_library<T>::voxelize_workspace_size(const points& cloud) const {
  return ragged3d::voxelize_workspace_size(make_context(scratch), cloud);
}

template <class T>
std::size_t voxel_library<T>::grid_subsample_workspace_size(const points& cloud, const features& values) const {
  return ragged3d::grid_subsample_workspace_size(make_context(scratch), cloud, values);
}

template <class T>
std::size_t voxel_library<T>::segment_reduce_workspace_size(const features& values,
                                                            const ragged3d::segments_view& segments) const {
  return ragged3d::segment_reduce_workspace_size(make_context(scratch), values, segments);
}

template <class T>
std::size_t voxel_library<T>::voxel_pool_workspace_size(const features& values, std::int64_t voxels) const {
  return ragged3d::voxel_pool_workspace_size(make_context(scratch), values, voxels);
}

template <class T>
ragged3d::status voxel_library<T>::dynamic_voxelize(const points& cloud, const ragged3d::voxel_grid& grid,
                                                    const ragged3d::matrix_view<std::int32_t>& coords) const {
  return finish(scratch, ragged3d::dynamic_voxelize(make_context(scratch), cloud, grid, coords));
}

template <class T>
ragged3d::status voxel_library<T>::voxelize(const points& cloud, const ragged3d::voxel_options& options,
                                            const ragged3d::voxelize_outputs& outputs) const {
  return finish(scratch, ragged3d::voxelize(make_context(scratch), cloud, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::voxelize_bounded(const points& cloud, const ragged3d::voxel_options& options,
                                                    const ragged3d::bounded_voxelize_outputs& outputs) const {
  return finish(scratch, ragged3d::voxelize_bounded(make_context(scratch), cloud, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::hard_voxelize(const points& cloud, const features& values,
                                                 const ragged3d::voxel_options& options,
                                                 const ragged3d::hard_voxelize_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::hard_voxelize(make_context(scratch), cloud, values, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::hard_voxelize_bounded(
    const points& cloud, const features& values, const ragged3d::voxel_options& options,
    const ragged3d::bounded_hard_voxelize_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::hard_voxelize_bounded(make_context(scratch), cloud, values, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::voxelize_mean(const points& cloud, const features& values,
                                                 const ragged3d::voxel_options& options,
                                                 const ragged3d::voxelize_mean_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::voxelize_mean(make_context(scratch), cloud, values, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::voxelize_mean_bounded(
    const points& cloud, const features& values, const ragged3d::voxel_options& options,
    const ragged3d::bounded_voxelize_mean_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::voxelize_mean_bounded(make_context(scratch), cloud, values, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::grid_subsample(const points& cloud, const features& values,
                                                  const ragged3d::subsample_options& options,
                                                  const ragged3d::grid_subsample_outputs<T, T>& outputs) const {
  return finish(scratch, ragged3d::grid_subsample(make_context(scratch), cloud, values, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::grid_subsample_bounded(
    const points& cloud, const features& values, const ragged3d::subsample_options& options,
    const ragged3d::bounded_grid_subsample_outputs<T, T>& outputs) const {
  return finish(scratch, ragged3d::grid_subsample_bounded(make_context(scratch), cloud, values, options, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::segment_reduce(const features& values, const ragged3d::segments_view& segments,
                                                  ragged3d::reduction kind,
                                                  const ragged3d::reduction_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::segment_reduce(make_context(scratch), values, segments, kind, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::segment_reduce_backward(const features& grad_reduced,
                                                           const ragged3d::matrix_view<const std::int32_t>& winners,
                                                           const ragged3d::segments_view& segments,
                                                           ragged3d::reduction kind,
                                                           const ragged3d::matrix_view<T>& grad_values) const {
  return finish(scratch, ragged3d::segment_reduce_backward(make_context(scratch), grad_reduced, winners, segments, kind,
                                                           grad_values));
}

template <class T>
ragged3d::status voxel_library<T>::voxel_pool(const features& values,
                                              const ragged3d::const_index_array_view& point_voxels,
                                              ragged3d::reduction kind,
                                              const ragged3d::reduction_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::voxel_pool(make_context(scratch), values, point_voxels, kind, outputs));
}

template <class T>
ragged3d::status voxel_library<T>::voxel_pool_backward(const features& grad_reduced,
                                                       const ragged3d::matrix_view<const std::int32_t>& winners,
                                                       const ragged3d::const_index_array_view& point_voxels,
                                                       ragged3d::reduction kind,
                                                       const ragged3d::matrix_view<T>& grad_values) const {
  return finish(scratch, ragged3d::voxel_pool_backward(make_context(scratch), grad_reduced, winners, point_voxels, kind,
                                                       grad_values));
}

template <class T>
ragged3d::status voxel_library<T>::ragged_to_dense(const features& values, const ragged3d::segments_view& segments,
                                                   T fill, const ragged3d::padded_view<T>& dense) const {
  return finish(scratch, ragged3d::ragged_to_dense(make_context(scratch), values, segments, fill, dense));
}

template struct voxel_library<float>;
template struct voxel_library<double>;

}  // namespace testing
