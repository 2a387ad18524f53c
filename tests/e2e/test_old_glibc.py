"""The tarball on a real glibc 2.28, with Intel's runtime and none of this system's libraries."""

import fcntl
import shutil
from pathlib import Path

import pytest

from box import four, kernel, on, require
from drivers import BUILD, DEPS, NEWEST_LOADER, NVIDIA_LOADER, QUICK_BUILD, ROOT, TARBALL, mounted
from fleet import KINDS, over

pytestmark = [pytest.mark.full, on("intel")]

TOOLCHAIN = DEPS / "glibc228"
PROGRAMS = BUILD / "glibc228/tests"
LOADERS = pytest.mark.parametrize("loader", [NEWEST_LOADER, NVIDIA_LOADER], ids=["ocl-icd", "nvidia"])


class OldSystem:
    """Its /lib64 is glibc 2.28, and its /etc is empty, so the dynamic linker looks nowhere else."""

    def __init__(self, box):
        self.etc, self.prefix = box.root / "etc", box.root / "prefix"
        self.clcache = self.prefix / "bin/clcache"
        for folder in (self.etc, self.prefix):
            folder.mkdir()
        box.call("tar", "-xf", TARBALL, "--strip-components=1", "-C", self.prefix)

    def call(self, box, *command, loader=NEWEST_LOADER, env=None, **more):
        require(loader, "that loader")
        folder = box.root / "loader"
        folder.mkdir(exist_ok=True)
        shutil.copy(loader, folder)
        glibc = TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot/lib64"
        ours = {"LD_LIBRARY_PATH": folder, "OPENCL_LAYERS": PROGRAMS / "libspy_layer.so"}
        wrapper = mounted({"/etc": self.etc, "/lib64": glibc})
        return box.call(*wrapper, *command, env={**ours, **(env or {})}, **more)

    def run(self, box, **more):
        """Builds k.cl, and returns how often the compiler ran."""
        result = self.call(box, self.clcache, "run", "--wait", PROGRAMS / "runner", "build=k.cl", **more)
        assert result.out == four(1), result.err
        return result.compiles


@pytest.fixture
def old(box):
    require(TARBALL.exists(), "the output of tools/package.sh")
    settings = [*QUICK_BUILD, "--toolchain", ROOT / "cmake/Glibc228.cmake"]
    with (BUILD / "glibc228.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (PROGRAMS.parent / "build.ninja").exists():
            box.call("cmake", "-G", "Ninja", *settings, "-S", ROOT, "-B", PROGRAMS.parent)
        box.call("ninja", "-C", PROGRAMS.parent, "unit_tests", "runner", "spy_layer")
    box.write("k.cl", kernel(1))
    return OldSystem(box)


def test_the_unit_tests(box, old):
    assert (
        old.call(box, TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot/usr/bin/getconf", "GNU_LIBC_VERSION").out
        == "glibc 2.28\n"
    )
    assert "Status: SUCCESS" in old.call(box, PROGRAMS / "unit_tests").out


@LOADERS
def test_the_command_line_hits(box, old, loader):
    assert [old.run(box, loader=loader) for _ in range(2)] == [1, 0]
    report = old.call(box, old.clcache, "doctor", loader=loader).out
    assert "cannot audit a program safely" in report and "and a hit" in report


@pytest.mark.parametrize("library", ["libclcache.so", "libclcache.a"])
def test_the_library_hits(box, old, library):
    options = [f"-I{old.prefix}/include", f"-I{TOOLCHAIN}/include", f"-Wl,-rpath,{old.prefix}/lib"]
    libraries = [old.prefix / "lib" / library, NEWEST_LOADER, "-lm", "-lpthread", "-ldl", "-static-libgcc"]
    compiler = TOOLCHAIN / "bin/x86_64-conda-linux-gnu-gcc"
    box.call(compiler, *options, ROOT / "examples/one_call.c", "-o", "app", *libraries)
    runs = [old.call(box, "./app") for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [("1 4 9 16\n", 1), ("1 4 9 16\n", 0)]


@over(*KINDS)
def test_remotes(fleet, old):
    assert [old.run(fleet.node()) for _ in range(2)] == [1, 0]


@over("http")
@pytest.mark.parametrize(
    "file",
    ["ssl/certs/ca-certificates.crt", "pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "ssl/ca-bundle.pem"],
    ids=["debian", "red-hat", "suse"],
)
def test_https_trusts_what_the_distribution_trusts(fleet, old, file):
    node = fleet.node(**fleet.server.variables(fleet.place, fleet.server.tls_port))
    node.env["CLCACHE_REMOTE"] = node.env["CLCACHE_REMOTE"].replace("http:", "https:")
    assert "certificate" in old.call(node, old.clcache, "doctor", status=1).out
    Path(old.etc / file).parent.mkdir(parents=True)
    shutil.copy(fleet.server.certificate, old.etc / file)
    assert "can be read and written" in old.call(node, old.clcache, "doctor").out
