#define CATCH_CONFIG_RUNNER
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>

#include "support/backend.hpp"
#include "support/catch.hpp"

int main(int argc, char** argv) {
  // Catch2 2.13 cannot skip a test, so a run that lacks what it needs is skipped whole.
  constexpr int skipped = 77;
  std::string missing = testing::why_backend_cannot_run();
  const bool needs_data = std::find(argv, argv + argc, std::string("[scans]")) != argv + argc;
  if (needs_data && std::getenv("RAGGED3D_DATA_DIR") == nullptr) missing = "RAGGED3D_DATA_DIR is not set";
  if (!missing.empty()) {
    std::cout << "skipped: " << missing << '\n';
    return skipped;
  }
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
