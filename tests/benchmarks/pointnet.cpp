// The jobs of the PointNet++ operators. Each works on a dense batch and its farthest-point samples.

#include <memory>
#include <sstream>
#include <tuple>

#include "benchmark.hpp"
#include "peers/pointnet_peers.hpp"
#include "peers/python.hpp"
#include "peers/search_peers.hpp"
#include "timed_pointnet.hpp"

namespace benchmark {
namespace {

using examples::settings;

/// A cloud and its samples, made when a job first needs them.
class level {
 public:
  level(cloud_library& clouds, std::string name, std::int64_t samples)
      : clouds_(clouds), name_(std::move(name)), samples_(samples) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  const cloud& points() {
    if (points_.splits.empty()) points_ = clouds_[name_];
    points_.is_dense = true;
    return points_;
  }

  const cloud& samples() {
    if (!sampled_.splits.empty()) return sampled_;
    for (const std::int64_t row : on_cpu::farthest_point_sample({}, points(), samples_).indices) {
      sampled_.values.insert(sampled_.values.end(), &points_.values[3 * row], &points_.values[3 * row] + 3);
    }
    for (std::int64_t item = 0; item <= items(); ++item) sampled_.splits.push_back(item * samples_);
    sampled_.is_dense = true;
    return sampled_;
  }

  /// The three nearest samples of each point.
  dense_neighbors nearest() {
    ragged3d::knn_options options{3};
    options.origin = ragged3d::index_origin::item;
    return with_weights(samples().rows(), 3, on_cpu::knn({}, samples(), points(), options).indices);
  }

  /// The points in each sample's ball.
  dense_neighbors balls(const ragged3d::ball_options& options) {
    const std::vector<double> rows =
        timed_pointnet<examples::cpu_device>::ball_query({}, points(), samples(), options).answer;
    return with_weights(points().rows(), options.max_samples, {rows.begin(), rows.end()});
  }

  edge_lists edges(double radius) {
    auto found = on_cpu::radius_search({}, points(), points(), radius, {});
    return {points().rows(), std::move(found.row_splits), std::move(found.indices), std::move(found.distances)};
  }

 private:
  using on_cpu = examples::timed_operators<examples::cpu_device, float>;

  std::int64_t items() { return static_cast<std::int64_t>(points().splits.size()) - 1; }

  dense_neighbors with_weights(std::int64_t sources, std::int64_t k, const std::vector<std::int32_t>& indices) {
    return {items(), sources, k, indices, std::vector<float>(indices.size(), 0.25F)};
  }

  cloud_library& clouds_;
  std::string name_;
  std::int64_t samples_;
  cloud points_;
  cloud sampled_;
};

ragged3d::ball_options balls_of(double radius, std::int64_t k = 32) {
  return {radius, k, ragged3d::ball_padding::first_hit, ragged3d::index_origin::item};
}

class pointnet_list {
 public:
  pointnet_list(cloud_library& clouds, bool on_gpu, std::string python)
      : clouds_(clouds), on_gpu_(on_gpu), python_(std::move(python)) {}

  /// Later jobs are on this cloud. Peers do not run on the hard inputs, which have a `clean` cloud to be compared with.
  void use(const std::string& name, std::int64_t samples, const std::string& clean = "") {
    level_ = std::make_shared<level>(clouds_, name, samples);
    clean_ = clean;
  }

  void add_three_nn() {
    add("three_nn", [own = level_](const settings& how) {
      const auto found = examples::with_operators<float>(
          how, [&](auto operators) { return operators.knn(how, own->samples(), own->points(), {3}); });
      return measurement{found.spent, last_column(found.distances, 3)};
    });
#ifdef RAGGED3D_WITH_NANOFLANN
    if (!on_gpu_) {
      add_peer("nanoflann",
               [own = level_](const settings& how) { return nanoflann_knn(how, own->samples(), own->points(), 3); });
    }
#endif
  }

  void add_balls(double radius, std::int64_t k = 32) {
    const ragged3d::ball_options options = balls_of(radius, k);
    std::ostringstream name;
    name << "ball/" << radius << "/" << k;
    add(name.str(), [own = level_, options](const settings& how) {
      return examples::on_device<timed_pointnet>(
          how, [&](auto operators) { return operators.ball_query(how, own->points(), own->samples(), options); });
    });
    auto brute_force = brute_force_cpu_balls;
#ifdef RAGGED3D_EXAMPLES_WITH_CUDA
    if (on_gpu_) brute_force = brute_force_cuda_balls;
#endif
    add_peer("brute force", [own = level_, options, brute_force](const settings& how) {
      return brute_force(how, own->points(), own->samples(), options);
    });
  }

  /// Grouping takes the balls of `radius`.
  void add_mixing(const mixing_case& asked, double radius = 0) {
    constexpr const char* steps[] = {"interpolate", "interpolate/gradient", "interpolate/weights_gradient", "group",
                                     "group/gradient"};
    if (asked.in_half && !on_gpu_) return;
    const auto neighbors_of = [radius](level& own) { return radius > 0 ? own.balls(balls_of(radius)) : own.nearest(); };
    add(steps[static_cast<int>(asked.step)] + std::string(asked.is_channels_first ? "/first/" : "/last/") +
            std::to_string(asked.channels) + (asked.in_half ? "/fp16" : ""),
        [own = level_, asked, neighbors_of](const settings& how) {
          return examples::on_device<timed_pointnet>(
              how, [&](auto operators) { return operators.mix(how, neighbors_of(*own), asked); });
        });
    if (!has_package(python_, "torch") || asked.in_half) return;
    add_peer("PyTorch", [own = level_, asked, neighbors_of, radius, python = python_](const settings& how) {
      const dense_neighbors given = neighbors_of(*own);
      const std::vector<std::int64_t> shape{given.rows(), given.k};
      return time_in_python(python, "time_pytorch.py", how, radius > 0 ? own->points() : own->samples(),
                            {static_cast<double>(asked.step), asked.is_channels_first ? 1.0 : 0.0,
                             static_cast<double>(asked.channels), static_cast<double>(given.items)},
                            {{"indices", {shape, given.indices}}, {"weights", {shape, given.weights}}});
    });
  }

  void add_weights() {
    add("interpolate/weights", [own = level_](const settings& how) {
      return examples::on_device<timed_pointnet>(
          how, [&](auto operators) { return operators.weights(how, own->nearest()); });
    });
  }

  void add_inversion(double radius) {
    add("invert", [own = level_, radius](const settings& how) {
      return examples::on_device<timed_pointnet>(
          how, [&](auto operators) { return operators.invert(how, own->edges(radius)); });
    });
#ifdef RAGGED3D_WITH_OPEN3D_CPU
    if (!on_gpu_) {
      add_peer("Open3D",
               [own = level_, radius](const settings& how) { return open3d_cpu_invert(how, own->edges(radius)); });
    }
#endif
#ifdef RAGGED3D_WITH_OPEN3D_CUDA
    if (on_gpu_) {
      add_peer("Open3D",
               [own = level_, radius](const settings& how) { return open3d_cuda_invert(how, own->edges(radius)); });
    }
#endif
  }

  std::vector<job> jobs;

 private:
  using runner = std::function<measurement(const settings&)>;

  void add(const std::string& what, const runner& run) {
    const std::string suffix = "/pointnet/" + what;
    jobs.push_back({level_->name() + suffix, run, {}, clean_.empty() ? "" : clean_ + suffix});
  }

  void add_peer(const std::string& name, const runner& run) {
    if (clean_.empty()) jobs.back().peers.push_back({name, run});
  }

  cloud_library& clouds_;
  bool on_gpu_;
  std::string python_;
  std::shared_ptr<level> level_;
  std::string clean_;
};

}  // namespace

std::vector<job> pointnet_jobs(cloud_library& clouds, bool on_gpu, const std::string& python) {
  using step = mixing_step;
  pointnet_list list(clouds, on_gpu, python);
  const auto add_main_jobs = [&](double radius) {
    list.add_balls(radius);
    list.add_three_nn();
    for (const step each : {step::interpolate, step::interpolate_gradient}) list.add_mixing({each, true, 128});
  };
  struct stage {
    const char* cloud;
    std::int64_t samples;
    double radius;
    double holds_most;
  };
  for (const auto& [name, samples, radius, holds_most] :
       {stage{"objects", 512, 0.2, 1}, {"crops", 4096, 0.5, 40}, {"sweep", 16'384, 0.5, 40}}) {
    list.use(name, samples);
    add_main_jobs(radius);
    for (const double larger : {4 * radius, holds_most, 1000.0}) list.add_balls(larger);
    list.add_balls(4 * radius, 200);
    list.add_weights();
    for (const step each : {step::interpolate, step::interpolate_gradient}) {
      for (const mixing_case& asked : {mixing_case{each, false, 128}, {each, true, 128, true}, {each, true, 13}}) {
        list.add_mixing(asked);
      }
    }
    for (const bool is_channels_first : {true, false}) {
      list.add_mixing({step::weights_gradient, is_channels_first, 128});
      for (const step each : {step::group, step::group_gradient}) {
        for (const std::int64_t channels : {3, 64}) list.add_mixing({each, is_channels_first, channels}, radius);
      }
    }
    list.add_inversion(radius * 0.6);
  }
  for (const auto& [name, samples, radius] :
       {std::tuple{"small", 128, 2.0}, {"room", 2048, 0.2}, {"submap", 65'536, 0.5}, {"cube", 16'384, 0.04}}) {
    list.use(name, samples);
    add_main_jobs(radius);
  }
  for (const char* name : {"outlier", "half_nan", "shuffled"}) {
    list.use(name, 16'384, "sweep");
    add_main_jobs(0.5);
  }
  for (const char* name : {"identical", "line"}) {
    list.use(name, 16'384, "cube");
    add_main_jobs(0.04);
  }
  list.use("tiny_items", 4, "none");
  add_main_jobs(0.01);
  return std::move(list.jobs);
}

}  // namespace benchmark
