"""`clcache env`, and the manual's ways of turning clcache on for good."""
import os
import re
import shutil
import textwrap
from pathlib import Path

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, require
from drivers import BUILD, NEWEST_LOADER, NVIDIA_LOADER, PYTHON, ROOT, first

ON = 'eval "$(clcache env)"; '
TWICE = f"{PROGRAMS}/runner build=k.cl; {PROGRAMS}/runner build=k.cl"
LOADERS = pytest.mark.parametrize("session", ["ocl-icd", "nvidia-loader"], indirect=True)


@pytest.fixture
def session(request, box):
    """A box with clcache in its PATH, and NVIDIA's loader as its default unless another is named."""
    box.env["PATH"] += f":{CLCACHE.parent}"
    box.write("k.cl", kernel(1))
    Path(box.env["HOME"]).mkdir()
    if getattr(request, "param", "nvidia-loader") == "nvidia-loader":
        require(NVIDIA_LOADER, "NVIDIA's loader")
        box.env["LD_LIBRARY_PATH"] = Path(NVIDIA_LOADER).parent
    return box


def assert_miss_then_hit(box, result):
    stats = box.json("stats")
    assert (result.out, stats["misses"], stats["hits"]) == (2 * four(1), 1, 1), result.err


@LOADERS
@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
@pytest.mark.parametrize("times", [1, 2])
def test_env_turns_it_on_for_a_shell(session, shell, times):
    result = session.call(shell, "-c", times * ON + TWICE)
    assert_miss_then_hit(session, result)
    assert (result.err, result.compiles) == ("", 1)  # so the other layer ran, and once


@on("nvidia")
def test_env_on_a_machine_with_the_cuda_toolkit(box):
    box.write("k.cl", kernel(1))
    assert_miss_then_hit(box, box.call("sh", "-c", f'eval "$({CLCACHE} env)"; {TWICE}'))


@LOADERS
def test_a_second_time_changes_nothing_and_other_values_are_kept(session):
    odd = "/it's a $(folder)"
    session.env["LD_LIBRARY_PATH"] = f"{session.env.get('LD_LIBRARY_PATH', '/x')}::{odd}"
    once, twice = (session.call("sh", "-c", times * ON + "env").out for times in (1, 2))
    assert once == twice and f"{session.env['LD_LIBRARY_PATH']}\n" in once
    assert "LD_AUDIT" not in once and "LD_PRELOAD" not in once


@pytest.mark.parametrize("name", ["libOpenCL.so.1", "libOpenCL.so"])
def test_a_program_that_dlopens_the_loader(session, name):
    result = session.call("sh", "-c", ON + 2 * f"{PROGRAMS}/opener {name}; ")
    assert (result.out, result.compiles) == ("0\n0\n", 1)


@pytest.mark.parametrize(
    "script", [ON + "clcache run -q sh -c '{}'", "clcache run -q sh -c '" + ON + "{}'"]
)
def test_together_with_run(session, script):
    assert_miss_then_hit(session, session.call("sh", "-c", script.format(TWICE)))


def test_a_program_keeps_the_loader_that_it_ships(session):
    """That one runs layers by itself, and they must not run twice."""
    require(NEWEST_LOADER, "the newest ocl-icd")
    shutil.copy(NEWEST_LOADER, session.work)
    flags = ("-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN", "libOpenCL.so.1")
    session.call("gcc", ROOT / "tests/programs/opener.c", "-o", "app", *flags)
    variables = {**session.json("env"), "LD_LIBRARY_PATH": BUILD / "lib/clcache/loader"}
    for compiles in (1, 0):
        result = session.call("./app", "libOpenCL.so.1", env={**variables, "LD_DEBUG": "files"})
        assert (result.out, result.compiles) == ("0\n", compiles)
        assert f"calling init: {session.work}/" in result.err


@pytest.mark.parametrize("start", [ON, "clcache run -q "], ids=["env", "run"])
def test_a_loader_for_another_processor_is_passed_over(session, start):
    foreign = bytearray(Path(NVIDIA_LOADER).read_bytes())
    foreign[18] = 21  # e_machine = EM_PPC64
    folder = session.write("ppc64/libOpenCL.so.1", bytes(foreign)).parent
    session.env["LD_LIBRARY_PATH"] = f"{folder}:{session.env['LD_LIBRARY_PATH']}"
    assert_miss_then_hit(session, session.call("sh", "-c", f"{start}sh -c '{TWICE}'"))


def test_linking_against_a_library_that_needs_the_loader_still_works(session):
    session.write(
        "main.c", "int CLBlastClearCache(void); int main() { return CLBlastClearCache(); }"
    )
    session.call("sh", "-ec", ON + "gcc main.c -lclblast; ./a.out")


@pytest.mark.parametrize(
    "program", ["/bin/true", pytest.param("/usr/lib32/libc.so.6", marks=pytest.mark.full)]
)
def test_nothing_is_loaded_into_a_program_without_opencl(session, program):
    require(os.path.exists(program), program)
    assert session.call("sh", "-ec", ON + program).err == ""
    traced = session.call(program, env={**session.json("env"), "LD_DEBUG": "files"})
    assert "calling init" in traced.err and "clcache" not in traced.err


@LOADERS
def test_doctor_says_whether_it_is_on(session):
    assert "clcache is off here" in session.cli("doctor").out
    assert "clcache is on for all" in session.call("sh", "-c", ON + "clcache doctor").out


def test_doctor_notices_a_loader_that_was_put_in_front_later(session):
    later = f"LD_LIBRARY_PATH={Path(NVIDIA_LOADER).parent}:$LD_LIBRARY_PATH clcache doctor"
    assert "clcache is off here" in session.call("sh", "-c", ON + later).out


def example(title):
    """The block under that heading, for an installation in the build folder."""
    page = (ROOT / "docs/always-on.md").read_text()
    block = re.search(rf"## {title}\n.*?```\w+\n(.*?)```", page, re.S)[1]
    return block.replace("/opt/clcache", str(BUILD))


@LOADERS
def test_the_example_for_a_conda_environment(session):
    client = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    require(client, "a conda client")
    prefix = session.root / "environment"
    (prefix / "conda-meta").mkdir(parents=True)
    (prefix / "conda-meta/history").touch()
    session.call("sh", "-ec", example("A conda environment"), env={"CONDA_PREFIX": prefix})
    assert_miss_then_hit(session, session.call(client, "run", "-p", prefix, "sh", "-c", TWICE))


@pytest.mark.full
@LOADERS
def test_the_example_for_a_module_file(session):
    modules = first("/usr/share/modules/init/bash")
    require(modules, "Environment Modules")
    session.write("modules/clcache", example("A module file"))
    loaded = f". {modules}; module use modules; module load clcache; {TWICE}"
    unloaded = f"module unload clcache; ({TWICE}) >/dev/null"
    assert_miss_then_hit(session, session.call("bash", "-c", f"{loaded}; {unloaded}"))


@pytest.mark.full
@LOADERS
def test_the_example_for_a_jupyter_kernel(session):
    session.write("jupyter/kernels/cached/kernel.json", example("A Jupyter kernel"))
    session.write("cell.py", f"import os; status = os.system('({TWICE}) > results')")
    client = f"""
        from jupyter_client.manager import run_kernel
        with run_kernel(kernel_name="cached") as client:
            client.execute_interactive(open("cell.py").read(), timeout=120)
        print(open("{session.work}/results").read(), end="")"""
    env = {"JUPYTER_PATH": session.work / "jupyter", "PATH": f"/usr/bin:/bin:{CLCACHE.parent}"}
    assert_miss_then_hit(session, session.call(PYTHON, "-c", textwrap.dedent(client), env=env))


@LOADERS
def test_the_example_for_a_desktop_session(session):
    session.call("sh", "-ec", example("A desktop session"))
    assert_miss_then_hit(session, session.call("sh", "-lc", TWICE))


@LOADERS
def test_the_example_for_a_dockerfile(session):
    """Its ENV lines mean what a shell's assignments do."""
    lines = re.findall(r"^ENV (.*)", example("A Dockerfile"), re.M)
    script = "".join(f"export {line}; " for line in lines)
    assert_miss_then_hit(session, session.call("sh", "-ec", script + TWICE))


@on("pocl")
def test_the_example_for_ci(session):
    """Each job starts with nothing but the folder that the job before has saved."""
    steps = example("A CI cache step")
    saved = re.search(r"path: ~/(.*)", steps)[1]
    session.write("Makefile", f"test:\n\t@{PROGRAMS}/runner build=k.cl\n")
    compiles = []
    for job in ("first", "second"):
        home = session.root / job
        if compiles:
            shutil.copytree(session.root / "first" / saved, home / saved)
        command = re.search(r"run: (.*)", steps)[1]
        compiles.append(
            session.call("sh", "-c", command, env={"HOME": home, "CLCACHE_DIR": None}).compiles
        )
    assert compiles == [1, 0]
