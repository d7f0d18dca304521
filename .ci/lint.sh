#!/usr/bin/env bash
# Format and lint, with the tools of linters.txt on the PATH, and the packages of frameworks.txt in build/frameworks.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=$(getconf _NPROCESSORS_ONLN)
files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.hpp' '*.cpp' '*.inl' '*.cuh' '*.cu' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
files '*.py' | xargs -0 ruff format --check --quiet
files '*.py' | xargs -0 ruff check --quiet
python=build/frameworks/bin/python
files '*.py' ':!tests/wrappers' |
  xargs -0 mypy --strict --ignore-missing-imports --cache-dir build/mypy --python-executable "$python"

# One set of flags for all, since some files are compiled several times, or by nvcc.
read -ra eigen <<<"$(pkg-config --cflags-only-I eigen3)"
flags=(-std=c++17 -Iinclude -Iexamples -Itests -Itests/benchmarks "${eigen[@]/#-I/-isystem}" -DRAGGED3D_WITH_TBB
  -DRAGGED3D_EXAMPLES_WITH_CUDA '-DRAGGED3D_PEERS_DIR=""'
  -DRAGGED3D_TEST_HALVES -DRAGGED3D_WITH_NANOFLANN -DRAGGED3D_WITH_OPEN3D_CPU -DRAGGED3D_WITH_OPEN3D_CUDA)
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
frameworks=(-idirafter "$packages/torch/include" -idirafter "$packages/jaxlib/include"
  -idirafter "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')")
openmp=(-fopenmp -idirafter "$(clang++-22 -print-resource-dir)/include")
toolkit=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
cuda=(-x cuda --cuda-path="$toolkit" --cuda-host-only -nocudalib -Xclang -target-sdk-version=12.8
  -isystem "$toolkit/include/cccl" -Wno-unknown-cuda-version)

# Nearly all of a source's time goes to the headers. So sources that can be one translation unit are checked as one,
# with at most one main() among them.
units=build/lint
rm -rf "$units"
mkdir -p "$units"
unite() {
  printf '#include "../../%s"  // NOLINT(bugprone-suspicious-include)\n' "${@:2}" >"$units/$1"
}
unite tests.cpp tests/{convolution,core,examples,interop,neighbors,sampling,voxels}/*.cpp tests/support/[!m]*.cpp
unite benchmarks.cpp tests/benchmarks/[!t]*.cpp tests/benchmarks/peers/*.cpp
unite timed.cpp {examples/support,tests/benchmarks}/timed_*.cpp examples/quickstart.cpp
unite run.cpp examples/run/*.cpp examples/support/[!t]*.cpp
unite tests.cu tests/*/cuda_only.cu tests/interop/*.cu
unite backend.cu tests/{packaging,support}/*.cu
unite timed.cu {examples/support,tests/benchmarks}/timed_*.cu tests/benchmarks/pytorch/*.cu examples/quickstart.cu
unite peers.cu tests/benchmarks/peers/*.cu examples/pillars.cu
unite wrappers.cc examples/pytorch/csrc/*.cpp examples/jax/*.cpp
unite tensorflow.cc examples/tensorflow/*.cpp
mapfile -t united < <(sed -E 's|.*"../../(.*)".*|:!\1|' "$units"/*)

# usage: tidy EXTENSION FLAG...
tidy() {
  { printf '%s\0' "$units"/*."$1" && files "*.$1" "${united[@]}"; } |
    xargs -0 -P "$jobs" -I{} clang-tidy --quiet {} -- "${flags[@]}" "${@:2}"
}
# TensorFlow brings its own Eigen, which must come first.
clang-tidy --quiet "$units"/tensorflow.cc -- -isystem "$packages/tensorflow/include" -DNDEBUG "${flags[@]}"
# PyTorch's headers need C++20. Ours stay C++17, so they cannot take the advice that comes with it.
advice=-modernize-use-constraints,-modernize-use-designated-initializers,-modernize-use-integer-sign-comparison
advice+=,-modernize-use-ranges,-modernize-use-std-numbers,-modernize-use-std-bit,-readability-redundant-typename
clang-tidy --quiet --checks="$advice" "$units"/wrappers.cc -- "${flags[@]}" "${frameworks[@]}" -std=c++20
tidy cpp "${openmp[@]}"
tidy cu "${cuda[@]}"
