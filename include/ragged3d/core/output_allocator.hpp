#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "ragged3d/core/views.hpp"

namespace ragged3d {

/// Gives room for an output whose size only the operator can find. It is called once with the number of elements,
/// zero included, and returns memory in the context's space, or null on failure. An exception passes through.
template <class T>
using output_allocator = std::function<T*(std::int64_t count)>;

/// An output_allocator that returns either int32 or int64 memory.
using index_output_allocator = std::function<index_pointer(std::int64_t count)>;

/// An output allocator that resizes `vector`, which must outlive it.
template <class T, class Allocator>
auto resizing(std::vector<T, Allocator>& vector) {
  return [&vector](std::int64_t count) {
    vector.resize(static_cast<std::size_t>(count));
    return vector.data();
  };
}

}  // namespace ragged3d
