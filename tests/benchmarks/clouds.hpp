#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "support/cloud.hpp"

namespace benchmark {

/// Three columns, and row splits even for one item.
using cloud = examples::cloud<float>;

/// The benchmark's clouds by name, each made when it is first asked for. docs/performance.md describes them.
class cloud_library {
 public:
  /// With an empty `directory`, stand-ins for the scans are generated.
  explicit cloud_library(std::filesystem::path directory) : directory_(std::move(directory)) {}

  const cloud& operator[](const std::string& name);

 private:
  cloud make(const std::string& name);
  cloud generate_scan(const std::string& name);

  std::filesystem::path directory_;
  std::map<std::string, cloud> made_;
};

}  // namespace benchmark
