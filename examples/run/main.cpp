// ragged3d-run: an operator on your own files. docs/ragged3d-run.md is its manual.

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <filesystem>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "run/command.hpp"
#include "support/arguments.hpp"
#include "support/cloud_files.hpp"
#include "support/npy.hpp"
#include "support/timed_operators.hpp"

namespace {

using examples::arguments;
using examples::cloud;
using examples::results;

constexpr const char* usage = R"(usage: ragged3d-run knn    --points P [--queries Q] --k K --out DIR
       ragged3d-run radius --points P [--queries Q] --radius R [--metric l1|l2|linf] [--ignore-query-point] --out DIR
       ragged3d-run voxelize --points P --voxel-size X,Y,Z [--range X0,Y0,Z0,X1,Y1,Z1] --max-points N
                           [--max-voxels N] --out DIR
       ragged3d-run fps    --points P --samples M --out DIR
       ragged3d-run interpolate --points P --features F [--queries Q] --out DIR
       ragged3d-run conv   --coords C --features F --filters W [--stride S] [--padding P] [--dilation D]
                           [--transposed] [--out-coords C [--query-splits S]] --out DIR
All take [--splits S] [--device cpu|cuda] [--threads N] [--repeat N], and those with queries [--query-splits S].
Points are .npy (float32 or float64) or KITTI .bin. Results are written as DIR/NAME.npy.
)";

arguments read_arguments(int argc, char** argv, std::vector<const char*> valued,
                         const std::vector<const char*>& switches) {
  valued.insert(valued.end(), {"out", "splits", "device", "threads", "repeat"});
  return {argc - 1, argv + 1, valued, switches};
}

/// The queries, unless they are the points with their splits.
template <class T>
std::optional<cloud<T>> read_queries(const arguments& given, const cloud<T>& points) {
  if (!given.has("queries") && !given.has("query-splits")) return std::nullopt;
  examples::any_cloud file =
      given.has("queries") ? examples::read_cloud(given.text("queries")) : examples::any_cloud{points};
  auto* const queries = std::get_if<cloud<T>>(&file);
  if (queries == nullptr) {
    examples::reject_file(given.text("queries"), std::string("queries must have the points' type, ") +
                                                     (sizeof(T) == 4 ? "float32" : "float64"));
  }
  if (given.has("query-splits")) {
    queries->splits = examples::read_splits(given.text("query-splits"));
  } else if (points.splits.size() > 2) {
    throw std::runtime_error("--query-splits is required with --queries when --splits has several items");
  }
  return std::move(*queries);
}

/// Calls job(the device's operators, settings, points) in the points' type, and writes what it returns.
template <class Job>
void run_job(const arguments& given, const Job& job) {
  const examples::settings how = settings_from(given);
  const std::filesystem::path out = given.text("out");
  examples::any_cloud file = examples::read_cloud(given.text("points"));
  const results found = std::visit(
      [&](auto& points) {
        if (given.has("splits")) points.splits = examples::read_splits(given.text("splits"));
        using T = typename decltype(points.values)::value_type;
        return examples::with_operators<T>(how, [&](auto operators) { return job(operators, how, points); });
      },
      file);
  write_results(given, out, found);
}

template <class T>
results results_of(examples::neighbors<T>& found, const std::vector<std::int64_t>& shape) {
  results all{{}, found.spent.milliseconds};
  all.arrays.emplace_back("indices", examples::npy_array{shape, std::move(found.indices)});
  all.arrays.emplace_back("distances", examples::npy_array{shape, std::move(found.distances)});
  return all;
}

void run_knn(const arguments& given) {
  const std::int64_t k = given.integer("k", 0, INT32_MAX);
  run_job(given, [&](auto operators, const examples::settings& how, const auto& points) {
    const auto own_queries = read_queries(given, points);
    const auto& queries = own_queries ? *own_queries : points;
    auto found = operators.knn(how, points, queries, {k});
    return results_of(found, {queries.rows(), k});
  });
}

void run_radius(const arguments& given) {
  const double radius = given.number("radius");
  ragged3d::radius_options options;
  if (given.has("metric")) options.metric = static_cast<ragged3d::metric>(given.choice("metric", {"l1", "l2", "linf"}));
  options.ignore_query_point = given.has("ignore-query-point");
  run_job(given, [&](auto operators, const examples::settings& how, const auto& points) {
    const auto own_queries = read_queries(given, points);
    const auto& queries = own_queries ? *own_queries : points;
    auto found = operators.radius_search(how, points, queries, radius, options);
    results all = results_of(found, {found.row_splits.back()});
    all.arrays.emplace_back("row_splits", examples::npy_array{{queries.rows() + 1}, std::move(found.row_splits)});
    return all;
  });
}

/// An option with `groups` times a number for each axis of the points.
std::vector<double> per_axis(const arguments& given, const std::string& name, std::size_t dims, std::size_t groups) {
  std::vector<double> values = given.numbers(name);
  if (values.size() == dims * groups) return values;
  throw std::runtime_error("--" + name + " needs " + std::to_string(dims * groups) + " numbers for points with " +
                           std::to_string(dims) + " coordinates, not " + std::to_string(values.size()));
}

ragged3d::voxel_options voxel_options_from(const arguments& given, int dims) {
  ragged3d::voxel_options options;
  std::copy_n(per_axis(given, "voxel-size", dims, 1).begin(), dims, options.grid.size.begin());
  if (given.has("range")) {
    const std::vector<double> corners = per_axis(given, "range", dims, 2);
    ragged3d::voxel_range& range = options.grid.range.emplace();
    std::copy_n(corners.begin(), dims, range.min.begin());
    std::copy_n(corners.begin() + dims, dims, range.max.begin());
  }
  // As in mmcv, -1 is no cap. For the points it must be asked for: one full voxel would pad all the others.
  const auto cap = [&](const char* name) {
    const std::int64_t value = given.integer(name, -1, INT32_MAX);
    return value == -1 ? std::nullopt : std::optional{value};
  };
  options.max_points = cap("max-points");
  if (given.has("max-voxels")) options.max_voxels = cap("max-voxels");
  return options;
}

void run_voxelize(const arguments& given) {
  run_job(given, [&](auto operators, const examples::settings& how, const auto& points) {
    const ragged3d::voxel_options options = voxel_options_from(given, points.dims);
    auto found = operators.hard_voxelize(how, points, options);
    const std::int64_t voxels = found.row_splits.back();
    const auto splits = static_cast<std::int64_t>(found.row_splits.size());
    const std::int64_t length =
        options.max_points.value_or(voxels == 0 ? 0 : *std::max_element(found.counts.begin(), found.counts.end()));
    results all{{}, found.spent.milliseconds};
    all.arrays.emplace_back("voxels", examples::npy_array{{voxels, length, points.columns}, std::move(found.features)});
    all.arrays.emplace_back("coords", examples::npy_array{{voxels, points.dims}, std::move(found.coords)});
    all.arrays.emplace_back("counts", examples::npy_array{{voxels}, std::move(found.counts)});
    all.arrays.emplace_back("row_splits", examples::npy_array{{splits}, std::move(found.row_splits)});
    return all;
  });
}

void run_fps(const arguments& given) {
  const std::int64_t per_item = given.integer("samples", 0, INT32_MAX);
  run_job(given, [&](auto operators, const examples::settings& how, const auto& points) {
    examples::samples found = operators.farthest_point_sample(how, points, per_item);
    const std::int64_t items = points.splits.empty() ? 1 : static_cast<std::int64_t>(points.splits.size()) - 1;
    results all{{}, found.spent.milliseconds};
    all.arrays.emplace_back("indices", examples::npy_array{{items, per_item}, std::move(found.indices)});
    return all;
  });
}

void run_interpolate(const arguments& given) {
  const std::string file = given.text("features");
  run_job(given, [&](auto operators, const examples::settings& how, const auto& points) {
    const auto own_queries = read_queries(given, points);
    const auto& queries = own_queries ? *own_queries : points;
    const examples::npy_array features = examples::read_npy(file);
    if (features.shape.size() != 2 || features.shape[0] != points.rows()) {
      examples::reject_file(file, "features must have the shape (" + std::to_string(points.rows()) +
                                      ", C), a row for each point, not " + features.shape_text());
    }
    const auto interpolate = [&](const auto& values) {
      auto found = operators.interpolate(how, points, queries, values, features.shape[1]);
      results all{{}, found.spent.milliseconds};
      all.arrays.emplace_back("features",
                              examples::npy_array{{queries.rows(), features.shape[1]}, std::move(found.features)});
      return all;
    };
    if (const auto* values = std::get_if<std::vector<float>>(&features.values)) return interpolate(*values);
    if (const auto* values = std::get_if<std::vector<double>>(&features.values)) return interpolate(*values);
    examples::reject_file(file, "features must be float32 or float64, not " + features.type_name());
  });
}

void run(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto asks_for_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (std::any_of(words.begin(), words.end(), asks_for_help)) {
    std::fputs(usage, stdout);
  } else if (!words.empty() && words[0] == "knn") {
    run_knn(read_arguments(argc, argv, {"points", "queries", "query-splits", "k"}, {}));
  } else if (!words.empty() && words[0] == "radius") {
    run_radius(
        read_arguments(argc, argv, {"points", "queries", "query-splits", "radius", "metric"}, {"ignore-query-point"}));
  } else if (!words.empty() && words[0] == "voxelize") {
    run_voxelize(read_arguments(argc, argv, {"points", "voxel-size", "range", "max-points", "max-voxels"}, {}));
  } else if (!words.empty() && words[0] == "fps") {
    run_fps(read_arguments(argc, argv, {"points", "samples"}, {}));
  } else if (!words.empty() && words[0] == "interpolate") {
    run_interpolate(read_arguments(argc, argv, {"points", "features", "queries", "query-splits"}, {}));
  } else if (!words.empty() && words[0] == "conv") {
    examples::run_conv(read_arguments(
        argc, argv, {"coords", "features", "filters", "stride", "padding", "dilation", "out-coords", "query-splits"},
        {"transposed"}));
  } else {
    throw std::runtime_error("the command must be knn, radius, voxelize, fps, interpolate or conv; see --help");
  }
}

int fail(std::string cause) {
  // A cause may quote a damaged file, and must still be one line.
  std::replace_if(cause.begin(), cause.end(), [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  std::fprintf(stderr, "ragged3d-run: %s\n", cause.c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc, argv);
    return 0;
  } catch (const std::bad_alloc&) {
    return fail("not enough memory for this job");
  } catch (const std::exception& failure) {
    return fail(failure.what());
  }
}
