#pragma once

#include <string>

#include "support/catch.hpp"
#include "support/scratch_folder.hpp"

namespace testing {

using examples::scratch_folder;

/// The bytes of a version 1 .npy file.
inline std::string npy_bytes(const std::string& type, bool is_fortran, const std::string& shape,
                             const std::string& data) {
  const std::string header =
      "{'descr': " + type + ", 'fortran_order': " + (is_fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

}  // namespace testing
