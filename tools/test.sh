#!/usr/bin/env bash
# Installs what is missing, builds with warnings as errors, and runs the tests.
# Usage: tools/test.sh [--full | --extra] [arguments for pytest, such as -k crowd]
# --full adds the slow tests: more drivers, Windows under Wine, real applications, packaging and earlier releases.
# --extra runs other tests, which CI has no time for: pip, AArch64, and more variants of PoCL and Wine.
set -euo pipefail
cd "$(dirname "$0")/.."

groups=(build test)
full=false
[[ " $* " != *" --full "* ]] || full=true
! $full || groups+=(full bench package windows wine)
[[ " $* " != *" --extra "* ]] || groups+=(full package ports windows wine)
tools/setup.sh "${groups[@]}"
cmake -S . -B build -G Ninja -DBUILD_TESTING=ON -DCLCACHE_WERROR=ON
cmake --build build
build/tests/unit_tests
if [[ " ${groups[*]} " = *" windows "* && -e .deps/windows/complete ]]; then
    cmake -S . -B build/windows -G Ninja --toolchain cmake/MinGW.cmake -DBUILD_TESTING=ON -DCLCACHE_WERROR=ON
    tools/package.sh windows
fi
if $full && [ -e .deps/glibc228/complete ]; then tools/package.sh linux; fi
/usr/bin/python3 -m pytest -n "$(nproc)" tests/e2e "$@"
