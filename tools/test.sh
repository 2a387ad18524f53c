#!/usr/bin/env bash
# Installs what is missing, builds with warnings as errors, and runs all tests.
# Arguments go to pytest, as in: tools/test.sh -k crowd
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh build test drivers releases bench
cmake -S . -B build -G Ninja -DBUILD_TESTING=ON -DCLCACHE_WERROR=ON
cmake --build build
build/tests/unit_tests
/usr/bin/python3 -m pytest -n "$(nproc)" tests/e2e "$@"
