#pragma once

// An operator describes its arrays once, as a function of a carver. Run on a counting carver, that function gives the
// workspace size; run on real memory, it gives the pointers.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/core/detail/allocator_ref.hpp"
#include "ragged3d/core/status.hpp"

namespace ragged3d::detail {

/// Cuts consecutive aligned arrays out of a block of any alignment.
class carver {
 public:
  /// A carver that only counts, and returns null pointers.
  carver() = default;
  explicit carver(void* block) : carver(block, alignment) {}

  /// For a block that the caller keeps. It asks for no more alignment than frameworks give a tensor, so the layout is
  /// the same in a copy of that.
  static carver of_kept(const void* block) { return {const_cast<void*>(block), 64}; }

  template <class T>
  T* take(std::int64_t count) {
    const std::size_t begin = used_ + padding(used_);
    used_ = begin + static_cast<std::size_t>(count) * sizeof(T);
    return base_ == nullptr ? nullptr : reinterpret_cast<T*>(base_ + begin);
  }

  /// Carves two layouts that are never in use at once over the same memory.
  template <class First, class Second>
  auto overlay(const First& first, const Second& second) {
    carver other = *this;
    const std::pair both{first(*this), second(other)};
    if (other.used_ > used_) used_ = other.used_;
    return both;
  }

  /// The size of a block that holds what was taken, wherever the block starts.
  [[nodiscard]] std::size_t bytes() const { return used_ + alignment; }

 private:
  static constexpr std::size_t alignment = 256;
  static std::size_t padding(std::size_t offset, std::size_t to = alignment) { return (to - offset % to) % to; }

  carver(void* block, std::size_t to)
      : base_(static_cast<std::byte*>(block) + padding(reinterpret_cast<std::uintptr_t>(block), to)) {}

  std::byte* base_ = nullptr;
  std::size_t used_ = 0;
};

template <class Layout>
std::size_t bytes_of(const Layout& layout) {
  carver counter;
  layout(counter);
  return counter.bytes();
}

inline constexpr std::size_t scratch_alignment = alignof(std::max_align_t);

/// What an arena at any address needs for with_scratch().
template <class Layout>
std::size_t workspace_size_of(const Layout& layout) {
  return bytes_of(layout) + scratch_alignment;
}

/// Makes one request for `layout`'s arrays, passes them to `work`, and gives the memory back however `work` ends.
template <class Layout, class Work>
status with_scratch(const allocator_ref& allocator, const Layout& layout, const Work& work) {
  struct loan {
    const allocator_ref& allocator;
    std::size_t bytes;
    void* block = allocator.allocate(bytes, scratch_alignment);
    ~loan() {
      if (block != nullptr) allocator.deallocate(block, bytes, scratch_alignment);
    }
  };
  const loan scratch{allocator, bytes_of(layout)};
  if (scratch.block == nullptr) return {status_code::out_of_memory, "allocator", "it gave no memory for the scratch"};
  carver memory(scratch.block);
  return work(layout(memory));
}

/// As with_scratch(), but it makes no request for a layout that is empty.
template <class Layout, class Work>
status with_any_scratch(const allocator_ref& allocator, const Layout& layout, const Work& work) {
  carver counter;
  const auto unbacked = layout(counter);
  return counter.bytes() == carver().bytes() ? work(unbacked) : with_scratch(allocator, layout, work);
}

}  // namespace ragged3d::detail
