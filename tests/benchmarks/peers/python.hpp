#pragma once

#include <map>
#include <string>
#include <vector>

#include "benchmark.hpp"
#include "support/npy.hpp"

namespace benchmark {

/// False if `python` is empty.
bool has_package(const std::string& python, const std::string& package);

/// Runs a script of this folder, for a peer that is a Python extension. python_peer.py is the script's side.
measurement time_in_python(const std::string& python, const std::string& script, const examples::settings& how,
                           const cloud& points, const std::vector<double>& parameters,
                           const std::map<std::string, examples::npy_array>& arrays = {});

}  // namespace benchmark
