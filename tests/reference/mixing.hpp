#pragma once

// Interpolation and its gradients in double, straight from the definitions. Grouping is the case of one neighbour a row
// with weight 1.

#include <cmath>
#include <cstdint>
#include <vector>

namespace reference {

/// Rows of `channels` values, each with the sum of the sizes of its terms, which bounds its rounding error.
struct sums {
  sums(std::int64_t rows, std::int64_t channels) : values(rows * channels), scales(values) {}

  void add(std::int64_t at, double term) {
    values[at] += term;
    scales[at] += std::abs(term);
  }

  std::vector<double> values;
  std::vector<double> scales;
};

struct mixing {
  std::int64_t sources;
  std::int64_t targets;
  std::int64_t channels;
  std::vector<std::int64_t> rows;  ///< Packed or -1, and equally many for each target.
  std::vector<double> weights;

  /// Calls term(entry, place in the sources, place in the targets) for each channel of each neighbour.
  template <class Term>
  void for_each_term(const Term& term) const {
    const auto size = static_cast<std::int64_t>(rows.size());
    for (std::int64_t entry = 0; entry < size; ++entry) {
      for (std::int64_t channel = 0; channel < channels && rows[entry] >= 0; ++channel) {
        term(entry, rows[entry] * channels + channel, entry / (size / targets) * channels + channel);
      }
    }
  }

  [[nodiscard]] sums forward(const std::vector<double>& features) const {
    sums out(targets, channels);
    for_each_term([&](auto entry, auto source, auto target) { out.add(target, weights[entry] * features[source]); });
    return out;
  }

  [[nodiscard]] sums of_features(const std::vector<double>& upstream) const {
    sums out(sources, channels);
    for_each_term([&](auto entry, auto source, auto target) { out.add(source, weights[entry] * upstream[target]); });
    return out;
  }

  [[nodiscard]] sums of_weights(const std::vector<double>& upstream, const std::vector<double>& features) const {
    sums out(static_cast<std::int64_t>(rows.size()), 1);
    for_each_term([&](auto entry, auto source, auto target) { out.add(entry, upstream[target] * features[source]); });
    return out;
  }
};

}  // namespace reference
