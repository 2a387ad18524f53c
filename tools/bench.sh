#!/usr/bin/env bash
# Sets up, builds and runs the benchmark. Arguments go to tools/bench/bench.py; try --help.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh build test bench >&2
cmake -S . -B build -G Ninja -DBUILD_TESTING=ON >&2
cmake --build build >&2
PYTHONPATH=tools exec /usr/bin/python3 tools/bench/bench.py "$@"
