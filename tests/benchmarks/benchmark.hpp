#pragma once

// What a family of operators needs to join the benchmark: it lists its jobs, each with its contenders.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "clouds.hpp"
#include "support/timed_operators.hpp"

namespace benchmark {

struct measurement {
  examples::cost spent;
  /// Numbers in which contenders must agree. Empty if nobody will compare them.
  std::vector<double> answer;
  /// For a job that memory should bound: its inputs and outputs, each counted once.
  std::int64_t moved_bytes = 0;
};

struct contender {
  std::string name;
  std::function<measurement(const examples::settings&)> run;
  double tolerance = 1e-5;  ///< Of each number in its answer, relative to ours.
};

struct job {
  std::string name;  ///< cloud/operator/parameter
  std::function<measurement(const examples::settings&)> run;
  std::vector<contender> peers;
  std::string clean_job;  ///< For a hard input, an earlier job with as much input and output.
};

std::vector<job> search_jobs(cloud_library& clouds, bool on_gpu);

/// `python` is an interpreter that has the Python peers, or empty.
std::vector<job> voxel_jobs(cloud_library& clouds, bool on_gpu, const std::string& python);
std::vector<job> sampling_jobs(cloud_library& clouds, bool on_gpu, const std::string& python);
std::vector<job> pointnet_jobs(cloud_library& clouds, bool on_gpu, const std::string& python);
std::vector<job> convolution_jobs(cloud_library& clouds, bool on_gpu, const std::string& python);

}  // namespace benchmark
