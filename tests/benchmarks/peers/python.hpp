#pragma once

#include <string>
#include <vector>

#include "benchmark.hpp"

namespace benchmark {

/// Runs a script of this folder, for a peer that is a Python extension. python_peer.py is the script's side.
measurement time_in_python(const std::string& python, const std::string& script, const examples::settings& how,
                           const cloud& points, const std::vector<double>& parameters);

}  // namespace benchmark
