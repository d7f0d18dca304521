#pragma once

// NumPy's .npy format. A file that cannot be used throws std::runtime_error, with its name and the cause.

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace examples {

/// In C order and this machine's byte order, whatever the file's.
struct npy_array {
  std::vector<std::int64_t> shape;
  std::variant<std::vector<float>, std::vector<double>, std::vector<std::int32_t>, std::vector<std::int64_t>> values;

  [[nodiscard]] std::string type_name() const;
  [[nodiscard]] std::string shape_text() const;
};

npy_array read_npy(const std::filesystem::path& file);
void write_npy(const std::filesystem::path& file, const npy_array& array);

/// Whether a file that begins with `bytes` is in this format.
bool is_npy(const std::string& bytes);

/// The whole of a file.
std::string read_bytes(const std::filesystem::path& file);

[[noreturn]] void reject_file(const std::filesystem::path& file, const std::string& cause);

}  // namespace examples
