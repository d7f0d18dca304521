#include "support/lidar_scene.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace examples {
namespace {

using vector3 = std::array<double, 3>;

constexpr double pi = 3.141592653589793;
constexpr double max_range = 80;
constexpr double sensor_height = 1.73;

struct block {
  vector3 low, high;
  double depth;  ///< How far a ray may go in before it returns, as in foliage.
  surface kind;
};

/// From 0 to 1. The standard fixes the engine's output but not that of its distributions.
double draw(std::mt19937& random) { return static_cast<double>(random()) / 4294967296.0; }

/// The street is made of lots, each seeded by its number, so that every sweep sees the same one.
std::vector<block> street_around(double position) {
  constexpr double lot_length = 16;
  std::vector<block> blocks{
      {{position - max_range, -max_range, -1}, {position + max_range, max_range, 0}, 0, surface::road}};
  const int nearest_lot = static_cast<int>(position / lot_length);
  for (int lot = nearest_lot - 5; lot <= nearest_lot + 5; ++lot) {
    std::mt19937 random(static_cast<unsigned>(lot));
    for (const double side : {-1.0, 1.0}) {
      const auto add = [&](surface kind, double x, double y, double z, vector3 size, double depth) {
        const double left = lot * lot_length + x;
        const double centre = side * (y + size[1] / 2);
        blocks.push_back(
            {{left, centre - size[1] / 2, z}, {left + size[0], centre + size[1] / 2, z + size[2]}, depth, kind});
      };
      const double setback = 10 + 6 * draw(random);
      add(surface::house, 0, setback, 0, {9 + 5 * draw(random), 10, 5 + 8 * draw(random)}, 0);
      add(surface::car, 8 * draw(random), 3.5, 0.2, {4.3, 1.8, 1.3}, 0.05);
      const double tree = 14 * draw(random);
      add(surface::tree, tree, 7.5, 0, {0.3, 0.3, 2}, 0);
      add(surface::tree, tree - 1.5, 6, 1.8, {3.3, 3.3, 3}, 1.2);
    }
  }
  return blocks;
}

/// How far along the ray the block begins, or max_range if the ray misses it.
double entry_distance(const block& target, const vector3& origin, const vector3& inverse_direction) {
  double enter = 0;
  double leave = max_range;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double at_low = (target.low[axis] - origin[axis]) * inverse_direction[axis];
    const double at_high = (target.high[axis] - origin[axis]) * inverse_direction[axis];
    enter = std::max(enter, std::min(at_low, at_high));
    leave = std::min(leave, std::max(at_low, at_high));
  }
  return enter < leave ? enter : max_range;
}

}  // namespace

cloud<float> cast_sweep(double position, std::vector<surface>* labels) {
  constexpr int beams = 64;
  constexpr int firings = 2000;
  const std::vector<block> blocks = street_around(position);
  const vector3 origin{position, 0, sensor_height};
  std::mt19937 random(static_cast<unsigned>(std::lround(position * 100)));
  cloud<float> sweep;
  for (int beam = 0; beam < beams; ++beam) {
    const double elevation = (2.0 - 26.8 * beam / (beams - 1)) * pi / 180;
    for (int firing = 0; firing < firings; ++firing) {
      const double azimuth = 2 * pi * (firing + 0.5) / firings;
      const vector3 ray{std::cos(elevation) * std::cos(azimuth), std::cos(elevation) * std::sin(azimuth),
                        std::sin(elevation)};
      const vector3 inverse{1 / ray[0], 1 / ray[1], 1 / ray[2]};
      double range = max_range;
      const block* hit = nullptr;
      for (const block& target : blocks) {
        const double distance = entry_distance(target, origin, inverse);
        if (distance < range) hit = &target;
        range = std::min(range, distance);
      }
      if (hit == nullptr) continue;
      if (labels != nullptr) labels->push_back(hit->kind);
      range += (hit->depth + 0.02) * draw(random);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        sweep.values.push_back(static_cast<float>(origin[axis] + range * ray[axis]));
      }
    }
  }
  return sweep;
}

}  // namespace examples
