#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace examples {

/// The median time of `repeats` calls by the host's clock, after one call to warm up.
template <class Call>
double median_milliseconds(int repeats, const Call& call) {
  call();
  std::vector<double> times(static_cast<std::size_t>(repeats));
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace examples
