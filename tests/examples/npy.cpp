#include "support/npy.hpp"

#include "examples/files.hpp"
#include "support/random_clouds.hpp"

using namespace testing;

namespace {

std::string int32_bytes(std::initializer_list<char> values, bool is_big_endian) {
  std::string bytes;
  for (const char value : values) bytes += is_big_endian ? std::string(3, '\0') + value : value + std::string(3, '\0');
  return bytes;
}

}  // namespace

TEST_CASE("every byte order and memory order reads the same") {
  const bool is_big_endian = GENERATE(false, true);
  const bool is_fortran = GENERATE(false, true);
  const std::string data =
      is_fortran ? int32_bytes({1, 4, 2, 5, 3, 6}, is_big_endian) : int32_bytes({1, 2, 3, 4, 5, 6}, is_big_endian);
  const scratch_folder folder;
  const auto array = examples::read_npy(
      folder.write("a.npy", npy_bytes(is_big_endian ? "'>i4'" : "'<i4'", is_fortran, "(2, 3)", data)));
  CHECK(array.shape == std::vector<std::int64_t>{2, 3});
  CHECK(std::get<std::vector<std::int32_t>>(array.values) == std::vector<std::int32_t>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("a written array reads back, with its data at a multiple of 64 bytes") {
  const scratch_folder folder;
  const examples::npy_array array{{3}, std::vector<double>{1.5, -2, 1e300}};
  examples::write_npy(folder / "a.npy", array);
  CHECK((examples::read_npy(folder / "a.npy").values == array.values));
  CHECK(std::filesystem::file_size(folder / "a.npy") % 64 == 24);
}

TEST_CASE("a cut file is refused, and a damaged one is refused or read whole") {
  const scratch_folder folder;
  const std::string good = npy_bytes("'<i4'", true, "(2, 3)", int32_bytes({1, 2, 3, 4, 5, 6}, false));
  for (std::size_t length = 0; length < good.size(); ++length) {
    REQUIRE_THROWS_AS(examples::read_npy(folder.write("a.npy", good.substr(0, length))), std::runtime_error);
  }
  dice random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = good;
    damaged[random.below(static_cast<std::int64_t>(good.size()))] =
        random.pick({'\0', '\'', ' ', ':', '(', ')', ',', '-', '9', '\xFF'});
    try {
      const examples::npy_array array = examples::read_npy(folder.write("a.npy", damaged));
      REQUIRE(std::get<std::vector<std::int32_t>>(array.values).size() == 6);
    } catch (const std::runtime_error& refusal) {
      REQUIRE(std::string(refusal.what()).find("a.npy: ") != std::string::npos);
    }
  }
}
