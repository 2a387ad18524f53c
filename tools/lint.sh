#!/usr/bin/env bash
# Checks the form of all code. It needs the build folder that tools/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
/usr/bin/python3 -m flake8
git ls-files -z 'tools/*.py' 'python/*.py' 'examples/*.py' | xargs -0 /usr/bin/python3 -m mypy

# Some files are compiled several ways; checking one way is enough.
mkdir -p build/tidy
/usr/bin/python3 -c '
import json, sys
json.dump(list({item["file"]: item for item in reversed(json.load(sys.stdin))}.values()), sys.stdout)
' <build/compile_commands.json >build/tidy/compile_commands.json
git ls-files -z '*.c' '*.cpp' |
    xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build/tidy --quiet --extra-arg=-Wno-unknown-warning-option \
        2> >(grep -v 'warnings\? generated' >&2)
echo "The code is in good form."
