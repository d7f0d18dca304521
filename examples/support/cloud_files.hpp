#pragma once

// Points and row splits from files. A file that cannot be used throws std::runtime_error, with its name and the cause.

#include <cstdint>
#include <filesystem>
#include <variant>
#include <vector>

#include "support/cloud.hpp"

namespace examples {

using any_cloud = std::variant<cloud<float>, cloud<double>>;

/// A .npy of shape (N, 2 or more), or a KITTI .bin of x, y, z, reflectance.
any_cloud read_cloud(const std::filesystem::path& file);

/// A .npy of integers of shape (N, 1 to 3).
cloud<std::int32_t> read_coords(const std::filesystem::path& file);

/// A .npy of B + 1 integers. The library checks their values.
std::vector<std::int64_t> read_splits(const std::filesystem::path& file);

}  // namespace examples
