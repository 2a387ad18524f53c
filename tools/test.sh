#!/usr/bin/env bash
# Installs what is missing, builds with warnings as errors, and runs the tests.
# Usage: tools/test.sh [--full] [arguments for pytest, such as -k crowd]
# --full adds the slow tests: more drivers, real applications, packaging and earlier releases.
set -euo pipefail
cd "$(dirname "$0")/.."

groups=(build test)
[[ " $* " != *" --full "* ]] || groups+=(full bench)
tools/setup.sh "${groups[@]}"
cmake -S . -B build -G Ninja -DBUILD_TESTING=ON -DCLCACHE_WERROR=ON
cmake --build build
build/tests/unit_tests
/usr/bin/python3 -m pytest -n "$(nproc)" tests/e2e "$@"
