"""After a change of driver or device, an application's next programs are built beside it."""
import os

import pytest

from box import four, kernel, on, wait_until

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two processors")

# A driver's variable is part of every key, as its version and the device are.
CHANGES = {
    "intel": {"CL_CONFIG_CPU_VECTORIZER_MODE": 1},
    "pocl": {"POCL_EXTRA_BUILD_FLAGS": "-DCHANGED"},
    "nvidia": {"NV_OPENCL_CHANGED": 1},
}
NUMBERS = (1, 2, 3)
STEPS = [word for number in NUMBERS for word in (f"options=-DN={number}", "build=k.cl")]
RESULTS = "".join(four(number) for number in NUMBERS)


def first_run(box, way):
    box.write("k.cl", kernel("N"))
    box.env["CLCACHE_LOG"] = box.write("log", "")
    assert box.run(*STEPS, way=way, env={"SPY_SECONDS": 0.3}).compiles == 3
    box.wait_for_workers_to_end()


def start_held(box, way, *before, **env):
    """Starts the application after the change. Its compiles wait for the file `go`."""
    env = {**CHANGES[box.driver.name], "SPY_BEFORE": "until [ -e go ]; do sleep 0.02; done", **env}
    return box.start(*before, *box.command(way), *STEPS, env=env)


def built_ahead(box):
    return (box.work / "log").read_text().count(" ahead\n")


@on("intel", "pocl")
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_the_next_programs_are_hits(box, way):
    first_run(box, way)
    application = start_held(box, way)
    wait_until(lambda: built_ahead(box) == 2)
    box.write("go", "")
    assert application.communicate()[0] == RESULTS
    assert box.seen()["build"] == 3 + 1
    assert [box.json("stats")[name] for name in ("hits", "misses")] == [2, 4]
    box.wait_for_workers_to_end()


@on("nvidia")
def test_builders_queue_no_job_that_the_application_would_wait_for(box):
    first_run(box, "layer")
    application = start_held(box, "layer")
    wait_until(lambda: built_ahead(box) == 2)
    assert box.json("stats")["pending_jobs"] == 0
    box.write("go", "")
    assert application.communicate()[0] == RESULTS
    box.run_pending()
    assert [entry["native"] for entry in box.json("ls")] == [True] * 6


@on("intel")
def test_a_program_that_has_changed_too_is_not_served_from_its_old_recipe(box):
    first_run(box, "layer")
    application = start_held(box, "layer")
    wait_until(lambda: built_ahead(box) == 2)
    box.write("k.cl", kernel("N + 10"))
    box.write("go", "")
    assert application.communicate()[0] == four(1) + four(12) + four(13)


@on("intel")
def test_one_rank_of_a_job_does_it(box):
    first_run(box, "layer")
    ranks = [start_held(box, "layer") for _ in range(4)]
    wait_until(lambda: built_ahead(box) == 2)
    box.write("go", "")
    assert [rank.communicate()[0] for rank in ranks] == [RESULTS] * 4
    assert (box.seen()["build"], built_ahead(box)) == (3 + 1, 2)


@on("intel")
@pytest.mark.parametrize("reason", ["new sources", "the setting", "one processor"])
def test_no_process_is_started_for(box, reason):
    first_run(box, "layer")
    if reason == "new sources":
        box.write("k.cl", kernel("N", "#define NEW"))
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    application = start_held(
        box,
        "layer",
        *(pinned if reason == "one processor" else []),
        CLCACHE_BUILD_AHEAD=0 if reason == "the setting" else None,
    )
    wait_until(lambda: box.seen()["build"] == 3 + 1)
    assert not box.workers()
    box.write("go", "")
    assert application.communicate()[0] == RESULTS


@on("intel")
def test_it_ends_with_an_application_that_is_killed(box):
    first_run(box, "one_call")
    application = start_held(box, "one_call")
    wait_until(lambda: len(box.workers()) > 1)
    application.kill()
    box.write("go", "")
    application.communicate()
    box.wait_for_workers_to_end()
    assert box.json("verify")["damaged"] == []


def test_a_damaged_sequence_is_written_afresh_and_purge_removes_it(box):
    first_run(box, "layer")
    (path,) = (box.cache / "sequences").iterdir()
    sound = path.read_bytes()
    path.write_bytes(sound[:-20])
    assert box.run(*STEPS).out == RESULTS
    assert len(path.read_bytes()) == len(sound)
    box.cli("purge", "--all")
    assert not path.exists()
