#!/usr/bin/env bash
# Builds and runs the tests, in build/tests. Installs Catch2 and Eigen from the system's packages if they are missing.
# Arguments go to CMake. Tests that need a GPU, or the scans in RAGGED3D_DATA_DIR, are skipped without them.
set -euo pipefail
cd "$(dirname "$0")/.."

install_test_libraries() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Catch2 or Eigen is missing. Installing both from the system's packages."
  if command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq catch2 libeigen3-dev
  elif command -v dnf >/dev/null; then
    "${as_root[@]}" dnf install -y catch-devel eigen3-devel
  else
    echo "Found neither apt-get nor dnf. Install Catch2 (2.13 or 3.x) and Eigen, then run this again." >&2
    exit 1
  fi
}

mkdir -p build/tests
if ! cmake --preset tests "$@" >build/tests/configure.log 2>&1 &&
  grep -Eqs '(Catch2|Eigen3)_DIR-NOTFOUND' build/tests/CMakeCache.txt; then
  install_test_libraries
fi
cmake --preset tests "$@"
jobs=$(getconf _NPROCESSORS_ONLN)
cmake --build build/tests --parallel "$jobs"
ctest --test-dir build/tests --parallel "$jobs" --output-on-failure
