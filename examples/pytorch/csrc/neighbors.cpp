#include "tensors.hpp"

namespace ragged3d_torch {
namespace {

using ragged3d::index_origin;

/// The first five arguments of every search. Without queries, the points are searched for themselves.
struct search_inputs {
  const Tensor& points;
  const maybe_tensor& points_splits;
  const maybe_tensor& index;
  const maybe_tensor& queries;
  const maybe_tensor& queries_splits;

  [[nodiscard]] at::IntArrayRef query_sizes() const { return leading_sizes(queries ? *queries : points); }
  [[nodiscard]] index_origin origin() const { return points.dim() == 3 ? index_origin::item : index_origin::packed; }

  /// Calls work(the call, a zero of the points' type, the points or their index, the queries), which gives a status.
  template <class Work>
  void run(const Work& work) const {
    call in(points, "points");
    with_point_type(points, "points", [&](auto zero) {
      using T = decltype(zero);
      const auto cloud = in.points<T>(points, "points", points_splits, "points_splits");
      if (queries) require_shape(queries->dim() == points.dim(), *queries, "queries", "of the points' rank");
      const auto asked = queries ? in.points<T>(*queries, "queries", queries_splits, "queries_splits") : cloud;
      if (!index) return throw_if_error(work(in, zero, cloud, asked));
      const auto block = in.array<std::uint8_t>(*index, "index");
      ragged3d::spatial_index<T> built;
      throw_if_error(ragged3d::view_index(in.ctx(), cloud, block.data, block.size, built));
      throw_if_error(work(in, zero, built, asked));
    });
  }
};

ragged3d::metric metric_of(std::string_view given) {
  using ragged3d::metric;
  return choice_of<metric>(given, "metric", {{"l1", metric::l1}, {"l2", metric::l2}, {"linf", metric::linf}});
}

Tensor build_index(const Tensor& points, const maybe_tensor& splits) {
  call in(points, "points");
  Tensor block;
  with_point_type(points, "points", [&](auto zero) {
    const auto cloud = in.points<decltype(zero)>(points, "points", splits, "splits");
    block = in.empty<std::uint8_t>(static_cast<std::int64_t>(ragged3d::index_size(in.ctx(), cloud)));
    ragged3d::spatial_index<decltype(zero)> built;
    throw_if_error(ragged3d::build_index(in.ctx(), cloud, block.mutable_data_ptr(), block.numel(), built));
  });
  return block;
}

std::tuple<Tensor, Tensor> knn(const Tensor& points, const maybe_tensor& points_splits, const maybe_tensor& index,
                               const maybe_tensor& queries, const maybe_tensor& queries_splits, std::int64_t k,
                               std::string_view metric, std::optional<double> max_radius, bool exclude_self) {
  const search_inputs search{points, points_splits, index, queries, queries_splits};
  Tensor indices;
  Tensor distances;
  search.run([&](call& in, auto zero, const auto& cloud, const auto& asked) {
    using T = decltype(zero);
    indices = in.empty<std::int64_t>(followed_by(search.query_sizes(), count_of(k, "k")));
    distances = in.empty<T>(indices.sizes());
    return ragged3d::knn(in.ctx(), cloud, asked, {k, metric_of(metric), max_radius, exclude_self, search.origin()},
                         {as_index_matrix(indices), as_matrix<T>(distances)});
  });
  return {indices, distances};
}

std::tuple<Tensor, Tensor, Tensor> radius_search(const Tensor& points, const maybe_tensor& points_splits,
                                                 const maybe_tensor& index, const maybe_tensor& queries,
                                                 const maybe_tensor& queries_splits, double radius,
                                                 const maybe_tensor& radii, std::string_view metric, bool sort,
                                                 bool ignore_query_point, bool exclude_self, maybe_count capacity) {
  const search_inputs search{points, points_splits, index, queries, queries_splits};
  const ragged3d::radius_options options{metric_of(metric), sort, ignore_query_point, exclude_self};
  Tensor indices;
  Tensor distances;
  Tensor row_splits;
  search.run([&](call& in, auto zero, const auto& cloud, const auto& asked) {
    using T = decltype(zero);
    ragged3d::search_radius<T> reach = radius;
    if (radii) reach = {in.array<T>(*radii, "radius").data, radii->numel()};
    row_splits = in.empty<std::int64_t>(asked.rows + 1);
    const auto splits = as_array<std::int64_t>(row_splits);
    if (!capacity) {
      return ragged3d::radius_search(in.ctx(), cloud, asked, reach, options,
                                     {splits, in.allocating<std::int64_t>(indices), in.allocating<T>(distances)});
    }
    indices = in.empty<std::int64_t>(count_of(*capacity, "capacity", INT64_MAX));
    distances = in.empty<T>(*capacity);
    return ragged3d::radius_search_bounded(
        in.ctx(), cloud, asked, reach, options,
        {splits, as_array<std::int64_t>(indices), as_array<T>(distances), nullptr, /*clears_unused=*/true});
  });
  return {indices, distances, row_splits};
}

std::tuple<Tensor, Tensor> ball_query(const Tensor& points, const maybe_tensor& points_splits,
                                      const maybe_tensor& index, const maybe_tensor& queries,
                                      const maybe_tensor& queries_splits, double radius, std::int64_t max_samples,
                                      double min_radius, bool pad_with_first) {
  const search_inputs search{points, points_splits, index, queries, queries_splits};
  const auto padding = pad_with_first ? ragged3d::ball_padding::first_hit : ragged3d::ball_padding::none;
  Tensor indices;
  Tensor counts;
  search.run([&](call& in, auto /*zero*/, const auto& cloud, const auto& asked) {
    indices = in.empty<std::int64_t>(followed_by(search.query_sizes(), count_of(max_samples, "max_samples")));
    counts = in.empty<std::int64_t>(search.query_sizes());
    return ragged3d::ball_query(in.ctx(), cloud, asked, {radius, max_samples, padding, search.origin(), min_radius},
                                {as_index_matrix(indices), as_array<std::int64_t>(counts)});
  });
  return {indices, counts};
}

std::tuple<Tensor, Tensor, Tensor> invert_neighbors(const Tensor& indices, const Tensor& row_splits,
                                                    std::int64_t points, const maybe_tensor& attributes) {
  call in(indices, "indices");
  const ragged3d::segments_view lists = in.segments(row_splits, indices, "indices");
  const Tensor inverted = in.empty<std::int64_t>(indices.sizes());
  const Tensor inverted_splits = in.empty<std::int64_t>(count_of(points, "points") + 1);
  const ragged3d::inverted_outputs outputs{as_array<std::int64_t>(inverted_splits), as_array<std::int64_t>(inverted)};
  if (!attributes) {
    throw_if_error(ragged3d::invert_neighbors(in.ctx(), lists, outputs));
    return {inverted, inverted_splits, in.empty<float>({indices.numel(), 0})};
  }
  const Tensor carried = in.empty(attributes->sizes(), attributes->scalar_type());
  with_word_type(carried, "attributes", [&](auto word) {
    const auto given = in.rows<decltype(word)>(*attributes, "attributes", carried.scalar_type());
    throw_if_error(ragged3d::invert_neighbors(in.ctx(), lists, given, outputs, as_matrix<decltype(word)>(carried)));
  });
  return {inverted, inverted_splits, carried};
}

/// Beginning a call reports what earlier ones have flagged.
void report_bad_data(const Tensor& on_device) { const call in(on_device, "device"); }

RAGGED3D_TORCH_KERNELS(RAGGED3D_TORCH_KEY, library) {
  library.impl("build_index", build_index);
  library.impl("knn", knn);
  library.impl("radius_search", radius_search);
  library.impl("ball_query", ball_query);
  library.impl("invert_neighbors", invert_neighbors);
  library.impl("report_bad_data", report_bad_data);
}

}  // namespace
}  // namespace ragged3d_torch
