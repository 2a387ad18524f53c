"""Builds for other processors, by Debian 14's compilers and run by QEMU, and with shared libraries."""

import json

import pytest

from box import PROGRAMS, four, kernel, on, require
from drivers import BUILD, DEPS, QUICK_BUILD, ROOT, VERSION, mounted
from test_install import git_url

pytestmark = pytest.mark.extra

CMAKE = DEPS / "cmake/bin/cmake"
DEBIAN14_TOOLS = DEPS / "debian14-build"
DEBIAN14 = mounted({"/usr": DEBIAN14_TOOLS / "usr"})


@pytest.fixture(autouse=True)
def compilers():
    require((DEBIAN14_TOOLS / "complete").exists(), "the compilers from Debian 14")


def cross_build(box, processor, *settings, targets=()):
    """Returns the build folder, and installs into `prefix`."""
    folder, triple = BUILD / processor, f"{processor}-linux-gnu"
    tools = {"CC": f"{triple}-gcc", "CXX": f"{triple}-g++", "PKG_CONFIG": f"{triple}-pkg-config"}
    settings += ("-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={processor}", *QUICK_BUILD)
    box.call(*DEBIAN14, CMAKE, "-G", "Ninja", "-S", ROOT, "-B", folder, *settings, env=tools)
    box.call(*DEBIAN14, "ninja", "-C", folder, "clcache", "clcache_static", "clcache_cli", *targets)
    box.call(*DEBIAN14, CMAKE, "--install", folder, "--prefix", "prefix")
    return folder


def loader_that_ignores_layers(box, processor):
    """This is ocl-icd with another name for its variable. Returns its folder."""
    loader = DEBIAN14_TOOLS / f"usr/lib/{processor}-linux-gnu/libOpenCL.so.1"
    content = loader.read_bytes().replace(b"OPENCL_LAYERS", b"IGNORE_LAYERS")
    return box.write("loader/libOpenCL.so.1", content).parent


@on("pocl")
def test_pip_from_a_git_url_with_no_static_archives(box):
    not_found = ["-DCLCACHE_CRYPTO_ARCHIVE=OFF", "-DCLCACHE_ZSTD_ARCHIVE=OFF"]
    settings = {
        "build-dir": box.root / "build",
        "cmake.args": ";".join([*QUICK_BUILD, *not_found, "-DBUILD_TESTING=ON"]),
        "build.targets": "clcache;clcache_static;clcache_cli;unit_tests",
    }
    pip = ["python3", "-m", "pip", "install", "--no-index", "--find-links", DEPS / "wheels"]
    pip += [f"--config-settings={name}={value}" for name, value in settings.items()]
    box.env.update(PYTHONPATH=box.root / "site")
    box.call(*pip, "--target", box.root / "site", f"git+{git_url(box)}")
    assert VERSION in box.call(box.root / "site/bin/clcache", "--version").out
    assert "Status: SUCCESS" in box.call(box.root / "build/tests/unit_tests").out

    prefix = box.root / "site/clcache"
    needed = box.call("readelf", "--dynamic", prefix / "lib/libclcache_layer.so").out
    assert "[libcrypto.so.3]" in needed and "[libzstd.so.1]" in needed
    box.write("k.cl", kernel(1))
    command = [prefix / "bin/clcache", "run", "--wait", PROGRAMS / "runner"]
    runs = [box.call(*command, "build=k.cl") for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [(four(1), 1), (four(1), 0)]

    (prefix / "lib/libclcache.so").unlink()
    link = "gcc $0 -o app $(pkg-config --static --cflags --libs clcache)"
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    box.call("sh", "-c", link, ROOT / "examples/one_call.c", env=env)
    assert box.call("./app").out == "1 4 9 16\n"


def test_aarch64(box):
    """This is also the build that asks for shared libraries although the archives are there."""
    programs = ["unit_tests", "runner", "spy_layer"]
    tests = cross_build(box, "aarch64", "-DCLCACHE_SHARED_DEPENDENCIES=ON", targets=programs) / "tests"
    needed = box.call("readelf", "--dynamic", "prefix/lib/libclcache_layer.so").out
    assert "[libcrypto.so.3]" in needed and "[libzstd.so.1]" in needed
    qemu = [*DEBIAN14, "qemu-aarch64"]
    too_slow = "--source-file-exclude=*scan_property_test.cpp"  # it takes minutes in QEMU
    assert "Status: SUCCESS" in box.call(*qemu, tests / "unit_tests", too_slow).out

    box.write("k.cl", kernel(1))
    box.env.update(
        OCL_ICD_VENDORS=box.write("mesa/rusticl.icd", "libRusticlOpenCL.so.1\n").parent,
        RUSTICL_ENABLE="llvmpipe",
        OPENCL_LAYERS=tests / "libspy_layer.so",
        LD_LIBRARY_PATH=loader_that_ignores_layers(box, "aarch64"),
    )
    runner = ["qemu-aarch64", tests / "runner", "build=k.cl"]
    audited = box.call(*qemu, "prefix/bin/clcache", "run", *runner)
    variables = json.loads(box.call(*qemu, "prefix/bin/clcache", "env", "--json").out)
    in_path = box.call(*DEBIAN14, *runner, env=variables)
    assert (audited.out, audited.compiles) == (four(1), 1)
    assert (in_path.out, in_path.compiles, in_path.seen["load"]) == (four(1), 0, 1)


def test_riscv_builds_without_the_shim(box):
    cross_build(box, "riscv64", "-DBUILD_TESTING=OFF")
    assert [path.name for path in (box.work / "prefix/lib/clcache").iterdir()] == ["clcache-courier"]
    clcache = [*DEBIAN14, "qemu-riscv64", "prefix/bin/clcache"]
    variables = box.call(*clcache, "run", "env").out
    assert "libclcache_layer.so" in variables and "LD_AUDIT" not in variables
    env = {"LD_LIBRARY_PATH": loader_that_ignores_layers(box, "riscv64")}
    report = box.call(*clcache, "doctor", env=env, status=1).out
    assert "ignores layers: use a loader that runs them" in report
