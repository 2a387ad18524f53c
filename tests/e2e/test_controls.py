"""The library's functions beyond OpenCL, by themselves and under the layer."""
import os

import pytest

from box import PROGRAMS, on

LAYERED = pytest.mark.parametrize("layered", [False, True])


def scenario(box, name, layered, **more):
    prefix = box.command("layer")[:-1] if layered else []
    return box.call(*prefix, PROGRAMS / "controls", name, **more)


@LAYERED
def test_outcomes_counters_and_opting_out(box, layered):
    result = scenario(box, "outcomes", layered)
    assert (result.out, result.compiles) == ("0 2 1 3, 1 1 1\n", 2)
    assert box.json("stats")["uncached_by_reason"] == {"opted_out": 1}


@on("oclgrind", "pocl")
@LAYERED
def test_a_handle_leaves_the_hosts_cache_alone(box, layered):
    result = scenario(box, "own_cache", layered)
    box.run_pending()
    assert result.out == "1 miss\n2 0 0 0, 1\n-30\n" and "sometimes" in result.err
    own = box.json("stats", env={"CLCACHE_DIR": "own"})
    assert (own["entries"], own["hits"], box.json("stats")["entries"]) == (1, 1, 1)
    assert not list(box.work.glob("own/**/*.recipe")) and box.files("*.recipe")


@on("intel", "pocl")
@LAYERED
def test_background_builds_are_polled_cancelled_and_waited_for_at_exit(box, layered):
    result = scenario(box, "background", layered, env={"SPY_SECONDS": 0.7})
    assert result.out == "done at once: 0\n0: 4 0 0 0\n-11\n"
    assert result.compiles <= 2 + os.cpu_count()
    box.run_pending()
    assert len(box.json("ls")) == result.compiles - 1


@on("intel", "pocl", "pocl7", "amd", "intel-gpu", "nvidia")
@LAYERED
def test_queued_builds_can_be_finished_from_atexit(box, layered):
    result = scenario(box, "finish_at_exit", layered)
    box.run_pending()
    assert (result.out, len(box.json("ls"))) == ("0\n", os.cpu_count() + 2)
