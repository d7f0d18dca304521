#pragma once

// Hopper's asynchronous instructions. They exist only in code that is compiled for sm_90a.

#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/gpu/rows.cuh"

namespace ragged3d::detail::gpu {

/// An mbarrier in shared memory. It completes a phase each time that its count of threads, and the bytes that they
/// announced, have arrived.
class phase_barrier {
 public:
  RAGGED3D_DEVICE void initialize(std::uint32_t count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(count) : "memory");
  }

  RAGGED3D_DEVICE void arrive(bool takes_part = true) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
                     shared_address(this)),
                 "r"(takes_part ? 1 : 0)
                 : "memory");
  }

  RAGGED3D_DEVICE void arrive_announcing(std::uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  /// Arrives once the copies of vectors that this thread has started are done.
  RAGGED3D_DEVICE void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(this)) : "memory");
  }

  /// Starts a copy of announced bytes from global to shared memory.
  RAGGED3D_DEVICE void copy(void* to, const void* from, std::uint32_t bytes) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     shared_address(to)),
                 "l"(from), "r"(bytes), "r"(shared_address(this))
                 : "memory");
  }

  /// Waits for the end of the phase with this parity. At first, that of parity 1 counts as ended.
  RAGGED3D_DEVICE void await(std::uint32_t parity) {
    // A loop in C++ would count as one that lanes may leave at different times.
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; }" ::"r"(
                     shared_address(this)),
                 "r"(parity)
                 : "memory");
  }

 private:
  [[maybe_unused]] std::uint64_t state_;
};

/// Slots in shared memory that some warps fill and others empty, in turn.
template <class Slot, std::uint32_t Size>
struct ring {
  Slot slots[Size];
  phase_barrier filled[Size];
  phase_barrier emptied[Size];

  /// The whole block calls it, and then synchronises. The counts are the arrivals at each slot.
  RAGGED3D_DEVICE void initialize(std::uint32_t filling, std::uint32_t emptying) {
    if (threadIdx.x >= Size) return;
    filled[threadIdx.x].initialize(filling);
    emptied[threadIdx.x].initialize(emptying);
  }

  /// One warp's way round.
  class cursor {
   public:
    RAGGED3D_DEVICE explicit cursor(ring& of) : ring_(of) {}

    [[nodiscard]] RAGGED3D_DEVICE std::uint32_t place() const { return place_; }
    [[nodiscard]] RAGGED3D_DEVICE std::uint32_t parity() const { return parity_; }
    [[nodiscard]] RAGGED3D_DEVICE const Slot& slot() const { return ring_.slots[place_]; }
    RAGGED3D_DEVICE phase_barrier& filled() { return ring_.filled[place_]; }

    RAGGED3D_DEVICE Slot& await_empty() {
      ring_.emptied[place_].await(parity_ ^ 1U);
      return ring_.slots[place_];
    }
    RAGGED3D_DEVICE const Slot& await_filled() {
      ring_.filled[place_].await(parity_);
      return ring_.slots[place_];
    }

    /// Waits until no more than `left` of the slots that it has filled are in use.
    RAGGED3D_DEVICE void await_all_but(std::uint32_t left) {
      const bool wraps = place_ <= left;
      ring_.emptied[place_ + (wraps ? Size : 0) - left - 1].await(wraps ? parity_ ^ 1U : parity_);
    }

    RAGGED3D_DEVICE void advance() {
      place_ = place_ + 1 == Size ? 0 : place_ + 1;
      parity_ ^= place_ == 0 ? 1 : 0;
    }

    /// The whole warp calls it, once it has used what it read of the slot. One lane arrives, and all move on.
    RAGGED3D_DEVICE void release() {
      __syncwarp();
      ring_.emptied[place_].arrive(lane_id() == 0);
      advance();
    }

   private:
    ring& ring_;
    std::uint32_t place_ = 0;
    std::uint32_t parity_ = 0;
  };
};

/// Orders plain writes to shared memory before what the tensor cores and the copy engine do with it next.
RAGGED3D_DEVICE void fence_for_async_units() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Four warps at a time call these, to pass registers from some of a block's to others.
template <int Registers>
RAGGED3D_DEVICE void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
RAGGED3D_DEVICE void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// Swizzled rows of 64 or 128 bytes in shared memory. Eight rows must be aligned to their size.
template <std::uint32_t RowBytes>
class shared_matrix {
 public:
  RAGGED3D_DEVICE explicit shared_matrix(const void* first)
      : start_(shared_address(first) % (1U << 18U) / pack_bytes) {}

  /// The descriptor of the operand that begins so many packs further on.
  [[nodiscard]] RAGGED3D_DEVICE std::uint64_t from(std::uint32_t packs) const {
    constexpr std::uint32_t swizzle_mode = RowBytes == 128 ? 1 : 2;
    return bit_cast<std::uint64_t>(
        uint2{start_ + packs + (1U << 16U), swizzle_mode << 30U | 8 * RowBytes / pack_bytes});
  }

 private:
  std::uint32_t start_;
};

#define RAGGED3D_4_SUMS(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define RAGGED3D_16_SUMS(i) \
  RAGGED3D_4_SUMS(i), RAGGED3D_4_SUMS((i) + 1), RAGGED3D_4_SUMS((i) + 2), RAGGED3D_4_SUMS((i) + 3)
#define RAGGED3D_16_NAMES "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define RAGGED3D_32_NAMES \
  RAGGED3D_16_NAMES ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define RAGGED3D_48_NAMES \
  RAGGED3D_32_NAMES ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define RAGGED3D_64_NAMES \
  RAGGED3D_48_NAMES ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define RAGGED3D_WGMMA(depth_and_types, flags)                                                                       \
  if constexpr (Products == 4) {                                                                                     \
    asm volatile("wgmma.mma_async.sync.aligned.m64n32" depth_and_types " {" RAGGED3D_16_NAMES "}, %16, %17, " flags  \
                 : RAGGED3D_16_SUMS(0)                                                                               \
                 : "l"(left), "l"(right));                                                                           \
  } else if constexpr (Products == 8) {                                                                              \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64" depth_and_types " {" RAGGED3D_32_NAMES "}, %32, %33, " flags  \
                 : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4)                                                          \
                 : "l"(left), "l"(right));                                                                           \
  } else if constexpr (Products == 12) {                                                                             \
    asm volatile("wgmma.mma_async.sync.aligned.m64n96" depth_and_types " {" RAGGED3D_48_NAMES "}, %48, %49, " flags  \
                 : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4), RAGGED3D_16_SUMS(8)                                     \
                 : "l"(left), "l"(right));                                                                           \
  } else {                                                                                                           \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128" depth_and_types " {" RAGGED3D_64_NAMES "}, %64, %65, " flags \
                 : RAGGED3D_16_SUMS(0), RAGGED3D_16_SUMS(4), RAGGED3D_16_SUMS(8), RAGGED3D_16_SUMS(12)               \
                 : "l"(left), "l"(right));                                                                           \
  }

/// Four warps start to add the product of 64 rows and 32, 64, 96 or 128 columns over 32 bytes of depth. Each warp has
/// the sums of 16 rows, laid out as in products.cuh.
template <class F, std::uint32_t Products>
RAGGED3D_DEVICE void start_product(float (&sums)[Products][4], std::uint64_t left, std::uint64_t right) {
  if constexpr (std::is_same_v<F, __half>) {
    RAGGED3D_WGMMA("k16.f32.f16.f16", "1, 1, 1, 0, 0;")
  } else if constexpr (std::is_same_v<F, __nv_bfloat16>) {
    RAGGED3D_WGMMA("k16.f32.bf16.bf16", "1, 1, 1, 0, 0;")
  } else {
    RAGGED3D_WGMMA("k8.f32.tf32.tf32", "1, 1, 1;")
  }
}

#undef RAGGED3D_WGMMA
#undef RAGGED3D_64_NAMES
#undef RAGGED3D_48_NAMES
#undef RAGGED3D_32_NAMES
#undef RAGGED3D_16_NAMES
#undef RAGGED3D_16_SUMS

/// Calls start(), which starts products into `sums`, and waits for them. Other warps keep the tensor cores busy
/// meanwhile, so nothing is gained by leaving them in flight.
template <std::uint32_t Parts, std::uint32_t Products, class Start>
RAGGED3D_DEVICE void run_products(float (&parts)[Parts][Products][4], const Start& start) {
  const auto pin_sums = [&] {
#pragma unroll
    for (auto& sums : parts) {
#pragma unroll
      for (std::uint32_t i = 0; i < Products; ++i) asm volatile("" : RAGGED3D_4_SUMS(i)::"memory");
    }
  };
  pin_sums();
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  start();
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin_sums();
}

#undef RAGGED3D_4_SUMS

}  // namespace ragged3d::detail::gpu
