// The jobs of knn and radius_search. A kNN answer is each query's k-th distance; a radius answer is its count.

#include <cmath>
#include <sstream>

#include "benchmark.hpp"
#include "peers/search_peers.hpp"
#include "timed_lookups.hpp"

namespace benchmark {
namespace {

class search_list {
 public:
  search_list(cloud_library& clouds, bool on_gpu) : clouds_(clouds), on_gpu_(on_gpu) {}

  /// Peers do not run on the hard inputs, which have a `clean` cloud to be compared with: some would take minutes.
  void add_knn(const std::string& points, const std::string& queries, std::int64_t k, const std::string& clean = "") {
    job& added = add(points, queries, "/knn/" + std::to_string(k), clean);
    added.run = bind(points, queries, k,
                     [](const examples::settings& how, const cloud& in, const cloud& from, std::int64_t count) {
                       const examples::neighbors<float> found = examples::with_operators<float>(
                           how, [&](auto operators) { return operators.knn(how, in, from, {count}); });
                       return measurement{found.spent, last_column(found.distances, count)};
                     });
#ifdef RAGGED3D_WITH_NANOFLANN
    if (!on_gpu_ && clean.empty()) added.peers.push_back({"nanoflann", bind(points, queries, k, nanoflann_knn)});
#endif
  }

  void add_radius(const std::string& points, const std::string& queries, float radius, const std::string& clean = "",
                  const ragged3d::radius_options& options = {}) {
    std::ostringstream suffix;
    suffix << "/radius/" << radius << (options.sorted ? "/sorted" : "");
    job& added = add(points, queries, suffix.str(), clean);
    added.run = bind(points, queries, radius,
                     [options](examples::settings how, const cloud& in, const cloud& from, float reach) {
                       how.fetches_results = false;
                       const examples::neighbors<float> found = examples::with_operators<float>(
                           how, [&](auto operators) { return operators.radius_search(how, in, from, reach, options); });
                       return measurement{found.spent, row_lengths(found.row_splits)};
                     });
    if (!clean.empty() || options.sorted) return;
#ifdef RAGGED3D_WITH_NANOFLANN
    if (!on_gpu_) added.peers.push_back({"nanoflann", bind(points, queries, radius, nanoflann_radius)});
#endif
#ifdef RAGGED3D_WITH_OPEN3D_CPU
    if (!on_gpu_) added.peers.push_back({"Open3D", bind(points, queries, radius, open3d_cpu_radius)});
#endif
#ifdef RAGGED3D_WITH_OPEN3D_CUDA
    if (on_gpu_) added.peers.push_back({"Open3D", bind(points, queries, radius, open3d_cuda_radius)});
#endif
  }

  void add_lookups(const std::string& points, const std::string& queries, const lookup_case& asked) {
    job& added =
        add(points, queries, "/lookup/" + std::to_string(asked.k) + (asked.is_one_by_one ? "/one_by_one" : ""), "");
    added.run = bind(points, queries, asked, [](const examples::settings& how, const auto&... arguments) {
      return examples::on_device<timed_lookups>(how, [&](auto timed) { return timed.run(how, arguments...); });
    });
#ifdef RAGGED3D_WITH_NANOFLANN
    if (!on_gpu_) added.peers.push_back({"nanoflann", bind(points, queries, asked, nanoflann_lookups)});
#endif
  }

  std::vector<job> jobs;

 private:
  job& add(const std::string& points, const std::string& queries, const std::string& suffix, const std::string& clean) {
    const std::string name = points + (queries == points ? "" : "+" + queries) + suffix;
    return jobs.emplace_back(job{name, nullptr, {}, clean.empty() ? "" : clean + suffix});
  }

  template <class Parameter, class Search>
  std::function<measurement(const examples::settings&)> bind(const std::string& points, const std::string& queries,
                                                             Parameter parameter, Search search) {
    return [&clouds = clouds_, points, queries, parameter, search](const examples::settings& how) {
      return search(how, clouds[points], clouds[queries], parameter);
    };
  }

  cloud_library& clouds_;
  [[maybe_unused]] bool on_gpu_;
};

}  // namespace

std::vector<job> search_jobs(cloud_library& clouds, bool on_gpu) {
  search_list list(clouds, on_gpu);
  for (const char* name : {"sweep", "depth", "submap", "uniform", "map"}) {
    for (const std::int64_t k : {1, 8, 16, 64}) list.add_knn(name, name, k);
  }
  for (const std::int64_t k : {3, 20, 32, 200}) list.add_knn("sweep", "sweep", k);
  for (const char* name : {"objects", "crops", "small"}) list.add_knn(name, name, 16);
  for (const std::int64_t k : {1, 8, 16, 64}) list.add_knn("sweep", "next_sweep", k);
  list.add_knn("submap", "few", 5);
  for (const char* name : {"submap", "sweep", "map"}) {
    for (const std::int64_t k : {1, 5, 20}) {
      list.add_lookups(name, "few", {k, std::sqrt(5.0), /*is_one_by_one=*/false});
      if (!on_gpu) list.add_lookups(name, "few", {k, std::sqrt(5.0), /*is_one_by_one=*/true});
    }
  }
  // With no queries, the time is that of the build.
  for (const char* name : {"sweep", "submap", "map"}) list.add_knn(name, "none", 1);

  const std::pair<const char*, float> radii[] = {{"sweep", 0.3F},   {"depth", 0.02F}, {"room", 0.1F},
                                                 {"objects", 0.2F}, {"sweeps", 0.3F}, {"uniform", 0.02F},
                                                 {"map", 0.2F},     {"small", 2.0F}};
  for (const auto& [name, radius] : radii) list.add_radius(name, name, radius);
  list.add_radius("sweep", "next_sweep", 0.3F);
  list.add_radius("submap", "few", 0.3F);
  list.add_radius("sweep", "sweep", 0.3F, "", {ragged3d::metric::l2, /*sorted=*/true});

  // Time cliffs: each hard input may take 3 times as long as its clean one.
  struct cliff {
    const char* hard;
    const char* clean;
    float radius;
  };
  for (const auto& [name, radius] : {std::pair{"two_near", 0.3F}, std::pair{"cube", 0.02F}}) {
    for (const std::int64_t k : {1, 16, 64}) list.add_knn(name, name, k);
    list.add_radius(name, name, radius);
  }
  const cliff cliffs[] = {{"outlier", "sweep", 0.3F},      {"outliers", "sweep", 0.3F}, {"garbage", "sweep", 0.3F},
                          {"half_nan", "sweep", 0.3F},     {"shuffled", "sweep", 0.3F}, {"two_far", "two_near", 0.3F},
                          {"identical", "cube", 0.02F},    {"line", "cube", 0.02F},     {"speck", "cube", 0},
                          {"tiny_items", "uniform", 0.02F}};
  for (const auto& [hard, clean, radius] : cliffs) {
    for (const std::int64_t k : {1, 16, 64}) list.add_knn(hard, hard, k, clean);
    // Among identical points every pair would be an answer, unless the query's own place is ignored.
    ragged3d::radius_options options;
    options.ignore_query_point = hard == std::string("identical");
    if (radius > 0) list.add_radius(hard, hard, radius, clean, options);
  }
  return std::move(list.jobs);
}

}  // namespace benchmark
