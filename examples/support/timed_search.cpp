#include "support/timed_search.hpp"

#include <stdexcept>
#include <utility>

#include "support/searches_on.hpp"

namespace examples {
namespace {

class cpu_device {
 public:
  template <class T>
  class array {
   public:
    void assign(const std::vector<T>& values) { values_ = values; }
    T* resize(std::int64_t size) { return ragged3d::resizing(values_)(size); }
    T* data() { return values_.data(); }
    std::vector<T> to_host() { return std::move(values_); }

   private:
    std::vector<T> values_;
  };

  explicit cpu_device(const settings& how) : pool_(how.threads), simd_limit_(how.simd_limit) {}

  static ragged3d::batch_view splits(const std::int64_t* splits, std::int64_t items) {
    return ragged3d::host_splits(splits, items);
  }
  ragged3d::cpu_context context(ragged3d::arena_allocator& arena) {
    return ragged3d::cpu_context{pool_, arena}.with_simd_limit(simd_limit_);
  }
  static void wait() {}
  static void check(const ragged3d::cpu_context& /*ctx*/) {}

 private:
  ragged3d::thread_pool pool_;
  ragged3d::simd_level simd_limit_;
};

/// Calls search(the searches of the device that `how` names).
template <class T, class Search>
neighbors<T> on_device(const settings& how, const Search& search) {
  if (!how.on_gpu) return search(static_cast<searches_on<cpu_device, T>*>(nullptr));
#ifdef RAGGED3D_EXAMPLES_WITH_CUDA
  if (why_no_gpu().empty()) return search(static_cast<gpu_searches<T>*>(nullptr));
#endif
  throw std::runtime_error("cannot use CUDA: " + why_no_gpu());
}

}  // namespace

#ifndef RAGGED3D_EXAMPLES_WITH_CUDA
std::string why_no_gpu() { return "this program was built without CUDA"; }
#endif

template <class T>
neighbors<T> timed_knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                       const ragged3d::knn_options& options) {
  return on_device<T>(how, [&](auto* searches) {
    return std::remove_pointer_t<decltype(searches)>::knn(how, points, queries, options);
  });
}

template <class T>
neighbors<T> timed_radius_search(const settings& how, const cloud<T>& points, const cloud<T>& queries, double radius,
                                 const ragged3d::radius_options& options) {
  return on_device<T>(how, [&](auto* searches) {
    return std::remove_pointer_t<decltype(searches)>::radius_search(how, points, queries, radius, options);
  });
}

template decltype(timed_knn<float>) timed_knn<float>;
template decltype(timed_knn<double>) timed_knn<double>;
template decltype(timed_radius_search<float>) timed_radius_search<float>;
template decltype(timed_radius_search<double>) timed_radius_search<double>;

}  // namespace examples
