#pragma once

// The files under RAGGED3D_DATA_DIR.

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/cloud_files.hpp"
#include "support/npy.hpp"

namespace testing {

inline std::filesystem::path data_dir() {
  const char* const directory = std::getenv("RAGGED3D_DATA_DIR");
  return directory != nullptr ? directory : "";
}

template <class T>
examples::cloud<T> scan(const std::string& name) {
  return std::get<examples::cloud<T>>(examples::read_cloud(data_dir() / "data" / (name + ".npy")));
}

template <class T>
std::vector<T> peers_output(const std::string& folder, const std::string& file) {
  return std::get<std::vector<T>>(examples::read_npy(data_dir() / "conformance" / folder / file).values);
}

}  // namespace testing
