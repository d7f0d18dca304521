#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "support/cloud.hpp"

namespace testing {

using examples::cloud;

/// Seeded choices that are the same with every standard library.
class dice {
 public:
  explicit dice(int seed) : engine_(static_cast<std::uint64_t>(seed)) {}

  /// From 0 to limit - 1.
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(std::int64_t cases) { return below(cases) == 0; }
  double unit() { return static_cast<double>(engine_() >> 11U) / 9007199254740992.0; }

  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(static_cast<std::int64_t>(values.size()))];
  }

 private:
  std::mt19937_64 engine_;
};

/// Points of about unit extent, but for the strays and `scales`.
enum class spread { uniform, lattice, clusters, duplicates, line, scales, strays, count };

/// One item for each size. Columns beyond `dims` hold NaN, which must not matter.
template <class T>
cloud<T> random_cloud(dice& random, spread kind, const std::vector<std::int64_t>& item_sizes, int dims = 3,
                      int columns = 3);

/// `items` items of random sizes up to `most_rows`, often empty or tiny. It may have points that are not finite, and
/// rows that belong to no item.
template <class T>
cloud<T> awkward_cloud(dice& random, spread kind, std::int64_t items, std::int64_t most_rows, int dims);

/// The number of seeds of each property test: RAGGED3D_TEST_SEEDS, or a quick default.
int seed_count();

}  // namespace testing
