#!/usr/bin/env bash
# Format and lint, with the tools of linters.txt on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=$(getconf _NPROCESSORS_ONLN)
files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.hpp' '*.cpp' '*.inl' '*.cuh' '*.cu' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
files '*.py' | xargs -0 ruff format --check --quiet
files '*.py' | xargs -0 ruff check --quiet
files '*.py' | xargs -0 mypy --strict --ignore-missing-imports --cache-dir build/mypy

# One set of flags for all, since some files are compiled several times, or by nvcc.
read -ra eigen <<<"$(pkg-config --cflags-only-I eigen3)"
flags=(-std=c++17 -Iinclude -Iexamples -Itests -Itests/benchmarks "${eigen[@]/#-I/-isystem}" -DRAGGED3D_WITH_TBB
  -DRAGGED3D_EXAMPLES_WITH_CUDA '-DRAGGED3D_PEERS_DIR=""'
  -DRAGGED3D_TEST_HALVES -DRAGGED3D_WITH_NANOFLANN -DRAGGED3D_WITH_OPEN3D_CPU -DRAGGED3D_WITH_OPEN3D_CUDA)
openmp=(-fopenmp -idirafter "$(clang++ -print-resource-dir)/include")
toolkit=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
cuda=(-x cuda --cuda-path="$toolkit" --cuda-host-only -nocudalib -Xclang -target-sdk-version=12.8
  -isystem "$toolkit/include/cccl" -Wno-unknown-cuda-version)

# Nearly all of a source's time goes to the headers. So sources that can be one translation unit are checked as one.
units=build/lint
rm -rf "$units"
mkdir -p "$units"
unite() {
  printf '#include "../../%s"  // NOLINT(bugprone-suspicious-include)\n' "${@:2}" >"$units/$1"
}
for folder in convolution core neighbors sampling voxels; do unite "$folder.cpp" "tests/$folder"/*.cpp; done
unite benchmarks.cpp tests/benchmarks/[!t]*.cpp
unite timed.cpp tests/benchmarks/timed_*.cpp
unite run.cpp examples/run/*.cpp
unite cuda_only.cu tests/*/cuda_only.cu tests/interop/*.cu
unite cuda_backend.cu tests/support/*.cu
unite benchmarks.cu tests/benchmarks/*.cu
unite peers.cu tests/benchmarks/peers/*.cu
mapfile -t united < <(sed -E 's|.*"../../(.*)".*|:!\1|' "$units"/*)

# usage: tidy EXTENSION FLAG...
tidy() {
  { printf '%s\0' "$units"/*."$1" && files "*.$1" "${united[@]}"; } |
    xargs -0 -P "$jobs" -I{} clang-tidy --quiet {} -- "${flags[@]}" "${@:2}"
}
tidy cpp "${openmp[@]}"
tidy cu "${cuda[@]}"
