#include "run/command.hpp"

#include <cstdio>

namespace examples {

settings settings_from(const arguments& given) {
  settings how;
  if (given.has("device")) how.on_gpu = given.choice("device", {"cpu", "cuda"}) == 1;
  if (given.has("threads")) how.threads = static_cast<int>(given.integer("threads", 1, 1024));
  if (given.has("repeat")) how.repeats = static_cast<int>(given.integer("repeat", 1, 1'000'000));
  return how;
}

void write_results(const arguments& given, const std::filesystem::path& out, const results& found) {
  std::error_code failure;
  std::filesystem::create_directories(out, failure);
  if (failure) reject_file(out, "cannot make the output directory: " + failure.message());
  for (const auto& [name, array] : found.arrays) {
    const std::filesystem::path path = out / (name + ".npy");
    for (const char* input :
         {"points", "queries", "features", "coords", "out-coords", "filters", "splits", "query-splits"}) {
      if (given.has(input) && std::filesystem::equivalent(path, given.text(input), failure)) {
        reject_file(path, std::string("an output would overwrite --") + input + "; choose another --out");
      }
    }
  }
  for (const auto& [name, array] : found.arrays) {
    write_npy(out / (name + ".npy"), array);
    std::printf("%s %s %s\n", (out / (name + ".npy")).c_str(), array.shape_text().c_str(), array.type_name().c_str());
  }
  std::printf("median %.3f ms\n", found.milliseconds);
}

}  // namespace examples
