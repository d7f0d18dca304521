#!/usr/bin/env bash
# Builds the quickstarts outside the checkout in each way that users get the library, and compiles the headers alone.
# The CUDA side is built where there is nvcc, and run where there is a GPU.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
here=$root/tests/packaging
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cxx=${CXX:-c++}
jobs=$(getconf _NPROCESSORS_ONLN)
with_cuda=$(command -v nvcc >/dev/null && echo ON || echo OFF)

check_quickstarts() {
  "$1/quickstart" | diff - "$here/quickstart_output.txt"
  if [ -e "$1/quickstart-cuda" ] && [ "${CUDA_VISIBLE_DEVICES-all}" != "" ] && nvidia-smi --list-gpus >/dev/null 2>&1; then
    "$1/quickstart-cuda" | diff - "$here/quickstart_output.txt"
  fi
  echo "packaging: $1 works"
}

new_consumer() {
  cp -R "$here/consumer" "$1"
  cp "$root"/examples/quickstart.* "$1"
}

build_consumer() {
  cmake -S "$1" -B "$1/build" -DWAY="$1" -DWITH_CUDA="$with_cuda" -DCMAKE_CUDA_ARCHITECTURES=75-virtual "${@:2}" >/dev/null
  cmake --build "$1/build" --parallel "$jobs" >/dev/null
  check_quickstarts "$1/build"
}

# A repository of the working tree, so that uncommitted changes are tested too.
git init -q -b main upstream
cp -R "$root"/{CMakeLists.txt,LICENSE,cmake,include} upstream
git -C upstream add .
git -C upstream -c user.name=test -c user.email=test@example.com commit -qm "Snapshot"

cmake -S upstream -B upstream-build >/dev/null
cmake --install upstream-build --prefix "$work/installed" >/dev/null
mv installed moved
new_consumer find_package
build_consumer find_package -DCMAKE_PREFIX_PATH="$work/moved" &

new_consumer submodule
git init -q -b main submodule
git -C submodule -c protocol.file.allow=always submodule --quiet add "$work/upstream" ragged3d
build_consumer submodule
wait $!

# FetchContent ends in add_subdirectory, whose CUDA side the submodule has shown.
new_consumer fetch_content
build_consumer fetch_content -DRAGGED3D_URL="file://$work/upstream" -DWITH_CUDA=OFF

mkdir include_path
include=-I$work/moved/include
TIMEFORMAT="packaging: quickstart.cpp compiles in %1U s of user and %1S s of system time"
time "$cxx" -std=c++17 -O2 "$include" -c "$root/examples/quickstart.cpp" -o cpu.o
"$cxx" -std=c++23 -Wall -Wextra -Wpedantic -Werror -fsyntax-only "$include" "$root/examples/quickstart.cpp"
"$cxx" -pthread cpu.o -o include_path/quickstart
if [ "$with_cuda" = ON ]; then
  nvcc -std=c++17 "$include" -c "$here/second_unit.cu" -o second.o
  NVCC_APPEND_FLAGS="" nvcc -std=c++17 "$include" -rdc=true -gencode=arch=compute_90a,code=sm_90a -cubin "$here/relocatable.cu"
  nvcc cpu.o second.o -o include_path/quickstart
  nvcc find_package/build/CMakeFiles/quickstart-cuda.dir/quickstart.cu.o second.o -o include_path/quickstart-cuda
fi
check_quickstarts include_path

# The adapters need their libraries: Eigen and TBB.
headers() { find "$work/moved/include" -name "$1" -print0; }
read -ra eigen <<<"$(pkg-config --cflags eigen3)"
headers '*.hpp' | xargs -0 -P "$jobs" -I{} \
  "$cxx" -std=c++17 "$include" "${eigen[@]}" -fopenmp -fno-exceptions -fsyntax-only -include {} -x c++ /dev/null
if [ "$with_cuda" = ON ]; then
  touch empty.cu
  headers '*.cuh' | grep -zv /detail/ | xargs -0 -P "$jobs" -I{} nvcc -std=c++17 "$include" -include {} -ptx empty.cu -o /dev/null
fi
echo "packaging: each .hpp and each public .cuh compiles alone"
