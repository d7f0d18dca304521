#pragma once

// Hopper's barriers, bulk copies and register moves. They exist only in code that is compiled for sm_90a.

#include <cstdint>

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

  /// The counts are the arrivals at the slot, which may be past the last.
  RAGGED3D_DEVICE void initialize(std::uint32_t slot, std::uint32_t filling, std::uint32_t emptying) {
    if (slot >= Size) return;
    filled[slot].initialize(filling);
    emptied[slot].initialize(emptying);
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

}  // namespace ragged3d::detail::gpu
