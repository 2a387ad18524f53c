"""Usage: tidy_units.py OUTPUT BUILD... < SOURCES

Writes translation units that together cover each of the sources once, with their compile commands,
into the folder OUTPUT, and prints their paths. A source goes by the first build that has it.
"""
import json
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import List


def sources_in(unit: Path) -> List[Path]:
    """CMake's unity files name their sources by absolute paths."""
    included = re.findall(r'^#include "(/.*)"', unit.read_text(), re.MULTILINE)
    return [Path(name).resolve() for name in included or [unit]]


@cache
def flags_for(compiler: str) -> List[str]:
    """clang finds neither the target nor the headers of a GCC that is not Debian's."""
    target = subprocess.check_output([compiler, "-dumpmachine"], text=True).strip()
    listing = subprocess.run([compiler, "-xc++", "-E", "-v", "-"], input="", capture_output=True, text=True)
    folders = re.findall(r"^ (/\S+)$", listing.stderr, re.MULTILINE)
    # The C++ library's headers come before clang's own, and those of the C library after them.
    library = [f"-stdlib++-isystem{folder}" for folder in folders if "/c++" in folder]
    system = [f"-idirafter{folder}" for folder in folders if "/sysroot/" in folder]
    return ([f"--target={target}"] if "mingw" in target else []) + library + system


def main() -> None:
    output, *builds = (Path(name).resolve() for name in sys.argv[1:])
    left = {Path(name).resolve() for name in sys.stdin.read().splitlines()}
    chosen: List[object] = []
    units = []
    for build in builds:
        commands = json.loads((build / "compile_commands.json").read_text())
        for command in sorted(commands, key=lambda item: -len(sources_in(Path(item["file"])))):
            covered = [path for path in sources_in(Path(command["file"])) if path in left]
            if not covered:
                continue
            left -= set(covered)
            unit = covered[0]
            if len(covered) > 1:
                unit = output / f"unit{len(chosen)}{unit.suffix}"
                unit.write_text("".join(f'#include "{path}"  // NOLINT\n' for path in covered))
            words = shlex.split(command["command"].replace(command["file"], str(unit)))
            words = [word for word in words if word != "-fno-keep-inline-dllexport"]  # GCC's alone
            words += flags_for(words[0])
            chosen.append({"directory": command["directory"], "file": str(unit), "arguments": words})
            units.append(unit)
    (output / "compile_commands.json").write_text(json.dumps(chosen))
    print(*units, *sorted(left), sep="\n")


if __name__ == "__main__":
    main()
