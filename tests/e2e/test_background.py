"""Background work never costs an application, and always gets done."""
import fnmatch
import os
import signal
import time

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, require, wait_until
from drivers import DRIVERS


def queue_jobs(box, count, **more):
    box.write("k.cl", kernel("V"))
    steps = [step for value in range(count) for step in (f"options=-DV={value}", "build=k.cl")]
    box.run(*steps, env={"CLCACHE_WORKER": "off"}, run_pending=False, **more)


@on("pocl")
@pytest.mark.full
def test_an_application_does_not_wait_for_the_jobs_of_another(box):
    queue_jobs(box, 1)
    stuck = box.files("jobs/*")[0]
    lease = box.cache / f"locks/{stuck.name}.job"  # as if that job ran for an hour
    lease.write_text("- token 0")
    os.utime(lease, 2 * (time.time() + 3600,))
    os.utime(stuck, 2 * (time.time() - 5,))  # an old job without a worker shows that one was killed
    box.expect("options=-DV=7", value=7, compiles=1, run_pending=False)
    assert box.files("jobs/*") == [stuck] and len(box.entries()) == 1
    lease.unlink()
    wait_until(lambda: len(box.entries()) == 2)  # a new worker has taken the other one


@on("pocl")
@pytest.mark.full
def test_a_server_that_keeps_building_one_program_gets_hits(box):
    box.write("k.cl", kernel(1))
    stored = f"shell=until ls {box.cache}/entries/*/* | grep -qv recipe; do sleep 0.02; done"
    started = time.monotonic()
    result = box.run("build=k.cl", "build=k.cl", stored, "build=k.cl", run_pending=False)
    assert (result.out, result.compiles) == (3 * four(1), 2)
    assert time.monotonic() - started < 60  # when the worker would have started anyway


@on("pocl", "pocl7", "nvidia")
def test_one_process_does_many_jobs(box):
    queue_jobs(box, 4)
    assert box.json("stats")["pending_jobs"] == 4
    command, seen = box.start(CLCACHE, "warm", "--pending", "-j1"), set()
    while command.poll() is None:
        seen.update(box.call("pgrep", "--parent", command.pid, status=None).out.split())
    assert command.communicate() == ("", "") and len(seen) == 1
    assert box.json("stats")["pending_jobs"] == 0
    for value in range(4):
        box.expect(f"options=-DV={value}", value=value, compiles=0)


@on("pocl7")
def test_a_crash_costs_one_job(box):
    box.env["CLCACHE_WORKER"] = "off"
    unlaunched = "kernel void other(global int* o) { volatile private int x[1]; o[0] = x[0]; }"
    for value in range(3):
        box.write(f"{value}.cl", kernel(value, unlaunched if value == 1 else ""))
        box.run(f"build={value}.cl", run_pending=False)
    assert box.cli("warm", "--pending", "-j1").err.count("Segmentation fault") == 1
    assert len(box.entries()) == 2


@on("pocl")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.full
def test_a_worker_that_is_ended_leaves_no_temporary_files(box, number):
    folder = box.root / "tmp"
    folder.mkdir()
    box.env.update(TMPDIR=folder, POCL_KERNEL_CACHE=0)
    queue_jobs(box, 8)
    # The driver makes folders as it starts, and the compiler adds files later.
    for pattern in 10 * ["*"] + ["*.bc"]:
        command = box.start(CLCACHE, "warm", "--pending")
        wait_until(lambda: any(fnmatch.filter(d + f, pattern) for _, d, f in os.walk(folder)))
        command.send_signal(number)
        command.communicate()
        wait_until(lambda: not box.workers() and not any(folder.iterdir()), seconds=20)


@on("pocl")
def test_the_summary_counts_the_programs_that_are_not_stored_yet(box):
    box.env["CLCACHE_WORKER"] = "off"
    box.write("k.cl", kernel(1))
    command = (PROGRAMS / "runner", "build=k.cl", "options=-w", "build=k.cl")
    summary = box.cli("run", *command).err
    assert "2 programs not stored yet" in summary and "--wait" in summary
    assert "not stored" not in box.cli("run", "--wait", *command).err
    assert len(box.entries()) == 2


@on("pocl", "pocl6", "pocl7")
def test_warm_compiles_for_the_required_work_group_size(box):
    def required(size, name):
        attribute = f"__attribute__((reqd_work_group_size({size}, 1, 1)))"
        return kernel(1, attribute).replace(" k(", f" {name}(")

    box.write("k.cl", required(8, "k") + required(16, "wide") + "kernel void any_size() {}")
    box.cli("warm", "k.cl")
    assert box.compiles_at_launch("group=8", "build=k.cl") == 0


@on("pocl", "pocl6", "pocl7")
def test_warm_can_be_told_work_group_sizes(box):
    box.write("k.cl", kernel(1))
    box.write("k.toml", '[[program]]\nfile = "k.cl"\nwork_group_sizes = [8, [16, 1], "2x2"]\n')
    box.cli("warm", "k.toml")
    box.cli("warm", "k.cl", "--work-group-size=32")  # adds to the entry that is there
    steps = [step for size in (8, 16, 32) for step in (f"group={size}", "build=k.cl")]
    assert box.compiles_at_launch(*steps) == 0
    assert box.compiles_at_launch("group=5", "build=k.cl") == 1


@pytest.mark.parametrize("size", ["0", "8x", "1x1x1x1", "-4", "wide", "99999999999999999999"])
def test_a_wrong_work_group_size_is_named(box, size):
    box.write("k.cl", kernel(1))
    assert f'"{size}" is not' in box.cli("warm", "k.cl", f"--work-group-size={size}", status=2).err


@on("pocl")
def test_warm_recorded_keeps_the_launched_shapes_after_a_driver_update(box):
    box.write("k.cl", kernel(1))
    box.expect("group=8", value=1, compiles=1)
    newer = DRIVERS["pocl7"]
    require(newer.library, "PoCL 7")
    box.env.update(newer.environment(box.root / "vendors"))
    box.cli("warm", "--recorded")
    assert box.compiles_at_launch("group=8", "build=k.cl") == 0


@on("pocl", "pocl7")
@pytest.mark.parametrize("how", ["jobs", "warm"])
def test_each_program_of_a_batch_gets_its_own_shapes(box, how):
    """PoCL 3 keeps the first list of shapes that a process gives it."""
    box.env.update(POCL_KERNEL_CACHE=0, CLCACHE_WORKER="off")
    steps = ("group=8", "build=8.cl", "group=16", "build=16.cl")
    for size in (8, 16):
        box.write(f"{size}.cl", kernel(1, f"__attribute__((reqd_work_group_size({size}, 1, 1)))"))
    if how == "jobs":
        box.run(*steps, run_pending=False)
    box.cli("warm", "-j1", *(["--pending"] if how == "jobs" else ["8.cl", "16.cl"]))
    assert box.compiles_at_launch(*steps) == 0
