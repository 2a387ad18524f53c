"""The library, dropin.h, the layer and `clcache warm`, on every driver and loader."""
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, require, wait_until
from drivers import BUILD, NEWEST_LOADER, NVIDIA_LOADER, first

ALL = ("intel", "pocl", "rusticl", "oclgrind", "nvidia")


def nvidia_loader():
    require(NVIDIA_LOADER, "NVIDIA's loader")
    return {"LD_LIBRARY_PATH": Path(NVIDIA_LOADER).parent}


@on(*ALL, "pocl7")
def test_the_one_call_example_hits(box):
    first = box.call(BUILD / "examples/one_call")
    box.run_pending()
    second = box.call(BUILD / "examples/one_call")
    assert first.out == second.out == "1 4 9 16\n"
    assert first.err == second.err == ""
    if box.driver.name != "nvidia":  # whose loader ignores the spy
        assert (first.compiles, second.compiles, second.seen["load"]) == (1, 0, 1)
    assert box.json("stats")["hits"] == 1


@on("intel", "pocl")
def test_the_fortran_example_hits(box):
    require(shutil.which("gfortran"), "gfortran")
    for outcome in ("built", "hit"):
        assert box.call(BUILD / "examples/one_call_fortran").out == outcome + "\n"
        box.run_pending()


@on("intel", "pocl", "pocl7", "oclgrind")
def test_dropin_converts_opencl_hpp_with_separate_compilation(box):
    env = {"LD_PRELOAD": box.driver.preload}
    first = box.call(BUILD / "examples/dropin", env=env)
    box.run_pending()
    second = box.call(BUILD / "examples/dropin", env=env)
    assert first.out == second.out == "0 1 8 27\n"
    assert (first.compiles, second.compiles) == (3, 0)


@on("intel", "pocl", "rusticl", "oclgrind")
def test_warm_the_layer_and_the_library_share_one_entry(box):
    box.write("k.cl", kernel("N"))
    box.cli("warm", "k.cl", "--options=-DN=3")
    for way in ("layer", "one_call", "dropin"):
        box.expect("options=-DN=3", value=3, compiles=0, way=way)
    box.expect("options=-DN=4", value=4, compiles=1, way="one_call")
    box.expect("options=-DN=4", value=4, compiles=0)
    assert box.cli("warm", "k.cl", "--options=-DN=4").compiles == 0
    assert len(box.json("ls")) == 2


def test_the_library_under_the_layer_counts_once(box):
    box.write("k.cl", kernel(1))
    for summary in ("0 hits, 1 miss", "1 hit, 0 misses"):
        result = box.cli("run", "--", PROGRAMS / "runner_one_call", "build=k.cl")
        assert result.out == four(1) and result.err.startswith(f"clcache: {summary}")
    stats = box.json("stats")
    assert (stats["hits"], stats["misses"]) == (1, 1)


def test_a_plain_compile_on_the_library_handle_names_the_fix(box):
    result = box.call(PROGRAMS / "transcript_one_call", "foreign_input", status=None)
    assert "compile: -59" in result.out and "dropin.h" in result.err


@on("intel")
def test_one_call_builds_from_source_where_asked_for_argument_info_would_be_lost(box):
    box.write("k.cl", kernel(1))
    box.expect("options=-cl-kernel-arg-info", value=1, compiles=1, way="one_call")
    box.expect("options=-cl-kernel-arg-info", value=1, compiles=1, way="one_call")
    box.expect("options=-cl-kernel-arg-info", value=1, compiles=0, way="dropin")
    assert box.json("stats")["uncached_by_reason"] == {"kernel_queries": 1}


@on("intel", "pocl")
def test_the_library_works_with_nvidias_loader(box):
    box.write("k.cl", kernel(2))
    for _ in range(2):
        assert box.run("build=k.cl", way="one_call", env=nvidia_loader()).out == four(2)
    box.expect(value=2, compiles=0)
    assert box.json("stats")["hits"] == 2


@on("intel", "pocl")
def test_run_attaches_under_nvidias_loader(box):
    box.write("k.cl", kernel(2))
    assert box.run("build=k.cl", way="plain", env=nvidia_loader()).compiles == 0  # no layers
    box.expect(value=2, compiles=1, env=nvidia_loader())
    box.expect(value=2, compiles=0, env=nvidia_loader())


@pytest.mark.parametrize("how", ["default", "nvidia by name", "nvidia by path", "nvidia preloaded"])
def test_run_attaches_to_a_program_that_dlopens_the_loader(box, how):
    env = nvidia_loader() if how == "nvidia by name" else {}
    if how.startswith("nvidia"):
        nvidia_loader()
    name = NVIDIA_LOADER if how == "nvidia by path" else "libOpenCL.so.1"
    preload = ["env", f"LD_PRELOAD={NVIDIA_LOADER}"] if how == "nvidia preloaded" else []
    runs = [box.cli("run", "--", *preload, PROGRAMS / "opener", name, env=env) for _ in range(2)]
    assert [(run.out, run.compiles) for run in runs] == [("0\n", 1), ("0\n", 0)]


def test_under_nvidias_loader_its_own_driver_selection_still_holds(box):
    box.write("k.cl", kernel(2))
    env = {**nvidia_loader(), "OCL_ICD_VENDORS": "/none", "OCL_ICD_FILENAMES": box.driver.library}
    box.expect(value=2, compiles=1, env=env)


def two_loaders():
    require(NEWEST_LOADER, "the newest ocl-icd")
    return first("/usr/lib/*/libOpenCL.so.1"), NEWEST_LOADER


@pytest.mark.parametrize("other_layer", [False, True])
def test_a_loader_that_is_closed_and_opened_again(box, other_layer):
    env = {} if other_layer else {"OPENCL_LAYERS": None}
    steps = [two_loaders()[0], "L", "-L"] * 20
    result = box.cli("run", PROGRAMS / "loaders", *steps, env=env)
    assert result.err.startswith("clcache: 19 hits, 1 miss, ") and result.compiles == other_layer


@pytest.mark.parametrize("closed", [0, 1])
def test_two_loaders_in_one_process_of_which_one_is_closed(box, closed):
    system, newest = two_loaders()
    steps = [system, "0", newest, "1", "0", f"-{closed}", 1 - closed]
    result = box.cli("run", PROGRAMS / "loaders", *steps, env={"OPENCL_LAYERS": None})
    assert result.err.startswith("clcache: 3 hits, 1 miss, ")


@on("oclgrind", "oclgrind+loader")
def test_a_child_process_keeps_the_cache_when_another_layer_is_listed(box):
    box.write("k.cl", kernel(1))
    box.write("child.cl", kernel(2))
    box.expect(value=1, compiles=1)
    command = ("run", "--require-hits", PROGRAMS / "runner", "build=k.cl")
    child = f"shell={PROGRAMS}/runner build=child.cl"
    assert "1 program had to be compiled" in box.cli(*command, child, status=1).err
    assert box.cli(*command, child).compiles == 0
    # The manual also shows the variable by itself.
    layers = {"OPENCL_LAYERS": f"{box.env['OPENCL_LAYERS']}:{BUILD}/lib/libclcache_layer.so"}
    assert box.run("build=k.cl", child, way="plain", env=layers).seen == {"load": 2}


def test_under_nvidias_loader_a_layer_that_is_listed_twice_runs_once(box):
    box.write("k.cl", kernel(1))
    twice = f"export OPENCL_LAYERS=$OPENCL_LAYERS:$OPENCL_LAYERS; exec {PROGRAMS}/runner build=k.cl"
    result = box.cli("run", "sh", "-c", twice, env=nvidia_loader())
    assert (result.out, result.compiles) == (four(1), 1)


def test_the_library_survives_dlclose(box):
    for compiles in (1, 0):
        result = box.call(PROGRAMS / "opener", "libOpenCL.so.1", BUILD / "lib/libclcache.so")
        assert (result.out, result.compiles) == ("0\n", compiles)


@pytest.mark.parametrize("flags", [["-fsanitize=address"], ["-L.", "-lbig", "-Wl,-rpath,."]])
def test_run_starts_programs_that_preloading_or_auditing_would_break(box, flags):
    box.write(
        "big.c",
        '__thread char big[100000] __attribute__((tls_model("initial-exec")));'
        "char* get(void) { return big; }",
    )
    box.call("gcc", "-shared", "-fPIC", "big.c", "-o", "libbig.so")
    source = Path(__file__).parents[1] / "programs/opener.c"
    box.call("gcc", source, "-o", "app", "-Wl,--no-as-needed", *flags)
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    result = box.cli("run", "--", "./app", "libOpenCL.so.1", env=env)
    assert (result.out, result.err) == ("0\n", "clcache: 0 hits, 1 miss\n")


def test_run_passes_streams_arguments_and_status(box):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 7'
    with box.write("input", "in\n").open() as stdin:
        words = ["sh", "-c", script, "sh", "a b", "--quiet", "", "--", "[x,y]", "-h"]
        result = box.cli("run", "--quiet", "--", *words, status=7, stdin=stdin)
    assert (result.out, result.err) == ("in\n[a b][--quiet][][--][[x,y]][-h]", "oops\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP])
def test_run_passes_signals_on(box, number):
    script = f'trap "exit 42" {number.value}; touch ready; while :; do sleep 0.02; done'
    # Tests that run in the background or under nohup inherit some of these as ignored.
    process = box.start("env", "--default-signal", CLCACHE, "run", "--", "sh", "-c", script)
    wait_until((box.work / "ready").exists)
    process.send_signal(number)
    assert process.wait(30) == 42


def test_run_dies_as_the_program_did_and_takes_it_along(box):
    box.cli("run", "--", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    process = box.start(CLCACHE, "run", "--", "sh", "-c", "echo $$; exec sleep 100")
    process.stdout.readline()
    process.kill()
    assert process.communicate(timeout=30)[0] == ""  # the pipe closes only when `sleep` is gone


def test_run_names_a_program_that_cannot_start(box):
    assert "no-such-program" in box.cli("run", "--", "no-such-program", status=127).err
    box.cli("run", "--", box.write("text", "x"), status=126)


def test_run_says_when_it_could_not_attach(box):
    assert box.cli("run", "--", "true").err.startswith("clcache: could not attach: ")
    alone = box.root / "bin/clcache"
    alone.parent.mkdir()
    box.call("cp", CLCACHE, alone)
    result = box.call(alone, "run", "--", "echo", "ran")
    assert result.out == "ran\n" and "libclcache_layer.so is missing" in result.err


def test_under_mpi_only_rank_0_prints(box):
    box.write("k.cl", kernel(1))
    command = ("run", "--", PROGRAMS / "runner", "build=k.cl")
    assert box.cli(*command, env={"OMPI_COMM_WORLD_RANK": 3}).err == ""
    assert box.cli(*command, env={"PMI_RANK": 0}).err.startswith("clcache: rank 0 alone: 1 hit")


def test_run_inside_run_counts_once(box):
    box.write("k.cl", kernel(1))
    result = box.cli("run", "-q", "--", CLCACHE, "run", "--", PROGRAMS / "runner", "build=k.cl")
    assert result.err.startswith("clcache: 0 hits, 1 miss") and result.compiles == 1


@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_disable_and_readonly(box, way):
    box.write("k.cl", kernel(1))
    for setting in ("CLCACHE_DISABLE", "CLCACHE_READONLY"):
        box.expect(value=1, compiles=1, way=way, env={setting: 1})
        assert not box.cache.exists()
    box.expect(value=1, compiles=1, way=way, env={"CLCACHE_DISABLE": 0})
    before = [(path, path.stat().st_mtime_ns) for path in box.files()]
    box.expect(value=1, compiles=0, way=way, env={"CLCACHE_READONLY": "true"})
    box.expect(value=1, compiles=1, way=way, env={"CLCACHE_DISABLE": "yes"})
    assert before == [(path, path.stat().st_mtime_ns) for path in box.files()]


@pytest.mark.parametrize(
    "name, prefix", [("libclcache.so", "clcache"), ("libclcache_layer.so", "cl")]
)
def test_libraries_export_only_their_own_names_and_load_no_others(name, prefix):
    def words(*command):
        return subprocess.check_output([*command, BUILD / "lib" / name], text=True).splitlines()

    exported = [line.split()[-1] for line in words("nm", "-D", "--defined-only")]
    assert exported and all(symbol.startswith(prefix) for symbol in exported)
    assert name == "libclcache.so" or all("Layer" in symbol for symbol in exported)
    needed = {
        line.split("[")[1].split(".")[0] for line in words("readelf", "-d") if "NEEDED" in line
    }
    assert {n for n in needed if not n.startswith("ld-")} <= {"libc", "libm", "libOpenCL"}


def test_the_command_does_not_load_libstdcxx():
    assert "libstdc++" not in subprocess.check_output(["ldd", CLCACHE], text=True)
