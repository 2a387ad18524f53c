#!/usr/bin/env bash
# Installs what is missing, builds with warnings as errors, and runs the tests.
# Usage: tools/test.sh [--full | --ports] [arguments for pytest, such as -k crowd]
# --full adds the slow tests: more drivers, real applications, packaging and earlier releases.
# --ports runs other tests, which CI has no time for: builds with GCC 14, and for AArch64 and RISC-V.
set -euo pipefail
cd "$(dirname "$0")/.."

groups=(build test)
full=false
[[ " $* " != *" --full "* ]] || full=true
! $full || groups+=(full bench package)
[[ " $* " != *" --ports "* ]] || groups+=(full ports)
tools/setup.sh "${groups[@]}"
cmake -S . -B build -G Ninja -DBUILD_TESTING=ON -DCLCACHE_WERROR=ON
cmake --build build
build/tests/unit_tests
if $full && [ -e .deps/glibc228/complete ]; then tools/package.sh linux; fi
/usr/bin/python3 -m pytest -n "$(nproc)" tests/e2e "$@"
