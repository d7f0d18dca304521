#include "peers/python.hpp"

#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "support/scratch_folder.hpp"

namespace benchmark {

bool has_package(const std::string& python, const std::string& package) {
  static std::map<std::string, bool> known;
  if (python.empty()) return false;
  if (known.count(package) == 0) {
    std::ostringstream command;
    command << std::filesystem::path(python) << " -c 'import importlib.util as u; exit(not u.find_spec(\"" << package
            << "\"))'";
    // NOLINTNEXTLINE(bugprone-command-processor): the user names the interpreter.
    known[package] = std::system(command.str().c_str()) == 0;
  }
  return known[package];
}

measurement time_in_python(const std::string& python, const std::string& script, const examples::settings& how,
                           const cloud& points, const std::vector<double>& parameters,
                           const std::map<std::string, examples::npy_array>& arrays) {
  const examples::scratch_folder folder;
  examples::write_npy(folder / "points.npy", {{points.rows(), points.columns}, points.values});
  examples::write_npy(folder / "splits.npy", {{static_cast<std::int64_t>(points.splits.size())}, points.splits});
  examples::write_npy(folder / "parameters.npy", {{static_cast<std::int64_t>(parameters.size())}, parameters});
  for (const auto& [name, array] : arrays) examples::write_npy(folder / (name + ".npy"), array);
  std::ostringstream command;
  command << std::filesystem::path(python) << ' ' << std::filesystem::path(RAGGED3D_PEERS_DIR) / script << ' '
          << folder / "" << ' ' << how.threads << ' ' << how.repeats << (how.on_gpu ? " cuda" : " cpu");
  // NOLINTNEXTLINE(bugprone-command-processor): the user names the interpreter.
  if (std::system(command.str().c_str()) != 0) throw std::runtime_error("--python could not run " + script);
  const auto result = std::get<std::vector<double>>(examples::read_npy(folder / "result.npy").values);
  return {{result.at(0)}, {result.begin() + 1, result.end()}};
}

}  // namespace benchmark
