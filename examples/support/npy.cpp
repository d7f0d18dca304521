#include "support/npy.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace examples {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

constexpr std::string_view magic = "\x93NUMPY";

/// In the order of npy_array::values.
constexpr std::array<std::string_view, 4> type_codes = {"f4", "f8", "i4", "i8"};
constexpr std::array<std::string_view, 4> type_names = {"float32", "float64", "int32", "int64"};

class npy_reader {
 public:
  explicit npy_reader(const std::filesystem::path& file) : file_(file), bytes_(read_bytes(file)), rest_(bytes_) {}

  npy_array read() {
    read_header();
    npy_array array{shape(), empty_values()};
    std::visit([&](auto& values) { read_values(array.shape, values); }, array.values);
    return array;
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) reject_file(file_, "the file is truncated inside its header");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  void read_header() {
    if (rest_.empty()) reject_file(file_, "the file is empty");
    if (rest_.substr(0, 2) == "PK") reject_file(file_, "this is a .npz archive; save one array with numpy.save");
    if (!is_npy(bytes_)) reject_file(file_, "this is not a .npy file");
    const char version = take(magic.size() + 2)[magic.size()];
    if (version < 1 || version > 3) reject_file(file_, "unknown .npy version " + std::to_string(version));
    const std::string_view length_bytes = take(version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    std::memcpy(&length, length_bytes.data(), length_bytes.size());
    header_ = take(length);
  }

  /// The header is a Python dict. Returns it from the value of `key` on.
  [[nodiscard]] std::string_view value_of(const std::string& key) const {
    const std::size_t colon = header_.find(':', header_.find(key));
    const std::size_t value = colon == std::string_view::npos ? colon : header_.find_first_not_of(' ', colon + 1);
    if (value == std::string_view::npos) reject_file(file_, "the header has no " + key);
    return header_.substr(value);
  }

  [[nodiscard]] std::string_view type_text() const {
    const std::string_view value = value_of("descr");
    if (value[0] == '[') reject_file(file_, "the array has named fields; save a plain array of numbers");
    return value.substr(1, value.find(value[0], 1) - 1);
  }

  [[nodiscard]] decltype(npy_array::values) empty_values() const {
    const std::string_view type = type_text();
    const std::string_view code = type.substr(type.find_first_of("<>=") == 0 ? 1 : 0);
    if (code == type_codes[0]) return std::vector<float>{};
    if (code == type_codes[1]) return std::vector<double>{};
    if (code == type_codes[2]) return std::vector<std::int32_t>{};
    if (code == type_codes[3]) return std::vector<std::int64_t>{};
    reject_file(file_, "its type '" + std::string(type.substr(0, 16)) + "' is not float32, float64, int32 or int64");
  }

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    std::string_view text = value_of("shape");
    if (text[0] != '(' || text.find(')') == std::string_view::npos) {
      reject_file(file_, "the header's shape is malformed");
    }
    std::vector<std::int64_t> extents;
    for (text.remove_prefix(1);;) {
      text.remove_prefix(text.find_first_not_of(", L"));  // Python 2 wrote 5L.
      if (text[0] == ')') return extents;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extents.emplace_back());
      if (error != std::errc{} || extents.back() < 0) reject_file(file_, "the header's shape is malformed");
      text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    }
  }

  template <class T>
  void read_values(const std::vector<std::int64_t>& extents, std::vector<T>& values) const {
    std::size_t bytes = sizeof(T);
    for (const std::int64_t extent : extents) {
      if (__builtin_mul_overflow(bytes, extent, &bytes)) reject_file(file_, "the header's shape is too large");
    }
    if (bytes != rest_.size()) {
      reject_file(file_,
                  std::string(bytes > rest_.size() ? "the file is truncated" : "the file holds more than one array") +
                      ": its shape needs " + std::to_string(bytes) + " bytes of data, and it has " +
                      std::to_string(rest_.size()));
    }
    const bool is_big_endian = type_text()[0] == '>';
    const bool is_fortran = value_of("fortran_order")[0] == 'T';
    values.resize(bytes / sizeof(T));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const char* const from = rest_.data() + sizeof(T) * (is_fortran ? fortran_offset(i, extents) : i);
      char* const to = reinterpret_cast<char*>(&values[i]);
      is_big_endian ? std::reverse_copy(from, from + sizeof(T), to) : std::copy_n(from, sizeof(T), to);
    }
  }

  static std::size_t fortran_offset(std::size_t c_offset, const std::vector<std::int64_t>& extents) {
    std::size_t offset = 0;
    for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
      const auto size = static_cast<std::size_t>(*extent);
      offset = offset * size + c_offset % size;
      c_offset /= size;
    }
    return offset;
  }

  std::filesystem::path file_;
  std::string bytes_;
  std::string_view rest_;
  std::string_view header_;
};

}  // namespace

void reject_file(const std::filesystem::path& file, const std::string& cause) {
  throw std::runtime_error(file.string() + ": " + cause);
}

bool is_npy(const std::string& bytes) { return bytes.compare(0, magic.size(), magic) == 0; }

std::string read_bytes(const std::filesystem::path& file) {
  if (std::filesystem::is_directory(file)) reject_file(file, "this is a directory");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) reject_file(file, std::generic_category().message(errno));
  std::ostringstream bytes;
  bytes << stream.rdbuf();
  return bytes.str();
}

std::string npy_array::type_name() const { return std::string(type_names[values.index()]); }

std::string npy_array::shape_text() const {
  std::string text;
  for (const std::int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

npy_array read_npy(const std::filesystem::path& file) { return npy_reader(file).read(); }

void write_npy(const std::filesystem::path& file, const npy_array& array) {
  std::string header = "{'descr': '<" + std::string(type_codes[array.values.index()]) +
                       "', 'fortran_order': False, 'shape': " + array.shape_text() + ", }";
  // The data starts at a multiple of 64 bytes, after the magic, the version, the length, the header and a newline.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::ofstream stream(file, std::ios::binary);
  stream << magic << '\1' << '\0' << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256)
         << header;
  std::visit(
      [&](const auto& values) {
        stream.write(reinterpret_cast<const char*>(values.data()),
                     static_cast<std::streamsize>(values.size() * sizeof(values[0])));
      },
      array.values);
  stream.close();
  if (!stream) reject_file(file, "cannot write: " + std::generic_category().message(errno));
}

}  // namespace examples
