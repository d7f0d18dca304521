#include <cstdint>
#include <vector>

#include "support/searches.hpp"

namespace {

bool is_aligned(const void* block, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(block) % alignment == 0;
}

}  // namespace

TEST_CASE("the heap allocator aligns") {
  void* const block = ragged3d::heap_allocator::allocate(100, 4096);
  CHECK((block != nullptr && is_aligned(block, 4096)));
  ragged3d::heap_allocator::deallocate(block, 100, 4096);
}

TEST_CASE("an arena aligns, runs out, and takes blocks back") {
  alignas(64) char memory[200];
  ragged3d::arena_allocator arena(memory + 1, 199);
  void* const first = arena.allocate(10, 64);
  void* const second = arena.allocate(72, 64);
  CHECK(first == memory + 64);
  CHECK(second == memory + 128);
  CHECK(arena.allocate(1, 1) == nullptr);
  CHECK(arena.allocate(SIZE_MAX, 64) == nullptr);
  arena.deallocate(second, 72, 64);
  arena.deallocate(first, 10, 64);
  CHECK(arena.allocate(136, 64) == first);
}

TEST_CASE("an arena keeps a later part, such as an output, when an earlier one comes back") {
  alignas(16) char memory[48];
  ragged3d::arena_allocator arena(memory, sizeof(memory));
  void* const scratch = arena.allocate(16, 16);
  CHECK(arena.allocate(16, 16) == memory + 16);
  arena.deallocate(scratch, 16, 16);
  CHECK(arena.allocate(16, 16) == memory + 32);
}

TEST_CASE("an allocator needs no deallocate") {
  struct keeps_everything {
    std::vector<std::vector<char>> blocks;
    void* allocate(std::size_t bytes, std::size_t /*alignment*/) { return blocks.emplace_back(bytes).data(); }
  } allocator;
  const ragged3d::serial_executor serial;
  const float xs[] = {0, 5};
  const ragged3d::points_view<float> line{xs, 2, 1};
  const testing::knn_buffers<float> out(2, 2);
  REQUIRE_OK(ragged3d::knn(ragged3d::cpu_context{serial, allocator}, line, line, {2}, out.outputs()));
  CHECK(out.indices.read() == std::vector<std::int32_t>{0, 1, 1, 0});
  CHECK(allocator.blocks.size() == 1);
}
