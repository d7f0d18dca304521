#include <ragged3d/core/status.hpp>

#include "support/catch.hpp"

TEST_CASE("a status throws only if it is an error, and the exception carries it") {
  CHECK_NOTHROW(ragged3d::status{}.throw_if_error());
  try {
    ragged3d::status(ragged3d::status_code::cuda_error, "step", "it failed", 2).throw_if_error();
    FAIL("it did not throw");
  } catch (const ragged3d::error& thrown) {
    CHECK(std::string(thrown.what()) == "step: it failed");
    CHECK(thrown.cause().code() == ragged3d::status_code::cuda_error);
    CHECK(thrown.cause().cuda_error() == 2);
    CHECK(std::string(thrown.cause().argument()) == "step");
    CHECK(std::string(thrown.cause().reason()) == "it failed");
  }
}
