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
ragged3d::status library<T>::view_index(const points& cloud, const void* block, std::size_t bytes,
                                        ragged3d::spatial_index<T>& index) const {
  return ragged3d::view_index(make_context(scratch), cloud, block, bytes, index);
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

template <class T>
std::size_t library<T>::ball_query_workspace_size(const target& cloud, const points& queries) const {
  return ragged3d::ball_query_workspace_size(make_context(scratch), cloud, queries);
}

template <class T>
std::size_t library<T>::three_nn_workspace_size(const target& known, const points& unknown) const {
  return ragged3d::three_nn_workspace_size(make_context(scratch), known, unknown);
}

template <class T>
std::size_t library<T>::invert_neighbors_workspace_size(const ragged3d::segments_view& lists,
                                                        std::int64_t count) const {
  return ragged3d::invert_neighbors_workspace_size(make_context(scratch), lists, count);
}

template <class T>
ragged3d::status library<T>::ball_query(const target& cloud, const points& queries,
                                        const ragged3d::ball_options& options,
                                        const ragged3d::ball_outputs& outputs) const {
  return finish(scratch, ragged3d::ball_query(make_context(scratch), cloud, queries, options, outputs));
}

template <class T>
ragged3d::status library<T>::three_nn(const target& known, const points& unknown, ragged3d::index_origin origin,
                                      const ragged3d::knn_outputs<T>& outputs) const {
  return finish(scratch, ragged3d::three_nn(make_context(scratch), known, unknown, origin, outputs));
}

template <class T>
ragged3d::status library<T>::inverse_distance_weights(const ragged3d::neighbors_view& neighbors,
                                                      const ragged3d::matrix_view<T>& distances,
                                                      ragged3d::distance_form form,
                                                      const ragged3d::matrix_view<T>& weights) const {
  return finish(scratch,
                ragged3d::inverse_distance_weights(make_context(scratch), neighbors, distances, form, weights));
}

template <class T>
ragged3d::status library<T>::invert_neighbors(const ragged3d::segments_view& lists,
                                              const ragged3d::inverted_outputs& outputs) const {
  return finish(scratch, ragged3d::invert_neighbors(make_context(scratch), lists, outputs));
}

template <class T>
ragged3d::status library<T>::invert_neighbors(const ragged3d::segments_view& lists,
                                              const ragged3d::features_view<T>& attributes,
                                              const ragged3d::inverted_outputs& outputs,
                                              const ragged3d::matrix_view<T>& carried) const {
  return finish(scratch, ragged3d::invert_neighbors(make_context(scratch), lists, attributes, outputs, carried));
}

template struct library<float>;
template struct library<double>;

}  // namespace testing
