// Real scans and Open3D's outputs, from RAGGED3D_DATA_DIR.

#include "support/scans.hpp"

#include "support/searches.hpp"

using namespace testing;

TEST_CASE("radius search counts what Open3D counts", "[.][scans]") {
  scene<float> sweep(scan<float>("nuscenes_sweep"));
  const std::pair<std::string, ragged3d::metric> metrics[] = {
      {"l1", ragged3d::metric::l1}, {"l2", ragged3d::metric::l2}, {"linf", ragged3d::metric::linf}};
  for (const auto& [name, metric] : metrics) {
    for (const bool ignores : {false, true}) {
      const std::string file = name + (ignores ? "_ignore_query_point" : "") + ".counts.npy";
      CAPTURE(file);
      std::vector<std::int32_t> counts;
      for (const auto& list : sweep.radius_search(0.25, {metric, false, ignores})) {
        counts.push_back(static_cast<std::int32_t>(list.size()));
      }
      CHECK((counts == peers_output<std::int32_t>("radius", file)));
    }
  }
}

TEST_CASE("real scans equal brute force", "[.][scans]") {
  const auto [name, radius] =
      GENERATE(std::pair{"kitti_drive_0", 0.3F}, std::pair{"kinect_frame", 0.01F}, std::pair{"scannet_room", 0.1F},
               std::pair{"lidar_with_zero_returns", 0.05F}, std::pair{"stanford_bunny", 0.004F});
  INFO(name);
  scene<float> world(scan<float>(name));
  for (const std::int64_t k : {1, 8, 16, 64}) world.check_knn({k}, 200);
  world.check_radius(radius, {}, 200);
  world.check_radius(radius, {ragged3d::metric::l2, /*sorted=*/true, /*ignore_query_point=*/true}, 200);
}

TEST_CASE("one sweep is searched from the next", "[.][scans]") {
  scene<float> world(scan<float>("kitti_drive_0"), scan<float>("kitti_drive_1"));
  world.check_knn({5}, 500);
  world.check_radius(0.3F, {}, 500);
}

TEST_CASE("map coordinates in double equal brute force", "[.][scans]") {
  scene<double> world(scan<double>("autzen_aerial"));
  world.check_knn({16}, 500);
  world.check_radius(5.0, {}, 500);
}
