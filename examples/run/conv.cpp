// ragged3d-run conv.

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "run/command.hpp"
#include "support/cloud_files.hpp"
#include "support/timed_convolution.hpp"

namespace examples {
namespace {

/// One whole number, or one for each axis.
ragged3d::per_axis per_axis_from(const arguments& given, const std::string& name, int dims, std::int32_t if_absent) {
  if (!given.has(name)) return if_absent;
  const std::vector<double> numbers = given.numbers(name);
  const auto is_whole = [](double number) { return std::abs(number) <= INT32_MAX && number == std::floor(number); };
  if ((numbers.size() != 1 && numbers.size() != static_cast<std::size_t>(dims)) ||
      !std::all_of(numbers.begin(), numbers.end(), is_whole)) {
    throw std::runtime_error("--" + name + " needs one whole number, or one for each of the " + std::to_string(dims) +
                             " axes");
  }
  ragged3d::per_axis values = static_cast<std::int32_t>(numbers[0]);
  std::copy(numbers.begin(), numbers.end(), values.at);
  return values;
}

cloud<std::int32_t> read_sites(const arguments& given, const std::string& coords, const std::string& splits) {
  cloud<std::int32_t> sites = read_coords(given.text(coords));
  sites.splits = given.has(splits) ? read_splits(given.text(splits)) : std::vector<std::int64_t>{0, sites.rows()};
  return sites;
}

ragged3d::conv_geometry centred(const ragged3d::conv_geometry& geometry) {
  for (const std::int32_t size : geometry.kernel.at) {
    if (size % 2 == 0) throw std::runtime_error("without --stride, filters need odd sizes");
  }
  return ragged3d::submanifold_geometry{geometry.kernel, geometry.dilation}.centred();
}

conv_layer layer_from(const arguments& given, const npy_array& filters) {
  conv_layer layer{
      read_sites(given, "coords", "splits"), std::nullopt, {1}, !given.has("stride"), given.has("transposed")};
  const int dims = layer.sites.dims;
  if (filters.shape.size() != static_cast<std::size_t>(dims) + 2) {
    reject_file(given.text("filters"), "filters must have a size for each of the " + std::to_string(dims) +
                                           " axes, then Cin and Cout, not the shape " + filters.shape_text());
  }
  for (int axis = 0; axis < dims; ++axis) {
    layer.geometry.kernel.at[axis] = static_cast<std::int32_t>(std::min<std::int64_t>(filters.shape[axis], INT32_MAX));
  }
  layer.geometry.stride = per_axis_from(given, "stride", dims, 1);
  layer.geometry.padding = per_axis_from(given, "padding", dims, 0);
  layer.geometry.dilation = per_axis_from(given, "dilation", dims, 1);
  if (given.has("padding") && layer.is_submanifold) {
    throw std::runtime_error("--padding needs --stride, without which the kernel is centred");
  }
  if (given.has("out-coords")) {
    if (layer.sites.splits.size() > 2 && !given.has("query-splits")) {
      throw std::runtime_error("--query-splits is required with --out-coords when --splits has several items");
    }
    layer.result_sites = read_sites(given, "out-coords", "query-splits");
    if (std::exchange(layer.is_submanifold, false)) layer.geometry = centred(layer.geometry);
  } else if (given.has("query-splits")) {
    throw std::runtime_error("--query-splits needs --out-coords");
  }
  return layer;
}

template <class F>
results convolve(const settings& how, const conv_layer& layer, const std::vector<F>& features,
                 const npy_array& filters) {
  const std::int32_t* const kernel = layer.geometry.kernel.at;
  const ragged3d::filters_view<const F> shape{
      nullptr, {kernel[0], kernel[1], kernel[2]}, filters.shape.end()[-2], filters.shape.back()};
  convolved<F> found = on_device<timed_convolution, F>(how, [&](auto timed) {
    return timed.run(how, layer, features, std::get<std::vector<F>>(filters.values), shape);
  });
  const std::int64_t rows = found.sites.rows();
  const auto splits = static_cast<std::int64_t>(found.sites.splits.size());
  results all{{}, found.spent.milliseconds};
  all.arrays.emplace_back("coords", npy_array{{rows, found.sites.dims}, std::move(found.sites.values)});
  all.arrays.emplace_back("features", npy_array{{rows, shape.out_channels}, std::move(found.features)});
  all.arrays.emplace_back("row_splits", npy_array{{splits}, std::move(found.sites.splits)});
  return all;
}

}  // namespace

void run_conv(const arguments& given) {
  const settings how = settings_from(given);
  const std::filesystem::path out = given.text("out");
  const npy_array filters = read_npy(given.text("filters"));
  const conv_layer layer = layer_from(given, filters);
  const npy_array features = read_npy(given.text("features"));
  const npy_array wanted{{layer.sites.rows(), filters.shape.end()[-2]}, {}};
  if (features.shape != wanted.shape) {
    reject_file(given.text("features"), "features must have the shape " + wanted.shape_text() +
                                            ", a row for each site and the filters' Cin, not " + features.shape_text());
  }
  const auto* const floats = std::get_if<std::vector<float>>(&features.values);
  const auto* const doubles = std::get_if<std::vector<double>>(&features.values);
  if (floats == nullptr && doubles == nullptr) {
    reject_file(given.text("features"), "features must be float32 or float64, not " + features.type_name());
  }
  if (filters.values.index() != features.values.index()) {
    reject_file(given.text("filters"), "filters must have the features' type, " + features.type_name());
  }
  write_results(given, out,
                floats != nullptr ? convolve(how, layer, *floats, filters) : convolve(how, layer, *doubles, filters));
}

}  // namespace examples
