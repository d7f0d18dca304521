#!/usr/bin/env bash
# Fuzzes the file readers of ragged3d-run with libFuzzer, under the address and undefined-behaviour sanitizers. The
# inputs that it finds, and any that fails, stay in build/fuzz.
#
# usage: [CXX=clang++-22] tests/fuzz/run.sh [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p build/fuzz/inputs
"${CXX:-clang++-22}" -std=c++17 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -Iexamples \
  tests/fuzz/cloud_files.cpp examples/support/{cloud_files,npy}.cpp -o build/fuzz/cloud_files
cd build/fuzz

# usage: write_input TYPE FORTRAN_ORDER SHAPE
# Each has 48 bytes of data, after a header of 118.
write_input() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%048d' "{'descr': '$1', 'fortran_order': $2, 'shape': $3, }" 0 >"inputs/${1:1}"
}
write_input "<f4" False "(4, 3)"
write_input ">f8" True "(2, 3)"
write_input "<i4" False "(6, 2)"
write_input "<i8" False "(6,)"
./cloud_files -max_total_time="${1:-60}" -max_len=1024 -timeout=5 inputs
