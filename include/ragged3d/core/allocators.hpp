#pragma once

// An allocator is any type with
//   void* allocate(std::size_t bytes, std::size_t alignment);                 null on failure
//   void deallocate(void* block, std::size_t bytes, std::size_t alignment);   optional; must not throw
// For a CUDA context both are ordered on its stream: scratch is given back while kernels that use it still run.

#include <cstddef>
#include <cstdint>
#include <new>

namespace ragged3d {

/// Host memory from operator new.
struct heap_allocator {
  [[nodiscard]] static void* allocate(std::size_t bytes, std::size_t alignment) {
    return ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  }
  static void deallocate(void* block, std::size_t /*bytes*/, std::size_t alignment) {
    ::operator delete(block, std::align_val_t{alignment});
  }
};

/// Hands out parts of one block of host or device memory, which it never touches. It takes back the latest part, and
/// all of them once none is in use, so an arena of an operator's *_workspace_size serves any number of calls, one at a
/// time or on one stream.
class arena_allocator {
 public:
  arena_allocator(void* block, std::size_t bytes) : block_(static_cast<std::byte*>(block)), capacity_(bytes) {}
  arena_allocator(const arena_allocator&) = delete;
  arena_allocator& operator=(const arena_allocator&) = delete;

  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment) {
    const std::size_t misalignment = (reinterpret_cast<std::uintptr_t>(block_) + used_) % alignment;
    const std::size_t begin = used_ + (alignment - misalignment) % alignment;
    if (block_ == nullptr || begin > capacity_ || bytes > capacity_ - begin) return nullptr;
    used_ = begin + bytes;
    ++parts_in_use_;
    return block_ + begin;
  }

  void deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) {
    if (static_cast<std::byte*>(block) + bytes == block_ + used_) used_ -= bytes;
    if (--parts_in_use_ == 0) used_ = 0;
  }

 private:
  std::byte* block_;
  std::size_t capacity_;
  std::size_t used_ = 0;
  std::size_t parts_in_use_ = 0;
};

}  // namespace ragged3d
