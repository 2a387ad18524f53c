"""Usage: tidy_units.py BUILD OUTPUT < SOURCES

Prints translation units that together cover all the sources, and writes their compile commands
into the folder OUTPUT.
"""
import json
import re
import sys
from pathlib import Path
from typing import Set


def sources_in(unit: Path) -> Set[Path]:
    """CMake's unity files name their sources by absolute paths."""
    included = re.findall(r'^#include "(/.*)"', unit.read_text(), re.MULTILINE)
    return {Path(name).resolve() for name in included or [unit]}


def main() -> None:
    build, output = map(Path, sys.argv[1:])
    left = {Path(name).resolve() for name in sys.stdin.read().splitlines()}
    commands = json.loads((build / "compile_commands.json").read_text())
    chosen = []
    for command in sorted(commands, key=lambda item: -len(sources_in(Path(item["file"])))):
        if covered := left & sources_in(Path(command["file"])):
            left -= covered
            chosen.append(command)
    (output / "compile_commands.json").write_text(json.dumps(chosen))
    print(*(command["file"] for command in chosen), *sorted(left), sep="\n")


if __name__ == "__main__":
    main()
