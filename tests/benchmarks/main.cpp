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
                          [--threads N] [--simd portable|avx2|avx512] [--repeat N] [--no-peers]
Runs the jobs whose names contain --only and do not contain --skip, on the CPU and on the GPU if there is one.
DIR holds NAME.points.npy and NAME.splits.npy for each cloud. Without it, clouds of about those sizes are generated.
)";

/// Peers fuse multiplies and adds, so a distance may differ by rounding, and a rare point on a radius may change sides.
bool agree(const std::vector<double>& ours, const std::vector<double>& theirs) {
  if (ours.size() != theirs.size()) return false;
  std::size_t different = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) different += std::abs(ours[i] - theirs[i]) <= 1e-5 * ours[i] ? 0 : 1;
  return different <= ours.size() / 1000;
}

/// Returns whether every peer agreed.
bool run_jobs(const examples::arguments& given, benchmark::cloud_library& clouds, examples::settings how) {
  const auto names = [&](const char* option, const std::string& name) {
    return name.find(given.text(option)) != std::string::npos;
  };
  std::printf("\n%s\n", how.on_gpu ? "CUDA" : ("CPU, " + std::to_string(how.threads) + " threads").c_str());
  std::printf("%-36s %10s %14s   %s\n", "job", "ms", "scratch bytes", "peers: ms (times ours)");
  std::map<std::string, double> times;
  bool all_agree = true;
  for (benchmark::job& job : benchmark::search_jobs(clouds, how.on_gpu)) {
    if ((given.has("only") && !names("only", job.name)) || (given.has("skip") && names("skip", job.name))) continue;
    if (given.has("no-peers")) job.peers.clear();
    how.fetches_neighbors = !job.peers.empty();
    const benchmark::measurement ours = job.run(how);
    times[job.name] = ours.milliseconds;
    std::printf("%-36s %10.3f %14zu", job.name.c_str(), ours.milliseconds, ours.scratch_bytes);
    for (const benchmark::contender& peer : job.peers) {
      const benchmark::measurement theirs = peer.run(how);
      const bool agrees = agree(ours.answer, theirs.answer);
      std::printf("   %s %.3f (%.1fx)%s", peer.name.c_str(), theirs.milliseconds,
                  theirs.milliseconds / ours.milliseconds, agrees ? "" : " DISAGREES");
      all_agree &= agrees;
    }
    if (times.count(job.clean_job) != 0) {
      std::printf("   %.2f of %s", ours.milliseconds / times[job.clean_job], job.clean_job.c_str());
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
    const examples::arguments given(argc, argv, {"device", "clouds", "only", "skip", "threads", "simd", "repeat"},
                                    {"no-peers", "help"});
    if (given.has("help")) return std::fputs(usage, stdout) < 0 ? 1 : 0;
    return run(given) ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ragged3d-benchmark: %s\n", failure.what());
    return 1;
  }
}
