"""Machines that miss together compile once, where the remote has leases."""
import itertools
import os
import re
import signal
import time
from pathlib import Path

import pytest

from box import four, kernel, on, wait_until
from fleet import LEASING, over


def start(node, *steps, **env):
    return node.start(*node.command("one_call"), "build=k.cl", *steps, env=env)


def compiles(fleet):
    return sum(node.seen()["build"] for node in fleet.nodes)


def hold(fleet, seconds):
    """A node that is in the middle of its build."""
    builder = fleet.node()
    process = start(builder, SPY_SECONDS=seconds)
    wait_until(lambda: builder.seen()["build"])
    return process


@over(*LEASING)
@on("oclgrind", "intel", "pocl")
def test_they_compile_once(fleet):
    processes = [start(fleet.node(), SPY_SECONDS=0.3) for _ in range(8)]
    assert [process.communicate()[0] for process in processes] == [four(1)] * 8
    assert compiles(fleet) == 1
    wait_until(lambda: not fleet.names(".lease") and not fleet.names(".wanted"))


@over("s3")
def test_they_compile_once_with_conditional_writes(fleet):
    processes = [start(fleet.node(), SPY_SECONDS=0.3) for _ in range(8)]
    assert [process.communicate()[0] for process in processes] == [four(1)] * 8
    assert compiles(fleet) == 1


@over("http")
@pytest.mark.parametrize("place, expected", [("leases/cache", 1), ("plain", 2)])
def test_an_http_server_has_leases_if_it_heeds_the_condition(fleet, place, expected):
    fleet.place = place
    builder = fleet.node()
    first = start(builder, SPY_BEFORE="until [ -e go ]; do sleep 0.02; done")
    wait_until(lambda: builder.seen()["build"])
    second = start(fleet.node())
    wait_until(lambda: fleet.names(".wanted") or second.poll() is not None)
    builder.write("go", "")
    assert [process.communicate()[0] for process in (first, second)] == [four(1)] * 2
    assert compiles(fleet) == expected


@pytest.mark.full
@over(*LEASING)
def test_a_live_lease_is_waited_for_however_long(fleet):
    builder = hold(fleet, 8)
    fleet.node().expect(value=1, compiles=0)
    assert builder.communicate()[0] == four(1)


@pytest.mark.full
@pytest.mark.parametrize(
    "fleet, fate",
    [("s3", signal.SIGKILL), *itertools.product(LEASING, [signal.SIGKILL, signal.SIGSTOP])],
    indirect=["fleet"],
)
def test_one_waiter_succeeds_a_dead_or_frozen_builder(fleet, fate):
    builder = hold(fleet, 600)
    waiters = [start(fleet.node()) for _ in range(4)]
    wait_until(lambda: fleet.names(".wanted"))
    os.kill(builder.pid, fate)
    assert [waiter.communicate(timeout=60)[0] for waiter in waiters] == [four(1)] * 4
    assert compiles(fleet) == 2
    builder.kill()
    builder.communicate()


@pytest.mark.full
@over(*LEASING)
@on("pocl")
def test_the_lease_lasts_while_the_export_is_deferred_even_if_the_worker_starves(fleet):
    builder = fleet.node()
    process = start(builder, "shell=touch built; until [ -e done ]; do sleep 0.05; done")
    wait_until((builder.work / "built").exists)
    wait_until(lambda: len(builder.workers()) == 2)
    for worker in builder.workers():
        if "--pending" in Path(f"/proc/{worker}/cmdline").read_text():
            os.kill(worker, signal.SIGSTOP)
    time.sleep(9)  # longer than a lease that nobody renews
    assert not builder.entries()
    fleet.node().expect(value=1, compiles=0)
    builder.write("done", "")
    assert process.communicate()[0] == four(1)


@pytest.mark.full
@over("redis")
def test_the_lease_lasts_while_an_earlier_entry_is_slow_to_upload(fleet):
    network, held_up = fleet.network(), []

    def note(data, send):
        if re.search(rb"SET\r\n\$\d+\r\nclcache:[0-9a-f]{64}\r\n", data) and not held_up:
            held_up.append(builder.write("sending", ""))
            time.sleep(9)  # longer than a lease that nobody renews
        send(data)

    network.note = note
    builder = fleet.node(through=network)
    builder.write("two.cl", kernel(2))
    builder.run("build=k.cl", "shell=until [ -e sending ]; do sleep 0.02; done", "build=two.cl")
    fleet.node(kernel(2)).expect(value=2, compiles=0)


@on("pocl")
def test_a_builder_does_not_wait_for_its_own_lease(fleet):
    node = fleet.node()
    run = node.run("build=k.cl", "shell=sleep 0.2", "build=k.cl")
    assert (run.out, run.compiles) == (2 * four(1), 2) and "hits" not in node.counters()


@over(*LEASING)
def test_each_gets_its_own_error_from_a_failing_build(fleet):
    processes = [start(fleet.node(kernel("nonsense")), SPY_SECONDS=0.2) for _ in range(5)]
    for process in processes:
        assert "undeclared identifier 'nonsense'" in process.communicate()[0]
    assert not fleet.names(".lease") and not fleet.entries()


@over(*LEASING)
def test_a_forged_lease_holds_nobody_up(fleet):
    fleet.fill()
    (name,) = fleet.entries()
    fleet.replace(f"{name}.lease", b"mine for ever")
    fleet.replace(name, b"")
    fleet.fill()
    fleet.node().expect(value=1, compiles=0)


@over("redis")
def test_a_waiter_builds_when_the_server_goes(fleet):
    builder = hold(fleet, 3)
    waiter = start(fleet.node())
    wait_until(lambda: fleet.names(".wanted"))
    fleet.server.stop()
    assert [process.communicate()[0] for process in (builder, waiter)] == [four(1)] * 2
