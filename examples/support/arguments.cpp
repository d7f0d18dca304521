#include "support/arguments.hpp"

#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace examples {
namespace {

template <class Number>
bool parse(const std::string& text, Number& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

[[noreturn]] void reject(const std::string& name, const std::string& wanted, const std::string& given) {
  throw std::runtime_error("--" + name + " must be " + wanted + ", not '" + given + "'");
}

}  // namespace

arguments::arguments(int argc, char** argv, const std::vector<const char*>& valued,
                     const std::vector<const char*>& switches) {
  // getopt takes an ambiguous abbreviation for its first match unless the options differ in their return value.
  constexpr int first_value = 256;
  std::vector<option> options;
  const auto declare = [&](const std::vector<const char*>& names, int kind) {
    for (const char* name : names) {
      options.push_back({name, kind, nullptr, first_value + static_cast<int>(options.size())});
    }
  };
  declare(valued, required_argument);
  declare(switches, no_argument);
  options.push_back({});

  opterr = 0;
  for (int at = optind, found = 0; (found = getopt_long(argc, argv, "+:", options.data(), nullptr)) != -1;
       at = optind) {
    if (found == ':') throw std::runtime_error(std::string(argv[at]) + " needs a value");
    if (found < first_value) throw std::runtime_error("unknown option " + std::string(argv[at]));
    given_[options[static_cast<std::size_t>(found - first_value)].name] = optarg != nullptr ? optarg : "";
  }
  if (optind < argc) throw std::runtime_error("unexpected argument '" + std::string(argv[optind]) + "'");
}

const std::string& arguments::text(const std::string& name) const {
  if (!has(name)) throw std::runtime_error("--" + name + " is required");
  return given_.at(name);
}

double arguments::number(const std::string& name) const {
  double value = 0;
  if (!parse(text(name), value)) reject(name, "a number", text(name));
  return value;
}

std::vector<double> arguments::numbers(const std::string& name) const {
  std::vector<double> values;
  std::istringstream list(text(name) + ",");
  for (std::string each; std::getline(list >> std::ws, each, ',');) {
    if (!parse(each, values.emplace_back())) reject(name, "numbers separated by commas", text(name));
  }
  return values;
}

std::int64_t arguments::integer(const std::string& name, std::int64_t least, std::int64_t most) const {
  std::int64_t value = 0;
  if (!parse(text(name), value) || value < least || value > most) {
    reject(name, "a whole number from " + std::to_string(least) + " to " + std::to_string(most), text(name));
  }
  return value;
}

std::size_t arguments::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const auto found = std::find(choices.begin(), choices.end(), text(name));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string wanted;
  for (const std::string& each : choices) wanted += (wanted.empty() ? "" : " or ") + each;
  reject(name, wanted, text(name));
}

}  // namespace examples
