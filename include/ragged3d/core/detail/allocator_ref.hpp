#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ragged3d::detail {

template <class Allocator, class = void>
inline constexpr bool can_deallocate = false;

// By name rather than by signature, so that a deallocate with the wrong parameters fails to compile and does not leak.
template <class Allocator>
inline constexpr bool can_deallocate<Allocator, std::void_t<decltype(&Allocator::deallocate)>> = true;

template <class Allocator, class = void>
inline constexpr bool can_deallocate_by_overload = false;

template <class Allocator>
inline constexpr bool can_deallocate_by_overload<
    Allocator, std::void_t<decltype(std::declval<Allocator&>().deallocate(std::declval<void*>(), 0U, 0U))>> = true;

/// A reference to any allocator, so that operators are compiled once for all of them.
class allocator_ref {
 public:
  template <class Allocator>
  static allocator_ref to(Allocator& allocator) {
    allocator_ref ref;
    ref.allocator_ = const_cast<std::remove_const_t<Allocator>*>(&allocator);
    ref.allocate_ = [](void* erased, std::size_t bytes, std::size_t alignment) -> void* {
      return static_cast<Allocator*>(erased)->allocate(bytes, alignment);
    };
    if constexpr (can_deallocate<Allocator> || can_deallocate_by_overload<Allocator>) {
      ref.deallocate_ = [](void* erased, void* block, std::size_t bytes, std::size_t alignment) {
        static_cast<Allocator*>(erased)->deallocate(block, bytes, alignment);
      };
    }
    return ref;
  }

  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment) const {
    return allocate_(allocator_, bytes, alignment);
  }

  void deallocate(void* block, std::size_t bytes, std::size_t alignment) const {
    if (deallocate_ != nullptr) deallocate_(allocator_, block, bytes, alignment);
  }

 private:
  allocator_ref() = default;

  void* allocator_ = nullptr;
  void* (*allocate_)(void*, std::size_t, std::size_t) = nullptr;
  void (*deallocate_)(void*, void*, std::size_t, std::size_t) = nullptr;
};

}  // namespace ragged3d::detail
