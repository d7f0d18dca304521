#include "support/scans.hpp"

#include <set>

#include "support/edges.hpp"

using namespace testing;

TEST_CASE("edge lists give Open3D's results", "[.][scans]") {
  const std::string name = GENERATE("plain", "plain_normalized", "weighted", "weighted_normalized");
  CAPTURE(name);
  const auto floats = [](const std::string& file) { return peers_output<float>("sparse_conv", file + ".npy"); };
  edge_arrays<float> edges{200,
                           peers_output<std::int64_t>("sparse_conv", "row_splits.npy"),
                           peers_output<std::int32_t>("sparse_conv", "index.npy"),
                           {}};
  // These are uint8, which read_npy() does not take. They are the last bytes of their file.
  const std::string taps = examples::read_bytes(data_dir() / "conformance" / "sparse_conv" / "tap.npy");
  edges.taps.assign(taps.end() - static_cast<std::ptrdiff_t>(edges.indices.size()), taps.end());
  edges.input_splits = peers_output<std::int64_t>("sparse_conv", "in_row_splits.npy");
  edges.normalize = name.find("normalized") != std::string::npos;
  if (name.find("weighted") != std::string::npos) {
    edges.importance = floats("edge_importance");
    edges.input_importance = floats("in_importance");
    edges.output_importance = floats("out_importance");
    edges.input_sums = floats("in_importance_sum");
  }
  checked_scratch scratch;
  const held_edges<float> held(edges);
  const buffer<float> in(floats("features"));
  const buffer<float> weights(floats("filters"));
  const buffer<float> grad_out(floats("grad_out"));
  const ragged3d::features_view<float> features{in.data(), 200, 7};
  const ragged3d::filters_view<const float> filters{weights.data(), {27}, 7, 10};
  const auto check = [&](const std::string& operation, const auto& call) {
    const std::vector<double> expected = converted<double>(floats("expected." + operation + "." + name));
    const buffer<float> out(static_cast<std::int64_t>(expected.size()));
    REQUIRE_OK(call(out.data()));
    CHECK(relative_error(out.read(), expected) < 1e-5);
  };
  const conv_library<ragged3d::conv_edges<float>, float> plain{scratch, held.plain()};
  const conv_library<ragged3d::transpose_edges<float>, float> transpose{scratch, held.transposed()};
  check("conv", [&](float* out) { return plain.forward(features, filters, {out, 150, 10}); });
  check("transpose", [&](float* out) { return transpose.forward(features, filters, {out, 150, 10}); });
  check("transpose_grad_filters", [&](float* out) {
    return transpose.filters_backward(features, {grad_out.data(), 150, 10}, {out, {27}, 7, 10});
  });
}

TEST_CASE("layers on the voxels of two sweeps equal a dense convolution", "[.][scans]") {
  site_batch voxels;
  for (const char* name : {"kitti_drive_0", "kitti_drive_1"}) {
    const cloud<float> sweep = scan<float>(name);
    std::set<reference::cell> seen;
    voxels.emplace_back();
    for (std::int64_t row = 0; row < sweep.rows(); ++row) {
      reference::cell site{};
      for (int axis = 0; axis < 3; ++axis) site[axis] = std::lround(sweep.values[row * sweep.columns + axis] / 0.05F);
      if (seen.insert(site).second) voxels.back().push_back(site);
    }
  }
  dice random(1);
  const site_map same(voxels, {3, 1, 1});
  check_layer<float>(random, same.held.map, false, same.terms, layer_on(same.held.map, 4, 6));

  const ragged3d::conv_geometry geometry{3, 2, 1};
  const site_batch coarse = made_sites({resident<std::int32_t>(coords_of(voxels)).view, geometry});
  REQUIRE((coarse[1] == reference::reached_sites(voxels[1], geometry, false, nullptr)));
  const site_map down(voxels, coarse, geometry);
  check_layer<float>(random, down.held.map, false, down.terms, layer_on(down.held.map, 4, 4));

  edge_arrays<float> edges{same.held.map.inputs(), std::vector<std::int64_t>(same.held.map.outputs() + 1), {}, {}};
  for (const reference::term& each : same.terms) {
    edges.indices.push_back(static_cast<std::int32_t>(each.input));
    edges.taps.push_back(static_cast<std::int32_t>(each.tap));
    edges.splits[each.output + 1] = static_cast<std::int64_t>(edges.indices.size());
  }
  edges.normalize = true;
  check_layer<float>(random, held_edges<float>(edges).plain(), false, edges.terms(false),
                     layer_on(same.held.map, 4, 8));
}
