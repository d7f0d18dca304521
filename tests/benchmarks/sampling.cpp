// The jobs of farthest_point_sample. An answer is the rows of the first samples, before rounding can part the ways.

#include <algorithm>

#include "benchmark.hpp"
#include "peers/python.hpp"

namespace benchmark {

constexpr std::int64_t compared = 32;

std::vector<job> sampling_jobs(cloud_library& clouds, bool on_gpu, const std::string& python) {
  std::vector<job> jobs;
  const auto add = [&](const std::string& name, std::int64_t samples, const std::string& clean = "") {
    const std::string suffix = "/fps/" + std::to_string(samples);
    const auto ours = [&clouds, name, samples](const examples::settings& how) {
      const examples::samples found = examples::with_operators<float>(
          how, [&](auto operators) { return operators.farthest_point_sample(how, clouds[name], samples); });
      return measurement{found.spent, {found.indices.begin(), found.indices.begin() + std::min(samples, compared)}};
    };
    job& added = jobs.emplace_back(job{name + suffix, ours, {}, clean.empty() ? "" : clean + suffix});
    if (!clean.empty()) return;
    const auto add_peer = [&](const char* package, const char* script, double variant) {
      if (!has_package(python, package)) return;
      const auto theirs = [&clouds, name, samples, python, script, variant](const examples::settings& how) {
        return time_in_python(python, script, how, clouds[name], {static_cast<double>(samples), compared, variant});
      };
      added.peers.push_back({package, theirs, 0});
    };
    if (!on_gpu) add_peer("fpsample", "time_fpsample.py", 0);
    add_peer("torch_quickfps", "time_torch_fps.py", 0);
    if (on_gpu) add_peer("torchbvh", "time_torch_fps.py", 1);
  };
  add("objects", 512);
  add("crops", 4096);
  add("sweep", 16'384);
  add("small", 128);
  add("room", 2048);
  add("depth", 4096);
  add("submap", 65'536);
  add("cube", 16'384);
  for (const char* name : {"outlier", "garbage", "half_nan", "shuffled"}) add(name, 16'384, "sweep");
  for (const char* name : {"identical", "line", "lattice"}) add(name, 16'384, "cube");
  return jobs;
}

}  // namespace benchmark
