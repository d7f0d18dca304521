#!/usr/bin/env bash
# Compiles every kernel that the tests call for each architecture, with warnings as errors, and runs none.
#
# usage: [CUDACXX=nvcc] tests/portability/cuda.sh [ARCHITECTURE...]
set -euo pipefail
cd "$(dirname "$0")/../.."
[ $# != 0 ] || set -- 75 80 89 90 90a 120
for architecture in "$@"; do
  printf '%s\0' tests/support/cuda_{backend,convolution}.cu | xargs -0 -P 2 -I{} \
    "${CUDACXX:-nvcc}" -std=c++17 -Werror all-warnings -Iinclude -Iexamples -Itests -DRAGGED3D_TEST_HALVES \
    "-gencode=arch=compute_$architecture,code=sm_$architecture" -cubin {} -o /dev/null
  echo "sm_$architecture compiles"
done
