#pragma once

// What the commands of ragged3d-run share.

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "support/arguments.hpp"
#include "support/npy.hpp"
#include "support/settings.hpp"

namespace examples {

struct results {
  std::vector<std::pair<std::string, npy_array>> arrays;
  double milliseconds;
};

settings settings_from(const arguments& given);

/// Writes each array as `out`/NAME.npy, unless one would overwrite an input, and prints the time.
void write_results(const arguments& given, const std::filesystem::path& out, const results& found);

void run_conv(const arguments& given);

}  // namespace examples
