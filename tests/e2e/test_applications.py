"""Real programs from Debian's packages and from PyPI, unmodified."""
import glob
import json
import re
import shutil

import pytest

from box import on, require
from drivers import APPLICATIONS, DEPS, ROOT

pytestmark = pytest.mark.full


@on("intel", "pocl")
@pytest.mark.parametrize("name", APPLICATIONS)
def test_the_second_run_compiles_nothing_and_prints_the_same(box, name):
    command = APPLICATIONS[name]
    require(command[-1].exists(), name)
    env = {"LD_PRELOAD": box.driver.preload}
    plain = box.call(*command, env=env)
    box.empty_driver_cache()  # the home folder, with the application's own cache
    first = box.cli("run", "--", *command, env=env)
    box.run_pending()
    box.empty_driver_cache()
    second = box.cli("run", "--", *command, env=env)
    assert plain.out and first.out == second.out == plain.out
    assert first.compiles > 0 and second.compiles == 0
    assert re.search(
        r"^clcache: \d+ hits, 0 misses, [\d.]+ m?s of compiling avoided", second.err, re.M
    )


@on("intel")
@pytest.mark.parametrize(
    "script", ["examples/arrays.py", "tests/apps/tensors.py", "tests/apps/water_box.py"]
)
def test_pyopencl_tinygrad_and_openmm_from_pypi_need_only_our_folder(box, script):
    require((DEPS / "pypi/complete").exists(), "the applications from PyPI")
    command, env = (DEPS / "pypi/bin/python", ROOT / script), {"LD_PRELOAD": box.driver.preload}
    first = box.cli("run", *command, env=env)
    entries = box.entries()
    box.empty_driver_cache()  # the home folder, with the application's own cache
    second = box.cli("run", "--require-hits", *command, env=env)
    assert first.out and second.out == first.out and box.entries() == entries
    assert first.compiles > 0 and second.compiles == 0


@on("intel")
def test_hashcat_neither_compiles_nor_links_again(box):
    require(shutil.which("hashcat"), "hashcat")
    home = box.root / "home"  # hashcat ignores HOME
    env = {"LD_PRELOAD": box.driver.preload, "XDG_CACHE_HOME": home, "XDG_DATA_HOME": home}
    runs = []
    for _ in range(2):
        box.empty_driver_cache()  # the home folder, with hashcat's own cache
        home.mkdir()
        command = "hashcat -b -m 0 -D 1 --force -n 1 -u 1".split()
        runs.append(box.cli("run", "--", *command, env=env))
        assert list(home.glob("hashcat/kernels/*.kernel"))
    assert runs[0].seen["compile"] > 0 and runs[0].seen["link"] > 0
    assert runs[1].compiles == 0 and "Speed.#1" in runs[1].out
    assert f"clcache: {runs[0].compiles} hits, 0 misses" in runs[1].err


@on("intel", "pocl")
def test_piglit_gives_the_same_verdicts(box):
    home = min(glob.glob("/usr/lib/*/piglit"), default=None)
    require(home, "piglit")
    tests = [[path] for path in sorted(glob.glob(f"{home}/bin/cl-api-*"))]
    builds = sorted(glob.glob(f"{home}/tests/cl/program/build/**/*.cl", recursive=True))
    tests += [[f"{home}/bin/cl-program-tester", path] for path in builds]
    assert len(tests) > 60

    def verdicts(*prefix):
        found = {}
        for test in tests:
            result = box.call(*prefix, *test, status=None, env={"PIGLIT_SOURCE_DIR": home})
            lines = re.findall(r"^PIGLIT: (.*)", result.out, re.M)
            found[test[-1]] = (result.status, [json.loads(line) for line in lines])
        return found

    cached = box.command("layer")[:-1]
    plain, miss = verdicts(), verdicts(*cached)
    box.run_pending()
    misses = box.json("stats")["hits"]
    assert miss == plain
    assert verdicts(*cached) == plain
    assert box.json("stats")["hits"] > misses + 20
