// The jobs of sparse convolution, on the voxels of the clouds in the order of their first points.

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "peers/python.hpp"
#include "timed_layers.hpp"

namespace benchmark {
namespace {

using sites = examples::cloud<std::int32_t>;

sites voxels_of(const cloud& points, double size) {
  const auto items = static_cast<std::int64_t>(points.splits.size()) - 1;
  sites voxels{{}, 3, 3, points.splits};
  std::vector<std::int64_t> point_splits;
  std::vector<std::int32_t> point_rows;
  const ragged3d::points_view<float> view{points.values.data(), points.rows(), 3, 3,
                                          ragged3d::host_splits(points.splits.data(), items)};
  ragged3d::voxelize(ragged3d::cpu_context{}, view, {{{size, size, size}}},
                     {{{voxels.splits.data(), items + 1}, ragged3d::resizing(voxels.values)},
                      ragged3d::resizing(point_splits),
                      ragged3d::resizing(point_rows)})
      .throw_if_error();
  return voxels;
}

sites tripled(const sites& once) {
  sites all = once;
  for (int copy = 1; copy < 3; ++copy) {
    for (std::size_t item = 1; item < once.splits.size(); ++item) all.splits.push_back(all.rows() + once.splits[item]);
    all.values.insert(all.values.end(), once.values.begin(), once.values.end());
  }
  return all;
}

/// Of the first item.
tap_edges edges_of(const sites& voxels) {
  using cell = std::array<std::int32_t, 3>;
  const auto cell_of = [&](std::int64_t row) {
    return cell{voxels.values[3 * row], voxels.values[3 * row + 1], voxels.values[3 * row + 2]};
  };
  std::map<cell, std::int32_t> rows;
  for (std::int32_t row = 0; row < voxels.splits[1]; ++row) rows[cell_of(row)] = row;
  tap_edges edges{{0}, {}, {}};
  for (std::int32_t row = 0; row < voxels.splits[1]; ++row) {
    const cell own = cell_of(row);
    for (std::uint8_t tap = 0; tap < 27; ++tap) {
      const auto found = rows.find({own[0] + tap / 9 - 1, own[1] + tap / 3 % 3 - 1, own[2] + tap % 3 - 1});
      if (found == rows.end()) continue;
      edges.indices.push_back(found->second);
      edges.taps.push_back(tap);
    }
    edges.splits.push_back(edges.size());
  }
  return edges;
}

constexpr const char* one_row = "sweep_in_one_row";

/// The same edges, all in the first row.
tap_edges in_one_row(tap_edges edges) {
  std::fill(edges.splits.begin() + 1, edges.splits.end(), edges.size());
  return edges;
}

/// Sites and edges by the cloud's name, each made when it is first asked for.
class site_library {
 public:
  explicit site_library(cloud_library& clouds) : clouds_(clouds) {}

  const sites& voxels(const std::string& name) {
    if (voxels_.count(name) != 0) return voxels_[name];
    const double size = name == "depth" ? 0.01 : name == "room" || name == "objects" ? 0.2 : 0.05;
    voxels_[name] = name == "sweeps_x3" ? tripled(voxels("sweeps")) : voxels_of(clouds_[name], size);
    return voxels_[name];
  }

  const tap_edges& edges(const std::string& name) {
    if (edges_.count(name) != 0) return edges_[name];
    edges_[name] = name == one_row ? in_one_row(edges("sweep")) : edges_of(voxels(name));
    return edges_[name];
  }

 private:
  cloud_library& clouds_;
  std::map<std::string, sites> voxels_;
  std::map<std::string, tap_edges> edges_;
};

std::string name_of(const std::string& source, const char* links, const conv_case& job) {
  constexpr const char* steps[] = {"forward", "with_map", "transposed", "training", "filter_gradient"};
  constexpr const char* types[] = {"float", "tf32", "fp16", "bf16"};
  std::string name = source + "/" + links + "/" + steps[static_cast<int>(job.step)] + "/" +
                     types[static_cast<int>(job.type)] + "/" + std::to_string(job.in_channels);
  if (job.out_channels != job.in_channels) name += "to" + std::to_string(job.out_channels);
  if (job.kernel != 3 || job.stride != 1) name += "/k" + std::to_string(job.kernel) + "s" + std::to_string(job.stride);
  return name;
}

std::vector<double> parameters_of(const conv_case& job) {
  const std::vector<std::int64_t> numbers{static_cast<int>(job.step),
                                          static_cast<int>(job.type),
                                          job.in_channels,
                                          job.out_channels,
                                          job.kernel,
                                          job.stride};
  return {numbers.begin(), numbers.end()};
}

class job_list {
 public:
  job_list(cloud_library& clouds, bool on_gpu, std::string python)
      : library_(std::make_shared<site_library>(clouds)), on_gpu_(on_gpu), python_(std::move(python)) {}

  void add_on_sites(const std::string& source, const conv_case& asked) {
    const auto ours = [library = library_, source, asked](const examples::settings& how) {
      return examples::on_device<timed_layers>(
          how, [&](auto timed) { return timed.on_sites(how, library->voxels(source), asked); });
    };
    job& added = jobs.emplace_back(job{name_of(source, "conv", asked), ours, {}, ""});
    for (const std::string package : {"spconv_triton", "spconv"}) {
      if (!on_gpu_ || asked.step == conv_step::filter_gradient || !has_package(python_, package)) continue;
      const auto theirs = [library = library_, python = python_, package, source,
                           asked](const examples::settings& how) {
        const sites& voxels = library->voxels(source);
        return time_in_python(python, "time_" + package + ".py", how, {{}, 3, 3, voxels.splits}, parameters_of(asked),
                              {{"coords", {{voxels.rows(), 3}, voxels.values}}});
      };
      added.peers.push_back({package, theirs, 1e-2});
    }
  }

  void add_on_edges(const std::string& source, const conv_case& asked) {
    const auto ours = [library = library_, source, asked](const examples::settings& how) {
      return examples::on_device<timed_layers>(
          how, [&](auto timed) { return timed.on_edges(how, library->edges(source), asked); });
    };
    job& added = jobs.emplace_back(job{name_of(source, "edges", asked), ours, {}, ""});
#ifdef RAGGED3D_WITH_OPEN3D_CPU
    const auto open3d = [library = library_, source, asked](const examples::settings& how) {
      return open3d_cpu_conv(how, library->edges(source), asked);
    };
    if (!on_gpu_) added.peers.push_back({"open3d", open3d, 1e-4});
#endif
    const auto gemm = [library = library_, python = python_, source, asked](const examples::settings& how) {
      const tap_edges& edges = library->edges(source);
      const std::vector<std::int32_t> taps(edges.taps.begin(), edges.taps.end());
      return time_in_python(python, "time_gather_gemm.py", how, {{}, 3, 3, {0}}, parameters_of(asked),
                            {{"row_splits", {{edges.rows() + 1}, edges.splits}},
                             {"indices", {{edges.size()}, edges.indices}},
                             {"taps", {{edges.size()}, taps}}});
    };
    // It takes the centre tap for a row's own, which it is only in a submanifold layer.
    if (source != one_row && has_package(python_, "torch")) added.peers.push_back({"gather_gemm", gemm});
  }

  std::vector<job> jobs;

 private:
  std::shared_ptr<site_library> library_;
  bool on_gpu_;
  std::string python_;
};

void add_tuned_gpu_jobs(job_list& list) {
  for (const char* source : {"sweep", "sweeps", "depth"}) {
    for (const conv_type type : {conv_type::fp16, conv_type::tf32}) {
      for (const int channels : {32, 64, 128, 256}) list.add_on_sites(source, {conv_step::forward, type, channels});
    }
  }
  for (const int channels : {32, 64, 128, 256}) {
    list.add_on_sites("sweeps", {conv_step::forward, conv_type::bf16, channels});
  }
}

}  // namespace

std::vector<job> convolution_jobs(cloud_library& clouds, bool on_gpu, const std::string& python) {
  job_list list(clouds, on_gpu, python);
  for (const conv_step step : {conv_step::transposed, conv_step::filter_gradient}) {
    for (const int channels : {32, 64, 128}) list.add_on_edges("sweep", {step, conv_type::float32, channels});
    for (const int channels : {16, 96}) list.add_on_edges("room", {step, conv_type::float32, channels});
    list.add_on_edges("depth", {step, conv_type::float32, 5, 40});
  }
  list.add_on_edges(one_row, {conv_step::transposed, conv_type::float32, 64});
  if (on_gpu) add_tuned_gpu_jobs(list);

  const conv_type type = on_gpu ? conv_type::fp16 : conv_type::float32;
  for (const char* source : {"sweep", "sweeps"}) {
    list.add_on_sites(source, {conv_step::with_map, type, 64});
    list.add_on_sites(source, {conv_step::with_map, type, 64, 64, 2, 2});
    list.add_on_sites(source, {conv_step::transposed, type, 64, 64, 2, 2});
    list.add_on_sites(source, {conv_step::training, type, 64});
  }
  list.add_on_sites("sweep", {conv_step::with_map, type, 32, 64, 3, 2});
  list.add_on_sites("sweep", {conv_step::forward, conv_type::float32, 64});
  list.add_on_sites("sweep", {conv_step::forward, type, 6, 32});
  list.add_on_sites("sweep", {conv_step::forward, type, 96});
  list.add_on_sites("sweep", {conv_step::forward, type, 32, 32, 5});
  list.add_on_sites("shuffled", {conv_step::forward, type, 64});
  list.add_on_sites("objects", {conv_step::forward, type, 128});
  list.add_on_sites("room", {conv_step::forward, type, 64});
  list.add_on_sites("room", {conv_step::forward, type, 384, 256});
  if (on_gpu) list.add_on_sites("sweeps_x3", {conv_step::forward, type, 64});
  for (const int channels : {32, 64, 256}) {
    list.add_on_sites(on_gpu ? "sweeps" : "room", {conv_step::filter_gradient, type, channels});
  }
  return list.jobs;
}

}  // namespace benchmark
