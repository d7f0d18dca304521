// Any bytes, given to each reader of ragged3d-run, are either refused with the file's name or read whole.

#include "support/cloud_files.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "support/scratch_folder.hpp"

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Check>
void unless_refused(const std::filesystem::path& file, const Check& check) {
  try {
    check(file);
  } catch (const std::runtime_error& refusal) {
    require(std::string(refusal.what()).rfind(file.string() + ": ", 0) == 0);
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const examples::scratch_folder folder;
  const auto is_whole = [&](const auto& cloud) {
    require(cloud.dims >= 1 && cloud.dims <= cloud.columns && cloud.values.size() % cloud.columns == 0);
    require(cloud.values.size() * sizeof(cloud.values[0]) <= size);
  };
  const auto check_points = [&](const auto& file) { std::visit(is_whole, examples::read_cloud(file)); };
  const std::filesystem::path array = folder.write("input.npy", {data, size});
  unless_refused(array, check_points);
  unless_refused(array, [&](const auto& file) { is_whole(examples::read_coords(file)); });
  unless_refused(array, [](const auto& file) { require(!examples::read_splits(file).empty()); });
  unless_refused(folder.write("input.bin", {data, size}), check_points);
  return 0;
}
