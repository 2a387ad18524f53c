"""Builds through pip, with shared libraries, for AArch64 in QEMU, and without the shim."""

import json
from pathlib import Path

import pytest

from box import PROGRAMS, four, kernel, on, require
from drivers import BUILD, DEPS, QUICK_BUILD, ROOT, VERSION, first, mounted
from test_install import git_url

pytestmark = pytest.mark.extra

PRODUCT = ["clcache", "clcache_static", "clcache_cli"]
CROSS_TOOLS = DEPS / "aarch64/bin"
ARM_USR = DEPS / "debian13-arm/usr"
WITH_ARM = mounted({"/usr": ARM_USR})


def cross_build(box, *settings, targets):
    """Returns the build folder, and installs into `prefix`."""
    require(CROSS_TOOLS.exists() and ARM_USR.exists(), "the cross-compiler for AArch64")
    folder, cmake = BUILD / "aarch64", [*WITH_ARM, CROSS_TOOLS / "cmake"]
    debian = "--sysroot=/ -idirafter /usr/include/aarch64-linux-gnu -B/usr/lib/aarch64-linux-gnu"
    tools = {
        "CC": f"{CROSS_TOOLS}/aarch64-conda-linux-gnu-gcc {debian}",
        "CXX": f"{CROSS_TOOLS}/aarch64-conda-linux-gnu-g++ {debian}",
        "LDFLAGS": "-Wl,-rpath-link,/usr/lib/aarch64-linux-gnu -static-libstdc++",
        "PKG_CONFIG": "aarch64-linux-gnu-pkg-config",
    }
    settings += ("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64", *QUICK_BUILD)
    box.call(*cmake, "-G", "Ninja", "-S", ROOT, "-B", folder, *settings, env=tools)
    box.call(*cmake, "--build", folder, "--target", *PRODUCT, *targets)
    box.call(*cmake, "--install", folder, "--prefix", "prefix")
    return folder


def loader_that_ignores_layers(box, libraries):
    """This is the ocl-icd in `libraries` with another name for its variable. Returns its folder."""
    content = (libraries / "libOpenCL.so.1").read_bytes().replace(b"OPENCL_LAYERS", b"IGNORE_LAYERS")
    return box.write("loader/libOpenCL.so.1", content).parent


@on("pocl")
def test_pip_from_a_git_url_with_no_static_archives(box):
    not_found = ["-DCLCACHE_CRYPTO_ARCHIVE=OFF", "-DCLCACHE_ZSTD_ARCHIVE=OFF"]
    settings = {
        "build-dir": box.root / "build",
        "cmake.args": ";".join([*QUICK_BUILD, *not_found, "-DBUILD_TESTING=ON"]),
        "build.targets": ";".join([*PRODUCT, "unit_tests"]),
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
    tests = cross_build(box, "-DCLCACHE_SHARED_DEPENDENCIES=ON", targets=programs) / "tests"
    needed = box.call("readelf", "--dynamic", "prefix/lib/libclcache_layer.so").out
    assert "[libcrypto.so.3]" in needed and "[libzstd.so.1]" in needed
    qemu = [*WITH_ARM, "qemu-aarch64"]
    too_slow = "--source-file-exclude=*scan_property_test.cpp"  # it takes minutes in QEMU
    assert "Status: SUCCESS" in box.call(*qemu, tests / "unit_tests", too_slow).out

    box.write("k.cl", kernel(1))
    box.env.update(
        OCL_ICD_VENDORS=box.write("mesa/rusticl.icd", "libRusticlOpenCL.so.1\n").parent,
        RUSTICL_ENABLE="llvmpipe",
        OPENCL_LAYERS=tests / "libspy_layer.so",
        LD_LIBRARY_PATH=loader_that_ignores_layers(box, ARM_USR / "lib/aarch64-linux-gnu"),
    )
    runner = ["qemu-aarch64", tests / "runner", "build=k.cl"]
    audited = box.call(*qemu, "prefix/bin/clcache", "run", *runner)
    variables = json.loads(box.call(*qemu, "prefix/bin/clcache", "env", "--json").out)
    in_path = box.call(*WITH_ARM, *runner, env=variables)
    assert (audited.out, audited.compiles) == (four(1), 1)
    assert (in_path.out, in_path.compiles, in_path.seen["load"]) == (four(1), 0, 1)


def test_a_build_without_the_shim_says_what_it_cannot_do(box):
    folder = BUILD / "no_shim"
    flags = {"CFLAGS": "-DCLCACHE_NO_SHIM", "CXXFLAGS": "-DCLCACHE_NO_SHIM"}
    box.call("cmake", "-GNinja", "-S", ROOT, "-B", folder, "-DBUILD_TESTING=OFF", *QUICK_BUILD, env=flags)
    box.call("cmake", "--build", folder)
    box.call("cmake", "--install", folder, "--prefix", "prefix")
    assert [path.name for path in (box.work / "prefix/lib/clcache").iterdir()] == ["clcache-courier"]
    clcache = ["prefix/bin/clcache"]
    variables = box.call(*clcache, "run", "env").out
    assert "libclcache_layer.so" in variables and "LD_AUDIT" not in variables
    libraries = Path(first("/usr/lib/*/libOpenCL.so.1")).parent
    env = {"LD_LIBRARY_PATH": loader_that_ignores_layers(box, libraries)}
    report = box.call(*clcache, "doctor", env=env, status=1).out
    assert "ignores layers: use a loader that runs them" in report
