// testing::library, for a back end that has defined make_context(scratch) and finish(scratch, status).

namespace testing {

template <class T>
std::size_t library<T>::index_size(const points& cloud) const {
  return ragged3d::index_size(make_context(scratch), cloud);
}

template <class T>
std::size_t library<T>::build_index_workspace_size(const points& cloud) const {
  return ragged3d::build_index_workspace_size(make_context(scratch), cloud);
}

template <class T>
std::size_t library<T>::knn_workspace_size(const target& cloud, const points& queries) const {
  return ragged3d::knn_workspace_size(make_context(scratch), cloud, queries, {});
}

template <class T>
std::size_t library<T>::radius_search_workspace_size(const target& cloud, const points& queries) const {
  return ragged3d::radius_search_workspace_size(make_context(scratch), cloud, queries, {});
}

template <class T>
ragged3d::status library<T>::build_index(const points& cloud, void* block, std::size_t bytes,
                                         ragged3d::spatial_index<T>& index) const {
  return finish(scratch, ragged3d::build_index(make_context(scratch), cloud, block, bytes, index));
}

template <class T>
ragged3d::status library<T>::knn(const target& cloud, const points& queries, const ragged3d::knn_options& options,
                                 const ragged3d::knn_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::knn(make_context(scratch), cloud, queries, options, outputs));
}

template <class T>
ragged3d::status library<T>::radius_search(const target& cloud, const points& queries,
                                           const ragged3d::search_radius<T>& radius,
                                           const ragged3d::radius_options& options,
                                           const ragged3d::radius_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::radius_search(make_context(scratch), cloud, queries, radius, options, outputs));
}

template <class T>
ragged3d::status library<T>::radius_search_bounded(const target& cloud, const points& queries,
                                                   const ragged3d::search_radius<T>& radius,
                                                   const ragged3d::radius_options& options,
                                                   const ragged3d::bounded_radius_outputs<T>& outputs) const {
  return finish(scratch,
                ragged3d::radius_search_bounded(make_context(scratch), cloud, queries, radius, options, outputs));
}

template <class T>
std::size_t library<T>::farthest_point_sample_workspace_size(const points& cloud) const {
  return ragged3d::farthest_point_sample_workspace_size(make_context(scratch), cloud);
}

template <class T>
ragged3d::status library<T>::farthest_point_sample(const points& cloud, const ragged3d::farthest_options& options,
                                                   const ragged3d::sample_outputs& outputs) const {
  return finish(scratch, ragged3d::farthest_point_sample(make_context(scratch), cloud, options, outputs));
}

template struct library<float>;
template struct library<double>;

}  // namespace testing
