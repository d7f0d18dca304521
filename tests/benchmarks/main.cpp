// ragged3d-benchmark: times every operator beside the peers that were installed, on the same data in the same run.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <map>

#include "benchmark.hpp"
#include "support/arguments.hpp"

namespace {

constexpr const char* usage =
    R"(usage: ragged3d-benchmark [--device cpu|cuda] [--clouds DIR] [--only TEXT] [--skip TEXT]
                          [--threads N] [--simd portable|avx2|avx512] [--repeat N] [--no-peers] [--python PATH]
Runs the jobs whose names contain --only and do not contain --skip, on the CPU and on the GPU if there is one.
DIR holds NAME.points.npy and NAME.splits.npy for each cloud. Without it, clouds of about those sizes are generated.
PATH is a Python interpreter, whose packages then join the peers: see docs/performance.md.
)";

/// Peers fuse multiplies and adds, so a distance may differ by rounding, and a rare point on a radius may change sides.
bool agree(const std::vector<double>& ours, const std::vector<double>& theirs, double tolerance) {
  if (ours.size() != theirs.size()) return false;
  std::size_t different = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    different += std::abs(ours[i] - theirs[i]) <= tolerance * ours[i] ? 0 : 1;
  }
  return different <= ours.size() / 1000;
}

/// Returns whether every peer agreed.
bool run_jobs(const examples::arguments& given, benchmark::cloud_library& clouds, examples::settings how) {
  const auto names = [&](const char* option, const std::string& name) {
    return name.find(given.text(option)) != std::string::npos;
  };
  std::printf("\n%s\n", how.on_gpu ? "CUDA" : ("CPU, " + std::to_string(how.threads) + " threads").c_str());
  std::printf("%-44s %10s %14s   %s\n", "job", "ms", "scratch bytes", "peers: ms (times ours)");
  std::map<std::string, double> times;
  bool all_agree = true;
  std::vector<benchmark::job> jobs = benchmark::search_jobs(clouds, how.on_gpu);
  const std::string python = given.has("python") ? given.text("python") : "";
  for (const auto family :
       {benchmark::voxel_jobs, benchmark::sampling_jobs, benchmark::pointnet_jobs, benchmark::convolution_jobs}) {
    for (benchmark::job& job : family(clouds, how.on_gpu, python)) jobs.push_back(std::move(job));
  }
  for (benchmark::job& job : jobs) {
    if ((given.has("only") && !names("only", job.name)) || (given.has("skip") && names("skip", job.name))) continue;
    if (given.has("no-peers")) job.peers.clear();
    how.fetches_results = !job.peers.empty();
    const benchmark::measurement ours = job.run(how);
    const double time = times[job.name] = ours.spent.milliseconds;
    std::printf("%-44s %10.4f %14zu", job.name.c_str(), time, ours.spent.scratch_bytes);
    if (ours.moved_bytes != 0) std::printf("   %.0f GB/s", static_cast<double>(ours.moved_bytes) / time / 1e6);
    for (const benchmark::contender& peer : job.peers) {
      const benchmark::measurement theirs = peer.run(how);
      const bool agrees = agree(ours.answer, theirs.answer, peer.tolerance);
      std::printf("   %s %.3f (%.1fx)%s", peer.name.c_str(), theirs.spent.milliseconds,
                  theirs.spent.milliseconds / time, agrees ? "" : " DISAGREES");
      all_agree &= agrees;
    }
    if (times.count(job.clean_job) != 0) {
      std::printf("   %.2f of %s", time / times[job.clean_job], job.clean_job.c_str());
    }
    std::printf("\n");
    std::fflush(stdout);
  }
  return all_agree;
}

bool run(const examples::arguments& given) {
  examples::settings how;
  if (given.has("threads")) how.threads = static_cast<int>(given.integer("threads", 1, 1024));
  if (given.has("simd")) {
    how.simd_limit = static_cast<ragged3d::simd_level>(given.choice("simd", {"portable", "avx2", "avx512"}));
  }
  std::vector<bool> devices{false};
  if (examples::why_no_gpu().empty()) devices.push_back(true);
  if (given.has("device")) devices = {given.choice("device", {"cpu", "cuda"}) == 1};

  benchmark::cloud_library clouds(given.has("clouds") ? given.text("clouds") : "");
  bool all_agree = true;
  for (const bool on_gpu : devices) {
    how.on_gpu = on_gpu;
    how.repeats = given.has("repeat") ? static_cast<int>(given.integer("repeat", 1, 1'000'000)) : on_gpu ? 21 : 5;
    all_agree &= run_jobs(given, clouds, how);
  }
  return all_agree;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const examples::arguments given(
        argc, argv, {"device", "clouds", "only", "skip", "threads", "simd", "repeat", "python"}, {"no-peers", "help"});
    if (given.has("help")) return std::fputs(usage, stdout) < 0 ? 1 : 0;
    return run(given) ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ragged3d-benchmark: %s\n", failure.what());
    return 1;
  }
}
