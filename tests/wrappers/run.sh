#!/usr/bin/env bash
# Builds wrappers as users do, with pip from a git URL, and tests them outside the checkout, on the GPU too if there is
# one. The python3 on the PATH needs pytest and their frameworks. Nothing is installed into it.
#
# usage: tests/wrappers/run.sh [pytorch] [jax] [tensorflow]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ $# != 0 ] || set -- pytorch jax tensorflow
cd "$work"

# A repository of the working tree, so that uncommitted changes are tested too.
git init -q -b main upstream
cp -R "$root"/{.gitignore,CMakeLists.txt,LICENSE,cmake,examples,include} upstream
git -C upstream add .
git -C upstream -c user.name=test -c user.email=test@example.com commit -qm "Snapshot"
cp -R "$root/tests/wrappers" tests
cp "$root"/examples/pytorch/*.py tests/pytorch

for wrapper in "$@"; do
  python3 -m pip install --quiet --no-deps --target "site-$wrapper" "git+file://$work/upstream#subdirectory=examples/$wrapper"
  PYTHONPATH=$work/site-$wrapper${PYTHONPATH:+:$PYTHONPATH} python3 -m pytest -q "tests/$wrapper"
done
