#pragma once

#include <cstdint>

#include "ragged3d/core/status.hpp"

namespace ragged3d::detail {

/// What can be wrong with the contents of an array. Kernels set these bits in the CUDA context's flag word; the CPU
/// back end returns the same status directly.
enum fault : std::uint32_t {
  bad_point_splits = 1U << 0U,
  bad_query_splits = 1U << 1U,
  bad_radius = 1U << 2U,
  output_overflow = 1U << 3U,
};

/// The status of the gravest fault in `faults`.
inline status status_of_faults(std::uint32_t faults) {
  constexpr const char* splits_rule = "row splits must start at 0, never fall, and end at or below the number of rows";
  if (faults == 0) return {};
  if ((faults & bad_point_splits) != 0) return {status_code::invalid_data, "points", splits_rule};
  if ((faults & bad_query_splits) != 0) return {status_code::invalid_data, "queries", splits_rule};
  if ((faults & bad_radius) != 0) return {status_code::invalid_data, "radius", "every radius must be above 0"};
  if (faults == output_overflow) {
    return {status_code::capacity_exceeded, "outputs", "the capacity is too small, so the row splits were clamped"};
  }
  return {status_code::invalid_argument, "flags", "the context's flag word was not zero before its first use"};
}

}  // namespace ragged3d::detail
