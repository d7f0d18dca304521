// Real scans and mmcv's outputs, from RAGGED3D_DATA_DIR.

#include "support/scans.hpp"

#include "support/voxels.hpp"

using namespace testing;
using ragged3d::voxel_range;

TEST_CASE("hard and dynamic voxelization give mmcv's very results", "[.][scans]") {
  using named = std::pair<std::string, ragged3d::voxel_options>;
  const named asked =
      GENERATE(named{"pillars", {{{0.16, 0.16, 4}, voxel_range{{0, -39.68, -3}, {69.12, 39.68, 1}}}, 32, 6000}},
               named{"second", {{{0.05, 0.05, 0.1}, voxel_range{{0, -40, -3}, {70.4, 40, 1}}}, 5, 16'000}});
  const auto mmcv = [&](const char* name) {
    return peers_output<std::int32_t>("voxelize", asked.first + "." + name + ".npy");
  };
  INFO(asked.first);
  voxel_scene<float> world(scan<float>("kitti_street_0"), asked.second);
  voxel_buffers out(world.view);
  lazy_buffer<float> dense;
  REQUIRE_OK(world.ops.hard_voxelize(world.view, world.features(), world.options, {out.exact(), dense.allocator()}));
  CHECK((out.coords.read() == mmcv("coords")));
  CHECK((out.counts.read() == mmcv("counts")));
  const row_list slots = widened(mmcv("point_rows"));
  CHECK(same_bits(dense.read(),
                  reference::padded(world.points, world.channels, {slots}, static_cast<std::int64_t>(slots.size()))));

  if (asked.first == "second") {
    const buffer<std::int32_t> cells(3 * world.view.rows);
    REQUIRE_OK(world.ops.dynamic_voxelize(world.view, world.options.grid, {cells.data(), world.view.rows, 3}));
    CHECK((cells.read() == mmcv("dynamic_coords")));
  }
  world.check_all();
}

TEST_CASE("real scans equal the serial voxelizer", "[.][scans]") {
  const auto [name, size] = GENERATE(std::pair{"nuscenes_sweep", 0.2}, std::pair{"kinect_frame", 0.05},
                                     std::pair{"scannet_room", 0.02}, std::pair{"lidar_with_zero_returns", 0.1});
  INFO(name);
  voxel_scene<float> world(scan<float>(name), {cubes(size)});
  world.check_lists();
  world.check_subsample(ragged3d::reduction::sum);
}

TEST_CASE("map coordinates in double keep their digits", "[.][scans]") {
  voxel_scene<double> world(scan<double>("autzen_aerial"), {cubes(GENERATE(1.0, 100.0))});
  world.check_subsample(ragged3d::reduction::mean);
}
