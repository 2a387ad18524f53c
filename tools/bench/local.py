"""One machine and its own cache. Each function prints rows of one table."""
import json
import os
import shutil
from functools import partial
from pathlib import Path
from typing import Callable, Dict, Iterator, Tuple

from drivers import APPLICATIONS, PYTHON, ROOT
from harness import CLCACHE, LAYER, START, Place, Trial, has_modules, medians, row, show


def cached_program(place: Place, name: str, seed: int) -> Tuple[Path, str]:
    """Also writes the files `own`, which is the driver's binary, and `best`, which a hit loads."""
    path, options = place.program(name, seed)
    place.fill(START, "source", path, options)
    entry = json.loads(place.output(CLCACHE, "ls", "--json"))[0]
    for file, kind in [("own", "--binary"), ("best", "--native" if entry["native"] else "--binary")]:
        (place.folder / file).write_bytes(place.output(CLCACHE, "show", entry["key"], kind))
    return path, options


def in_each_state(
    place: Place, trials: Dict[str, Trial], rounds: int
) -> Iterator[Tuple[str, Dict[str, float]]]:
    """The medians for each state of the driver's own cache."""
    for state in ["empty", "warm"] if place.driver.has_cache else ["none"]:
        now = {way: place.cold(run) if state == "empty" else run for way, run in trials.items()}
        for way, trial in now.items():  # fills the caches that this way can use
            if state == "warm" or way not in ("source", "ptx"):
                trial()
        yield state, medians(now, rounds)


def hits(place: Place, name: str, seed: int, rounds: int) -> None:
    path, options = cached_program(place, name, seed)
    trials: Dict[str, Trial] = {
        "floor": partial(place.number, START, "binary", place.folder / "best", options),
        "layer": partial(place.number, *LAYER, START, "source", path, options),
        "library": partial(place.number, START, "library", path, options),
    }
    for state, found in in_each_state(place, trials, rounds):
        target = 1.15 * found["floor"] + 0.5
        row(place.driver.name, name, state, *(show(found[way]) for way in trials), show(target))


def alternatives(place: Place, name: str, seed: int, rounds: int) -> None:
    path, options = cached_program(place, name, seed)
    own = place.folder / "own"
    trials: Dict[str, Trial] = {
        "layer": partial(place.number, *LAYER, START, "source", path, options),
        "source": partial(place.number, START, "source", path, options),
    }
    if place.driver.name == "nvidia":
        trials["ptx"] = partial(place.number, START, "binary", own, options)
    has_rivals = place.driver.runs_kernels and place.driver.name != "wine"
    if has_rivals:
        trials["boost"] = partial(place.number, START, "boost", path, options)
    if has_rivals and has_modules("pyopencl"):
        script = (PYTHON, ROOT / "tools/bench/start_pyopencl.py", path, options)
        trials["pyopencl"] = partial(place.number, *script, LD_PRELOAD=place.driver.preload)
    for state, found in in_each_state(place, trials, rounds):
        ways = ("source", "ptx", "boost", "pyopencl")
        ratios = (found[way] / found["layer"] if way in found else None for way in ways)
        row(place.driver.name, name, state, show(found["source"]), *map(show, ratios))


def own_binary(place: Place, name: str, seed: int, rounds: int) -> None:
    """A program that keeps the driver's binary by itself, and loads that."""
    _, options = cached_program(place, name, seed)
    own, best = place.folder / "own", place.folder / "best"
    load = (START, "binary", own, options)
    place.cold(partial(place.number, *LAYER, *load))()
    place.output(CLCACHE, "warm", "--pending")
    trials = {
        "none": partial(place.number, *load),
        "floor": partial(place.number, START, "binary", best, options),
        "layer": partial(place.number, *LAYER, *load),
    }
    found = medians({way: place.cold(trial) for way, trial in trials.items()}, rounds)
    row(
        place.driver.name,
        name,
        show(own.stat().st_size / 1000),
        *(show(found[way]) for way in trials),
        f"{found['layer'] / found['floor']:.2f}",
        show(found["none"] / found["layer"]),
    )


def application(place: Place, name: str, rounds: int) -> None:
    command = APPLICATIONS[name]
    env = {"LD_PRELOAD": place.driver.preload}
    plain = partial(place.seconds, *command, **env)
    cached = partial(place.seconds, *LAYER, *command, **env)

    fresh = partial(place.cold, also=[".cache/pyopencl"])

    def first() -> float:
        seconds = cached()
        place.output(CLCACHE, "purge", "--all")
        place.kill_workers()
        shutil.rmtree(place.folder / "cache", ignore_errors=True)
        return seconds

    found = medians({"none": fresh(plain), "first": fresh(first)}, max(rounds // 2, 5))
    fresh(cached)()
    worker = place.seconds(CLCACHE, "warm", "--pending", "-j1")
    found.update(medians({"second": fresh(cached)}, rounds))
    before = json.loads(place.output(CLCACHE, "stats", "--json"))["saved_seconds"]
    fresh(cached)()
    claimed = json.loads(place.output(CLCACHE, "stats", "--json"))["saved_seconds"] - before
    plain()
    if place.driver.has_cache:
        found.update(medians({"own": plain, "both": cached}, rounds))
    row(
        place.driver.name,
        name,
        show(found["none"]),
        show(found["first"]),
        f"{found['first'] / found['none']:.2f}",
        show(worker),
        *(show(found.get(way)) for way in ("second", "own", "both")),
        f"{claimed / (found['none'] - found['second']):.2f}",
    )


def worker(place: Place) -> None:
    """The share is that of a loop which has one core together with the worker."""
    builds = place.seconds(*LAYER, START, "generate", 200, CLCACHE_WORKER="off")
    pending = place.seconds(CLCACHE, "warm", "--pending")
    place.output(CLCACHE, "purge", "--all")
    pinned = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    place.cold(partial(place.number, *pinned, *LAYER, START, "generate", 200))()
    loop = (
        "import time\nused, end = time.process_time(), time.time() + 2\n"
        "while time.time() < end: pass\nprint((time.process_time() - used) / 2)"
    )
    share = place.number(*pinned, PYTHON, "-c", loop)
    if json.loads(place.output(CLCACHE, "stats", "--json"))["pending_jobs"] == 0:
        raise SystemExit("the worker was done before the loop was")
    place.kill_workers()
    row(place.driver.name, show(builds), show(pending), f"{share:.0%}")


def overheads(place: Place, seed: int, rounds: int) -> None:
    def compare(
        label: str, measure: Callable[..., float], *command: object, scale: float = 1
    ) -> None:
        found = medians(
            {"none": partial(measure, *command), "hit": partial(measure, *LAYER, *command)}, rounds
        )
        row(
            place.driver.name,
            label,
            show(found["none"] * scale),
            show(found["hit"] * scale),
            f"{found['hit'] / found['none']:.3f}",
        )

    wide = 1 << 16 if place.driver.name == "nvidia" else 1024
    for label, name, items in [
        ("launch, µs", "one line", 64),
        ("kernel run, µs", "200 headers, 0.4 MB", wide),
    ]:
        command = (START, "launches", *place.program(name, seed), items)
        place.fill(*command)
        compare(label, place.number, *command)
    compare("context only, ms", place.seconds, START, "context", scale=1000)
    compare("context only, MB", place.number, START, "context")


def prebuild(place: Place, name: str) -> None:
    def rebuilt() -> float:
        for path in (place.folder / "cache/entries").glob("*/" + "?" * 64):
            path.unlink()
        return place.seconds(CLCACHE, "warm", "--recorded")

    def serial() -> float:
        place.output(CLCACHE, "purge", "--all")
        shutil.rmtree(place.home / ".cache", ignore_errors=True)
        place.fill(*APPLICATIONS[name], LD_PRELOAD=place.driver.preload)
        entries = json.loads(place.output(CLCACHE, "ls", "--json"))
        return float(sum(entry["build_seconds"] for entry in entries))

    serial()
    found = medians({"serial": serial, "rebuilt": rebuilt}, 3)
    row(
        name,
        show(found["serial"]),
        show(found["rebuilt"]),
        f"{found['serial'] / found['rebuilt']:.2f}",
    )


def memory(place: Place) -> None:
    command = (START, "generate", 10_000)
    row(place.driver.name, *(f"{place.number(*way, *command):.1f}" for way in ((), LAYER, LAYER)))
