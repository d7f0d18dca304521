#pragma once

#include <cstdint>

#include "ragged3d/core/status.hpp"

namespace ragged3d::detail {

/// What can be wrong with the contents of an array. Kernels set these bits in the CUDA context's flag word; the CPU
/// back end returns the same status directly.
enum fault : std::uint32_t {
  no_fault = 0,
  bad_point_splits = 1U << 0U,
  bad_query_splits = 1U << 1U,
  bad_radius = 1U << 2U,
  output_overflow = 1U << 3U,
  cell_overflow = 1U << 4U,
  bad_segment_splits = 1U << 5U,
  bad_segment_row = 1U << 6U,
  repeated_segment_row = 1U << 7U,
  bad_point_voxel = 1U << 8U,
  bad_sample_splits = 1U << 9U,
  bad_start = 1U << 10U,
  bad_neighbor_splits = 1U << 11U,
  bad_source_splits = 1U << 12U,
  bad_neighbor = 1U << 13U,
  bad_input_splits = 1U << 14U,
  bad_output_splits = 1U << 15U,
  repeated_site = 1U << 16U,
  site_outside_grid = 1U << 17U,
  site_overflow = 1U << 18U,
  bad_tap = 1U << 19U,
  bad_input_lists = 1U << 20U,
};

/// The status of the gravest fault in `faults`.
inline status status_of_faults(std::uint32_t faults) {
  constexpr const char* splits_rule = "row splits must start at 0, never fall, and end at or below the number of rows";
  constexpr struct {
    fault bit;
    const char* argument;
    const char* rule;
  } bad_data[] = {{bad_point_splits, "points", splits_rule},
                  {bad_query_splits, "queries", splits_rule},
                  {bad_segment_splits, "segments", splits_rule},
                  {bad_sample_splits, "outputs.batch", splits_rule},
                  {bad_neighbor_splits, "neighbors", splits_rule},
                  {bad_source_splits, "neighbors.source_batch", splits_rule},
                  {bad_input_splits, "inputs", splits_rule},
                  {bad_output_splits, "outputs", splits_rule},
                  {bad_input_lists, "edges.input_row_splits", "row splits must never fall"},
                  {repeated_site, "coordinates", "they hold a duplicate: no two rows of a batch item may be equal"},
                  {site_outside_grid, "coordinates", "one is outside the grid's shape"},
                  {site_overflow, "coordinates", "one that the convolution reaches does not fit int32"},
                  {bad_tap, "edges.taps", "a tap is out of range: each must be below the filters' number of taps"},
                  {bad_neighbor, "neighbors", "an index is out of range: each must be -1 or a row of its batch item"},
                  {bad_start, "options.starts", "every start must be -1 or a row of its batch item"},
                  {bad_radius, "radius", "every radius must be above 0"},
                  {cell_overflow, "points", "a point's cell does not fit int32; give a range or a larger voxel size"},
                  {bad_segment_row, "segments.rows", "every entry must be -1 or a row of the values"},
                  {repeated_segment_row, "segments.rows", "for a gradient, no row may be listed twice"},
                  {bad_point_voxel, "point_voxels", "every entry must be -1 or below the number of voxels"}};
  if (faults == 0) return {};
  for (const auto& [bit, argument, rule] : bad_data) {
    if ((faults & bit) != 0) return {status_code::invalid_data, argument, rule};
  }
  if (faults == output_overflow) {
    return {status_code::capacity_exceeded, "outputs", "the capacity is too small, so the row splits were clamped"};
  }
  return {status_code::invalid_argument, "flags", "the context's flag word was not zero before its first use"};
}

}  // namespace ragged3d::detail
