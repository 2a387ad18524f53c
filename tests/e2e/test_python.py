"""`clcache.enable()`, with this build laid out as in the wheel."""

import shutil
import signal
from pathlib import Path

import pytest

from box import PROGRAMS, four, kernel, require
from drivers import BUILD, DEPS, NVIDIA_LOADER, PYTHON, ROOT
from test_session import example

pytestmark = pytest.mark.full

ENABLE = "import clcache; clcache.enable()"
PYOPENCL = f"exec(open({str(ROOT / 'tests/apps/squares.py')!r}).read())"
SQUARES = "1 4 9 16\n"
# It builds another program through the system's loader.
OTHER_LOADER = """
from ctypes import CDLL, byref, c_char_p, c_void_p
cl, platform, device = CDLL("libOpenCL.so.1"), c_void_p(), c_void_p()
cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = c_void_p
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, 1, 1, byref(device), None)
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
source = c_char_p(b"kernel void e() {}")
program = c_void_p(cl.clCreateProgramWithSource(context, 1, byref(source), None, None))
assert cl.clBuildProgram(program, 0, None, b"", None, None) == 0
"""
LOADERS = pytest.mark.parametrize("site", ["ocl-icd", "nvidia-loader"], indirect=True)


@pytest.fixture
def site(request, box):
    package = box.root / "site packages/clcache"
    shutil.copytree(ROOT / "python/clcache", package)
    box.call("cmake", "--install", BUILD, "--prefix", package)
    box.env.update(PYTHONPATH=package.parent, PYOPENCL_NO_CACHE=1)
    if getattr(request, "param", "ocl-icd") == "nvidia-loader":
        require(NVIDIA_LOADER, "NVIDIA's loader")
        box.env["LD_LIBRARY_PATH"] = Path(NVIDIA_LOADER).parent
    return box


def run_twice(box, *lines, python=PYTHON):
    runs = [box.call(python, "-c", "\n".join(lines)) for _ in range(2)]
    stats = box.json("stats")
    return [(run.out, run.err) for run in runs], stats["misses"], stats["hits"]


@LOADERS
@pytest.mark.parametrize("times", [1, 2])
def test_enable_turns_it_on(site, times):
    assert run_twice(site, times * example("A Python script or notebook"), PYOPENCL) == (
        2 * [(SQUARES, "")],
        1,
        1,
    )


def test_after_an_import_that_has_not_used_the_loader_yet(site):
    assert run_twice(site, "import pyopencl", ENABLE, PYOPENCL) == (2 * [(SQUARES, "")], 1, 1)


@LOADERS
def test_a_notebook_may_run_its_first_cell_again(site):
    assert run_twice(site, ENABLE, PYOPENCL, ENABLE) == (2 * [(SQUARES, "")], 1, 1)


@LOADERS
def test_child_processes_are_cached_too(site):
    site.write("k.cl", kernel(1))
    child = f"import os, subprocess; subprocess.run(['{PROGRAMS}/runner', 'build=k.cl'], env=os.environ)"
    assert run_twice(site, ENABLE, child) == (2 * [(four(1), "")], 1, 1)


@pytest.mark.parametrize(
    "site, before",
    [("ocl-icd", PYOPENCL), ("nvidia-loader", PYOPENCL), ("nvidia-loader", "import pyopencl")],
    indirect=["site"],
    ids=["used", "nvidia-used", "nvidia-loaded"],
)
def test_called_too_late_it_says_so_and_the_script_goes_on(site, before):
    run = site.call(PYTHON, "-c", "\n".join([before, ENABLE, PYOPENCL]))
    assert "<string>:2: RuntimeWarning: clcache.enable() came too late" in run.err
    assert run.out.endswith(SQUARES) and not site.entries()


def test_with_a_file_missing_it_says_so_and_the_script_goes_on(site):
    (site.env["PYTHONPATH"] / "clcache/lib/libclcache_layer.so").unlink()
    run = site.call(PYTHON, "-c", f"{ENABLE}; {PYOPENCL}")
    assert run.out == SQUARES and "libclcache_layer.so is missing" in run.err


@LOADERS
@pytest.mark.parametrize("order", [1, -1])
def test_a_wheels_own_loader_beside_the_systems(site, order):
    require((DEPS / "pypi/complete").exists(), "the applications from PyPI")
    two_loaders = (
        "assert len({line.split()[-1] for line in open('/proc/self/maps') if 'libOpenCL' in line}) > 1"
    )
    lines = [ENABLE, *[PYOPENCL, OTHER_LOADER][::order], two_loaders]
    assert run_twice(site, *lines, python=DEPS / "pypi/bin/python") == (2 * [(SQUARES, "")], 2, 2)


def test_the_command_does_not_pass_on_the_signals_that_python_ignores(site):
    run = site.call(PYTHON, "-m", "clcache", "run", "-q", "sh", "-c", "kill -PIPE $$", status=None)
    assert run.status == -signal.SIGPIPE
