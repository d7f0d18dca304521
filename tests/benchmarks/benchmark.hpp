#pragma once

// What a family of operators needs to join the benchmark: it lists its jobs, each with its contenders.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "clouds.hpp"
#include "support/timed_search.hpp"

namespace benchmark {

struct measurement {
  double milliseconds = 0;
  std::size_t scratch_bytes = 0;
  /// A number for each query, in which contenders must agree. Empty if nobody will compare it.
  std::vector<double> answer;
};

struct contender {
  std::string name;
  std::function<measurement(const examples::settings&)> run;
};

struct job {
  std::string name;  ///< cloud/operator/parameter
  std::function<measurement(const examples::settings&)> run;
  std::vector<contender> peers;
  std::string clean_job;  ///< For a hard input, an earlier job with as much input and output.
};

std::vector<job> search_jobs(cloud_library& clouds, bool on_gpu);

}  // namespace benchmark
