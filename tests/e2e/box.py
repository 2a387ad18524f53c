"""A `Box` is a user's small world: a home, a cache, a working folder and one real driver."""
import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import wine
from drivers import BUILD, DEPS, DRIVERS, NEWEST_LOADER, kill_workers_of, workers_of

CLCACHE = BUILD / "bin/clcache"
PROGRAMS = BUILD / "tests"


def require(present, what):
    """What is absent is a visible skip, and in CI a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def require_root():
    if os.geteuid() != 0:
        pytest.skip("this test needs root")


def on(*names):
    """A name may go on with +nocache, for PoCL's own cache off, or +loader, for the newest."""
    return pytest.mark.parametrize("box", names, indirect=True)


def kernel(value, before=""):
    return f"{before}\nkernel void k(global int* out) {{ out[get_global_id(0)] = {value}; }}\n"


def four(value):
    return f"{value} {value} {value} {value}\n"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def unpacked(data):
    """The bytes, and the content of every zstd frame among them."""
    starts = [found.start() for found in re.finditer(rb"\x28\xb5\x2f\xfd", data)]
    frames = [data[at : at + int.from_bytes(data[at - 8 : at], "little")] for at in starts]
    # A job holds an entry, whose own frames are found only once the job is unpacked.
    runs = [subprocess.run(["zstd", "-dc"], input=frame, capture_output=True) for frame in frames]
    return data + b"".join(unpacked(run.stdout) for run in runs)


@dataclass
class Result:
    status: int
    out: str
    err: str
    seen: Counter  # by the layer underneath

    @property
    def compiles(self):
        return self.seen["build"] + self.seen["compile"] + self.seen["link"]


class Box:
    def __init__(self, root, driver):
        self.root, self.driver = root, driver
        self.work, self.cache = root / "work", root / "cache"
        self.spy_log = root / "spy.log"
        self.work.mkdir()
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(root / "home"),
            "CLCACHE_DIR": str(self.cache),
            "OPENCL_LAYERS": str(PROGRAMS / "libspy_layer.so"),
            "SPY_LOG": str(self.spy_log),
            **driver.environment(root / "vendors"),
            **{k: v for k, v in os.environ.items() if k.endswith("SAN_OPTIONS")},
        }
        self.is_windows = driver.name == "wine"
        if self.is_windows:
            spy = wine.windows_file(PROGRAMS / "libspy_layer.so", BUILD)
            self.env["OPENCL_LAYERS"] = wine.windows_path(spy)
        if driver.name == "nvidia":
            self.env["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")

    def status_after(self, signal):
        """How a test program ends that is told to die of that signal."""
        return signal if self.is_windows else -signal

    def kernel(self, value, before=""):
        """Where no kernel runs, the test programs show its required work-group size instead."""
        size = f"\n__attribute__((reqd_work_group_size({value}, 1, 1)))"
        return kernel(value, before + ("" if self.driver.runs_kernels else size))

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def start(self, *command, env=None, **more):
        variables = {k: str(v) for k, v in {**self.env, **(env or {})}.items() if v is not None}
        pipe = subprocess.PIPE
        settings = {"cwd": self.work, "stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe}
        words = [str(word) for word in command]
        if any(Path(words[0]).is_relative_to(folder) for folder in (BUILD, DEPS)):
            words = self.driver.command(words)
        return subprocess.Popen(
            words, env=variables, errors="replace", encoding="utf-8", **{**settings, **more}
        )

    def seen(self):
        return Counter(self.spy_log.read_text().split() if self.spy_log.exists() else [])

    def call(self, *command, status=0, **more):
        before = self.seen()
        process = self.start(*command, **more)
        try:
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
        assert status is None or process.returncode == status, f"{command}:\n{out[-300:]}\n{err}"
        return Result(process.returncode, out, err, self.seen() - before)

    def cli(self, *words, **more):
        return self.call(CLCACHE, *words, **more)

    def json(self, *words, **more):
        return json.loads(self.cli(*words, "--json", **more).out)

    def run_pending(self, **more):
        """Finishes background work."""
        assert self.cli("warm", "--pending", **more).err == ""

    @staticmethod
    def command(way, program="runner"):
        """`way` is plain (no cache), layer, one_call or dropin."""
        if way in ("one_call", "dropin"):
            return [PROGRAMS / f"{program}_{way}"]
        return ([CLCACHE, "run", "--quiet", "--"] if way == "layer" else []) + [PROGRAMS / program]

    def run(self, *steps, way="layer", run_pending=True, **more):
        result = self.call(*self.command(way), *steps, **more)
        if run_pending and self.driver.name.startswith(("pocl", "nvidia")):
            self.run_pending(**{key: more[key] for key in ["env"] if key in more})
        return result

    def expect(self, *steps, value, compiles, **more):
        """Runs the steps, then builds k.cl."""
        result = self.run(*steps, "build=k.cl", **more)
        assert (result.out, result.compiles) == (four(value), compiles), result.err
        return result

    def compiles_at_launch(self, *steps, way="layer"):
        """PoCL logs each time that it generates a work-group function."""
        self.empty_driver_cache()
        result = self.run(*steps, way=way, env={"POCL_DEBUG": "llvm,general"})
        assert result.compiles == 0
        return result.err.count("Generating an object file")

    def files(self, pattern="*"):
        return sorted(path for path in self.cache.rglob(pattern) if path.is_file())

    def entries(self):
        return [
            path for path in self.files() if path.parts[-3] == "entries" and len(path.name) == 64
        ]

    def empty_driver_cache(self):
        shutil.rmtree(self.root / "home", ignore_errors=True)

    def workers(self):
        return workers_of(self.root)

    def wait_for_workers_to_end(self):
        """One may hold its lease for a moment after others have done its jobs."""
        wait_until(lambda: not self.workers())

    def kill_workers(self):
        kill_workers_of(self.root)


@pytest.fixture
def box(request, tmp_path):
    """Oclgrind unless `on` names others: it starts fastest, and is always there."""
    name, _, variant = getattr(request, "param", "oclgrind").partition("+")
    driver = DRIVERS[name]
    if driver.name == "nvidia" and not driver.library:
        pytest.skip("there is no NVIDIA GPU")
    require(driver.library, f"the {driver.name} driver")
    if driver.usr:
        require(not subprocess.call([*driver.wrapper(), "true"]), "support for mount namespaces")
    made = Box(tmp_path, driver)
    if variant == "nocache":
        made.env["POCL_KERNEL_CACHE"] = 0
    if variant == "loader":
        require(NEWEST_LOADER, "the newest ocl-icd")
        made.env["LD_LIBRARY_PATH"] = Path(NEWEST_LOADER).parent
    yield made
    made.kill_workers()


@pytest.fixture
def container(box):
    """The words that run a command in namespaces of its own."""
    require_root()
    words = ["unshare", "--pid", "--fork", "--mount-proc"]
    if box.call(*words, "true", status=None).status:
        pytest.skip("PID namespaces are not allowed here")
    return words
