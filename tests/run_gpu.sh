#!/usr/bin/env bash
# On a machine with a GPU: the CUDA tests, compute-sanitizer and the benchmark.
#
# usage: tests/run_gpu.sh [BIN_DIR [benchmark options]]
# Without BIN_DIR it builds first. With one, it runs programs that were built elsewhere.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=${1:-$root/build/tests/bin}
if [ $# = 0 ]; then
  (cd "$root" && cmake --preset tests -DRAGGED3D_ENABLE_CUDA=ON)
  cmake --build "$root/build/tests" --parallel "$(getconf _NPROCESSORS_ONLN)"
fi
nvidia-smi --list-gpus

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# Runs a command in the background. Status 77 means that it lacks data or hardware, which it has said.
start() {
  local name=$1
  shift
  { "$@" || [ $? = 77 ] || touch "$logs/failed"; } >"$logs/$name.log" 2>&1 &
}

tests=$bin/ragged3d-tests-cuda
"$tests" "knn orders by distance*" # Without a usable GPU, stop here rather than skip everything.
start tests "$tests"
start scans "$tests" "[scans]"
start huge "$tests" "[huge]"
start fast-math "$bin/ragged3d-tests-cuda-fast-math" "~[denormals]~[.]"
start fast-math-scans "$bin/ragged3d-tests-cuda-fast-math" "[scans]"
start pillars "$bin/ragged3d-pillars"
export RAGGED3D_RUN
RAGGED3D_RUN=$(realpath "$bin/ragged3d-run")
start run "$bin/ragged3d-tests-examples" "[gpu]"
start wrong-gpu "$bin/ragged3d-tests-wrong-gpu"
wait

# Some tests make the runtime's calls fail on purpose. The sanitizers are slow, so they take fewer random scenes, and
# racecheck takes the files of each name side by side.
sanitize=(compute-sanitizer --error-exitcode 1 --report-api-errors no)
start memcheck env RAGGED3D_TEST_SEEDS=32 "${sanitize[@]}" --tool memcheck "$tests"
start fast-math-memcheck env RAGGED3D_TEST_SEEDS=16 "${sanitize[@]}" --tool memcheck "$tests-fast-math" "[property]"
mapfile -t names < <(grep -rlE '\[(property|kernels)\]' "$root"/tests/*/ | sed 's|.*/||; s|\..*||' | sort -u)
for name in "${names[@]}"; do
  start "racecheck-$name" env RAGGED3D_TEST_SEEDS=8 "${sanitize[@]}" --tool racecheck "$tests" -# \
    "[#$name][property],[#$name][kernels]"
done
start run-memcheck "${sanitize[@]}" --target-processes all --tool memcheck "$bin/ragged3d-tests-examples" "[gpu]"
for tool in memcheck racecheck; do
  start "pillars-$tool" "${sanitize[@]}" --tool "$tool" "$bin/ragged3d-pillars"
done
wait

tail -n 30 "$logs"/*.log
[ ! -e "$logs/failed" ]
"$bin/ragged3d-benchmark" --device cuda "${@:2}"
