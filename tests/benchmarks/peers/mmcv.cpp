// mmcv is a Python extension, so a script times it. They share the points through files.

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "peers/voxel_peers.hpp"
#include "support/npy.hpp"
#include "support/scratch_folder.hpp"

namespace benchmark {

measurement mmcv_hard_voxelize(const std::string& python, const examples::settings& how, const cloud& points,
                               const ragged3d::voxel_options& options) {
  const examples::scratch_folder folder;
  examples::write_npy(folder / "points.npy", {{points.rows(), points.columns}, points.values});
  examples::write_npy(folder / "splits.npy", {{static_cast<std::int64_t>(points.splits.size())}, points.splits});
  const ragged3d::voxel_range range = options.grid.range.value_or(ragged3d::voxel_range{});
  std::ostringstream command;
  command << std::filesystem::path(python) << ' ' << std::filesystem::path(RAGGED3D_PEERS_DIR) / "time_mmcv.py" << ' '
          << folder / "" << ' ' << how.threads << ' ' << how.repeats << ' ' << options.max_points.value_or(-1) << ' '
          << options.max_voxels.value_or(-1);
  for (const auto& numbers : {options.grid.size, range.min, range.max}) {
    for (const double number : numbers) command << ' ' << number;
  }
  measurement found{{}, {0, 0}};
  // NOLINTNEXTLINE(bugprone-command-processor): the user names the interpreter.
  if (std::system(command.str().c_str()) != 0 ||
      !(std::ifstream(folder / "result.txt") >> found.spent.milliseconds >> found.answer[0] >> found.answer[1])) {
    throw std::runtime_error("--python could not run mmcv");
  }
  return found;
}

}  // namespace benchmark
