"""Adds to an installed clcache the libraries that it needs from a conda environment, and licences.

Usage: bundle.py ENVIRONMENT PREFIX. cmake/Bundle.cmake runs it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Set

PROGRAMS = ["bin/clcache", "lib/clcache/clcache-courier"]
# The packages whose code is compiled or linked into clcache's own files.
BUILT_IN = """cli11 gcc_impl_linux-64 nlohmann_json opencl-headers openssl tomlplusplus xxhash
    zstd""".split()


def needed_libraries(environment: Path, prefix: Path) -> Set[Path]:
    listing = subprocess.check_output(
        ["ldd", *(str(prefix / program) for program in PROGRAMS)],
        env={**os.environ, "LD_LIBRARY_PATH": str(environment / "lib")},
        text=True,
    )
    names = re.findall(r"^\t(\S+) => ", listing, re.M)
    return {path for name in names if (path := environment / "lib" / name).exists()}


def copy_library(library: Path, environment: Path, folder: Path) -> None:
    """OpenSSL and Kerberos look for settings and plug-ins under the environment's path, which on
    another machine anyone might own. As many slashes in its place make that the root folder."""
    path = bytes(environment)
    (folder / library.name).write_bytes(library.read_bytes().replace(path, b"/" * len(path)))


def copy_licences(libraries: Set[Path], environment: Path, folder: Path) -> None:
    files = {str(library.relative_to(environment)) for library in libraries}
    lines = ["clcache holds code from these conda-forge packages. Their licences are beside this file.", ""]
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name, info = package["name"], Path(package["extracted_package_dir"]) / "info"
        if name in BUILT_IN or files.intersection(package["files"]):
            texts = [path for path in info.glob("licenses/**/*") if path.is_file()]
            texts += [environment / f for f in package["files"] if f.startswith("share/licenses/")]
            for text in texts:
                (folder / name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(text, folder / name / text.name)
            home = json.loads((info / "about.json").read_text())["home"]
            lines.append(f"{name} {package['version']}: {package['license']}; from {home}")
    (folder / "README").write_text("\n".join(lines) + "\n")


def main(environment: Path, prefix: Path) -> None:
    libraries = needed_libraries(environment, prefix)
    folder = prefix / "lib/clcache/bundled"
    folder.mkdir(exist_ok=True)
    for library in libraries:
        copy_library(library, environment, folder)
    copy_licences(libraries, environment, prefix / "share/doc/clcache/licenses")


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
