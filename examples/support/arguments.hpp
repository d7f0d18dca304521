#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace examples {

/// A program's long options. Anything wrong throws std::runtime_error, with the option's name.
class arguments {
 public:
  /// Reads argv[1] on. `valued` options take a value, and `switches` take none.
  arguments(int argc, char** argv, const std::vector<const char*>& valued, const std::vector<const char*>& switches);

  [[nodiscard]] bool has(const std::string& name) const { return given_.count(name) != 0; }

  // Each of these requires the option.
  [[nodiscard]] const std::string& text(const std::string& name) const;
  [[nodiscard]] double number(const std::string& name) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;  ///< Separated by commas.
  [[nodiscard]] std::int64_t integer(const std::string& name, std::int64_t least, std::int64_t most) const;

  /// Which of `choices` the option names.
  [[nodiscard]] std::size_t choice(const std::string& name, const std::vector<std::string>& choices) const;

 private:
  std::map<std::string, std::string> given_;
};

}  // namespace examples
