#pragma once

#ifdef __CUDACC__
#define RAGGED3D_HOST_DEVICE __host__ __device__
#else
#define RAGGED3D_HOST_DEVICE
#endif

/// Before a host-and-device template that calls what it is given, which may exist on one side only.
#ifdef __NVCC__
#define RAGGED3D_CALLS_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define RAGGED3D_CALLS_EITHER_SIDE
#endif

/// For the few-instruction helpers of inner loops, which -O2 does not always inline by itself.
#define RAGGED3D_INLINE inline __attribute__((always_inline))

/// For a task whose inner loop goes through lambdas: it inlines all that the task calls.
#define RAGGED3D_FLATTEN __attribute__((flatten))

/// Returns from the enclosing function if the status that the expression yields is an error.
#define RAGGED3D_TRY(...)                                    \
  do {                                                       \
    const ::ragged3d::status ragged3d_tried = (__VA_ARGS__); \
    if (!ragged3d_tried.ok()) return ragged3d_tried;         \
  } while (false)

namespace ragged3d::detail {

template <class T>
struct identity {
  using type = T;
};

/// Keeps a parameter out of template deduction, so that callers can pass it in braces.
template <class T>
using non_deduced = typename identity<T>::type;

template <class T, class... Parameters>
struct dependent_identity : identity<T> {};

/// T, hidden until a template with those parameters is instantiated. A kernel template that is named with it is
/// compiled only in programs that use it.
template <class T, class... Parameters>
using dependent = typename dependent_identity<T, Parameters...>::type;

}  // namespace ragged3d::detail
