#pragma once

#include "support/cloud.hpp"

namespace examples {

/// One sweep of a 64-beam LiDAR, about 125,000 points in firing order, ray-cast in a street of houses, cars and trees.
/// The sensor stands `position` metres along the street. Coordinates are the street's, in metres.
cloud<float> cast_sweep(double position);

}  // namespace examples
