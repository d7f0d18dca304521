#include "support/cloud_files.hpp"

#include <strings.h>

#include <algorithm>
#include <string>
#include <type_traits>
#include <utility>

#include "support/npy.hpp"

namespace examples {
namespace {

cloud<float> read_kitti(const std::filesystem::path& file) {
  constexpr std::size_t point_bytes = 4 * sizeof(float);
  const std::string bytes = read_bytes(file);
  if (is_npy(bytes)) reject_file(file, "this is a .npy file, not a KITTI scan; rename it");
  if (bytes.size() % point_bytes != 0) {
    reject_file(file, "a KITTI scan has 16 bytes a point, but this has " + std::to_string(bytes.size()) +
                          " bytes; it is truncated, or in another format");
  }
  cloud<float> scan{std::vector<float>(bytes.size() / sizeof(float)), 4, 3, {}};
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(scan.values.data()));
  return scan;
}

std::vector<std::int64_t> integers_of(const std::filesystem::path& file, const npy_array& array,
                                      const std::string& what) {
  if (const auto* narrow = std::get_if<std::vector<std::int32_t>>(&array.values)) {
    return {narrow->begin(), narrow->end()};
  }
  if (const auto* wide = std::get_if<std::vector<std::int64_t>>(&array.values)) return *wide;
  reject_file(file, what + " must be int32 or int64, not " + array.type_name());
}

}  // namespace

any_cloud read_cloud(const std::filesystem::path& file) {
  if (strcasecmp(file.extension().c_str(), ".bin") == 0) {
    // Such a file has no header, and a quarter of them would pass for KITTI's by their size.
    if (file.stem().extension() == ".pcd") reject_file(file, "a nuScenes scan has 5 values a point; save it as .npy");
    return read_kitti(file);
  }
  npy_array array = read_npy(file);
  if (array.shape.size() != 2 || array.shape[1] < 2) {
    reject_file(file, "points must have the shape (N, 2 or more), not " + array.shape_text());
  }
  return std::visit(
      [&](auto& values) -> any_cloud {
        using T = typename std::decay_t<decltype(values)>::value_type;
        if constexpr (std::is_floating_point_v<T>) {
          return cloud<T>{std::move(values), array.shape[1], array.shape[1] == 2 ? 2 : 3, {}};
        } else {
          reject_file(file, "points must be float32 or float64, not " + array.type_name());
        }
      },
      array.values);
}

std::vector<std::int64_t> read_splits(const std::filesystem::path& file) {
  const npy_array array = read_npy(file);
  if (array.shape.size() != 1 || array.shape[0] == 0) {
    reject_file(file, "row splits must have the shape (B + 1,), not " + array.shape_text());
  }
  return integers_of(file, array, "row splits");
}

cloud<std::int32_t> read_coords(const std::filesystem::path& file) {
  const npy_array array = read_npy(file);
  if (array.shape.size() != 2 || array.shape[1] < 1 || array.shape[1] > 3) {
    reject_file(file, "coordinates must have the shape (N, 1 to 3), with no batch column, not " + array.shape_text());
  }
  const std::vector<std::int64_t> wide = integers_of(file, array, "coordinates");
  cloud<std::int32_t> coords{{wide.begin(), wide.end()}, array.shape[1], static_cast<int>(array.shape[1]), {}};
  if (!std::equal(wide.begin(), wide.end(), coords.values.begin())) {
    reject_file(file, "a coordinate does not fit int32");
  }
  return coords;
}

}  // namespace examples
