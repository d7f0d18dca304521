#include "support/random_clouds.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>

namespace testing {
namespace {

std::array<double, 3> random_point(dice& random, spread kind) {
  std::array<double, 3> at{random.unit(), random.unit(), random.unit()};
  const auto cluster = static_cast<double>(random.below(5));
  const double scale = std::pow(10.0, 22 * random.unit() - 6);
  const double stray = random.one_in(100) ? random.pick({1e6, -1e12, 1e30, 3e38, -3e38}) : 1;
  const double first = at[0];
  for (double& coordinate : at) {
    if (kind == spread::lattice) coordinate = std::floor(coordinate * 16) / 16;
    if (kind == spread::clusters) coordinate = cluster / 5 + coordinate / std::pow(8.0, cluster);
    if (kind == spread::duplicates) coordinate = cluster < 3 ? cluster / 4 : coordinate;
    if (kind == spread::line) coordinate = first;
    if (kind == spread::scales) coordinate = (coordinate - 0.5) * scale;
    if (kind == spread::strays) coordinate *= stray;
  }
  return at;
}

}  // namespace

template <class T>
cloud<T> random_cloud(dice& random, spread kind, const std::vector<std::int64_t>& item_sizes, int dims, int columns) {
  cloud<T> made{{}, columns, dims, {0}};
  for (const std::int64_t size : item_sizes) made.splits.push_back(made.splits.back() + size);
  for (std::int64_t row = 0; row < made.splits.back(); ++row) {
    const std::array<double, 3> at = random_point(random, kind);
    for (int column = 0; column < columns; ++column) {
      made.values.push_back(column < dims ? static_cast<T>(at[column]) : std::numeric_limits<T>::quiet_NaN());
    }
  }
  return made;
}

template <class T>
cloud<T> awkward_cloud(dice& random, spread kind, std::int64_t items, std::int64_t most_rows, int dims) {
  std::vector<std::int64_t> sizes(static_cast<std::size_t>(items));
  for (std::int64_t& size : sizes) size = random.below(random.pick<std::int64_t>({3, 70, most_rows, most_rows}) + 1);
  sizes.push_back(random.one_in(4) ? random.below(50) : 0);
  cloud<T> made = random_cloud<T>(random, kind, sizes, dims, dims + static_cast<int>(random.below(3)));
  made.splits.pop_back();
  if (items == 1 && random.one_in(2)) made.splits.clear();

  constexpr T infinity = std::numeric_limits<T>::infinity();
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  const auto spoil_one_in = random.pick<std::int64_t>({INT64_MAX, INT64_MAX, 100, 4});
  for (T& value : made.values) {
    if (random.one_in(spoil_one_in)) value = random.pick({nan, -nan, infinity, -infinity});
  }
  return made;
}

int seed_count() {
  const char* const count = std::getenv("RAGGED3D_TEST_SEEDS");
  return count != nullptr ? std::stoi(count) : 120;
}

template decltype(random_cloud<float>) random_cloud<float>;
template decltype(random_cloud<double>) random_cloud<double>;
template decltype(awkward_cloud<float>) awkward_cloud<float>;
template decltype(awkward_cloud<double>) awkward_cloud<double>;

}  // namespace testing
