#pragma once

// Inverts a list in which equal indices come in runs: each index is a bucket, and each position an element.

#include <cstdint>

#include "ragged3d/core/detail/segments/gpu/ranking.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::gpu {

struct run_scratch {
  ranking_team::mailbox mail;
  bucket_marks marks;
  ranking ranks;

  static run_scratch carve(carver& memory, std::int64_t size, std::int64_t limit) {
    const auto mail = ranking_team::mailbox::carve(memory);
    auto* const spare = memory.take<uint2>(greater(2 * size, limit));
    auto* const homes = memory.take<std::uint32_t>(size);
    return {mail, {spare, memory.take<std::uint32_t>(limit)}, ranking(memory, size, limit, homes, spare)};
  }
};

/// These are templates so that only programs that use them compile them.
template <class Indices>
__global__ void __launch_bounds__(ranking_team::block_threads, ranking_team::blocks_per_multiprocessor)
    count_indices(const Indices indices, const __grid_constant__ run_scratch scratch, std::int64_t* const splits,
                  std::uint32_t* const flags) {
  __shared__ ranking_team::shared_storage storage;
  ranking_team team({0, gridDim.x}, scratch.mail, storage);
  const ranking& ranks = scratch.ranks;
  team.for_each(indices.limit, [&](std::uint32_t index) { ranks.clear(index); });
  team.sync();

  bool are_valid = true;
  const range own_part = team.share(indices.size);
  for (std::uint32_t position = own_part.begin + threadIdx.x; position - lane_id() < own_part.end;
       position += ranking_team::block_threads) {
    const bool exists = position < own_part.end;
    const auto bucket = exists ? static_cast<std::uint32_t>(indices.at(position, are_valid)) : no_bucket;
    const std::uint32_t group = lanes_with(bucket);
    if (exists) ranks.join(position, bucket, group);
  }
  if (!are_valid) atomicOr(flags, indices.if_invalid);
  team.sync();

  const auto sums = team.scan(indices.limit, warp_size, scratch.marks,
                              [&](std::uint32_t index) { return ranking::sums_of(ranks.load_of(index), UINT32_MAX); });
  team.for_each(indices.limit, [&](std::uint32_t index) {
    const bucket_sums before = sums[index];
    ranks.settle(index, ranks.load_of(index), before, sums.total, before.elements);
    splits[index] = before.elements;
  });
  if (team.is_first_thread()) splits[indices.limit] = sums.total.elements;
  team.for_each(indices.size, [&](std::uint32_t position) {
    const ranking::member own = ranks.member_of(position);
    if (own.leads()) ranks.file(position, own, ranks.load_of(own.bucket), sums[own.bucket], sums.total);
  });
  if (sums.total.long_notes == 0) return;
  team.sync();
  ranks.sort_long_lists(team, sums.total.long_notes);
}

template <class Indices>
__global__ void list_positions(const Indices indices, const __grid_constant__ ranking ranks,
                               std::int32_t* const lists) {
  await_previous_kernel();
  const std::uint32_t position = thread_number();
  if (position >= indices.size) return;
  const ranking::member own = ranks.member_of(position);
  if (own.bucket == no_bucket) return;
  const ranking::bucket home = ranks[own.bucket];
  lists[home.at.label + ranks.rank(position, own, home)] = static_cast<std::int32_t>(position);
}

}  // namespace ragged3d::detail::gpu
