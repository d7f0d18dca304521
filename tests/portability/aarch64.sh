#!/usr/bin/env bash
# Runs the CPU's tests on aarch64 under qemu, in build/aarch64. On Debian it needs g++-aarch64-linux-gnu, qemu-user,
# catch2 and libeigen3-dev.
set -euo pipefail
cd "$(dirname "$0")/../.."
jobs=$(getconf _NPROCESSORS_ONLN)
cmake -S . -B build/aarch64 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu" \
  -DCMAKE_CXX_FLAGS=-O2 -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON \
  -DRAGGED3D_BUILD_TESTS=ON -DRAGGED3D_ENABLE_CUDA=OFF -DRAGGED3D_TEST_OTHER_FLAGS=OFF
cmake --build build/aarch64 --parallel "$jobs"
RAGGED3D_TEST_SEEDS=${RAGGED3D_TEST_SEEDS:-24} ctest --test-dir build/aarch64 --parallel "$jobs" --timeout 7200 --output-on-failure
