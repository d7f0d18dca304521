#pragma once

// What a kernel map is to both back ends. Each has its own table for a direction.

#include <algorithm>
#include <cstdint>

#include "ragged3d/convolution/detail/site_index.hpp"
#include "ragged3d/convolution/detail/site_maker.hpp"

namespace ragged3d::detail {

struct map_shape {
  std::uint32_t inputs;
  std::uint32_t outputs;
  std::uint32_t taps;
  kernel_shape kernel;
  /// Then the way back is the way forward with the taps in reverse order, and needs no table.
  bool is_submanifold;

  /// It has no taps if no map can be like that.
  static map_shape checked(std::int64_t inputs, std::int64_t outputs, const kernel_shape& kernel, bool is_submanifold) {
    const auto [shortest, longest] = std::minmax({kernel.k0, kernel.k1, kernel.k2});
    if (shortest < 1 || longest > max_taps || lesser(inputs, outputs) < 0) return {};
    const std::int64_t taps = taps_of(kernel);
    if (taps > max_taps || greater(inputs, outputs) > max_rows / taps) return {};
    if (is_submanifold && (inputs != outputs || taps % 2 == 0)) return {};
    return {static_cast<std::uint32_t>(inputs), static_cast<std::uint32_t>(outputs), static_cast<std::uint32_t>(taps),
            kernel, is_submanifold};
  }

  [[nodiscard]] int directions() const { return is_submanifold ? 1 : 2; }
};

/// Something for each direction: forward, whose targets are the outputs, and then backward.
template <class Part>
struct both_ways {
  Part way[2];

  /// make(direction, its targets) for each direction that has a table. One that has none gets a copy.
  template <class Make>
  static both_ways of(const map_shape& shape, const Make& make) {
    const Part forward = make(0, shape.outputs);
    return {{forward, shape.is_submanifold ? forward : make(1, shape.inputs)}};
  }
};

template <class Part>
both_ways<Part> carve_both_ways(carver& memory, const map_shape& shape) {
  return both_ways<Part>::of(shape,
                             [&](int /*way*/, std::uint32_t rows) { return Part::carve(memory, rows, shape.taps); });
}

struct map_job {
  coords_view inputs;
  coords_view outputs;
  conv_geometry geometry;
  bool is_submanifold;

  [[nodiscard]] map_shape shape() const {
    const kernel_shape kernel = reach::to_inputs(geometry, inputs.dims).kernel();
    return {static_cast<std::uint32_t>(inputs.rows), static_cast<std::uint32_t>(outputs.rows),
            static_cast<std::uint32_t>(taps_of(kernel)), kernel, is_submanifold};
  }

  [[nodiscard]] both_ways<link_finder> carve_finders(carver& memory) const {
    const site_index of_inputs = site_index::carve(memory, inputs, bad_input_splits);
    const site_index of_outputs = is_submanifold ? of_inputs : site_index::carve(memory, outputs, bad_output_splits);
    return {{{of_outputs, of_inputs, reach::to_inputs(geometry, inputs.dims)},
             {of_inputs, of_outputs, reach::to_outputs(geometry, inputs.dims)}}};
  }
};

/// The schedules of one back end. cpu/maps.hpp has their contracts.
template <class Context>
struct map_backend;

}  // namespace ragged3d::detail
