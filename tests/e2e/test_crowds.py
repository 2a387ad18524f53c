"""One compile for many processes, threads and hosts."""
import signal
import time

import pytest

from box import PROGRAMS, four, kernel, on, wait_until


def host(box, name, faults=""):
    """The environment of a process on another machine that mounts the cache over NFS."""
    return {
        "LD_PRELOAD": PROGRAMS / "libfile_faults.so",
        "FAULT_DIR": box.cache,
        "FAULTS": f"nfs {faults}",
        "FAULT_HOST": name,
        "FAULT_BOOT_ID": box.write(f"{name}.boot", f"kernel-of-{name}-\n"),
    }


def launch(box, *steps, env=None):
    return box.start(*box.command("one_call"), *(steps or ["build=k.cl"]), env=env)


def outputs(processes):
    return [process.communicate(timeout=300)[0] for process in processes]


def slow_builder(box, seconds=600, env=None):
    process = launch(box, env={"SPY_SECONDS": seconds, **(env or {})})
    wait_until(lambda: box.seen()["build"] == 1)
    return process


def someone_waits(box):
    wait_until(lambda: list(box.cache.glob("locks/*.wanted")))


@pytest.mark.full
@on("intel", "pocl", "oclgrind", "wine")
def test_a_crowd_of_processes_compiles_once(box):
    count = 16 if box.is_windows else 64
    box.write("k.cl", kernel(7))
    box.env["SPY_SECONDS"] = 3
    box.env["CLCACHE_WORKER"] = "off"  # the entry must not depend on background work
    assert outputs([launch(box) for _ in range(count)]) == [four(7)] * count
    assert box.seen() == {"build": 1, "load": count - 1}
    stats = box.json("stats")
    assert (stats["hits"], stats["misses"]) == (count - 1, 1)
    assert not box.files("locks/*")


@on("intel", "pocl", "wine")
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_64_threads_compile_once(box, way):
    box.write("k.cl", kernel(7))
    result = box.run("threads=64", "build=k.cl", way=way, env={"SPY_SECONDS": 1})
    assert (result.out, result.compiles) == (four(7) * 64, 1)


@on("pocl")
def test_a_crowd_of_hits_with_pocls_own_cache_off(box):
    """PoCL then deletes a program's folder on release, which must not be anyone else's."""
    box.env["POCL_KERNEL_CACHE"] = 0
    box.write("k.cl", kernel(7))
    box.expect(value=7, compiles=1)
    crowd = [launch(box, *["build=k.cl"] * 30) for _ in range(8)]
    assert outputs(crowd) == [four(7) * 30] * 8


@on("oclgrind", "wine")
def test_other_keys_do_not_wait(box):
    box.write("k.cl", kernel("N + 1", "enum { N };"))
    box.write("other.cl", kernel(2))
    builder = slow_builder(box)
    assert box.run("build=other.cl").out == four(2)
    builder.kill()


@pytest.mark.full
def test_a_long_build_is_waited_for(box):
    box.write("k.cl", kernel(7))
    assert outputs([slow_builder(box, 14), launch(box)]) == [four(7)] * 2
    assert box.seen()["build"] == 1


@pytest.mark.full
@pytest.mark.parametrize(
    "box, number, remote, seconds",
    [
        ("oclgrind", signal.SIGKILL, False, 1),
        ("oclgrind", signal.SIGSTOP, False, 10),
        ("oclgrind", signal.SIGKILL, True, 10),
        ("wine", signal.SIGKILL, False, 5),
        ("wine", signal.SIGSTOP, False, 10),
    ],
    indirect=["box"],
)
def test_a_dead_or_frozen_builder_is_replaced_by_one_waiter(box, number, remote, seconds):
    box.write("k.cl", kernel(7))
    builder = slow_builder(box, env=host(box, "a", "nolock") if remote else None)
    env = host(box, "b", "nolock") if remote else None
    waiters = [launch(box, env=env) for _ in range(4)]
    someone_waits(box)
    builder.send_signal(number)
    started = time.monotonic()
    wait_until(lambda: box.seen()["build"] == 2)
    assert time.monotonic() - started < seconds
    assert outputs(waiters) == [four(7)] * 4
    assert box.seen()["build"] == 2
    builder.kill()


@on("oclgrind", "wine")
@pytest.mark.full
def test_a_builder_that_thaws_does_no_harm(box):
    box.write("k.cl", kernel(7))
    builder = slow_builder(box, 1)
    builder.send_signal(signal.SIGSTOP)
    assert outputs([launch(box)]) == [four(7)]
    builder.send_signal(signal.SIGCONT)
    assert outputs([builder]) == [four(7)]
    box.expect(value=7, compiles=0)


@on("oclgrind", "wine")
def test_each_of_a_crowd_gets_the_drivers_error_and_log(box):
    box.write("k.cl", kernel("missing"))
    expected = box.run("build=k.cl", way="plain").out
    assert "error -11" in expected and "'missing'" in expected
    box.env["SPY_SECONDS"] = 0.5
    assert outputs([launch(box) for _ in range(8)]) == [expected] * 8
    assert not box.entries()


@pytest.mark.full
@pytest.mark.parametrize("faults", ["", "nolock", "late", "slow"])
def test_hosts_on_a_network_folder_compile_once(box, faults):
    box.write("k.cl", kernel(7))
    box.env["SPY_SECONDS"] = 3
    crowd = [launch(box, env=host(box, f"node{i % 4}", faults)) for i in range(12)]
    assert outputs(crowd) == [four(7)] * 12
    assert box.seen()["build"] == 1
    assert box.json("stats")["hits"] == 11


def test_on_a_network_folder_a_hit_writes_only_its_own_hosts_files(box):
    box.write("k.cl", kernel(7))
    box.expect(value=7, compiles=1, env=host(box, "a"))
    stamp = box.entries()[0].stat().st_ctime_ns
    trace = box.root / "trace"
    box.expect(value=7, compiles=0, env={**host(box, "b", "trace"), "FAULT_TRACE": trace})
    lines = trace.read_text().splitlines()
    written = [line for line in lines if line.startswith("w")]
    assert written and all("@b/" in line for line in written)
    assert not any("sqlite" in line or "/locks/" in line for line in lines)
    assert box.entries()[0].stat().st_ctime_ns == stamp

    for name in "ab":
        assert [row["hits"] for row in box.json("ls", env=host(box, name))] == [1]
    assert len(box.files("index.sqlite")) == 2


def test_on_a_network_folder_the_writes_after_hits_are_done_by_the_exit(box):
    box.write("k.cl", kernel(7))
    distant = host(box, "a", "distant")
    box.expect(value=7, compiles=1, env=distant)
    for way in ("layer", "one_call"):
        assert box.run(*["build=k.cl"] * 20, way=way, env=distant).compiles == 0
    assert box.json("stats", env=distant)["hits"] == 40
    assert not box.files("loading/*")


def test_counts_are_exact_while_journals_are_folded(box):
    box.write("k.cl", kernel(7))
    box.expect(value=7, compiles=1)
    outputs([launch(box, "nolaunch", *["build=k.cl"] * 400) for _ in range(6)])
    assert box.json("stats")["hits"] == box.json("ls")[0]["hits"] == 2400
    assert sum(path.stat().st_size for path in box.files("*journal")) < 2400 * 32 / 4
