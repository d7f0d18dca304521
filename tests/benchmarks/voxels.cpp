// The jobs of the voxelizers and of pooling.

#include <algorithm>
#include <utility>

#include "benchmark.hpp"
#include "peers/python.hpp"
#include "peers/voxel_peers.hpp"
#include "timed_voxels.hpp"

namespace benchmark {
namespace {

using examples::settings;
using ragged3d::reduction;
using ragged3d::voxel_options;

struct named_grid {
  std::string name;
  voxel_options options;
};

/// `source` with `columns` values a point.
cloud widened(const cloud& source, std::int64_t columns) {
  cloud made{std::vector<float>(source.rows() * columns, 0.5F), columns, 3, source.splits};
  for (std::int64_t row = 0; row < source.rows(); ++row) {
    std::copy_n(source.values.begin() + 3 * row, 3, made.values.begin() + columns * row);
  }
  return made;
}

/// A Run of one of timed_voxels' functions, which call(timed_voxels, settings, points, options) picks.
template <class Call>
auto on_device(const Call& call) {
  return [call](const settings& how, const cloud& points, const voxel_options& options) {
    return examples::on_device<timed_voxels>(how, [&](auto timed) { return call(timed, how, points, options); });
  };
}

measurement hard_exact(settings how, const cloud& points, const voxel_options& options) {
  how.fetches_results = false;
  const examples::hard_voxels<float> found = examples::with_operators<float>(
      how, [&](auto operators) { return operators.hard_voxelize(how, points, options); });
  return {found.spent, voxel_answer(found.row_splits.back(), found.counts)};
}

measurement mmcv_hard_voxelize(const std::string& python, const settings& how, const cloud& points,
                               const voxel_options& options) {
  const ragged3d::voxel_range range = options.grid.range.value_or(ragged3d::voxel_range{});
  std::vector<double> parameters{static_cast<double>(options.max_points.value_or(-1)),
                                 static_cast<double>(options.max_voxels.value_or(-1))};
  for (const auto& numbers : {options.grid.size, range.min, range.max}) {
    parameters.insert(parameters.end(), numbers.begin(), numbers.end());
  }
  return time_in_python(python, "time_mmcv.py", how, points, parameters);
}

class voxel_list {
 public:
  voxel_list(cloud_library& clouds, bool on_gpu, std::string python)
      : clouds_(clouds), on_gpu_(on_gpu), python_(std::move(python)) {}

  /// Peers do not run on the hard inputs, which have a `clean` cloud to be compared with.
  template <class Run>
  void add(const std::string& points, const std::string& form, const named_grid& grid, const Run& run,
           const std::string& clean = "", std::int64_t columns = 4) {
    const std::string suffix = "/" + form + "/" + grid.name;
    const auto bind = [&](const auto& contender, std::int64_t width) {
      return [&clouds = clouds_, points, options = grid.options, contender, width](const settings& how) {
        return contender(how, widened(clouds[points], width), options);
      };
    };
    job& added = jobs.emplace_back(job{points + suffix, bind(run, columns), {}, clean.empty() ? "" : clean + suffix});
    if (!clean.empty() || columns != 4) return;
    if (form == "hard" && !on_gpu_ && has_package(python_, "mmcv")) {
      const auto mmcv = [python = python_](const auto&... arguments) {
        return mmcv_hard_voxelize(python, arguments...);
      };
      added.peers.push_back({"mmcv", bind(mmcv, columns), 0});
    }
    // Open3D multiplies by the reciprocal of the size, which moves some points.
    [[maybe_unused]] constexpr double moved = 0.01;
    [[maybe_unused]] const bool is_open3ds = (form == "hard" || form == "ragged") && grid.options.grid.range;
#ifdef RAGGED3D_WITH_OPEN3D_CPU
    if (!on_gpu_ && is_open3ds) added.peers.push_back({"Open3D", bind(open3d_cpu_voxelize, 3), moved});
    if (!on_gpu_ && form == "subsample" && !grid.options.grid.range) {
      added.peers.push_back({"Open3D", bind(open3d_cpu_subsample, columns), moved});
    }
#endif
#ifdef RAGGED3D_WITH_OPEN3D_CUDA
    if (on_gpu_ && is_open3ds) added.peers.push_back({"Open3D", bind(open3d_cuda_voxelize, 3), moved});
#endif
  }

  /// For each reduction and step.
  void add_pooling(const std::string& points, const named_grid& grid, std::int64_t channels, bool in_half = false,
                   const std::string& clean = "") {
    const std::pair<const char*, reduction> kinds[] = {
        {"sum", reduction::sum}, {"mean", reduction::mean}, {"max", reduction::max}};
    const std::pair<const char*, pooling_step> steps[] = {{"pool_lists", pooling_step::from_lists},
                                                          {"pool", pooling_step::from_point_voxels},
                                                          {"pool_gradient", pooling_step::gradient}};
    for (const auto& [step_name, step] : steps) {
      for (const auto& [kind_name, kind] : kinds) {
        const std::string form =
            std::string(step_name) + "/" + kind_name + "/" + std::to_string(channels) + (in_half ? "h" : "");
        const pooling_case asked{kind, step, channels};
        add(points, form, grid,
            on_device([=](auto timed, const auto&... in) { return timed.pool(in..., asked, in_half); }), clean, 3);
      }
    }
  }

  std::vector<job> jobs;

 private:
  cloud_library& clouds_;
  bool on_gpu_;
  std::string python_;
};

}  // namespace

std::vector<job> voxel_jobs(cloud_library& clouds, bool on_gpu, const std::string& python) {
  using ragged3d::voxel_range;
  const named_grid pillars{"pillars",
                           {{{0.16, 0.16, 4}, voxel_range{{-69.12, -69.12, -3}, {69.12, 69.12, 1}}}, 32, 40'000}};
  const named_grid fine{"fine", {{{0.075, 0.075, 0.2}, voxel_range{{-54, -54, -5}, {54, 54, 3}}}, 10, 120'000}};
  const auto uncapped = [](const char* name, double size, bool has_range = true) {
    named_grid made{name, {{{size, size, size}}}};
    if (has_range) {
      made.options.grid.range = {{-2e6 * size, -1e4 * size, -1e3 * size}, {2e7 * size, 1e4 * size, 1e3 * size}};
    }
    return made;
  };
  const auto dynamic = on_device([](auto timed, const auto&... in) { return timed.dynamic(in...); });
  const auto hard = on_device([](auto timed, const auto&... in) { return timed.hard_bounded(in...); });
  const auto mean = on_device([](auto timed, const auto&... in) { return timed.mean_bounded(in...); });
  const auto ragged = on_device([](auto timed, const auto&... in) { return timed.ragged(in...); });
  const auto subsample = on_device([](auto timed, const auto&... in) { return timed.subsample(in...); });
  const auto to_dense = on_device([](auto timed, const auto&... in) { return timed.to_dense(in...); });

  voxel_list list(clouds, on_gpu, python);
  for (const char* name : {"sweep", "sweeps", "small"}) {
    for (const named_grid& grid : {pillars, fine}) {
      list.add(name, "hard", grid, hard);
      list.add(name, "hard_exact", grid, hard_exact);
      list.add(name, "hard_5", grid, hard, "", 5);
      list.add(name, "mean", grid, mean);
      list.add(name, "ragged", grid, ragged);
      list.add(name, "to_dense", grid, to_dense);
    }
    list.add(name, "dynamic", fine, dynamic);
  }
  for (const char* name : {"sweep", "depth", "room", "objects", "submap", "uniform", "map"}) {
    list.add(name, "ragged", uncapped("5cm", 0.05), ragged);
    list.add(name, "ragged", uncapped("50cm", 0.5), ragged);
    list.add(name, "subsample", uncapped("5cm", 0.05, false), subsample);
  }

  list.add_pooling("submap", uncapped("10cm", 0.1), 64);
  list.add_pooling("submap", uncapped("50cm", 0.5), 64);
  list.add_pooling("submap", uncapped("10cm", 0.1), 5);
  if (on_gpu) list.add_pooling("submap", uncapped("10cm", 0.1), 64, true);
  list.add_pooling("sweep", uncapped("20cm", 0.2), 64);
  list.add_pooling("objects", uncapped("10m", 10), 1024);

  // Time cliffs: each hard input may take 3 times as long as its clean one.
  const named_grid small_cells{"2cm", uncapped("", 0.02).options};
  named_grid capped{"2cm", small_cells.options};
  capped.options.max_points = 10;
  capped.options.max_voxels = 200'000;
  const auto add_cliff = [&](const char* name, const char* clean) {
    list.add(name, "hard_exact", capped, hard_exact, clean);
    list.add(name, "ragged", small_cells, ragged, clean);
    list.add(name, "subsample", small_cells, subsample, clean);
  };
  for (const char* name : {"sweep", "two_near", "cube", "uniform"}) add_cliff(name, "");
  for (const char* name : {"outlier", "garbage", "half_nan", "shuffled"}) add_cliff(name, "sweep");
  add_cliff("two_far", "two_near");
  for (const char* name : {"identical", "line", "speck", "lone_points"}) add_cliff(name, "cube");
  add_cliff("tiny_items", "uniform");
  for (const named_grid& grid : {pillars, fine}) list.add("shuffled", "hard", grid, hard, "sweep");
  list.add_pooling("cube", small_cells, 64);
  list.add_pooling("identical", small_cells, 64, false, "cube");
  return std::move(list.jobs);
}

}  // namespace benchmark
