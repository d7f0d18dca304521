#pragma once

// Inverts a list of indices: each index is a bucket, and each position an element.

#include <cstdint>

#include "ragged3d/core/detail/segments/gpu/ranking.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::gpu {

struct invert_scratch {
  ranking_team::mailbox mail;
  bucket_sums* sums;
  ranking ranks;

  static invert_scratch carve(carver& memory, std::int64_t size, std::int64_t limit) {
    const auto mail = ranking_team::mailbox::carve(memory);
    auto* const sums = memory.take<bucket_sums>(greater(size, limit));
    const auto early = ranking::transient::carve(memory, size);
    return {mail, sums, ranking(memory, size, limit, early, sums)};
  }
};

/// These are templates so that only programs that use them compile them.
template <class Indices>
__global__ void __launch_bounds__(ranking_team::block_threads, ranking_team::blocks_per_multiprocessor)
    count_indices(const Indices indices, const __grid_constant__ invert_scratch scratch, std::int64_t* const splits,
                  std::uint32_t* const flags) {
  __shared__ ranking_team::shared_storage storage;
  ranking_team team({0, gridDim.x}, scratch.mail, storage);
  const ranking& ranks = scratch.ranks;
  team.for_each(indices.limit, [&](std::uint32_t index) { ranks.clear(index); });
  team.sync();

  bool are_valid = true;
  team.sweep(indices.size, [&](std::uint32_t position, bool exists) {
    const auto bucket = exists ? static_cast<std::uint32_t>(indices.at(position, are_valid)) : no_bucket;
    const std::uint32_t group = lanes_with(bucket);
    if (exists) ranks.join(position, {bucket, group});
  });
  if (!are_valid) atomicOr(flags, indices.if_invalid);
  team.sync();

  const auto sums = team.scan(indices.limit, warp_size, scratch.sums,
                              [&](std::uint32_t index) { return ranking::sums_of(ranks[index], UINT32_MAX); });
  team.for_each(indices.limit, [&](std::uint32_t index) {
    const bucket_sums before = sums[index];
    ranks.settle(index, before, sums.total);
    splits[index] = before.elements;
  });
  if (team.is_first_thread()) splits[indices.limit] = sums.total.elements;
  team.for_each(indices.size, [&](std::uint32_t position) {
    const ranking::member own = ranks.member_of(position);
    if (own.bucket != no_bucket) ranks.file(position, own, sums[own.bucket], sums.total);
  });
  if (sums.total.long_notes == 0) return;
  team.sync();
  ranks.sort_long_lists(team, sums.total.long_notes);
}

template <class Indices>
__global__ void list_positions(const Indices indices, const __grid_constant__ ranking ranks, std::int32_t* const lists) {
  const std::uint32_t position = thread_number();
  if (position >= indices.size) return;
  const ranking::member own = ranks.member_of(position);
  if (own.bucket == no_bucket) return;
  const ranking::bucket home = ranks[own.bucket];
  lists[home.offset + ranks.rank(position, own, home)] = static_cast<std::int32_t>(position);
}

}  // namespace ragged3d::detail::gpu
