#!/usr/bin/env bash
# Checks the form of all code. It needs the build folder that tools/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh lint windows
git ls-files -z '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
git ls-files -z '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
/usr/bin/python3 -m flake8
git ls-files -z 'tools/*.py' 'python/*.py' 'examples/*.py' | xargs -0 /usr/bin/python3 -m mypy

# A unity build's file includes many of ours, which saves clang-tidy as much time as the compiler.
# Some files are compiled several ways, of which one is enough, and some are not in this build.
cmake -S . -B build/windows -G Ninja --toolchain cmake/MinGW.cmake -Wno-unused-cli -DBUILD_TESTING=ON -DCLCACHE_WERROR=ON >/dev/null
mkdir -p build/tidy
git ls-files '*.c' '*.cpp' | /usr/bin/python3 tools/tidy_units.py build/tidy build build/windows |
    xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 -p build/tidy --config-file=.clang-tidy --quiet \
        --extra-arg={-Qunused-arguments,-Wno-{unknown-warning-option,#warnings,c2y-extensions}} 2> >(grep -v 'warnings\? generated' >&2)
echo "The code is in good form."
