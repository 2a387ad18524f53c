"""A remote that is far away is healthy, and an application's entries are fetched together."""
import random

import pytest

from box import four, kernel, on
from fleet import NETWORKED, over


def programs(numbers):
    return [word for number in numbers for word in (f"options=-DN={number}", "build=k.cl")]


def results(numbers):
    return "".join(four(number) for number in numbers)


def fill(fleet, numbers, **env):
    node = fleet.node(kernel("N"), **env)
    node.run(*programs(numbers))
    node.run_pending()
    node.wait_for_workers_to_end()
    return node


def round_trips(fleet, numbers, way="layer", **env):
    """Of a fresh node, which must compile nothing."""
    network = fleet.distant_network()
    node = fleet.node(kernel("N"), through=network, **env)
    counted = node.work / "round trips"
    network.after_round_trip = lambda: counted.write_text(str(network.round_trips))
    run = node.run(*programs(numbers), "shell=cp 'round trips' at-the-end", way=way)
    assert (run.out, run.compiles) == (results(numbers), 0)
    return int((node.work / "at-the-end").read_text() or network.round_trips)


def sequences(fleet):
    return {name: value for name, value in fleet.values().items() if name.startswith("sequences-")}


@over(*NETWORKED)
def test_a_hundred_known_programs_take_at_most_ten_round_trips(fleet):
    fill(fleet, range(100))
    assert round_trips(fleet, range(100)) <= 10


@over("redis")
def test_another_order_and_a_part_of_the_programs_take_as_few(fleet):
    fill(fleet, range(30))
    fill(fleet, range(30, 60))  # the same application with another input
    assert round_trips(fleet, random.Random(1).sample(range(30), 30)) <= 5
    assert round_trips(fleet, [*range(50, 60), *range(5, 20)]) <= 6


@over("redis")
@on("intel")
def test_each_kind_of_device_has_its_own_sequence(fleet):
    kinds = [{}, {"CL_CONFIG_CPU_VECTORIZER_MODE": 1}]
    for env in kinds:
        fill(fleet, range(8), **env)
    assert len(fleet.entries()) == 16 and len(sequences(fleet)) == 2
    assert all(round_trips(fleet, range(8), **env) <= 5 for env in kinds)


@over("redis")
def test_push_sends_the_sequence_too(fleet):
    node = fleet.node(kernel("N"))
    node.run(*programs(range(20)), way="one_call", env={"CLCACHE_REMOTE": None})
    node.cli("push")
    assert round_trips(fleet, range(20), way="one_call") <= 5


@over("redis")
def test_a_forged_sequence_or_a_forged_entry_behind_it_costs_only_time(fleet):
    fill(fleet, range(6))
    first, second, third, *_ = entries = fleet.entries()
    fleet.replace(first, entries[second])
    fleet.server.command("DEL", f"clcache:{third}")
    node = fleet.node(kernel("N"), CLCACHE_REMOTE_READONLY=1)
    run = node.run(*programs(range(6)))
    assert (run.out, run.compiles) == (results(range(6)), 2)
    assert node.counters() == {"hits": 4, "misses": 2, "rejected": 1}

    ((name, value),) = sequences(fleet).items()
    for forged in (value[:-1] + b"?", b"", entries[second]):
        fleet.replace(name, forged)
        run = fleet.node(kernel("N"), CLCACHE_REMOTE_READONLY=1).run(*programs(range(6)))
        assert (run.out, run.compiles) == (results(range(6)), 2)


@over("redis")
def test_what_is_fetched_ahead_and_not_asked_for_is_not_kept(fleet):
    fill(fleet, range(10))
    node = fleet.node(kernel("N"))
    assert node.run(*programs([0])).compiles == 0
    assert len(node.entries()) == 1 and node.counters() == {"hits": 1}


@over(*NETWORKED)
def test_a_miss_waits_for_one_round_trip_after_the_connection(fleet):
    network = fleet.distant_network()
    node = fleet.node(through=network)
    network.after_round_trip = lambda: node.write(f"trip-{network.round_trips}", "")
    run = node.run("build=k.cl", env={"SPY_BEFORE": "echo trip-* >&2"})
    # HTTP asks on several connections, of which a busy machine may open one a moment later.
    assert len(run.err.split()) in ([2] if fleet.server.program.endswith("redis-server") else [2, 3])


@pytest.mark.full
@over(*NETWORKED)
def test_many_misses_do_not_end_its_use(fleet):
    fill(fleet, [1000])
    node = fleet.node(kernel("N"), through=fleet.distant_network(), CLCACHE_REMOTE_READONLY=1)
    assert node.run(*programs([*range(40), 1000])).compiles == 40
    assert node.counters() == {"misses": 40, "hits": 1}
