"""The tarball and the wheel that `tools/package.sh linux` has left in dist/."""

import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from box import PROGRAMS, Box, four, kernel, on, require
from drivers import DEPS, NVIDIA_LOADER, PYTHON, ROOT, TARBALL, VERSION, first, mounted

pytestmark = pytest.mark.full

WHEEL = ROOT / f"dist/clcache_opencl-{VERSION}-py3-none-manylinux_2_28_x86_64.whl"
USER = {"user": 4242, "group": 4242, "extra_groups": []} if os.geteuid() == 0 else {}
GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"}
GLIBC |= {"libresolv.so.2", "librt.so.1"}


class UsersBox(Box):
    """All that it runs is run by a user who is not root, and needs nothing from the checkout."""

    def __init__(self, root, driver):
        super().__init__(root, driver)
        self.env["OPENCL_LAYERS"] = shutil.copy(PROGRAMS / "libspy_layer.so", root)
        shutil.copy(ROOT / "tests/apps/squares.py", self.work)

    def start(self, *command, **more):
        return super().start(*command, **USER, **more)


def users_folder(parent):
    folder = Path(tempfile.mkdtemp(dir=parent))
    os.chown(folder, USER.get("user", -1), USER.get("group", -1))
    return folder


@pytest.fixture(scope="module")
def downloads():
    """A folder in which that user has unpacked the tarball, and installed the wheel and PyOpenCL."""
    require(TARBALL.exists() and WHEEL.exists(), "the output of tools/package.sh")
    folder = users_folder(None)
    shutil.copytree(DEPS / "wheels", folder / "wheels")
    for file in (TARBALL, WHEEL):
        shutil.copy(file, folder)
    script = f"""tar -xf {TARBALL.name} && mv clcache-*-x86_64 "un packed" && {PYTHON} -m venv venv &&
        venv/bin/pip install --quiet --no-index --find-links wheels pyopencl {WHEEL.name}"""
    env = {"PATH": "/usr/bin:/bin", "HOME": folder}
    subprocess.run(["sh", "-c", script], cwd=folder, env=env, check=True, **USER)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def user(box, downloads):
    made = UsersBox(users_folder(downloads), box.driver)
    yield made
    made.kill_workers()


def is_elf(path):
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


@on("pocl", "oclgrind")
@pytest.mark.parametrize("way", ["tarball", "wheel", "enable"])
def test_pypis_pyopencl_hits_on_its_second_run(user, downloads, way):
    clcache = downloads / ("un packed" if way == "tarball" else "venv") / "bin/clcache"
    command = [downloads / "venv/bin/python", "squares.py"]
    if way == "enable":
        script = user.work / "squares.py"
        script.write_text("import clcache; clcache.enable()\n" + script.read_text())
    else:
        command = [clcache, "run", "--", *command]
    runs = []
    for _ in range(2):
        runs.append(user.call(*command))
        user.call(clcache, "warm", "--pending")
        user.empty_driver_cache()  # the home folder, with PyOpenCL's own cache
    assert [(run.out, run.compiles) for run in runs] == [("1 4 9 16\n", 1), ("1 4 9 16\n", 0)]
    assert re.search(r'"hits": 1,', user.call(clcache, "stats", "--json").out)
    assert user.cache.stat().st_uid != 0


@on("pocl")
def test_the_wheel_needs_no_loader_but_pyopencls(box, downloads):
    hidden = ["/etc/ld.so.cache", os.path.realpath(first("/usr/lib/*/libOpenCL.so.1"))]
    clcache = [*mounted(dict.fromkeys(hidden, "/dev/null")), downloads / "venv/bin/clcache"]
    report = box.call(*clcache, "doctor", status=1).out
    assert "the system has none" in report and "libOpenCL.so.1, is not installed" in report
    command = [*clcache, "run", "--wait", downloads / "venv/bin/python", ROOT / "tests/apps/squares.py"]
    runs = [box.call(*command, env={"PYOPENCL_NO_CACHE": 1}) for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [("1 4 9 16\n", 1), ("1 4 9 16\n", 0)]


@pytest.mark.parametrize("folder", ["un packed", "venv"])
@pytest.mark.parametrize("start", ['"$0" run -q', 'eval "$("$0" env)";'], ids=["run", "env"])
def test_with_nvidias_loader(user, downloads, folder, start):
    """In the wheel, the links to the shim have become copies."""
    require(NVIDIA_LOADER, "NVIDIA's loader")
    for file in (NVIDIA_LOADER, PROGRAMS / "runner"):
        shutil.copy(file, user.work)
    user.write("k.cl", kernel(1))
    command = ["sh", "-c", f"{start} ./runner build=k.cl", downloads / folder / "bin/clcache"]
    runs = [user.call(*command, env={"LD_LIBRARY_PATH": user.work}) for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [(four(1), 1), (four(1), 0)]


def test_no_file_needs_more_than_glibc_228_and_a_loader(box, downloads):
    prefix = downloads / "un packed"
    bundled = {path.name for path in (prefix / "lib/clcache/bundled").iterdir()}
    files = list(filter(is_elf, prefix.rglob("*")))
    assert {"clcache", "clcache-courier", "libcurl.so.4"} <= {path.name for path in files}
    for path in files:
        listing = box.call("readelf", "--wide", "--dynamic", "--version-info", path).out
        versions = re.findall(r"Name: GLIBC_(\S+)", listing)
        assert versions and all(re.fullmatch(r"2\.(1?\d|2[0-8])(\.\d+)?", v) for v in versions), path
        # What is loaded into an application brings no library along that could displace one of its own.
        is_guest = path.name.startswith(("libclcache", "libOpenCL"))
        allowed = GLIBC | ({"libOpenCL.so.1"} if is_guest else bundled)
        assert set(re.findall(r"Shared library: \[(.*)\]", listing)) <= allowed, path


def test_no_file_names_a_folder_of_the_machine_that_built_it(downloads):
    for path in filter(Path.is_file, (downloads / "un packed").rglob("*")):
        content = path.read_bytes()
        for folder in (ROOT / "build", DEPS, DEPS.resolve()):
            assert bytes(folder) not in content, path


def test_both_hold_the_same_files(downloads):
    with zipfile.ZipFile(WHEEL) as wheel:
        names = [name for name in wheel.namelist() if re.match(r"clcache/\w+/", name)]
        in_wheel = {name.removeprefix("clcache/"): wheel.read(name) for name in names}
    prefix = downloads / "un packed"
    files = {str(path.relative_to(prefix)): path for path in prefix.rglob("*") if path.is_file()}
    assert in_wheel.keys() == files.keys()
    assert [name for name, path in files.items() if path.read_bytes() != in_wheel[name]] == []


def test_the_tarball_serves_every_user_when_root_unpacks_it(downloads):
    with tarfile.open(TARBALL) as tarball:
        modes = {item.mode for item in tarball if not item.issym()}
    assert modes == {0o644, 0o755}


def test_the_licences_are_there(downloads):
    folder = downloads / "un packed/share/doc/clcache/licenses"
    listed = re.findall(r"^(\S+) \S+: ", (folder / "README").read_text(), re.M)
    assert {"libcurl", "libsqlite", "gcc_impl_linux-64", "openssl", "xxhash", "zstd"} <= set(listed)
    without_text = [name for name in listed if not any(folder.glob(f"{name}/*"))]
    assert without_text == ["libsqlite"]  # which is in the public domain


def test_one_version_everywhere(user, downloads):
    assert user.call(downloads / "venv/bin/clcache", "--version").out.split()[-1] == VERSION
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == VERSION
