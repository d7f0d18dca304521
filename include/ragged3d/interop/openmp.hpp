#pragma once

#include <omp.h>

#include <cstdint>

#include "ragged3d/core/executors.hpp"

#ifndef _OPENMP
#error "ragged3d/interop/openmp.hpp needs OpenMP: compile with -fopenmp"
#endif

namespace ragged3d {

/// Runs tasks on OpenMP's threads, as many as omp_get_max_threads() gives.
struct openmp_executor {
  [[nodiscard]] static int concurrency() { return omp_get_max_threads(); }

  static void run(std::int64_t tasks, task_ref task) {
#pragma omp parallel for schedule(dynamic)
    for (std::int64_t i = 0; i < tasks; ++i) task(i);
  }
};

}  // namespace ragged3d
