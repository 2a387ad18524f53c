"""Runs the Windows build under Wine, on Intel's CPU runtime for Windows and its Khronos loader.

As a script, it makes the Wine prefix. `tools/setup.sh wine` does that.
"""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path
from typing import Dict, List

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".deps/wine"
PREFIX, RUNTIME = FOLDER / "prefix", FOLDER / "runtime"
WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"
VENDORS = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def windows_file(path: Path, build: Path) -> Path:
    """The Windows build's counterpart of a program or library in the Linux build."""
    twin = build / "windows" / path.relative_to(build)
    if path.suffix == ".so":
        return twin.with_suffix(".dll")
    return twin if path.suffix else twin.with_suffix(".exe")


def command(words: List[str], build: Path) -> List[str]:
    """Runs the Windows counterparts of the programs in a command."""
    programs = [Path(word) for word in words if Path(word).is_relative_to(build)]
    twins = {str(path): windows_path(windows_file(path, build)) for path in programs}
    return [WINE, *(twins.get(word, word) for word in words)]


def environment(prefix: Path, *folders: Path) -> Dict[str, str]:
    """The folders are put on PATH."""
    return {
        "WINEPREFIX": str(prefix),
        "WINEPATH": ";".join(windows_path(folder) for folder in (RUNTIME, *folders)),
        "WINEDEBUG": "-all",
        # Wine's own loader runs no layers, and the rest would look for a screen or a download.
        "WINEDLLOVERRIDES": "opencl=n;dxgi,mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
        "LC_ALL": "C.UTF-8",
    }


def run(prefix: Path, *words: str) -> int:
    """Wine's services outlive the first program, so they must not inherit a pipe."""
    nowhere = subprocess.DEVNULL
    variables = {**os.environ, **environment(prefix)}
    return subprocess.call(words, env=variables, stdin=nowhere, stdout=nowhere, stderr=nowhere)


def start(prefix: Path) -> None:
    """Starts the prefix's server, which ends by itself when it has been idle for a while."""
    with open(prefix / "starting", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if run(prefix, SERVER, "-p30") == 0:
            run(prefix, WINE, "wineboot")
        run(prefix, WINE, "cmd", "/c", "exit")


def copy_prefix(to: Path) -> None:
    """One with a registry and a user's folders of its own."""
    shared = shutil.ignore_patterns("windows")
    shutil.copytree(PREFIX, to, symlinks=True, ignore=shared)
    (to / "drive_c/windows").symlink_to(PREFIX / "drive_c/windows")


def make_prefix() -> None:
    # Wine's processes all count as elevated. The second "driver" makes the loader think otherwise.
    drivers = [windows_path(RUNTIME / "intelocl64.dll"), "libordinary_user.dll"]
    steps = [["wineboot", "--init"]]
    steps += [["reg", "add", VENDORS, "/v", name, "/t", "REG_DWORD", "/d", "0"] for name in drivers]
    for step in steps:
        if run(PREFIX, WINE, *step) != 0:
            raise SystemExit(f"wine {' '.join(step)} failed")
    run(PREFIX, SERVER, "--wait")
    # That is where drivers install the loader.
    shutil.move(RUNTIME / "OpenCL.dll", PREFIX / "drive_c/windows/system32/opencl.dll")


if __name__ == "__main__":
    make_prefix()
