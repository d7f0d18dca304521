// The CPU back end, on three threads, with the instruction set that RAGGED3D_TEST_SIMD names or else the best.

#include <algorithm>
#include <cstdlib>
#include <string>

#include "support/cpu_backend.hpp"

namespace testing {
namespace {

ragged3d::simd_level wanted_simd() {
  const char* const name = std::getenv("RAGGED3D_TEST_SIMD");
  if (name == nullptr) return ragged3d::best_simd_level();
  if (name == std::string("portable")) return ragged3d::simd_level::portable;
  return name == std::string("avx2") ? ragged3d::simd_level::avx2 : ragged3d::simd_level::avx512;
}

}  // namespace

ragged3d::cpu_context make_context(scratch_source& scratch) {
  static ragged3d::thread_pool pool(3);
  return ragged3d::cpu_context{pool, scratch}.with_simd_limit(wanted_simd());
}

std::string why_backend_cannot_run() {
  return wanted_simd() > ragged3d::best_simd_level() ? "this processor lacks the instruction set" : "";
}

ragged3d::memory_space backend_space() { return ragged3d::memory_space::host; }

void* allocate_bytes(std::size_t bytes) { return ::operator new(bytes); }
void free_bytes(void* block) { ::operator delete(block); }
void copy_bytes(void* to, const void* from, std::size_t bytes) {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
}

}  // namespace testing

#include "support/library.inl"
#include "support/mixing_library.inl"
#include "support/voxel_library.inl"
