#pragma once

// The pairs of one tap, a batch at a time, as the addresses that the kernels multiply.

#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/cpu/pair_lists.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail::cpu {

template <class T>
struct weighted_pairs {
  pair_lists lists;
  const T* weights;  ///< Null for all 1.
};

/// Target is const T for a filter gradient.
template <class T, class Target>
struct pair_batch {
  /// A multiple of every kernel's rows. A filter gradient keeps so many rows of both operands in the first cache.
  static constexpr std::uint32_t capacity = std::is_const_v<Target> ? 48 : 192;
  /// Past `size`, so many sources and targets repeat the last, for a kernel to read and to prefetch.
  static constexpr std::uint32_t padding = 16;

  std::uint32_t size = 0;
  const T* sources[capacity + padding];
  Target* targets[capacity + padding];
  const T* addends[capacity];  ///< For a convolution, what the product is added to, to give the target.
  T weights[capacity];
};

/// Calls work(batch) for the pairs of `tap` in `blocks`, in order. addend_of(target row, its address) is called once
/// for each pair.
template <class T, class Target, class AddendOf, class Work>
RAGGED3D_INLINE void for_each_batch(const weighted_pairs<T>& pairs, range blocks, std::uint32_t tap, const T* sources,
                                    std::int64_t source_stride, Target* targets, std::int64_t target_stride,
                                    const AddendOf addend_of, const Work& work) {
  const pair_lists lists = pairs.lists;
  const T* const weights = pairs.weights;
  pair_batch<T, Target> batch;
  const auto flush = [&] {
    for (std::uint32_t i = batch.size; i < batch.size + batch.padding; ++i) {
      batch.sources[i] = batch.sources[batch.size - 1];
      batch.targets[i] = batch.targets[batch.size - 1];
    }
    work(batch);
    batch.size = 0;
  };
  for (std::uint32_t block = blocks.begin; block < blocks.end; ++block) {
    const std::uint32_t first_row = block * pair_lists::block_rows;
    Target* const of_block = targets + first_row * target_stride;
    range left = lists.buckets[lists.bucket_of(first_row, tap)];
    // Long sums move after a batch. So where a bucket is cut must not depend on the stretch, and so on the threads.
    if (!std::is_const_v<Target> && batch.size != 0 && left.size() > batch.capacity - batch.size) flush();
    while (left.size() != 0) {
      const std::size_t taken = lesser(left.size(), batch.capacity - batch.size);
      for (std::size_t i = 0, to = batch.size; i < taken; ++i, ++to) {
        const std::uint32_t place = lists.places[left.begin + i];
        batch.sources[to] = sources + lists.sources[left.begin + i] * source_stride;
        batch.targets[to] = of_block + place * target_stride;
        batch.addends[to] = addend_of(first_row + place, batch.targets[to]);
        batch.weights[to] = weights != nullptr ? weights[left.begin + i] : T{1};
      }
      left.begin += taken;
      batch.size += taken;
      if (batch.size == batch.capacity) flush();
    }
  }
  if (batch.size != 0) flush();
}

}  // namespace ragged3d::detail::cpu
