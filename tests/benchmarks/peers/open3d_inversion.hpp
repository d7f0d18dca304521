#pragma once

#include <cstdint>

#include "peers/pointnet_peers.hpp"
#include "support/timed_job.hpp"

namespace benchmark {

/// Times invert(the arguments that both of Open3D's back ends take), with the scratch that it leaves in `bytes` when
/// it is given none.
template <class Device, class Invert>
measurement time_open3d_inversion(const examples::settings& how, const edge_lists& edges, const Invert& invert) {
  examples::timed_job<Device> job(how);
  const std::int32_t* const indices = job.hold(edges.indices);
  const float* const attributes = job.hold(edges.attributes);
  const std::int64_t* const splits = job.hold(edges.splits);
  std::int32_t* const inverted = job.hold(edges.indices);
  float* const carried = job.hold(edges.attributes);
  auto& inverted_splits = job.template make_array<std::int64_t>(edges.points + 1);
  std::size_t bytes = 0;
  const auto call = [&](void* scratch) {
    invert(scratch, bytes, indices, attributes, 1, splits, edges.splits.size() - 1, inverted, carried,
           edges.indices.size(), inverted_splits.data(), edges.points);
    Device::wait();
  };
  call(nullptr);
  void* const scratch = job.template make_array<std::byte>(static_cast<std::int64_t>(bytes)).data();
  const double time = examples::median_milliseconds(how.repeats, [&] { call(scratch); });
  const std::vector<std::int64_t> found = inverted_splits.to_host();
  return {{time}, {found.begin(), found.end()}};
}

}  // namespace benchmark
