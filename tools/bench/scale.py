"""Caches, programs and distances that are far larger than usual."""
import json
import os
import random
from functools import partial
from typing import Dict

from drivers import BUILD
from harness import CLCACHE, LAYER, START, Place, Trial, medians, row, show

FILL = BUILD / "tools/bench/bench_fill"


def large_caches(place: Place, seed: int, rounds: int) -> None:
    source = (START, "source", *place.program("8 kernels, 27 kB", seed))
    trials: Dict[str, Trial] = {}
    for count in (10, 10_000, 100_000):
        env = {"CLCACHE_DIR": str(place.folder / str(count))}
        place.output(*LAYER, START, "source", *place.program("one line", seed), **env)
        place.output(FILL, count - 2, **env)
        place.output(*LAYER, START, "source", *place.program("8 kernels, 27 kB", seed), **env)
        trials[str(count)] = partial(place.number, *LAYER, *source, **env)
    os.sync()
    for count_text, hit in medians(trials, 3 * rounds).items():
        env = {"CLCACHE_DIR": str(place.folder / count_text)}
        commands = [("ls",), ("ls",), ("ls", "--json"), ("stats",)]
        times = [place.seconds(CLCACHE, *words, **env) for words in commands]
        size = json.loads(place.output(CLCACHE, "stats", "--json", **env))["size"]
        times.append(place.seconds(FILL, 0, CLCACHE_MAX_SIZE=str(size - 1), **env))
        times.append(place.seconds(CLCACHE, "purge", "--all", **env))
        row(f"{int(count_text):,}", show(hit), *(show(seconds * 1000) for seconds in times))


def network_folder(place: Place, seed: int, rounds: int) -> None:
    """A preloaded library delays each call that would go to a file server."""
    count = 10
    for number in range(count):
        source = place.program("one line", seed)[0].read_text().replace("2", str(number))
        (place.folder / f"program{number}").write_text(source)
    command = (*LAYER, START, "all-source", place.folder / "program")
    place.fill(*command[len(LAYER) :])
    distant = {
        "LD_PRELOAD": str(BUILD / "tests/libfile_faults.so"),
        "FAULTS": "nfs distant",
        "FAULT_DIR": place.env["CLCACHE_DIR"],
        "FAULT_HOST": "node",
    }
    trials: Dict[str, Trial] = {
        "local": partial(place.number, *command),
        "read-only": partial(place.number, *command, **distant, CLCACHE_READONLY="1"),
        "network": partial(place.number, *command, **distant),
    }
    found = medians(trials, rounds)
    row(place.driver.name, *(show(found[way] / count) for way in trials))


def constants(place: Place, kind: str, seed: int) -> None:
    """A compiler reads a string far faster than a list of numbers."""
    rng = random.Random(seed)
    if kind == "numbers":
        numbers = ",".join(f"{rng.random():.6f}f" for _ in range(3_000_000))
        table = f"constant float table[] = {{{numbers}}};"
    else:
        lines = (f'"{rng.randbytes(500).hex()}"\n' for _ in range(30_000))
        table = f"constant char table[] = {''.join(lines)};"
    path = place.folder / "program.cl"
    path.write_text(table + "kernel void k(global float* x) { x[0] = table[(int)x[1]]; }")
    command = (START, "source", path)
    place.fill(*command)
    entry = json.loads(place.output(CLCACHE, "ls", "--json"))[0]
    (place.folder / "binary").write_bytes(place.output(CLCACHE, "show", entry["key"], "--binary"))
    trials: Dict[str, Trial] = {
        "none": partial(place.number, *command),
        "floor": partial(place.number, START, "binary", place.folder / "binary"),
        "later": partial(place.number, *LAYER, *command),
    }
    second = trials["later"]()
    found = medians(trials, 3)
    times = (found["none"], found["floor"], second, found["later"])
    row(place.driver.name, kind, *map(show, times))
