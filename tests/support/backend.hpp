#pragma once

// What a test needs of a back end. cpu_backend.cpp and cuda_backend.cu each define it, and a test program links one.

#include <cstddef>
#include <cstdint>
#include <ragged3d/ragged3d.hpp>
#include <string>

namespace testing {

/// Empty if it can run here.
std::string why_backend_cannot_run();

ragged3d::memory_space backend_space();

void* allocate_bytes(std::size_t bytes);
void free_bytes(void* block);

/// Between any two of host memory and the back end's, after all the work so far.
void copy_bytes(void* to, const void* from, std::size_t bytes);

/// Any allocator, as the tests hand it to a context.
class scratch_source {
 public:
  virtual ~scratch_source() = default;
  virtual void* allocate(std::size_t bytes, std::size_t alignment) = 0;
  virtual void deallocate(void* block, std::size_t bytes, std::size_t alignment) = 0;
};

/// The library's functions on this back end. Each waits for its work, and returns bad data as the CPU would.
template <class T>
struct library {
  using points = ragged3d::points_view<T>;
  using target = ragged3d::detail::search_target<T>;

  scratch_source& scratch;

  [[nodiscard]] std::size_t index_size(const points& cloud) const;
  [[nodiscard]] std::size_t build_index_workspace_size(const points& cloud) const;
  [[nodiscard]] std::size_t knn_workspace_size(const target& cloud, const points& queries) const;
  [[nodiscard]] std::size_t radius_search_workspace_size(const target& cloud, const points& queries) const;

  ragged3d::status build_index(const points& cloud, void* block, std::size_t bytes,
                               ragged3d::spatial_index<T>& index) const;
  ragged3d::status knn(const target& cloud, const points& queries, const ragged3d::knn_options& options,
                       const ragged3d::knn_outputs<T>& outputs) const;
  ragged3d::status radius_search(const target& cloud, const points& queries, const ragged3d::search_radius<T>& radius,
                                 const ragged3d::radius_options& options,
                                 const ragged3d::radius_outputs<T>& outputs) const;
  ragged3d::status radius_search_bounded(const target& cloud, const points& queries,
                                         const ragged3d::search_radius<T>& radius,
                                         const ragged3d::radius_options& options,
                                         const ragged3d::bounded_radius_outputs<T>& outputs) const;
};

}  // namespace testing
