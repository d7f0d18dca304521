// Bad arguments and bad data get an error that names the cause, and touch nothing out of bounds.

#include <functional>

#include "support/pooling.hpp"

using namespace testing;
using ragged3d::reduction;
using ragged3d::status_code;

TEST_CASE("a bad grid or cap is refused by every voxelizer before anything is written") {
  struct bad {
    ragged3d::voxel_options options;
    const char* argument;
    status_code code = status_code::invalid_argument;
  };
  const auto flipped = static_cast<ragged3d::axis_order>(7);
  const bad asked = GENERATE_COPY(
      bad{{cubes(0, 0, 1), 1, 1}, "grid.size"}, bad{{cubes(-1, 0, 1), 1, 1}, "grid.size"},
      bad{{cubes(NAN, 0, 1), 1, 1}, "grid.size"}, bad{{cubes(INFINITY, 0, 1), 1, 1}, "grid.size"},
      bad{{cubes(1e-60, 0, 1), 1, 1}, "grid.size"}, bad{{{{1, 1, 0}, cubes(1, 0, 1).range}, 1, 1}, "grid.size"},
      bad{{cubes(1, 1, 1), 1, 1}, "grid.range"}, bad{{cubes(1, 2, 1), 1, 1}, "grid.range"},
      bad{{cubes(1, 0, 0.4), 1, 1}, "grid.range"}, bad{{cubes(1, NAN, 1), 1, 1}, "grid.range"},
      bad{{cubes(1, 0, INFINITY), 1, 1}, "grid.range"},
      bad{{cubes(1e-8, 0, 100), 1, 1}, "grid.range", status_code::limit_exceeded},
      bad{{cubes(1, -3e38, 3e38), 1, 1}, "grid.range", status_code::limit_exceeded},
      bad{{{{1, 1, 1}, cubes(1, 0, 1).range, flipped}, 1, 1}, "grid.order"},
      bad{{cubes(1, 0, 1), -1, 1}, "options.max_points"}, bad{{cubes(1, 0, 1), 1, -1}, "options.max_voxels"},
      bad{{cubes(1, 0, 1), 1, 1, static_cast<ragged3d::index_origin>(7)}, "options.origin"});
  voxel_scene<float> world({{0, 0, 0}, 3, 3, {}}, {cubes(1)});
  voxel_buffers out(world.view, 1);
  lazy_buffer<float> dense;
  lazy_buffer<std::int64_t> lists;
  const buffer<float> fixed(3);
  const auto refused = [&](const ragged3d::status& result) { require_error(result, asked.code, asked.argument); };
  refused(world.ops.voxelize(world.view, asked.options, {out.exact(), lists.allocator(), lists.allocator()}));
  refused(world.ops.hard_voxelize(world.view, world.features(), asked.options, {out.exact(), dense.allocator()}));
  refused(world.ops.hard_voxelize_bounded(world.view, world.features(), asked.options,
                                          {out.bounded(), {fixed.data(), 1, 1, 3}}));
  refused(world.ops.voxelize_mean_bounded(world.view, world.features(), asked.options,
                                          {out.bounded(), {fixed.data(), 1, 3}}));
  if (asked.argument[0] == 'g') {
    refused(world.ops.dynamic_voxelize(world.view, asked.options.grid, out.bounded().coords));
  }
  CHECK((out.is_unwritten() && fixed.is_unwritten()));
  CHECK(world.scratch.requests == 0);
}

TEST_CASE("a voxelizer names an argument of the wrong shape") {
  voxel_scene<float> world({{0, 0, 0, 1, 1, 1}, 3, 3, {}}, {cubes(1, 0, 2), 2, 2});
  voxel_buffers out(world.view, 2);
  const buffer<float> dense(12);
  struct call {
    ragged3d::points_view<float> points;
    ragged3d::features_view<float> features;
    ragged3d::voxel_options options;
    ragged3d::bounded_hard_voxelize_outputs<float> outputs;
  };
  const std::pair<const char*, std::function<void(call&)>> changes[] = {
      {"points", [](call& c) { c.points.data = nullptr; }},
      {"points", [](call& c) { c.points.dims = 4; }},
      {"features", [](call& c) { c.features.rows = 1; }},
      {"features", [](call& c) { c.features.stride = 2; }},
      {"features", [](call& c) { c.features.data = nullptr; }},
      {"options.max_points", [](call& c) { c.options.max_points.reset(); }},
      {"options.max_voxels", [](call& c) { c.options.max_voxels.reset(); }},
      {"outputs.row_splits", [](call& c) { c.outputs.voxels.row_splits.size = 1; }},
      {"outputs.coords", [](call& c) { c.outputs.voxels.coords.columns = 4; }},
      {"outputs.coords", [](call& c) { c.outputs.voxels.coords.rows = -1; }},
      {"outputs.counts", [](call& c) { c.outputs.voxels.counts.size = 1; }},
      {"outputs.point_voxels", [](call& c) { c.outputs.voxels.point_voxels.size = 1; }},
      {"outputs.dropped", [](call& c) { c.outputs.voxels.dropped.size = 2; }},
      {"outputs.features", [](call& c) { c.outputs.features.length = 1; }},
      {"outputs.features", [](call& c) { c.outputs.features.data = nullptr; }}};
  const auto refused = [](const char* argument, const ragged3d::status& result) {
    require_error(result, status_code::invalid_argument, argument);
  };
  for (const auto& [argument, change] : changes) {
    call made{world.view, world.features(), world.options, {out.bounded(), {dense.data(), 2, 2, 3}}};
    change(made);
    refused(argument, world.ops.hard_voxelize_bounded(made.points, made.features, made.options, made.outputs));
  }
  const auto& ops = world.ops;
  refused("grid.range", ops.dynamic_voxelize(world.view, cubes(1), out.bounded().coords));
  refused("coords", ops.dynamic_voxelize(world.view, world.options.grid, {out.fixed_coords.data(), 3, 2}));
  refused("outputs.features", ops.hard_voxelize(world.view, world.features(), world.options, {out.exact(), nullptr}));
  refused("outputs.features", ops.voxelize_mean(world.view, world.features(), world.options, {out.exact(), nullptr}));
  refused("outputs.features",
          ops.voxelize_mean_bounded(world.view, world.features(), world.options, {out.bounded(), {}}));
  refused("outputs.point_splits", ops.voxelize(world.view, world.options, {out.exact(), nullptr, nullptr}));
  refused("outputs.point_splits",
          ops.voxelize_bounded(world.view, world.options, {out.bounded(), out.row_splits.view(), {}}));
  refused("outputs.points",
          ops.grid_subsample_bounded(world.view, {}, {world.options}, {out.bounded(), {dense.data(), 2, 2}}));
  CHECK((out.is_unwritten() && dense.is_unwritten()));

  ragged3d::points_view<float> too_many = world.view;
  too_many.rows = std::int64_t{1} << 31;
  require_error(ops.voxelize(too_many, world.options, {out.exact(), nullptr, nullptr}), status_code::limit_exceeded,
                "points");
  CHECK(ops.voxelize_workspace_size(too_many) == 0);
}

TEST_CASE("bad row splits are reported by the voxelizers and by pooling") {
  using longs = std::vector<std::int64_t>;
  const longs splits =
      GENERATE(longs{1, 2, 100}, longs{0, 90, 40}, longs{0, 2, 101}, longs{0, -5, 100}, longs{0, INT64_MAX, 100},
               longs{0, std::int64_t{1} << 32, 100}, longs{INT64_MIN, 50, 100});
  dice random(1);
  voxel_scene<float> world(random_cloud<float>(random, spread::uniform, {50, 50}), {cubes(0.1, 0, 1), 2, 5});
  world.on_points.splits.assign(splits);
  voxel_buffers out(world.view, 10);
  const buffer<float> dense(60);
  const buffer<std::int32_t> cells(300);
  lazy_buffer<float> means;
  const auto refused = [](const char* argument, const ragged3d::status& result) {
    require_error(result, status_code::invalid_data, argument);
  };
  refused("points", world.ops.hard_voxelize_bounded(world.view, world.features(), world.options,
                                                    {out.bounded(), {dense.data(), 10, 2, 3}}));
  refused("points",
          world.ops.voxelize_mean(world.view, world.features(), world.options, {out.exact(), means.allocator()}));
  refused("points", world.ops.dynamic_voxelize(world.view, world.options.grid, {cells.data(), 100, 3}));

  const ragged3d::segments_view segments{world.view.batch};
  const buffer<float> gradient(300);
  refused("segments", world.ops.segment_reduce(world.features(), segments, reduction::sum, {{dense.data(), 2, 3}}));
  refused("segments", world.ops.segment_reduce_backward({dense.data(), 2, 3}, {}, segments, reduction::mean,
                                                        {gradient.data(), 100, 3}));
  refused("segments", world.ops.ragged_to_dense(world.features(), segments, 0, {dense.data(), 2, 10, 3}));
}

TEST_CASE("an index out of range is reported and never followed") {
  dice random(2);
  pooling_scene<float, std::int64_t> world(random_values<float>(random, 4, 3), 3, {{0, 1}, {2, 3}});
  const std::int64_t index =
      GENERATE(as<std::int64_t>{}, -2, 4, INT32_MAX, INT64_MIN, INT64_MAX, std::int64_t{1} << 32);
  world.rows.assign({0, index});
  world.owners.assign({0, index == 4 ? 2 : index});
  const reduction kind = GENERATE(reduction::mean, reduction::max);
  const decltype(world)::results out(world, kind);
  const buffer<float> gradient(12);
  for (const bool by_owners : {false, true}) {
    const char* const argument = by_owners ? "point_voxels" : "segments.rows";
    require_error(world.forward(kind, by_owners, out), status_code::invalid_data, argument);
    require_error(world.backward(kind, by_owners, out, gradient), status_code::invalid_data, argument);
  }
  require_error(world.ops.ragged_to_dense(world.features(), world.segments, 0, {gradient.data(), 2, 2, 3}),
                status_code::invalid_data, "segments.rows");

  world.rows.assign({0, 2});
  require_error(world.backward(kind, false, out, gradient), status_code::invalid_data, "segments.rows");
}

TEST_CASE("pooling names an argument of the wrong shape") {
  dice random(3);
  pooling_scene<float> world(random_values<float>(random, 4, 3), 3, {{0, 1}, {2, 3}});
  const decltype(world)::results out(world, reduction::max);
  const buffer<float> gradient(12);
  const ragged3d::matrix_view<float> whole{gradient.data(), 4, 3};
  const auto& ops = world.ops;
  const auto refused = [](const char* argument, const ragged3d::status& result) {
    require_error(result, status_code::invalid_argument, argument);
  };
  const bool on_host = backend_space() == ragged3d::memory_space::host;
  const auto elsewhere = (on_host ? ragged3d::device_splits : ragged3d::host_splits)(world.splits.data(), 2);
  refused("segments", ops.segment_reduce(world.features(), {elsewhere}, reduction::max, out.outputs));
  refused("segments", ops.segment_reduce(world.features(), {ragged3d::equal_items(3)}, reduction::max, out.outputs));
  refused("segments.rows",
          ops.segment_reduce(world.features(), {world.segments.splits, {nullptr, 4}}, reduction::max, out.outputs));
  refused("outputs.reduced", ops.segment_reduce(world.features(), {}, reduction::max, out.outputs));
  refused("outputs.winners", ops.segment_reduce(world.features(), world.segments, reduction::sum, out.outputs));
  refused("reduction", ops.segment_reduce(world.features(), world.segments, static_cast<reduction>(7), out.outputs));
  refused("point_voxels", ops.voxel_pool(world.features(), {world.owners.data(), 3}, reduction::max, out.outputs));
  refused("features", ops.voxel_pool({nullptr, 4, 3}, world.owners.view(), reduction::max, out.outputs));
  refused("winners", ops.voxel_pool_backward(out.as_gradient(), {}, world.owners.view(), reduction::max, whole));
  refused("grad_values",
          ops.voxel_pool_backward(out.as_gradient(), {}, world.owners.view(), reduction::sum, {gradient.data(), 4, 2}));
  refused("grad_reduced", ops.segment_reduce_backward(out.as_gradient(), {}, {}, reduction::sum, whole));
  refused("dense", ops.ragged_to_dense(world.features(), world.segments, 0, {gradient.data(), 2, -1, 3}));
  CHECK((out.reduced.is_unwritten() && out.winners.is_unwritten() && gradient.is_unwritten()));
}
