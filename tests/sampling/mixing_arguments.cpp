// What interpolation and grouping refuse, and the memory that they take.

#include <tuple>

#include "support/mixing.hpp"

using namespace testing;
using ragged3d::index_origin;
using ragged3d::status_code;

namespace {

/// Two items of three sources and two rows, and the five calls on them.
template <class Features>
struct every_call : mixing_scene<Features, std::int64_t> {
  using array = laid_out<Features>;

  explicit every_call(index_origin origin = index_origin::packed, std::int64_t channels = 5)
      : mixing_scene<Features, std::int64_t>(
            {{0, 3, 6}, {0, 2, 4}, 4, 2, channels, {0, 1, 2, 2, 3, 4, 5, -1}, doubles(8, 1), origin}) {}

  ragged3d::status call(int which) {
    const auto& [call_ops, listed] = std::tie(this->ops, this->neighbors);
    if (which == 0) return call_ops.three_interpolate(sources.input(), listed, this->weight_matrix(), rows.output());
    if (which == 1) {
      return call_ops.three_interpolate_backward(rows.input(), listed, this->weight_matrix(), sources.output());
    }
    if (which == 2) {
      return call_ops.three_interpolate_weights_backward(rows.input(), sources.input(), listed,
                                                         {of_weights.data(), 4, 2});
    }
    if (which == 3) return call_ops.group(sources.input(), listed, entries.output());
    return call_ops.group_backward(entries.input(), listed, sources.output());
  }

  [[nodiscard]] bool is_unwritten() const {
    return sources.memory.is_unwritten() && rows.memory.is_unwritten() && entries.memory.is_unwritten() &&
           of_weights.is_unwritten();
  }

  array sources{this->given, 6};
  array rows{this->given, 4};
  array entries{this->given, 8};
  buffer<float> of_weights{8};
};

template <class Features>
std::size_t workspace_size(const mixing_library<Features>& ops, int which, const Features& features,
                           const ragged3d::neighbors_view& listed) {
  if (which == 0) return ops.three_interpolate_workspace_size(features, listed);
  if (which <= 2) return ops.three_interpolate_backward_workspace_size(features, listed);
  return which == 3 ? ops.group_workspace_size(features, listed) : ops.group_backward_workspace_size(features, listed);
}

}  // namespace

TEMPLATE_TEST_CASE("an index outside its item is reported and never followed", "", channels_last<float>,
                   channels_first<float>) {
  const index_origin origin = GENERATE(index_origin::packed, index_origin::item);
  every_call<TestType> world(origin, GENERATE(0, 5));
  for (const std::int64_t index : longs{3, 6, -2, INT32_MAX, INT64_MIN, std::int64_t{1} << 32}) {
    world.indices.assign({0, index});
    for (int which = 0; which < 5; ++which) require_error(world.call(which), status_code::invalid_data, "neighbors");
  }
  if (backend_space() == ragged3d::memory_space::host) CHECK(world.is_unwritten());
  world.indices.assign({0, 1});
  for (int which = 0; which < 5; ++which) REQUIRE_OK(world.call(which));
}

TEST_CASE("channels last, indices that count from their item are refused unless the items are given") {
  every_call<channels_last<float>> world(index_origin::item);
  world.neighbors.batch = world.neighbors.source_batch = {};
  for (int which = 0; which < 5; ++which) require_error(world.call(which), status_code::invalid_argument, "neighbors");
}

TEST_CASE("bad splits of the neighbours or of their sources are reported") {
  every_call<channels_last<float>> world(index_origin::item);
  const bool of_sources = GENERATE(false, true);
  (of_sources ? world.source_splits : world.row_splits)
      .assign(GENERATE(longs{1, 2, 4}, longs{0, 4, 3}, longs{0, 2, 400}, longs{0, -5, 4}));
  for (int which = 0; which < 5; ++which) {
    require_error(world.call(which), status_code::invalid_data, of_sources ? "neighbors.source_batch" : "neighbors");
  }
}

TEMPLATE_TEST_CASE("interpolation and grouping name a bad argument before they write", "", channels_last<float>,
                   channels_first<float>) {
  every_call<TestType> world;
  const ragged3d::neighbors_view good = world.neighbors;
  const auto refuses = [&](const auto& spoil, status_code code, const std::string& argument) {
    world.neighbors = good;
    spoil(world.neighbors);
    for (int which = 0; which < 5; ++which) require_error(world.call(which), code, argument);
  };
  refuses([](auto& listed) { listed.data = nullptr; }, status_code::invalid_argument, "neighbors");
  refuses([](auto& listed) { listed.k = -1; }, status_code::invalid_argument, "neighbors");
  refuses([](auto& listed) { listed.k = INT32_MAX; }, status_code::limit_exceeded, "neighbors");
  refuses([](auto& listed) { listed.origin = static_cast<index_origin>(2); }, status_code::invalid_argument,
          "neighbors.origin");
  refuses([](auto& listed) { listed.source_batch = ragged3d::equal_items(3); }, status_code::invalid_argument,
          laid_out<TestType>::is_channels_first ? "neighbors" : "neighbors.source_batch");

  const auto& ops = world.ops;
  require_error(ops.three_interpolate(world.sources.input(), good, {}, world.rows.output()),
                status_code::invalid_argument, "weights");
  require_error(ops.three_interpolate(world.sources.input(), good, world.weight_matrix(), world.entries.output()),
                status_code::invalid_argument, "interpolated");
  require_error(ops.group(world.sources.input(), good, world.rows.output()), status_code::invalid_argument, "grouped");
  require_error(ops.group_backward(world.rows.input(), good, world.sources.output()), status_code::invalid_argument,
                "grad_grouped");
  TestType features = world.sources.input();
  features.data = nullptr;
  require_error(ops.group(features, good, world.entries.output()), status_code::invalid_argument, "features");
  CHECK(world.is_unwritten());
}

TEMPLATE_TEST_CASE("interpolation and grouping fit their workspace sizes, and survive getting none", "",
                   channels_last<float>, channels_first<float>) {
  every_call<TestType> world;
  const int which = GENERATE(range(0, 5));
  REQUIRE_OK(world.call(which));
  // On CUDA some calls need no scratch.
  if (world.scratch.requests != 0) {
    world.scratch.throws = GENERATE(false, true);
    world.scratch.failing_request = 2;
    require_out_of_memory(world.scratch, "allocator", [&] { return world.call(which); });
  }
  exact_arena arena(workspace_size(world.ops, which, world.sources.input(), world.neighbors));
  world.scratch.lend_from(arena);
  REQUIRE_OK(world.call(which));
}

TEST_CASE("their scratch grows with the rows and indices, and not with the channels") {
  checked_scratch scratch;
  const std::int64_t rows = GENERATE(0, 100'000, 100'000'000);
  const std::int64_t channels = GENERATE(1, 128, 1'000'000);
  const ragged3d::neighbors_view listed{nullptr, rows, 3};
  const std::int64_t for_lists = 12 * rows + 32 * 3 * rows + (9 << 20);
  for (int which = 0; which < 5; ++which) {
    const std::int64_t for_slabs = 128 * (rows + (which == 4 ? 3 * rows : rows)) + (128 << 20);
    CHECK(workspace_size<channels_last<float>>({scratch}, which, {nullptr, rows, channels}, listed) <=
          static_cast<std::size_t>(for_lists));
    CHECK(workspace_size<channels_first<float>>({scratch}, which, {nullptr, 1, channels, rows}, listed) <=
          static_cast<std::size_t>(for_lists + for_slabs));
  }
}
