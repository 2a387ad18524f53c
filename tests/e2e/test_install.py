"""An installed copy, moved elsewhere, does the main job."""
import pytest

from box import PROGRAMS, four, kernel, on
from drivers import BUILD, ROOT

CONSUMER = f"""cmake_minimum_required(VERSION 3.22)
project(consumer C)
find_package(clcache REQUIRED)
add_executable(app "{ROOT}/examples/one_call.c")
target_link_libraries(app PRIVATE clcache::clcache)
"""


@pytest.fixture
def prefix(box):
    box.call("cmake", "--install", BUILD, "--prefix", box.root / "first")
    return (box.root / "first").rename(box.root / "moved")


@on("pocl")
def test_run_and_its_worker(box, prefix):
    box.write("k.cl", kernel(1))
    command = (prefix / "bin/clcache", "run", "--wait", "--", PROGRAMS / "runner", "build=k.cl")
    runs = [box.call(*command) for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [(four(1), 1), (four(1), 0)]


@pytest.mark.parametrize("finder", ["cmake", "pkg-config"])
def test_a_project_finds_the_library(box, prefix, finder):
    if finder == "cmake":
        box.write("CMakeLists.txt", CONSUMER)
        box.call("cmake", "-G", "Ninja", ".", f"-DCMAKE_PREFIX_PATH={prefix}")
        box.call("cmake", "--build", ".")
    else:
        env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
        flags = box.call("pkg-config", "--cflags", "--libs", "clcache", env=env).out.split()
        box.call("cc", "-std=c99", ROOT / "examples/one_call.c", "-o", "app", *flags)
    runs = [box.call("./app", env={"LD_LIBRARY_PATH": prefix / "lib"}) for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [("1 4 9 16\n", 1), ("1 4 9 16\n", 0)]
