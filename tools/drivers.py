"""The real drivers, loaders and applications that the tests and the benchmark run on."""
import contextlib
import glob
import os
import re
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, List, Optional

import wine

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CLCACHE_BUILD", ROOT / "build"))
DEPS = ROOT / ".deps"
VERSION = re.findall(r"project\(clcache VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
TARBALL = ROOT / f"dist/clcache-{VERSION}-linux-x86_64.tar.gz"
# Where the default GCC keeps its libraries, which Clang would not find if it is not Debian's.
GCC_FOLDER = Path(subprocess.getoutput("g++ -print-libgcc-file-name")).parent
# The arguments for CMake with which the tests make further builds.
QUICK_BUILD = ["-DCMAKE_BUILD_TYPE=None", "-DCLCACHE_WERROR=ON"]


@dataclass
class Driver:
    name: str
    library: Optional[str]
    variables: Dict[str, str] = field(default_factory=dict)
    # For C++ programs that would load the system's older libstdc++ before the driver.
    preload: str = ""
    # The /usr of another Debian release, which the driver needs in place of the system's.
    usr: Optional[Path] = None
    # Without their GPUs, drivers compile, link, load and answer queries, but run no kernel.
    runs_kernels: bool = True

    @property
    def has_cache(self) -> bool:
        return self.name not in ("intel", "oclgrind", "amd", "intel-gpu", "wine")

    def environment(self, vendors: Path) -> Dict[str, str]:
        """A folder with one .icd file selects the driver in every loader."""
        if self.name == "wine":
            wine.start(wine.PREFIX)
            return wine.environment(wine.PREFIX, BUILD / "windows/bin", BUILD / "windows/tests")
        vendors.mkdir(exist_ok=True)
        (vendors / "driver.icd").write_text(f"{self.library}\n")
        return {"OCL_ICD_VENDORS": f"{vendors}/", **self.variables}

    def wrapper(self) -> List[str]:
        """The words that run a command where the driver can be loaded."""
        return mounted({"/usr": self.usr}) if self.usr else []

    def command(self, words: List[str]) -> List[str]:
        """The same, with the command. Under Wine, it runs the Windows build's programs."""
        return wine.command(words, BUILD) if self.name == "wine" else self.wrapper() + words


def mounted(sources: Dict[str, Path]) -> List[str]:
    """The words that run a command which sees each source in the place of its key."""
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    mounts = [shlex.join(["mount", "--bind", str(path), place]) for place, path in sources.items()]
    return [*unshare, "sh", "-c", " && ".join([*mounts, 'exec "$@"']), "sh"]


def first(pattern: object) -> Optional[str]:
    return min(glob.glob(str(pattern)), default=None)


def from_debian13(name: str, root: str, library: str, runs_kernels: bool = True) -> Driver:
    present = (DEPS / root / "complete").exists()
    variables = {"RUSTICL_ENABLE": "llvmpipe"} if name.startswith("rusticl") else {}
    return Driver(
        name, library if present else None, variables, "", DEPS / root / "usr", runs_kernels
    )


DRIVERS = {
    driver.name: driver
    for driver in [
        Driver(
            "intel",
            first(DEPS / "intel/lib/intel-ocl-cpu/libintelocl.so"),
            preload=f"{DEPS}/intel/lib/libstdc++.so.6:{DEPS}/intel/lib/libtbb.so.12",
        ),
        Driver("pocl", first("/usr/lib/*/libpocl.so.2")),
        Driver(
            "pocl7",
            first(DEPS / "pocl7/lib/libpocl.so"),
            preload=f"{DEPS}/pocl7/lib/libstdc++.so.6",
        ),
        Driver(
            "rusticl", first("/usr/lib/*/libRusticlOpenCL.so.1"), {"RUSTICL_ENABLE": "llvmpipe"}
        ),
        Driver("oclgrind", first("/usr/lib/oclgrind/*-icd.so") or first(DEPS / "oclgrind/*-icd.so")),
        from_debian13("rusticl25", "debian13", "libRusticlOpenCL.so.1"),
        from_debian13("pocl6", "debian13", "libpocl.so.2"),
        from_debian13("amd", "debian13-rocm", "libamdocl64.so", runs_kernels=False),
        Driver(
            "intel-gpu",
            first("/usr/lib/*/intel-opencl/libigdrcl.so"),
            {"LD_PRELOAD": str(BUILD / "tests/libno_gpu.so")},
            runs_kernels=False,
        ),
        Driver("wine", first(BUILD / "windows/bin/clcache.exe") and first(wine.FOLDER / "complete")),
        Driver("nvidia", "libnvidia-opencl.so.1" if os.path.exists("/dev/nvidiactl") else None),
    ]
}

# Debian 12's PoCL takes SPIR, and refuses quotes in an option. Debian 13's does neither.
HAS_POCL3 = bool(first("/usr/lib/*/libpocl.so.2.10.*"))
NEWEST_LOADER = first(DEPS / "ocl-icd/lib/libOpenCL.so.1")
NVIDIA_LOADER = first(DEPS / "nvidia-loader/targets/*/lib/libOpenCL.so.1") or first(
    "/usr/local/cuda/lib64/libOpenCL.so.1"
)

PYTHON = Path("/usr/bin/python3")  # the system's, which has Debian's packages
APPLICATIONS: Dict[str, List[Path]] = {
    "OpenMM": [PYTHON, ROOT / "tests/apps/water_box.py"],
    "CLBlast": [BUILD / "tests/blas"],
    "PyOpenCL": [PYTHON, ROOT / "examples/arrays.py"],
    "ViennaCL": [BUILD / "tests/vienna"],
}


def workers_of(folder: Path) -> List[int]:
    """The background processes that serve a cache somewhere under this folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if b"--background" in (process / "cmdline").read_bytes():
                if f"CLCACHE_DIR={folder}/".encode() in (process / "environ").read_bytes():
                    found.append(int(process.name))
    return found


def kill_workers_of(folder: Path) -> None:
    while workers := workers_of(folder):
        for worker in workers:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        time.sleep(0.01)
