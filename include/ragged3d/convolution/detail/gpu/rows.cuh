#pragma once

// Reading rows of features, 16 consecutive bytes to a thread.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/products.cuh"

namespace ragged3d::detail::gpu {

RAGGED3D_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

template <class F>
class row_reader {
 public:
  static constexpr std::uint32_t width = row_packs<F>::width;

  explicit row_reader(const features_view<F>& rows)
      : data_(reinterpret_cast<const char*>(rows.data)),
        row_bytes_(static_cast<std::uint32_t>(rows.stride * sizeof(F))),
        channels_(static_cast<std::uint32_t>(rows.channels)),
        are_vectors_(row_packs<F>::of(rows.channels, rows.stride, rows.data).are_vectors) {}

  /// Whether every pack is whole and aligned.
  [[nodiscard]] RAGGED3D_HOST_DEVICE bool are_vectors() const { return are_vectors_; }

  /// Each of these gives zeros for row -1, and past the last channel.
  [[nodiscard]] RAGGED3D_DEVICE feature_pack<F> load_elements(std::int32_t row, std::uint32_t pack) const {
    const F* const from = reinterpret_cast<const F*>(address_of(row, pack));
    return feature_pack<F>::of([&](int i) { return row >= 0 && pack * width + i < channels_ ? from[i] : F{}; });
  }

  /// Needs vectors. It leaves the L1 cache to the filters.
  [[nodiscard]] RAGGED3D_DEVICE feature_pack<F> load_vector(std::int32_t row, std::uint32_t pack) const {
    feature_pack<F> loaded{};
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %4, %5; @p ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%6]; }"
                 : "+r"(loaded.words[0]), "+r"(loaded.words[1]), "+r"(loaded.words[2]), "+r"(loaded.words[3])
                 : "r"(row), "r"(row_limit(pack)), "l"(address_of(row, pack)));
    return loaded;
  }

  /// Needs vectors. It starts a copy to shared memory, which await_copies() or a barrier of the copy engine's awaits.
  RAGGED3D_DEVICE void copy_vector(std::int32_t row, std::uint32_t pack, void* to) const {
#if __CUDA_ARCH__ >= 800
    asm volatile("{ .reg .pred p; setp.ge.u32 p, %1, %2; cp.async.cg.shared.global [%0], [%3], 16, p; }" ::"r"(
                     shared_address(to)),
                 "r"(row), "r"(row_limit(pack)), "l"(address_of(row, pack))
                 : "memory");
#else
    *static_cast<feature_pack<F>*>(to) = load_vector(row, pack);
#endif
  }

 private:
  /// The rows that have this pack are those below it, as unsigned numbers.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t row_limit(std::uint32_t pack) const {
    return pack * width < channels_ ? UINT32_MAX : 0;
  }

  [[nodiscard]] RAGGED3D_DEVICE const char* address_of(std::int32_t row, std::uint32_t pack) const {
    // Written with a carry, it compiles to one instruction rather than three. It is volatile, or the compiler would
    // keep the addresses of many rows in registers.
    auto address = bit_cast<uint2>(data_ + pack * pack_bytes);
    asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.u32 %1, %2, %3, %1;"
                 : "+r"(address.x), "+r"(address.y)
                 : "r"(row), "r"(row_bytes_));
    return bit_cast<const char*>(address);
  }

  const char* data_;
  std::uint32_t row_bytes_;
  std::uint32_t channels_;
  bool are_vectors_;
};

/// Ends a batch of this thread's copies.
RAGGED3D_DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all but the last `Pending` batches.
template <int Pending>
RAGGED3D_DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

}  // namespace ragged3d::detail::gpu
