"""Machines that share a remote. Each simulated node has its own home, and so its own caches."""
import contextlib
import itertools
import json
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Dict, Iterator, List, Optional, Tuple

from drivers import APPLICATIONS, BUILD, Driver
from harness import CLCACHE, LAYER, START, Place, Trial, medians, row, show
from network import Deliver, DistantNetwork, Network, after, endless, latency
from servers import SERVERS, Server

NODES = 32
FAULTS: Dict[str, Optional[Deliver]] = {
    "down": None,
    "silent": after(3600),
    "0.5 s an answer": after(0.5),
    "endless nonsense": endless(b"HTTP/1.1 404 Not Found\r\n\r\n"),
}


@contextlib.contextmanager
def running(kind: str, folder: Path) -> Iterator[Server]:
    server = SERVERS[kind](Path(tempfile.mkdtemp(dir=folder)) / "server")
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextlib.contextmanager
def fresh_node(folder: Path, driver: Driver, remote: Dict[str, str]) -> Iterator[Place]:
    node = Place(Path(tempfile.mkdtemp(dir=folder)), driver)
    node.env.update(remote, LD_PRELOAD=driver.preload)
    try:
        yield node
    finally:
        node.kill_workers()
        shutil.rmtree(node.folder)


def time_fresh(place: Place, remote: Dict[str, str], *command: object) -> float:
    with fresh_node(place.folder, place.driver, remote) as node:
        return node.seconds(*command)


def crowd(place: Place, kind: str) -> None:
    """A layer underneath counts what reaches the compiler."""
    spy = {
        "OPENCL_LAYERS": str(BUILD / "tests/libspy_layer.so"),
        "SPY_LOG": str(place.folder / "spy.log"),
    }

    def start(node: Place) -> bytes:
        return node.output(*LAYER, *APPLICATIONS["OpenMM"], **spy)

    with running(kind, place.folder) as server, contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(fresh_node(place.folder, place.driver, server.variables("crowd")))
            for _ in range(NODES)
        ]
        began = time.perf_counter()
        with ThreadPoolExecutor(NODES) as pool:
            results = set(pool.map(start, nodes))
        seconds = time.perf_counter() - began
        jobs = sum(
            json.loads(node.output(CLCACHE, "stats", "--json"))["pending_jobs"] for node in nodes
        )
        programs = json.loads(nodes[0].output(CLCACHE, "ls", "--json"))
    compiles = Path(spy["SPY_LOG"]).read_text().split().count("build")
    counts = (len(programs), compiles, jobs, len(results))
    row(place.driver.name, kind, *map(str, counts), show(seconds))


def fresh_start(place: Place, kind: str, rounds: int) -> None:
    command = APPLICATIONS["OpenMM"]

    def first() -> float:
        with running(kind, place.folder) as empty:
            return time_fresh(place, empty.variables("first"), *LAYER, *command)

    with running(kind, place.folder) as server:
        remote = server.variables("start")
        place.env.update(remote, LD_PRELOAD=place.driver.preload)
        place.fill(*command)
        place.kill_workers()
        trials: Dict[str, Trial] = {
            "none": partial(time_fresh, place, {}, *command),
            "first": first,
            "fresh": partial(time_fresh, place, remote, *LAYER, *command),
            "local": place.cold(partial(place.seconds, *LAYER, *command)),
        }
        found = medians(trials, rounds)
    row(
        place.driver.name,
        kind,
        *(show(found[way]) for way in trials),
        show(found["none"] / found["fresh"])
    )


def single_hits(place: Place, name: str, kinds: List[str], seed: int, rounds: int) -> None:
    command = (*LAYER, START, "source", *place.program(name, seed))
    place.fill(*command[len(LAYER) :])

    def fetched(remote: Dict[str, str]) -> float:
        shutil.rmtree(place.folder / "cache/entries")
        return place.number(*command, **remote)

    trials: Dict[str, Trial] = {"local": partial(place.number, *command)}
    with contextlib.ExitStack() as stack:
        for kind in kinds:
            remote = stack.enter_context(running(kind, place.folder)).variables("single")
            place.output(CLCACHE, "push", **remote)
            trials[kind] = partial(fetched, remote)
        found = medians(trials, rounds)
    row(place.driver.name, name, *(show(found[way]) for way in trials))


def distant(place: Place, kind: str) -> None:
    """The times leave out the driver's start and the end of the process."""

    def programs(name: str, count: int) -> Tuple[object, ...]:
        for number in range(count):
            source = f"kernel void {name}(global float* x) {{ x[0] = {number}; }}"
            (place.folder / f"{name}{number}").write_text(source)
        return (*LAYER, START, "all-source", place.folder / name)

    known = programs("known", 100)

    def on_fresh_node(remote: Dict[str, str], command: Tuple[object, ...]) -> Tuple[float, int]:
        with fresh_node(place.folder, place.driver, remote) as node:
            seconds = node.number(*command) / 1000
            return seconds, json.loads(node.output(CLCACHE, "stats", "--json"))["misses"]

    with running(kind, place.folder) as server:
        place.fill(*known[len(LAYER) :], **server.variables("distant"))
        place.kill_workers()
        local = place.cold(partial(place.number, *known))() / 1000
        network = DistantNetwork(server.port)
        fetching, compiles = on_fresh_node(server.variables("distant", network.port), known)
        round_trips = network.round_trips
        # Uploads go on meanwhile, so here each answer is delayed by itself.
        port = Network(server.port, latency(network.seconds)).port
        names = (f"new{number}_" for number in itertools.count())

        def misses(remote: Dict[str, str]) -> float:
            return on_fresh_node(remote, programs(next(names), 20))[0]

        remote = server.variables("distant", port)
        found = medians({"none": partial(misses, {}), "remote": partial(misses, remote)}, 3)
    per_miss = (found["remote"] - found["none"]) / 20 / network.seconds
    row(kind, str(round_trips), str(compiles), show(fetching), show(local), show(per_miss))


def faults(place: Place, kind: str) -> None:
    command = (*LAYER, START, "generate", 50)
    trials: Dict[str, Trial] = {"none": partial(time_fresh, place, {}, *command)}
    networks: List[Network] = []
    with running(kind, place.folder) as server:
        for fault, deliver in FAULTS.items():
            networks.append(Network(server.port, deliver or after(0)))
            if deliver is None:
                networks[-1].close()
            trials[fault] = partial(
                time_fresh, place, server.variables("faults", networks[-1].port), *command
            )
        found = medians(trials, 3)
    row(kind, *(show(found[fault] - found["none"]) for fault in FAULTS))
