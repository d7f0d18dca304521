#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <stdexcept>
#include <vector>

#include "support/backend.hpp"
#include "support/catch.hpp"

namespace testing {

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
  std::vector<To> made(values.size());
  for (std::size_t i = 0; i < made.size(); ++i) {
    made[i] = static_cast<To>(static_cast<ragged3d::weight_t<From>>(values[i]));
  }
  return made;
}

/// Guards of this size leave a buffer as aligned as a framework's, so that kernels take their vector paths.
inline constexpr std::size_t aligned_guard = 256;

/// An array in the back end's memory. It starts out dirty, is aligned no better than its type, and lies between guards
/// that are checked when it goes. An empty one has a null pointer.
template <class T>
class buffer {
 public:
  explicit buffer(std::int64_t size = 0, std::size_t guard_bytes = 256 + sizeof(T))
      : size_(static_cast<std::size_t>(size)), guard_bytes_(guard_bytes) {
    const std::vector<char> dirty(bytes() + 2 * guard_bytes_, dirt);
    block_ = static_cast<char*>(allocate_bytes(dirty.size()));
    copy_bytes(block_, dirty.data(), dirty.size());
  }
  explicit buffer(const std::vector<T>& values, std::size_t guard_bytes = 256 + sizeof(T))
      : buffer(static_cast<std::int64_t>(values.size()), guard_bytes) {
    assign(values);
  }
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer() {
    if (std::uncaught_exceptions() == 0) {
      CHECK((is_dirt(0, guard_bytes_) && is_dirt(guard_bytes_ + bytes(), guard_bytes_)));
    }
    free_bytes(block_);
  }

  [[nodiscard]] T* data() const { return size_ == 0 ? nullptr : reinterpret_cast<T*>(block_ + guard_bytes_); }
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(size_); }
  [[nodiscard]] ragged3d::array_view<T> view() const { return {data(), size()}; }

  /// Overwrites the first elements.
  void assign(const std::vector<T>& values) {
    copy_bytes(block_ + guard_bytes_, values.data(), values.size() * sizeof(T));
  }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    copy_bytes(values.data(), block_ + guard_bytes_, bytes());
    return values;
  }

  [[nodiscard]] bool holds_only(T value, std::int64_t from) const {
    const std::vector<T> values = read();
    return std::count(values.begin() + from, values.end(), value) == size() - from;
  }

  [[nodiscard]] bool is_unwritten(std::int64_t from = 0) const {
    const std::size_t skipped = static_cast<std::size_t>(from) * sizeof(T);
    return is_dirt(guard_bytes_ + skipped, bytes() - skipped);
  }

 private:
  static constexpr char dirt = static_cast<char>(0xCD);

  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }
  [[nodiscard]] bool is_dirt(std::size_t offset, std::size_t count) const {
    std::vector<char> found(count);
    copy_bytes(found.data(), block_ + offset, count);
    return found == std::vector<char>(count, dirt);
  }

  std::size_t size_;
  std::size_t guard_bytes_;
  char* block_;
};

/// The first address in `room` that is so many bytes past a multiple of 256.
inline char* at_offset(const buffer<char>& room, std::size_t offset) {
  return room.data() + (256 + offset - reinterpret_cast<std::uintptr_t>(room.data()) % 256) % 256;
}

/// An output whose size the operator chooses.
template <class T>
class lazy_buffer {
 public:
  auto allocator() {
    return [this](std::int64_t count) {
      REQUIRE(held_ == nullptr);
      held_ = std::make_unique<buffer<T>>(count);
      return held_->data();
    };
  }
  [[nodiscard]] bool was_asked_for() const { return held_ != nullptr; }
  [[nodiscard]] std::vector<T> read() const { return held_ != nullptr ? held_->read() : std::vector<T>{}; }

 private:
  std::unique_ptr<buffer<T>> held_;
};

/// Dirty, guarded scratch, which notices a leak and can be told to fail.
class checked_scratch final : public scratch_source {
 public:
  struct failure : std::exception {};

  ~checked_scratch() override { CHECK(lent_.empty()); }

  void* allocate(std::size_t bytes, std::size_t alignment) override {
    if (++requests == failing_request) return throws ? throw failure{} : nullptr;
    if (source_ != nullptr) return source_->allocate(bytes, alignment);
    return lent_.emplace_back(static_cast<std::int64_t>(bytes), 256 + alignment).data();
  }

  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    if (source_ != nullptr) return source_->deallocate(block, bytes, alignment);
    lent_.remove_if([&](const buffer<char>& lent) {
      return lent.data() == block && static_cast<std::size_t>(lent.size()) == bytes;
    });
  }

  /// Later requests go to `source`.
  void lend_from(scratch_source& source) { source_ = &source; }

  [[nodiscard]] bool has_all_back() const { return lent_.empty(); }

  int requests = 0;
  int failing_request = 0;
  bool throws = false;

 private:
  std::list<buffer<char>> lent_;
  scratch_source* source_ = nullptr;
};

/// An arena of exactly `bytes`, at an odd address.
class exact_arena final : public scratch_source {
 public:
  explicit exact_arena(std::size_t bytes) : block_(static_cast<std::int64_t>(bytes)), arena_(block_.data(), bytes) {}
  void* allocate(std::size_t bytes, std::size_t alignment) override { return arena_.allocate(bytes, alignment); }
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    arena_.deallocate(block, bytes, alignment);
  }

 private:
  buffer<char> block_;
  ragged3d::arena_allocator arena_;
};

}  // namespace testing
