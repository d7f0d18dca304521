#pragma once

// Farthest point sampling by measuring every point against every sample.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "support/cloud.hpp"

namespace reference {

/// `count` packed rows from [begin, end). `start` is one of them, or -1.
template <class T>
std::vector<std::int64_t> farthest_rows(const examples::cloud<T>& points, std::int64_t begin, std::int64_t end,
                                        std::int64_t count, std::int64_t start) {
  const auto at = [&](std::int64_t row) { return points.values.data() + row * points.columns; };
  std::vector<std::int64_t> left;
  for (std::int64_t row = begin; row < end; ++row) {
    if (std::all_of(at(row), at(row) + points.dims, [](T value) { return std::isfinite(value); })) left.push_back(row);
  }
  std::vector<T> reaches(left.size(), INFINITY);
  std::vector<std::int64_t> samples(count, -1);
  for (std::int64_t taken = 0; taken < count && !left.empty(); ++taken) {
    auto chosen = std::max_element(reaches.begin(), reaches.end()) - reaches.begin();
    if (const auto given = std::find(left.begin(), left.end(), start); taken == 0 && given != left.end()) {
      chosen = given - left.begin();
    }
    samples[taken] = left[chosen];
    left.erase(left.begin() + chosen);
    reaches.erase(reaches.begin() + chosen);
    for (std::size_t i = 0; i < left.size(); ++i) {
      T apart = 0;
      for (int axis = 0; axis < points.dims; ++axis) {
        const volatile T square =
            (at(left[i])[axis] - at(samples[taken])[axis]) * (at(left[i])[axis] - at(samples[taken])[axis]);
        apart += square;
      }
      reaches[i] = std::min(reaches[i], apart);
    }
  }
  return samples;
}

}  // namespace reference
