// testing::mixing_library, for a back end as library.inl needs it.

namespace testing {

template <class Features>
std::size_t mixing_library<Features>::three_interpolate_workspace_size(const Features& features,
                                                                       const neighbors& listed) const {
  return ragged3d::three_interpolate_workspace_size(make_context(scratch), features, listed);
}

template <class Features>
std::size_t mixing_library<Features>::three_interpolate_backward_workspace_size(const Features& features,
                                                                                const neighbors& listed) const {
  return ragged3d::three_interpolate_backward_workspace_size(make_context(scratch), features, listed);
}

template <class Features>
std::size_t mixing_library<Features>::group_workspace_size(const Features& features, const neighbors& listed) const {
  return ragged3d::group_workspace_size(make_context(scratch), features, listed);
}

template <class Features>
std::size_t mixing_library<Features>::group_backward_workspace_size(const Features& features,
                                                                    const neighbors& listed) const {
  return ragged3d::group_backward_workspace_size(make_context(scratch), features, listed);
}

template <class Features>
ragged3d::status mixing_library<Features>::three_interpolate(const Features& features, const neighbors& listed,
                                                             const ragged3d::matrix_view<const weight>& weights,
                                                             const output& out) const {
  return finish(scratch, ragged3d::three_interpolate(make_context(scratch), features, listed, weights, out));
}

template <class Features>
ragged3d::status mixing_library<Features>::three_interpolate_backward(
    const Features& gradient, const neighbors& listed, const ragged3d::matrix_view<const weight>& weights,
    const output& out) const {
  return finish(scratch, ragged3d::three_interpolate_backward(make_context(scratch), gradient, listed, weights, out));
}

template <class Features>
ragged3d::status mixing_library<Features>::three_interpolate_weights_backward(
    const Features& gradient, const Features& features, const neighbors& listed,
    const ragged3d::matrix_view<weight>& out) const {
  return finish(scratch,
                ragged3d::three_interpolate_weights_backward(make_context(scratch), gradient, features, listed, out));
}

template <class Features>
ragged3d::status mixing_library<Features>::group(const Features& features, const neighbors& listed,
                                                 const output& out) const {
  return finish(scratch, listed.k == 1 ? ragged3d::gather(make_context(scratch), features, listed, out)
                                       : ragged3d::group(make_context(scratch), features, listed, out));
}

template <class Features>
ragged3d::status mixing_library<Features>::group_backward(const Features& gradient, const neighbors& listed,
                                                          const output& out) const {
  return finish(scratch, listed.k == 1 ? ragged3d::gather_backward(make_context(scratch), gradient, listed, out)
                                       : ragged3d::group_backward(make_context(scratch), gradient, listed, out));
}

template struct mixing_library<ragged3d::features_view<float>>;
template struct mixing_library<ragged3d::features_view<double>>;
template struct mixing_library<ragged3d::channels_first_view<const float>>;
template struct mixing_library<ragged3d::channels_first_view<const double>>;

}  // namespace testing
