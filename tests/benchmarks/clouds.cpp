#include "clouds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include "support/cloud_files.hpp"
#include "support/lidar_scene.hpp"

namespace benchmark {
namespace {

using xyz = std::array<float, 3>;

xyz point_of(const cloud& source, std::int64_t row) {
  const float* const at = source.values.data() + 3 * row;
  return {at[0], at[1], at[2]};
}

/// `items` items of `rows` points, made by point_at(row of the whole).
template <class PointAt>
cloud tabulate(std::int64_t items, std::int64_t rows, const PointAt& point_at) {
  cloud made;
  for (std::int64_t row = 0; row < items * rows; ++row) {
    const xyz at = point_at(row);
    made.values.insert(made.values.end(), at.begin(), at.end());
  }
  for (std::int64_t item = 0; item <= items; ++item) made.splits.push_back(item * rows);
  return made;
}

/// `count` sweeps 6 m apart, as one item or an item each.
cloud drive(int count, bool as_items) {
  cloud made{{}, 3, 3, {0}};
  for (int step = 0; step < count; ++step) {
    const cloud sweep = examples::cast_sweep(6.0 * step);
    made.values.insert(made.values.end(), sweep.values.begin(), sweep.values.end());
    if (as_items || step == count - 1) made.splits.push_back(made.rows());
  }
  return made;
}

/// The first `rows` of a shuffle of each item.
cloud sample(const cloud& source, std::int64_t rows, std::mt19937& random) {
  std::vector<std::int64_t> picks;
  for (std::size_t item = 0; item + 1 < source.splits.size(); ++item) {
    std::vector<std::int64_t> order(static_cast<std::size_t>(source.splits[item + 1] - source.splits[item]));
    std::iota(order.begin(), order.end(), source.splits[item]);
    std::shuffle(order.begin(), order.end(), random);
    order.resize(static_cast<std::size_t>(rows), order.front());
    picks.insert(picks.end(), order.begin(), order.end());
  }
  return tabulate(static_cast<std::int64_t>(source.splits.size()) - 1, rows,
                  [&](std::int64_t row) { return point_of(source, picks[row]); });
}

float draw(std::mt19937& random) { return std::uniform_real_distribution<float>()(random); }

float random_bits(std::mt19937& random) {
  const auto bits = static_cast<std::uint32_t>(random());
  float value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

xyz on_sphere(std::mt19937& random, float radius) {
  const float height = 2 * draw(random) - 1;
  const float angle = 6.2831853F * draw(random);
  const float ring = radius * std::sqrt(1 - height * height);
  return {ring * std::cos(angle), ring * std::sin(angle), radius * height};
}

}  // namespace

const cloud& cloud_library::operator[](const std::string& name) {
  if (made_.count(name) == 0) made_.emplace(name, make(name));
  return made_.at(name);
}

cloud cloud_library::make(const std::string& name) {
  std::mt19937 random(7);
  const auto changed_sweep = [&](std::int64_t copies, const auto& change) {
    const cloud& sweep = (*this)["sweep"];
    return tabulate(1, copies * sweep.rows(), [&](std::int64_t row) {
      return change(point_of(sweep, row % sweep.rows()), row, row / sweep.rows());
    });
  };
  const auto two_sweeps = [&](float apart) {
    return changed_sweep(2, [&](xyz at, std::int64_t, std::int64_t copy) {
      return xyz{at[0] + apart * static_cast<float>(copy), at[1], at[2]};
    });
  };
  const auto sweep_with = [&](std::int64_t every, const auto& stray) {
    return changed_sweep(1, [&](xyz at, std::int64_t row, std::int64_t) { return row % every == 1 ? stray() : at; });
  };
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();

  if (name == "next_sweep") {
    const cloud& sweeps = (*this)["sweeps"];
    return tabulate(1, sweeps.splits.at(3) - sweeps.splits[2],
                    [&](std::int64_t row) { return point_of(sweeps, sweeps.splits[2] + row); });
  }
  if (name == "none") return {{}, 3, 3, {0, 0}};
  if (name == "few") return sample((*this)["next_sweep"], 10'000, random);
  if (name == "small") return sample((*this)["sweep"], 1'000, random);
  if (name == "outlier") return sweep_with(INT64_MAX, [] { return xyz{1e30F, 1e30F, 1e30F}; });
  if (name == "outliers") {
    return sweep_with(1000, [&] { return on_sphere(random, std::pow(10.0F, 30 * draw(random))); });
  }
  if (name == "garbage") {
    return sweep_with(125, [&] { return xyz{random_bits(random), random_bits(random), random_bits(random)}; });
  }
  if (name == "half_nan") return sweep_with(2, [&] { return xyz{nan, nan, nan}; });
  if (name == "shuffled") return sample((*this)["sweep"], (*this)["sweep"].rows(), random);
  if (name == "two_near") return two_sweeps(200);
  if (name == "two_far") return two_sweeps(1e6F);
  if (name == "cube") {
    return tabulate(1, 200'000, [&](std::int64_t) { return xyz{draw(random), draw(random), draw(random)}; });
  }
  if (name == "identical") return tabulate(1, 200'000, [](std::int64_t) { return xyz{1, 2, 3}; });
  if (name == "line") {
    return tabulate(1, 200'000, [&](std::int64_t) {
      const float along = 130 * draw(random);
      return xyz{along, along, along};
    });
  }
  if (name == "lattice") {
    return tabulate(1, 200'000, [](std::int64_t pixel) {
      const std::int64_t line = pixel / 500;
      return xyz{static_cast<float>(pixel % 500), static_cast<float>(line), 0};
    });
  }
  if (name == "speck") {
    return tabulate(1, 200'000,
                    [&](std::int64_t) { return xyz{50 + draw(random) / 100, draw(random) / 100, draw(random) / 100}; });
  }
  if (name == "tiny_items") return tabulate(70'000, 14, [&](std::int64_t) { return on_sphere(random, 0.01F); });
  if (name == "lone_points") {
    return tabulate(200'000, 1, [&](std::int64_t row) { return point_of((*this)["cube"], row); });
  }

  if (directory_.empty()) return generate_scan(name);
  cloud scan = std::get<cloud>(examples::read_cloud(directory_ / (name + ".points.npy")));
  scan.splits = examples::read_splits(directory_ / (name + ".splits.npy"));
  return scan;
}

cloud cloud_library::generate_scan(const std::string& name) {
  std::mt19937 random(7);
  if (name == "sweep") return drive(1, false);
  if (name == "sweeps") return drive(8, true);
  if (name == "submap") return drive(8, false);
  if (name == "map") return drive(80, false);
  if (name == "crops") return sample((*this)["sweeps"], 16'384, random);
  if (name == "objects") return tabulate(32, 1'024, [&](std::int64_t) { return on_sphere(random, 0.55F); });
  if (name == "room") return tabulate(1, 40'000, [&](std::int64_t) { return on_sphere(random, 3); });
  if (name == "uniform") {
    return tabulate(1, 1'000'000, [&](std::int64_t) { return xyz{draw(random), draw(random), draw(random)}; });
  }
  // "depth": a rippled wall, as a 500 x 500 camera sees it.
  return tabulate(1, 250'000, [](std::int64_t pixel) {
    const std::int64_t line = pixel / 500;
    const float u = static_cast<float>(pixel % 500) / 500 - 0.5F;
    const float v = static_cast<float>(line) / 500 - 0.5F;
    const float range = 2.5F + 0.1F * std::sin(9 * u) * std::cos(7 * v);
    return xyz{u * range, v * range, range};
  });
}

}  // namespace benchmark
