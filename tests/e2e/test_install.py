"""Each way of installing gives a clcache that does the main job, away from the checkout."""
import os
import pty
import re
import select
import shutil

import pytest

from box import PROGRAMS, four, kernel, on, require
from drivers import BUILD, GCC_FOLDER, QUICK_BUILD, ROOT, VERSION

FINDING = f"""cmake_minimum_required(VERSION 4.4)
project(consumer C)
find_package(clcache 0.1 REQUIRED)
add_executable(app "{ROOT}/examples/one_call.c")
target_link_libraries(app PRIVATE ${{LIBRARY}})
"""

FETCHING = f"""cmake_minimum_required(VERSION 4.4)
project(consumer C)
include(FetchContent)
FetchContent_Declare(clcache GIT_REPOSITORY ${{URL}} GIT_TAG main)
FetchContent_MakeAvailable(clcache)
include(CTest)
if(NOT BUILD_TESTING)
  message(FATAL_ERROR "clcache has turned this project's tests off")
endif()
add_executable(app "{ROOT}/examples/one_call.c")
target_link_libraries(app PRIVATE clcache::clcache)
"""


@pytest.fixture
def prefix(box):
    box.call("cmake", "--install", BUILD, "--prefix", box.root / "first")
    return (box.root / "first").rename(box.root / "moved here")


def build(box, *settings, source="."):
    box.call("cmake", "-G", "Ninja", "-S", source, "-B", ".", *settings)
    box.call("cmake", "--build", ".")


def check_application(box, **env):
    runs = [box.call("./app", env=env) for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [("1 4 9 16\n", 1), ("1 4 9 16\n", 0)]


def check_command(box, clcache):
    """It needs the layer, the worker on PoCL, and the courier."""
    box.write("k.cl", kernel(1))
    remote = {"CLCACHE_REMOTE": f"file://{box.root}/remote", "CLCACHE_REMOTE_SECRET": "secret"}
    command = (clcache, "run", "--wait", "--", PROGRAMS / "runner", "build=k.cl")
    runs = [box.call(*command, env={**remote, "CLCACHE_DIR": box.root / name}) for name in "ab"]
    assert [(run.out, run.compiles) for run in runs] == [(four(1), 1), (four(1), 0)]


def git_url(box):
    """The working tree is what is tested, committed or not."""
    repository = box.root / "repository"
    for name in ("cmake", "docs", "examples", "include", "python", "src", "tests", "tools"):
        shutil.copytree(ROOT / name, repository / name)
    for name in ("CMakeLists.txt", "pyproject.toml", "README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, repository)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]):
        box.call(*git, *words)
    return f"file://{repository}"


@pytest.mark.full
@on("pocl")
def test_fetch_content_with_clang(box):
    """First, as it takes longest."""
    box.write("CMakeLists.txt", FETCHING)
    box.env.update(CC="clang-22", CXX="clang++-22", CXXFLAGS=f"--gcc-install-dir={GCC_FOLDER}")
    build(box, f"-DURL={git_url(box)}", *QUICK_BUILD)
    box.call("cmake", "--install", ".", "--prefix", box.root / "installed")
    check_command(box, box.root / "installed/bin/clcache")
    check_application(box, CLCACHE_WORKER="inline")
    assert box.json("ls")[0]["shapes"] == 1  # so the library has found its worker


@on("pocl")
def test_a_moved_prefix(box, prefix):
    (box.root / "link").symlink_to(prefix / "bin/clcache")
    check_command(box, box.root / "link")
    assert (prefix / "lib/libclcache.so").resolve().name == f"libclcache.so.{VERSION}"
    assert "[libclcache.so.0]" in box.call("readelf", "-d", prefix / "lib/libclcache.so").out


@pytest.mark.parametrize("library", ["clcache::clcache", "clcache::static"])
def test_find_package(box, prefix, library):
    box.write("CMakeLists.txt", FINDING)
    build(box, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLIBRARY={library}")
    check_application(box)
    assert ("libclcache" in box.call("ldd", "app").out) == (library == "clcache::clcache")


def test_pkg_config(box, prefix):
    command = 'eval "cc -std=c99 $0 -o app $(pkg-config --cflags --libs clcache)"'
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    box.call("sh", "-c", command, ROOT / "examples/one_call.c", env=env)
    check_application(box, LD_LIBRARY_PATH=prefix / "lib")


@on("pocl")
@pytest.mark.full
def test_the_static_library_keeps_to_itself_in_a_cxx_program(box, prefix):
    names = box.call("nm", "-g", "--defined-only", "-j", prefix / "lib/libclcache.a").out.split()
    assert "clcacheOpen" in names and all(name.startswith("clcache") for name in names)
    flags = ("-std=c++20", "-include", "clcache/dropin.h")
    libraries = (prefix / "lib/libclcache.a", "-lOpenCL")
    runner = prefix / "bin/runner"
    source = ROOT / "tests/programs/runner.cpp"
    box.call("g++", "-w", *flags, "-I", prefix / "include", source, "-o", runner, *libraries)
    box.env["CLCACHE_WORKER"] = "inline"
    box.write("k.cl", kernel(1))
    box.write("now.cl", kernel(1, "constant char now[] = __TIME__;"))  # throws inside clcache
    assert [box.call(runner, "build=k.cl", "build=now.cl").compiles for _ in range(2)] == [2, 1]
    assert box.json("ls")[0]["shapes"] == 1  # so it has found the worker beside it


def test_the_example_that_warms_while_it_is_installed(box, prefix):
    places = (f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_INSTALL_PREFIX={box.root}/opt")
    build(box, *places, source=ROOT / "examples/warm_at_install")
    assert box.call("cmake", "--install", ".").compiles == 1
    run = box.call(box.root / "opt/bin/greeter")
    assert (run.out, run.compiles) == ("ready at once\n", 0)


@pytest.mark.full
@on("pocl")
def test_the_debian_package(box):
    require(shutil.which("dpkg-shlibdeps"), "dpkg-dev")
    box.call("cpack", "--config", BUILD / "CPackConfig.cmake")
    (package,) = box.work.glob(f"clcache_{VERSION}_*.deb")
    depends = box.call("dpkg-deb", "--field", package, "Depends").out
    assert all(name in depends for name in ("libopencl", "libsqlite3", "libcurl", "libhiredis"))
    built_in = box.call("dpkg-deb", "--field", package, "Static-Built-Using").out
    sources = set(re.findall(r"([a-z+-]+?)[-\d]* \(= \S+\)", built_in))
    # GCC counts only if it came from a package.
    assert sources - {"gcc"} == set("openssl libzstd cli nlohmann-json tomlplusplus xxhash".split())
    box.call("dpkg-deb", "--extract", package, box.root / "root")
    check_command(box, box.root / "root/usr/bin/clcache")
    assert (box.root / "root/usr/share/zsh/vendor-completions/_clcache").exists()


def test_the_manual_page(box, prefix):
    require(shutil.which("man"), "man")
    result = box.call("man", "--warnings=w", "-l", prefix / "share/man/man1/clcache.1")
    assert result.err == ""
    settings = [setting["variable"] for setting in box.json("config").values()]
    for text in ["-j, --jobs", "clcache purge --all", "--sort {used,created,", *settings]:
        assert text in result.out


COMPLETIONS = [
    ("clcache pur", "clcache purge"),
    ("clcache ls --outd", "clcache ls --outdated"),
    ("clcache ls --sort cre", "clcache ls --sort created"),
    ("clcache warm kern", "clcache warm kernel.cl"),
    ("clcache warm --into ", "clcache warm --into folder"),
    ("clcache run --wait -- whoam", "clcache run --wait -- whoami"),
    ("clcache show ", "clcache show KEY"),
]


def type_into(box, command, lines, env):
    """Each line waits for the prompt, as a tab that comes too early is no key press."""
    ours, theirs = pty.openpty()
    process = box.start(
        "setsid", "--ctty", *command, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    for line in [*lines, "exit\n"]:
        shown = b""
        while b"ready> " not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)
        os.write(ours, line.encode())
        while b"\n" not in shown.rpartition(b"ready> ")[2] and line != "exit\n":
            shown += os.read(ours, 1)
    assert process.wait(60) == 0
    for end in (ours, theirs):
        os.close(end)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion(box, prefix, shell):
    """A real shell on a terminal completes each line, and then prints it in place of running it."""
    require(shutil.which(shell), shell)
    box.cli("warm", box.write("kernel.cl", kernel(1)))
    (box.work / "folder").mkdir()
    key = box.json("ls")[0]["key"][:12]
    start, command = {
        "bash": (". /usr/share/bash-completion/bash_completion", "bash --norc"),
        "zsh": ("fpath+=$P/share/zsh/site-functions; autoload compinit; compinit -uD", "zsh -f"),
    }[shell]
    keys = [f"{typed}\t\x01echo \x05 >>../lines\n" for typed, _ in COMPLETIONS]
    env = {"P": prefix, "PATH": f"{prefix}/bin:/usr/bin", "XDG_DATA_DIRS": prefix / "share"}
    type_into(
        box, command.split(), [start + "\n", *keys], {**env, "PS1": "ready> ", "TERM": "vt100"}
    )
    lines = (box.root / "lines").read_text().replace("/\n", "\n").splitlines()
    assert lines == [completed.replace("KEY", key) for _, completed in COMPLETIONS]
