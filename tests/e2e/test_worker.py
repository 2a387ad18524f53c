"""Background work on PoCL: entries that are ready to run, at no cost to the application."""
import os
import shutil
from pathlib import Path

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, wait_until
from drivers import BUILD, ROOT

POCL = on("pocl", "pocl6", "pocl7")


@POCL
@pytest.mark.parametrize("own_cache", [1, 0])
@pytest.mark.parametrize("way", ["layer", "dropin"])
def test_entries_hold_the_launched_shapes_and_gain_new_ones(box, own_cache, way):
    box.env["POCL_KERNEL_CACHE"] = own_cache
    box.write("k.cl", kernel(1))
    first = ("group=8", "build=k.cl", "group=0", "build=k.cl")  # 0 lets the driver choose
    box.run(*first, way=way)
    assert box.compiles_at_launch(*first, way=way) == 0
    assert box.compiles_at_launch("group=5", "build=k.cl", way=way) == 1
    assert box.compiles_at_launch(*first, "group=5", "build=k.cl", way=way) == 0


@on("pocl")
def test_the_one_call_library_gets_shapes_too(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1, way="one_call")
    assert box.compiles_at_launch("build=k.cl", way="one_call") == 0


@on("pocl")
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_the_worker_fills_the_cache_unasked_and_unnoticed_and_ends(box, way):
    box.write("k.cl", kernel(1))
    result = box.run(
        "watch-children", "nolaunch", "build=k.cl", "children", way=way, run_pending=False
    )
    assert result.out == "built\nsignals 0, wait -1\n"  # and our pipes were not held open
    wait_until(lambda: box.entries() and not box.workers())
    box.expect(value=1, compiles=0)


@on("pocl")
def test_the_worker_waits_for_the_application_and_holds_nothing_of_it(box):
    box.write("k.cl", kernel(1))
    box.env["SECRET_TOKEN"] = "hunter2"
    linger = "shell=until [ -e done ]; do sleep 0.02; done"
    process = box.start(*box.command("layer"), "build=k.cl", linger)
    wait_until(lambda: box.workers() and box.files("worker-*"))
    worker = box.workers()[0]
    held = box.call("ls", "-l", f"/proc/{worker}/fd", f"/proc/{worker}/cwd").out
    assert "pipe:" not in held and str(box.work) not in held
    wait_until(lambda: os.sched_getscheduler(worker) == os.SCHED_IDLE)
    autogroup = Path(f"/proc/{worker}/autogroup")  # which outranks a process's own priority
    assert not autogroup.exists() or autogroup.read_text().endswith("nice 19\n")
    assert "hunter2" not in box.call("cat", f"/proc/{worker}/environ").out
    assert not box.entries()
    box.write("done", "")
    assert process.communicate()[0] == four(1)
    wait_until(box.entries)


@on("pocl")
def test_headers_that_are_gone_or_edited_by_then_come_from_the_recipe(box):
    box.env["CLCACHE_WORKER"] = "off"
    box.write("k.cl", kernel("V", '#include "sub/a.h"'))
    box.write("inc/sub/a.h", '#include "../v.h"\n')
    box.write("inc/v.h", "#define V 1\n")
    options = f"options=-I {box.work}/inc"
    box.expect(options, value=1, compiles=1, run_pending=False)
    assert not box.workers() and not box.entries()
    box.write("inc/v.h", "#define V 2\n")
    box.run_pending()
    box.expect(options, value=2, compiles=1)
    box.write("inc/v.h", "#define V 1\n")
    assert box.compiles_at_launch(options, "build=k.cl") == 0
    box.expect(options, value=1, compiles=0)


@on("pocl")
def test_a_job_that_cannot_reach_its_key_stores_nothing_and_the_next_run_does(box):
    box.env["CLCACHE_WORKER"] = "off"
    header = box.write("v.h", "#define V 1\n")
    box.write("k.cl", kernel("V", f'#include "{header}"'))
    box.expect(value=1, compiles=1, run_pending=False)
    header.write_text("#define V 2\n")
    assert "another key" in box.cli("warm", "--pending").err
    assert not box.entries()
    header.write_text("#define V 1\n")
    box.expect(value=1, compiles=1, run_pending=False)
    box.expect(value=1, compiles=0, run_pending=False)


@on("pocl7")
@pytest.mark.parametrize(
    "env",
    [{}, {"CLCACHE_WORKER": "inline"}, {"CLCACHE_RECORD": 0}],
    ids=["worker", "inline", "unrecorded"],
)
def test_an_export_that_crashes_never_takes_the_application_down(box, env):
    unlaunched = "kernel void other(global int* o) { volatile private int x[1]; o[0] = x[0]; }"
    box.write("k.cl", kernel(1, unlaunched))
    for _ in range(3):
        box.expect(value=1, compiles=1, env=env, run_pending=False)
        box.cli("warm", "--pending")
    assert box.json("stats")["uncached_by_reason"].keys() == {"set_aside"}
    assert box.json("stats")["pending_jobs"] == 0


@on("pocl")
@pytest.mark.parametrize("env", [{}, {"CLCACHE_WORKER": "inline"}, {"CLCACHE_RECORD": 0}])
def test_the_application_never_makes_an_export_that_compiles(box, env):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1, env={**env, "SPY_EXPORT": "crash"})
    box.expect(value=1, compiles=0)


@on("pocl")
def test_prewarm_does_old_jobs_as_a_guest_that_leaves_exclusive_gpus_alone(box):
    box.write("k.cl", kernel(1))
    box.expect(
        value=1,
        compiles=1,
        env={"CLCACHE_WORKER": "off", "POCL_STARTUP_DELAY": 1},
        run_pending=False,
    )
    box.cli("run", "--prewarm", "true")
    wait_until(box.workers)  # which finds only processes that work in the background
    wait_until(box.entries)


@on("pocl")
def test_each_job_runs_in_its_own_environment(box):
    box.env["CLCACHE_WORKER"] = "off"
    box.write("k.cl", kernel("V"))
    settings = {value: {"POCL_EXTRA_BUILD_FLAGS": f"-DV={value}"} for value in (1, 2)}
    for value, env in settings.items():
        box.expect(value=value, compiles=1, env=env, run_pending=False)
    box.run_pending(env={"POCL_EXTRA_BUILD_FLAGS": "-DV=3", "OCL_ICD_VENDORS": "/none"})
    for value, env in settings.items():
        box.expect(value=value, compiles=0, env=env)


@on("pocl")
@pytest.mark.parametrize("how", ["inline", "wait", "unrecorded", "no executable"])
def test_the_cache_is_full_when_the_command_returns(box, how):
    box.write("k.cl", kernel(1, "#warning hush_hush"))
    command, env = box.command("one_call"), {}
    if how == "inline":
        env = {"CLCACHE_WORKER": "inline"}
    elif how == "wait":
        command = [CLCACHE, "run", "--wait", "--", PROGRAMS / "runner"]
    elif how == "unrecorded":
        env = {"CLCACHE_RECORD": 0}
    else:
        env = {"LD_PRELOAD": shutil.copy(BUILD / "lib/libclcache.so.0", box.work)}
    box.call(*command, "build=k.cl", env=env)
    box.kill_workers()
    assert len(box.entries()) == 1
    if how in ("inline", "wait"):
        assert box.compiles_at_launch("build=k.cl") == 0
    box.expect(value=1, compiles=0)


@on("pocl")
def test_the_cache_fills_in_containers_that_kill_the_worker(box, container):
    box.write("k.cl", kernel(1))
    runs = []
    for _ in range(3):
        box.empty_driver_cache()
        runs.append(box.call(*container, *box.command("layer"), "build=k.cl"))
    assert [run.out for run in runs] == [four(1)] * 3 and runs[2].compiles == 0
    assert box.compiles_at_launch("build=k.cl") == 0


@on("pocl")
def test_the_queue_is_bounded_and_purged(box):
    box.env["CLCACHE_WORKER"] = "off"
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1, run_pending=False)
    job = box.files("jobs/*")[0]
    for number in range(999):
        shutil.copy(job, job.with_name(f"{number:064x}"))
    box.expect("options=-w", value=1, compiles=1, run_pending=False)
    assert box.json("stats")["pending_jobs"] == 1000
    box.cli("purge", "--all")
    box.run_pending()
    assert not box.entries()


@on("pocl")
@pytest.mark.parametrize("sanitizer", ["thread", "address"])
@pytest.mark.full
def test_an_application_with_a_sanitizer_survives_the_workers_start(box, sanitizer):
    flags = ("-std=c++20", f"-fsanitize={sanitizer}", "-w", "-lOpenCL")
    box.call("g++", ROOT / "tests/programs/runner.cpp", "-o", "checked", *flags)
    box.env.update(TSAN_OPTIONS="report_bugs=0", ASAN_OPTIONS="detect_leaks=0")  # the driver's
    if box.call("./checked", "context", status=None).status:
        pytest.skip("this sanitizer does not run on this kernel")
    box.write("k.cl", kernel(1))
    command = ("run", "--wait", "./checked", "build=k.cl", "options=-w", "build=k.cl")
    for compiles in (2, 0):
        result = box.cli(*command)
        assert (result.out, result.compiles) == (2 * four(1), compiles)


def test_pending_succeeds_with_nothing_to_do(box):
    assert box.cli("warm", "--pending").out == ""
    assert not box.cache.exists()
