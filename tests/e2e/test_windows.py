"""What is particular to Windows, under Wine. The other files' tests that name "wine" run there too."""
import os
import re
import shutil
import stat
import zipfile

import pytest

import wine
from box import PROGRAMS, four, kernel, on, require, wait_until
from drivers import BUILD, DEPS, DRIVERS, ROOT, VERSION
from fleet import Node, over
from test_key import follow_edits, uncached
from wine import windows_path

pytestmark = on("wine")

BIN = BUILD / "windows/bin"
MINGW = DEPS / "mingw/bin/x86_64-w64-mingw32"
RUNNER = PROGRAMS / "runner"
ELEVATED = {"ELEVATED": 1}


def program(box, path, *words, **more):
    """Runs a Windows program that is not part of the build."""
    return box.call(wine.WINE, path, *words, **more)


@pytest.fixture
def own_prefix(box):
    """For a test that changes the registry, or uses the default folders."""
    prefix = box.root / "prefix"
    wine.copy_prefix(prefix)
    wine.start(prefix)
    box.env["WINEPREFIX"] = prefix
    yield prefix
    wine.run(prefix, wine.SERVER, "--kill")


def test_the_unit_tests(box):
    assert "Status: SUCCESS" in box.call(PROGRAMS / "unit_tests").out


@pytest.mark.parametrize(
    "lines, options",
    [
        (r'#include "inc\sub\v.h"', ""),
        (r'#include "{work}\inc\sub\v.h"', ""),
        ('#include "V.H"', "-I {work}/INC/Sub"),
        ("#include <sub/v.h>", r"-I {doubled}\\inc"),
        (r'#include "\\?\{work}\inc\sub\v.h"', ""),
    ],
)
def test_an_edited_header_is_a_miss_however_windows_spells_its_path(box, lines, options):
    work = windows_path(box.work)
    box.write("k.cl", kernel("V", lines.format(work=work)))
    options = options.format(work=work.replace("\\", "/"), doubled=work.replace("\\", "\\\\"))
    follow_edits(box, "inc/sub/v.h", "options=" + options)


def test_a_header_and_a_cache_on_a_server(box, own_prefix):
    """Wine takes a server's shares from this folder."""
    (own_prefix / "dosdevices/unc/server").mkdir(parents=True)
    (own_prefix / "dosdevices/unc/server/share").symlink_to(box.root)
    box.env["CLCACHE_DIR"] = r"\\server\share\cache"
    box.write("k.cl", kernel("V", r'#include "\\server\share\work\v.h"'))
    follow_edits(box, "v.h")
    assert len(box.entries()) == 2 and not list(box.cache.glob("hosts/*@local"))


def test_the_same_headers_in_another_folder_hit_and_are_rebuilt_without_it(box):
    box.write("k.cl", kernel("V", "#include <v.h>"))
    for name, compiles in [("first place", 1), ("second place", 0)]:
        folder = box.write(f"{name}/v.h", "#define V 3\n").parent
        options = f'options=-I "{windows_path(folder)}"'
        box.expect(options, value=3, compiles=compiles)
    shutil.rmtree(box.work / "first place")
    box.entries()[0].unlink()
    assert box.json("warm", "--recorded")["built"] == 1
    box.expect(options, value=3, compiles=0)


def test_paths_that_are_long_and_outside_the_code_page(box):
    deep = box.root.joinpath(*["каталог 大きさ " + "x" * 50] * 5)
    box.env["CLCACHE_DIR"] = windows_path(deep / "cache")
    box.cache = deep / "cache"
    box.write("k.cl", kernel("V", '#include "заголовок.h"'))
    follow_edits(box, "заголовок.h")
    assert len(box.entries()) == len(box.json("ls")) == 2
    assert box.json("purge", "--all") and not box.entries()


def test_a_compiler_replaced_under_the_same_version(box, own_prefix):
    copy = box.root / "runtime"
    shutil.copytree(wine.RUNTIME, copy, copy_function=os.symlink)
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    for verb, folder in [("delete", wine.RUNTIME), ("add", copy)]:
        value = ["/t", "REG_DWORD", "/d", 0] if verb == "add" else []
        program(box, "reg", verb, wine.VENDORS, "/v", windows_path(folder / "intelocl64.dll"), *value, "/f")
    box.expect(value=1, compiles=0)  # an equal driver in another place
    compiler = copy / "common_clang64.dll"
    compiler.unlink()
    compiler.write_bytes((wine.RUNTIME / compiler.name).read_bytes() + bytes(1))
    box.expect(value=1, compiles=1)
    compiler.unlink()


@pytest.mark.parametrize("hold", ["hold", "hold-shared"])
def test_files_that_a_virus_scanner_holds_are_at_worst_a_miss(box, hold):
    box.write("k.cl", kernel(1))
    box.write("new.cl", kernel(2))
    box.expect(value=1, compiles=1)
    holding = [f"{hold}={path}" for path in box.files()]
    result = box.run(*holding, "build=k.cl", "build=new.cl")
    assert (result.out, result.err, result.compiles) == (four(1) + four(2), "", 1 + (hold == "hold"))
    assert box.run("build=k.cl", "build=new.cl").compiles == 0
    box.cli("verify")


@pytest.mark.parametrize("way", ["plain", "layer"])
def test_under_the_loader_lock_nothing_waits(box, way):
    box.write("k.cl", kernel(1))
    loading = box.run("context", "load=libplugin.dll", way=way, env={"BUILD_WHILE_LOADING": 1})
    assert loading.out == "outcome 3\n" and uncached(box) == {"unusual_call": 1}
    for outcome in (2, 1):  # a miss, and a hit
        assert box.run("call=libplugin.dll", way=way).out == f"outcome {outcome}\n"


def test_many_builds_under_the_loader_lock_start_no_eviction(box):
    """The size of the folder is looked at whenever its journal has grown by 256 builds."""
    box.write("k.cl", kernel(1))
    box.run("context", "load=libplugin.dll", way="plain", env={"BUILD_WHILE_LOADING": 1})
    (journal,) = box.files("journal")
    journal.write_bytes(journal.read_bytes() * 255)
    box.run("context", "load=libplugin.dll", way="plain", env={"BUILD_WHILE_LOADING": 1})
    assert uncached(box) == {"unusual_call": 256}


def test_a_variable_that_the_c_runtime_does_not_see_poisons_nothing(box):
    name = "CL_CONFIG_USE_FAST_RELAXED_MATH"
    box.write("k.cl", kernel(1))
    box.expect(f"set-variable={name}", value=1, compiles=1)
    box.expect(value=1, compiles=1, env={name: 1})


def test_the_default_folders_are_the_users_own(box, own_prefix):
    box.env["CLCACHE_DIR"] = None
    box.write("k.cl", kernel(1))
    box.cli("config", "max_size", "7G")
    box.cli("config", "record", "0")
    for compiles in (1, 0):
        box.expect(value=1, compiles=compiles)
    (cache,) = own_prefix.glob("drive_c/users/*/AppData/Local/clcache")
    (settings,) = own_prefix.glob("drive_c/users/*/AppData/Roaming/clcache/clcache.toml")
    assert "7G" in settings.read_text() and not list(cache.rglob("*.recipe"))
    # Wine shows an access control list as a file's mode, with administrators as its group.
    assert not any(path.stat().st_mode & stat.S_IRWXO for path in [cache, *cache.rglob("*")])
    cache.chmod(cache.stat().st_mode | stat.S_IWOTH)
    assert "can be written by other users" in box.cli("run", RUNNER, "build=k.cl").err


def test_an_elevated_program_gets_the_layer_from_the_registry(box, own_prefix):
    box.write("k.cl", kernel(1))
    refused = box.cli("run", RUNNER, "build=k.cl", env=ELEVATED)
    assert refused.out == four(1) and "elevated" in refused.err and "clcache register" in refused.err

    assert "clcache_layer.dll" in box.cli("register").out
    for _ in range(2):
        assert box.call(RUNNER, "build=k.cl", env=ELEVATED).out == four(1)
    assert box.json("stats")["hits"] == 1
    report = box.json("doctor")
    assert report["problems"] == 0 and "a hit" in report["checks"][-1]["detail"]

    # Another copy must not wait for the lease that this one holds.
    other = shutil.copytree(BIN, box.root / "другая копия")
    box.write("k.cl", kernel(2))
    twice = program(box, other / "clcache.exe", "run", "runner", *["build=k.cl"] * 2)
    assert twice.out == four(2) * 2 and "1 hit, 1 miss" in twice.err

    other.chmod(0o777)
    assert "other users" in program(box, other / "clcache.exe", "register", status=1).err
    assert len(box.json("unregister")["unregistered"]) == 1
    box.call(RUNNER, "build=k.cl", env=ELEVATED)
    assert box.json("stats")["hits"] == 2


def test_run_passes_words_and_the_status_on(box):
    box.write("status.bat", "@echo [%~1]\r\n@exit /b 7\r\n")
    assert box.cli("run", "-q", "status", "a b", status=7).out == "[a b]\n"
    assert "cannot be given" in box.cli("run", "status", '"&calc', status=126).err
    assert "absent" in box.cli("run", "absent", status=127).err


def test_env_turns_it_on_in_cmd_and_is_quoted_for_powershell(box):
    box.write("k.cl", kernel(1))
    lines = ["clcache env --shell cmd > on.cmd", "call on.cmd", *["runner build=k.cl"] * 2]
    box.write("session.bat", "@echo off\r\n" + "\r\n".join(lines))
    result = program(box, "cmd", "/c", "session.bat")
    assert (result.out, result.seen) == (four(1) * 2, {"build": 1, "load": 1})
    layer = windows_path(BIN / "clcache_layer.dll")
    shown = box.cli("env", env={"OPENCL_LAYERS": "it's’$x"}).out
    assert shown == f"$env:OPENCL_LAYERS = 'it''s'’$x;{layer}'\n"


def test_a_crash_of_the_compiler_costs_warm_one_item(box):
    box.write("a.cl", kernel(1))
    result = box.cli("warm", "a.cl", env={"SPY_EXPORT": "crash"}, status=1)
    assert "ended with status 11" in result.err
    assert box.json("warm", "a.cl", "--options=-w")["built"] == 1


def test_after_a_change_of_driver_the_next_programs_are_built_ahead(box):
    steps = [f"build={box.write(f'{n}.cl', kernel(n)).name}" for n in range(4)]
    box.run(*steps, env={"SPY_SECONDS": 0.2})
    log = box.root / "log"
    changed = {"CL_CONFIG_USE_VECTORIZER": "False", "CLCACHE_LOG": log}
    application = box.start(*box.command("layer"), steps[0], "wait-for=go", *steps[1:], env=changed)
    wait_until(lambda: log.exists() and " ahead" in log.read_text())
    box.write("go", "")
    assert application.communicate(timeout=120)[0] == "".join(four(n) for n in range(4))
    assert " hit " in log.read_text()


def test_bundles_and_their_recipes_cross_between_the_systems(box):
    linux = Node(box.work, DRIVERS["oclgrind"])
    linux.write("k.cl", kernel(5))
    linux.expect(value=5, compiles=1)
    linux.cli("export", box.work / "linux.bundle", "--with-sources")
    assert box.json("import", "linux.bundle")["entries"] == 1
    assert box.json("warm", "--recorded")["built"] == 1
    box.write("k.cl", kernel(5))
    box.expect(value=5, compiles=0)
    box.cli("export", "windows.bundle")
    assert linux.json("import", box.work / "windows.bundle")["entries"] == 2


@over("file", "redis", "http", "s3")
def test_a_remote_serves_windows_and_linux(box, fleet):
    first, second = fleet.node(), fleet.node()
    linux = Node(box.work, DRIVERS["oclgrind"])
    linux.env.update(fleet.server.variables(fleet.place, 0))
    for node in (first, second):
        node.env["CLCACHE_REMOTE"] = node.env["CLCACHE_REMOTE"].replace("file://", "file:///Z:")
    first.expect(value=1, compiles=1)
    wait_until(lambda: not first.files("uploads/*"))  # the uploader runs by itself
    second.expect(value=1, compiles=0)
    assert linux.json("pull")["pulled"] == 1


def test_the_zip_serves_programs_from_both_toolchains(box):
    archive = ROOT / f"dist/clcache-{VERSION}-windows-x86_64.zip"
    require(archive.exists(), "the zip that tools/package.sh makes")
    zipfile.ZipFile(archive).extractall(box.root)
    top = box.root / archive.stem
    for file in (top / "bin").iterdir():
        headers = box.call(f"{MINGW}-objdump", "-p", file).out.lower()
        needed = set(re.findall(r"dll name: (\w+)", headers))
        assert needed <= {"kernel32", "advapi32", "bcrypt", "api", "opencl", "crypt32", "ws2_32"}

    opencl = ROOT / ".deps/windows"
    flags = ["-DCL_TARGET_OPENCL_VERSION=300", f"-I{top}/include", f"-I{opencl}/include", "-w"]
    example = top / "share/doc/clcache/examples/one_call.c"
    libraries = [top / "lib/clcache.lib", opencl / "lib/libOpenCL.a"]
    box.call(f"{MINGW}-gcc", *flags, example, *libraries, "-o", top / "bin/example.exe")
    assert [program(box, top / "bin/example.exe").compiles for _ in range(2)] == [1, 0]

    # Microsoft's C runtime is not to be had here, so this one uses none.
    declaration = "int clcacheIsBuildDone(void*);\n"
    box.write("bare.c", declaration + "int start(void) { return 40 + clcacheIsBuildDone(0); }\n")
    box.call("clang", "--target=x86_64-pc-windows-msvc", "-c", "bare.c", "-o", "bare.obj")
    link = ["/entry:start", "/subsystem:console", "/opt:ref", f"/out:{top}/bin/bare.exe"]
    box.call("lld-link", *link, "bare.obj", libraries[0])
    program(box, top / "bin/bare.exe", status=41)
