// ragged3d-run, as a user calls it. RAGGED3D_RUN is its path.

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "examples/files.hpp"
#include "support/npy.hpp"
#include "support/random_clouds.hpp"

using namespace testing;

namespace {

struct shell : scratch_folder {
  shell() {
    save("points.npy", {4, 2}, std::vector<float>{0, 0, 1, 0, 0, 0, 0, 3});
    save("splits.npy", {3}, std::vector<std::int32_t>{0, 2, 4});
  }

  template <class T>
  void save(const std::string& name, const std::vector<std::int64_t>& shape, const std::vector<T>& values) const {
    examples::write_npy(*this / name, {shape, values});
  }

  template <class T>
  std::vector<T> load(const std::string& name, const std::string& shape) const {
    const examples::npy_array array = examples::read_npy(*this / ("out/" + name + ".npy"));
    REQUIRE(array.shape_text() == shape);
    return std::get<std::vector<T>>(array.values);
  }

  bool run(const std::string& arguments) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the shell is how a user calls it.
    return std::system(("cd '" + (*this / "").string() + "' && \"$RAGGED3D_RUN\" " + arguments + " >stdout 2>stderr")
                           .c_str()) == 0;
  }
  std::string printed(const char* stream) const { return examples::read_bytes(*this / stream); }
};

}  // namespace

TEST_CASE("knn writes packed indices and squared distances, and ends with the median") {
  const shell user;
  REQUIRE(user.run("knn --points points.npy --splits splits.npy --k 3 --out out --threads 2 --repeat 3 --device cpu"));
  CHECK(user.load<std::int32_t>("indices", "(4, 3)") ==
        std::vector<std::int32_t>{0, 1, -1, 1, 0, -1, 2, 3, -1, 3, 2, -1});
  CHECK(user.load<float>("distances", "(4, 3)")[7] == 9);
  const std::string printed = user.printed("stdout");
  CHECK(printed.find('\n', printed.rfind("\nmedian ") + 1) == printed.size() - 1);
  CHECK(printed.substr(printed.size() - 4) == " ms\n");
}

TEST_CASE("radius takes separate queries in double, a metric, and ignores the query point") {
  const shell user;
  user.save("p.npy", {3, 4}, std::vector<double>{0, 0, 0, 99, 1, 1, 1, 99, 1, 0, 0, 99});
  user.save("q.npy", {2, 3}, std::vector<double>{0, 0, 0, 9, 9, 9});
  REQUIRE(user.run("radius --points p.npy --queries q.npy --radius 2.5 --metric l1 --ignore-query-point --out out"));
  CHECK(user.load<std::int32_t>("indices", "(1,)") == std::vector<std::int32_t>{2});
  CHECK(user.load<double>("distances", "(1,)") == std::vector<double>{1});
  CHECK(user.load<std::int64_t>("row_splits", "(3,)") == std::vector<std::int64_t>{0, 1, 1});
}

TEST_CASE("voxelize writes all the columns, coordinates as z, y, x, counts and the voxels' row splits") {
  const shell user;
  user.save("p.npy", {4, 4}, std::vector<float>{0, 0, 1, 7, -1, 0, 0, 8, 0, 0, 1.5, 9, 0, 0, 1, 10});
  user.save("s.npy", {3}, std::vector<std::int64_t>{0, 3, 4});
  const std::string command = "voxelize --points p.npy --splits s.npy --out out --voxel-size 1,1,1 ";
  REQUIRE(user.run(command + "--range -1,-1,-1,2,2,2 --max-points 2 --max-voxels 1"));
  CHECK(user.load<float>("voxels", "(2, 2, 4)") ==
        std::vector<float>{0, 0, 1, 7, 0, 0, 1.5, 9, 0, 0, 1, 10, 0, 0, 0, 0});
  CHECK(user.load<std::int32_t>("coords", "(2, 3)") == std::vector<std::int32_t>{2, 1, 1, 2, 1, 1});
  CHECK(user.load<std::int32_t>("counts", "(2,)") == std::vector<std::int32_t>{2, 1});
  CHECK(user.load<std::int64_t>("row_splits", "(3,)") == std::vector<std::int64_t>{0, 1, 2});

  REQUIRE(user.run(command + "--max-points -1"));
  CHECK(user.load<float>("voxels", "(3, 2, 4)")[11] == 8);
  CHECK(user.load<std::int32_t>("coords", "(3, 3)")[5] == -1);
}

TEST_CASE("fps writes a row of packed indices for each item") {
  const shell user;
  REQUIRE(user.run("fps --points points.npy --splits splits.npy --samples 3 --out out"));
  CHECK(user.load<std::int32_t>("indices", "(2, 3)") == std::vector<std::int32_t>{0, 1, -1, 2, 3, -1});
}

TEST_CASE("interpolate writes features of their own type, whatever that of the points") {
  const shell user;
  user.save("f.npy", {4, 2}, std::vector<double>{1, 10, 3, 30, 5, 50, 9, 90});
  user.save("q.npy", {2, 2}, std::vector<float>{0.5, 0, 0, 1.5});
  user.save("qs.npy", {3}, std::vector<std::int64_t>{0, 1, 2});
  REQUIRE(
      user.run("interpolate --points points.npy --splits splits.npy --features f.npy --queries q.npy --query-splits "
               "qs.npy --out out"));
  CHECK(user.load<double>("features", "(2, 2)") == std::vector<double>{2, 20, 7, 70});
}

namespace {

/// Three sites in two items, with one channel, and filters whose values are their taps plus 1.
struct conv_shell : shell {
  conv_shell() {
    save("c.npy", {3, 3}, std::vector<std::int64_t>{0, 0, 0, 0, 0, -1, 0, 0, 0});
    save("s.npy", {3}, std::vector<std::int64_t>{0, 2, 3});
    save("f.npy", {3, 1}, std::vector<float>{1, 100, 2});
    save("w3.npy", {1, 1, 3, 1, 1}, std::vector<float>{1, 2, 3});
    save("w2.npy", {1, 1, 2, 1, 1}, std::vector<float>{1, 2});
  }

  void check_layers(const std::string& device) const {
    const std::string conv = "conv --coords c.npy --splits s.npy --features f.npy --out out --device " + device;
    REQUIRE(run(conv + " --filters w3.npy"));
    CHECK(load<float>("features", "(3, 1)") == std::vector<float>{102, 203, 4});
    CHECK(load<std::int32_t>("coords", "(3, 3)")[5] == -1);

    REQUIRE(run(conv + " --filters w2.npy --stride 1,1,2 --padding 0,0,1"));
    CHECK(load<float>("features", "(2, 1)") == std::vector<float>{102, 4});
    CHECK(load<std::int64_t>("row_splits", "(3,)") == std::vector<std::int64_t>{0, 1, 2});

    REQUIRE(run(conv + " --filters w2.npy --stride 2 --transposed"));
    CHECK(load<float>("features", "(6, 1)") == std::vector<float>{1, 2, 100, 200, 2, 4});

    save("fine.npy", {2, 3}, std::vector<std::int32_t>{0, 0, -1, 7, 7, 7});
    save("fine_splits.npy", {3}, std::vector<std::int32_t>{0, 2, 2});
    REQUIRE(
        run(conv + " --filters w2.npy --stride 2 --transposed --out-coords fine.npy --query-splits fine_splits.npy"));
    CHECK(load<float>("features", "(2, 1)") == std::vector<float>{200, 0});
  }
};

}  // namespace

TEST_CASE("conv is submanifold, strided or transposed") { conv_shell().check_layers("cpu"); }
TEST_CASE("conv gives the same on CUDA", "[.][gpu]") { conv_shell().check_layers("cuda"); }

TEST_CASE("without a stride, conv centres its kernel on other sites too") {
  const conv_shell user;
  user.save("beside.npy", {1, 3}, std::vector<std::int32_t>{0, 0, 1});
  user.save("s1.npy", {3}, std::vector<std::int32_t>{0, 1, 1});
  const std::string conv =
      "conv --coords c.npy --splits s.npy --features f.npy --out out --out-coords beside.npy --query-splits s1.npy";
  REQUIRE(user.run(conv + " --filters w3.npy --transposed"));
  CHECK(user.load<float>("features", "(1, 1)") == std::vector<float>{3});
  CHECK_FALSE(user.run(conv + " --filters w2.npy"));
}

TEST_CASE("conv takes 2-D sites in double, and none at all") {
  const std::int64_t rows = GENERATE(0, 1);
  const shell user;
  user.save("c.npy", {rows, 2}, std::vector<std::int32_t>(2 * rows, 5));
  user.save("f.npy", {rows, 1}, std::vector<double>(rows, 3));
  user.save("w.npy", {1, 1, 1, 2}, std::vector<double>{1, 2});
  REQUIRE(user.run("conv --coords c.npy --features f.npy --filters w.npy --stride 5 --out out"));
  CHECK(user.load<double>("features", "(" + std::to_string(rows) + ", 2)") ==
        (rows == 0 ? std::vector<double>{} : std::vector<double>{3, 6}));
}

TEST_CASE("every command writes on CUDA the files that it writes on the CPU", "[.][gpu]") {
  const shell user;
  dice random(1);
  const cloud<float> scene = random_cloud<float>(random, spread::clusters, {3000, 0, 500});
  user.save("p.npy", {scene.rows(), 3}, scene.values);
  user.save("s.npy", {4}, scene.splits);
  const std::pair<std::string, std::vector<std::string>> commands[] = {
      {"knn --k 5", {"indices", "distances"}},
      {"radius --radius 0.02", {"row_splits"}},
      {"voxelize --voxel-size 0.1,0.1,0.1 --max-points 4", {"voxels", "coords", "counts", "row_splits"}},
      {"fps --samples 600", {"indices"}}};
  for (const auto& [command, files] : commands) {
    INFO(command);
    REQUIRE(user.run(command + " --points p.npy --splits s.npy --out cpu"));
    REQUIRE(user.run(command + " --points p.npy --splits s.npy --out cuda --device cuda"));
    for (const std::string& file : files) {
      CHECK((examples::read_bytes(user / ("cuda/" + file + ".npy")) ==
             examples::read_bytes(user / ("cpu/" + file + ".npy"))));
    }
  }

  // Sums of features agree only to rounding.
  const std::string interpolate = "interpolate --points p.npy --splits s.npy --features p.npy --out out --device ";
  REQUIRE(user.run(interpolate + "cpu"));
  const std::vector<float> on_cpu = user.load<float>("features", "(3500, 3)");
  REQUIRE(user.run(interpolate + "cuda"));
  const std::vector<float> on_gpu = user.load<float>("features", "(3500, 3)");
  CHECK(std::equal(on_cpu.begin(), on_cpu.end(), on_gpu.begin(),
                   [](float a, float b) { return std::abs(a - b) < 1e-6; }));
}

TEST_CASE("a KITTI scan is read as x, y, z, reflectance") {
  const shell user;
  const float scan[] = {0, 0, 0, 50, 0, 0, 2, 0};
  user.write("scan.bin", std::string(reinterpret_cast<const char*>(scan), sizeof(scan)));
  REQUIRE(user.run("knn --points scan.bin --k 2 --out out"));
  CHECK(user.load<float>("distances", "(2, 2)") == std::vector<float>{0, 4, 0, 4});
}

TEST_CASE("an error is one line that names the cause, and nothing is written") {
  const conv_shell user;
  user.save("far.npy", {1, 3}, std::vector<std::int64_t>{0, 0, std::int64_t{1} << 31});
  user.save("batched.npy", {1, 4}, std::vector<std::int32_t>(4));
  user.save("w64.npy", {1, 1, 1, 1, 1}, std::vector<double>{1});
  const std::string conv = "conv --out out --coords c.npy --features f.npy --filters w3.npy ";
  const std::string points = examples::read_bytes(user / "points.npy");
  user.write("cut.npy", points.substr(0, points.size() - 1));
  user.write("cut.bin", std::string(17, '\0'));
  user.write("npy.bin", points);
  user.write("text.npy", "1 2 3\n");
  user.write("half.npy", npy_bytes("'<f2'", false, "(1, 3)", "aabbcc"));
  user.write("fields.npy", npy_bytes("[('x', '<f4')]", false, "(1,)", "aaaa"));
  user.write("indices.npy", points);
  user.write("features.npy", points);
  user.save("labels.npy", {4, 1}, std::vector<std::int32_t>(4));
  user.save("ints.npy", {1, 3}, std::vector<std::int32_t>{1, 2, 3});
  user.save("flat.npy", {3}, std::vector<float>{1, 2, 3});
  user.save("wide.npy", {1, 2}, std::vector<double>{1, 2});
  user.save("xyz.npy", {1, 3}, std::vector<float>{1, 2, 3});
  user.save("falling.npy", {3}, std::vector<std::int64_t>{0, 3, 2});
  const std::string knn = "knn --k 1 --out out --points ";
  const std::string interpolate = "interpolate --out out --points points.npy --features ";
  const std::string voxelize = "voxelize --out out --points points.npy --max-points 1 --voxel-size ";
  const std::pair<std::string, std::string> cases[] = {
      {knn + "cut.npy", "cut.npy: the file is truncated"},
      {knn + "cut.bin", "truncated"},
      {knn + "npy.bin", "this is a .npy file"},
      {knn + "text.npy", "not a .npy file"},
      {knn + "missing.npy", "No such file"},
      {knn + ".", "directory"},
      {knn + "half.npy", "'<f2'"},
      {knn + "fields.npy", "named fields"},
      {knn + "ints.npy", "float32 or float64, not int32"},
      {knn + "flat.npy", "not (3,)"},
      {knn + "points.npy --queries wide.npy", "the points' type, float32"},
      {knn + "points.npy --queries xyz.npy", "queries: dims"},
      {knn + "points.npy --queries points.npy --splits splits.npy", "--query-splits"},
      {knn + "points.npy --splits flat.npy", "int32 or int64, not float32"},
      {knn + "points.npy --splits falling.npy", "points: row splits"},
      {knn + "points.npy --k 1.5", "--k must be a whole number"},
      {knn + "points.npy --device tpu", "cpu or cuda"},
      {knn + "points.npy --radius 1", "unknown option --radius"},
      {knn + "points.npy --out points.npy", "output directory"},
      {knn + "indices.npy --out .", "would overwrite --points"},
      {knn, "--points needs a value"},
      {"knn --points points.npy --k 1", "--out is required"},
      {"radius --points points.npy --out out --radius 0", "radius: it must be above 0"},
      {"radius --points points.npy --out out --radius 0,5", "--radius must be a number"},
      {"voxelize --out out --points points.npy --voxel-size 1,1", "--max-points is required"},
      {voxelize + "1,1,1", "--voxel-size needs 2 numbers for points with 2 coordinates, not 3"},
      {voxelize + "1,", "numbers separated by commas"},
      {voxelize + "'1;1'", "numbers separated by commas"},
      {voxelize + "1,0", "voxel size must be finite and above 0"},
      {voxelize + "1,1 --range 0,0,4", "--range needs 4 numbers"},
      {voxelize + "1,1 --range 0,4,4,4", "grid.range: it is empty"},
      {voxelize + "1e-20,1", "does not fit int32"},
      {voxelize + "1,1 --max-points -2", "--max-points must be a whole number"},
      {voxelize + "1,1 --queries points.npy", "unknown option --queries"},
      {interpolate + "flat.npy", "features must have the shape (4, C)"},
      {interpolate + "labels.npy", "float32 or float64, not int32"},
      {interpolate + "features.npy --out .", "would overwrite --features"},
      {"interpolate --out out --points points.npy", "--features is required"},
      {conv, "duplicate"},
      {conv + "--coords far.npy", "does not fit int32"},
      {conv + "--coords batched.npy", "no batch column"},
      {conv + "--coords xyz.npy", "int32 or int64, not float32"},
      {conv + "--features xyz.npy", "features must have the shape (3, 1)"},
      {conv + "--filters xyz.npy", "a size for each of the 3 axes"},
      {conv + "--filters w64.npy", "the features' type, float32"},
      {conv + "--filters w2.npy", "odd sizes"},
      {conv + "--padding 1", "--padding needs --stride"},
      {conv + "--stride 1.5", "whole number"},
      {conv + "--stride 2,2", "each of the 3 axes"},
      {conv + "--stride 0", "geometry.stride"},
      {conv + "--stride 2 --splits s.npy --out-coords c.npy", "--query-splits is required"},
      {"", "knn, radius, voxelize, fps, interpolate or conv"}};
  for (const auto& [arguments, cause] : cases) {
    INFO(arguments);
    CHECK_FALSE(user.run(arguments));
    const std::string error = user.printed("stderr");
    INFO(error);
    CHECK(error.find(cause) != std::string::npos);
    CHECK(std::count(error.begin(), error.end(), '\n') == 1);
    CHECK_FALSE(std::filesystem::exists(user / "out"));
  }
}
