#pragma once

#include <cstdint>
#include <vector>

#include "support/cloud.hpp"

namespace examples {

enum class surface : std::uint8_t { road, house, car, tree };

/// One sweep of a 64-beam LiDAR, about 125,000 points in firing order, ray-cast in a street of houses, cars and trees.
/// The sensor stands `position` metres along the street. Coordinates are the street's, in metres.
/// `labels`, if given, gets what each point lies on.
cloud<float> cast_sweep(double position, std::vector<surface>* labels = nullptr);

}  // namespace examples
