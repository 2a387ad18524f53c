"""Measures clcache beside the floor and the other caches, and prints Markdown tables.

Every figure is the median of fresh processes, taken in turns with those it is compared to.
"""
import argparse
import contextlib
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence, Tuple

from drivers import APPLICATIONS, BUILD, DRIVERS, ROOT, Driver, workers_of
from programs import PROGRAMS

CLCACHE = BUILD / "bin/clcache"
START = BUILD / "tools/bench/bench_start"
LAYER = (CLCACHE, "run", "--quiet", "--")
Trial = Callable[[], float]


class Place:
    """A home folder, which holds all caches, and one driver."""

    def __init__(self, folder: Path, driver: Driver) -> None:
        self.folder, self.driver, self.home = folder, driver, folder / "home"
        self.home.mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
            "HOME": str(self.home),
            "CLCACHE_DIR": str(folder / "cache"),
            **driver.environment(folder / "vendors"),
        }

    def output(self, *command: object, **env: str) -> bytes:
        words = [str(word) for word in command]
        done = subprocess.run(words, env={**self.env, **env}, cwd=self.folder, capture_output=True)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr.decode(errors='replace')}")
        return done.stdout

    def number(self, *command: object, **env: str) -> float:
        return float(self.output(*command, **env))

    def seconds(self, *command: object, **env: str) -> float:
        start = time.perf_counter()
        self.output(*command, **env)
        return time.perf_counter() - start

    def cold(self, trial: Trial) -> Trial:
        """The trial with the driver's own cache emptied first."""

        def run() -> float:
            for name in (".cache/pocl", ".cache/mesa_shader_cache", ".nv"):
                shutil.rmtree(self.home / name, ignore_errors=True)
            return trial()

        return run

    def fill(self, *command: object, **env: str) -> None:
        self.output(*LAYER, *command, **env)
        self.output(CLCACHE, "warm", "--pending")

    def program(self, name: str, seed: int) -> Tuple[Path, str]:
        source, options = PROGRAMS[name](self.folder, random.Random(seed))
        (self.folder / "program.cl").write_text(source)
        return self.folder / "program.cl", options


def medians(trials: Dict[str, Trial], rounds: int) -> Dict[str, float]:
    """A trial that takes seconds is steady enough after three rounds."""
    samples: Dict[str, List[float]] = {name: [] for name in trials}
    spent = dict.fromkeys(trials, 0.0)
    for turn in range(rounds):
        for name in random.sample(list(trials), len(trials)):
            if turn < 3 or spent[name] < rounds / 2:
                start = time.perf_counter()
                samples[name].append(trials[name]())
                spent[name] += time.perf_counter() - start
    return {name: statistics.median(values) for name, values in samples.items()}


def show(value: Optional[float]) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def start_up(place: Place, name: str, seed: int, rounds: int) -> None:
    path, options = place.program(name, seed)
    source = (START, "source", path, options)
    place.fill(*source)
    entry = json.loads(place.output(CLCACHE, "ls", "--json"))[0]
    for kind in ("--binary", "--native" if entry["native"] else "--binary"):
        (place.folder / kind[2:]).write_bytes(place.output(CLCACHE, "show", entry["key"], kind))
    best = place.folder / ("native" if entry["native"] else "binary")

    ours: Dict[str, Trial] = {
        "floor": partial(place.number, START, "binary", best, options),
        "layer": partial(place.number, *LAYER, *source),
        "library": partial(place.number, START, "library", path, options),
    }
    others: Dict[str, Trial] = {"boost": partial(place.number, START, "boost", path, options)}
    if (
        subprocess.call(["/usr/bin/python3", "-c", "import pyopencl"], stderr=subprocess.DEVNULL)
        == 0
    ):
        script = ("/usr/bin/python3", ROOT / "tools/bench/start_pyopencl.py", path, options)
        others["pyopencl"] = partial(place.number, *script, LD_PRELOAD=place.driver.preload)
    if place.driver.name == "pocl7":  # where the one call alone builds from source
        del ours["library"]
    if entry["native"]:
        others["ptx"] = partial(place.number, START, "binary", place.folder / "binary", options)
    others["none"] = partial(place.number, *source)

    for state in ["empty", "warm"] if place.driver.has_cache else ["none"]:
        trials = {**ours, **others}
        if state == "empty":
            trials = {way: place.cold(trial) for way, trial in trials.items()}
        for trial in trials.values():  # fills the other caches
            trial()
        found = medians(trials, rounds)
        ways = ("none", "ptx", "boost", "pyopencl", "floor", "layer", "library")
        hit = max(found["layer"], found.get("library", 0))
        row(
            place.driver.name,
            name,
            state,
            *(show(found.get(way)) for way in ways),
            f"{hit / found['floor']:.2f}",
        )


def application(place: Place, name: str, rounds: int) -> None:
    command = APPLICATIONS[name]
    env = {"LD_PRELOAD": place.driver.preload, "PYOPENCL_NO_CACHE": "1"}
    plain = partial(place.seconds, *command, **env)
    cached = partial(place.seconds, *LAYER, *command, **env)

    def first() -> float:
        seconds = cached()
        place.output(CLCACHE, "purge", "--all")
        for worker in workers_of(place.folder):  # so that the next trial has the cores
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        shutil.rmtree(place.folder / "cache", ignore_errors=True)
        return seconds

    found = medians({"none": place.cold(plain), "first": place.cold(first)}, max(rounds // 2, 5))
    place.cold(partial(place.seconds, *LAYER, *command, **env))()
    worker = place.seconds(CLCACHE, "warm", "--pending", "-j1")
    found.update(medians({"second": place.cold(cached)}, rounds))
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
    )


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


def large_caches(place: Place, seed: int, rounds: int) -> None:
    source = (START, "source", *place.program("8 kernels, 27 kB", seed))
    trials: Dict[str, Trial] = {}
    for count in (10, 10_000, 100_000):
        env = {"CLCACHE_DIR": str(place.folder / str(count))}
        place.output(*LAYER, START, "source", *place.program("one line", seed), **env)
        place.output(BUILD / "tools/bench/bench_fill", count - 2, **env)
        place.output(*LAYER, START, "source", *place.program("8 kernels, 27 kB", seed), **env)
        trials[str(count)] = partial(place.number, *LAYER, *source, **env)
    os.sync()
    for count_text, hit in medians(trials, 3 * rounds).items():
        env = {"CLCACHE_DIR": str(place.folder / count_text)}
        commands = [("ls",), ("ls",), ("ls", "--json"), ("stats",)]
        times = [place.seconds(CLCACHE, *words, **env) for words in commands]
        size = json.loads(place.output(CLCACHE, "stats", "--json", **env))["size"]
        times.append(
            place.seconds(
                BUILD / "tools/bench/bench_fill", 0, CLCACHE_MAX_SIZE=str(size - 1), **env
            )
        )
        row(f"{int(count_text):,}", show(hit), *(show(seconds * 1000) for seconds in times))


def prebuild(place: Place, name: str) -> None:
    def rebuilt() -> float:
        for path in (place.folder / "cache/entries").glob("*/" + "?" * 64):
            path.unlink()
        return place.seconds(CLCACHE, "warm", "--recorded")

    def serial() -> float:
        place.output(CLCACHE, "purge", "--all")
        place.fill(*APPLICATIONS[name], LD_PRELOAD=place.driver.preload, PYOPENCL_NO_CACHE="1")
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


def main() -> None:
    parts = ["start", "applications", "overheads", "large", "prebuild", "memory"]
    installed = [name for name in ("intel", "pocl", "pocl7", "nvidia") if DRIVERS[name].library]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drivers", nargs="+", choices=list(DRIVERS), default=installed)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", default="", help="part of a program's or application's name")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1, help="for the generated programs")
    arguments = parser.parse_args()
    seed, rounds = arguments.seed, arguments.rounds

    def each(drivers: Sequence[str], work: Sequence[Callable[[Place], None]]) -> None:
        for driver in drivers:
            for item in work:
                with tempfile.TemporaryDirectory() as folder:
                    item(Place(Path(folder), DRIVERS[driver]))

    if "start" in arguments.parts:
        heading(
            "From creating a program to its first results, ms",
            [
                "Driver",
                "Program",
                "Driver's cache",
                "Source",
                "PTX",
                "Boost.Compute",
                "PyOpenCL",
                "Floor",
                "Layer",
                "Library",
                "Hit ÷ floor",
            ],
        )
        names = [name for name in PROGRAMS if arguments.only in name]
        each(
            arguments.drivers,
            [partial(start_up, name=name, seed=seed, rounds=rounds) for name in names],
        )
    if "applications" in arguments.parts:
        heading(
            "Whole runs of applications, s",
            [
                "Driver",
                "Application",
                "No cache",
                "First run",
                "First ÷ no cache",
                "Worker",
                "Second run",
                "Driver's cache",
                "Both caches",
            ],
        )
        python = (
            subprocess.call(
                ["/usr/bin/python3", "-c", "import pyopencl, openmm"], stderr=subprocess.DEVNULL
            )
            == 0
        )
        names = [
            name
            for name, command in APPLICATIONS.items()
            if arguments.only in name and command[-1].exists() and (python or len(command) == 1)
        ]
        each(arguments.drivers, [partial(application, name=name, rounds=rounds) for name in names])
    if "overheads" in arguments.parts:
        heading(
            "What else clcache could cost",
            ["Driver", "Measure", "No cache", "clcache run", "Ratio"],
        )
        each(arguments.drivers, [partial(overheads, seed=seed, rounds=rounds)])
    if "large" in arguments.parts and "intel" in arguments.drivers:
        heading(
            "Large caches, ms",
            ["Entries", "Hit", "First ls", "ls", "ls --json", "stats", "Eviction"],
        )
        each(["intel"], [partial(large_caches, seed=seed, rounds=rounds)])
    if "prebuild" in arguments.parts and "intel" in arguments.drivers:
        heading(
            "warm --recorded on Intel's runtime, s",
            ["Application", "Its own builds", "warm --recorded", "Speed-up"],
        )
        each(["intel"], [partial(prebuild, name=name) for name in ("OpenMM", "PyOpenCL")])
    if "memory" in arguments.parts and DRIVERS["oclgrind"].library:
        heading(
            "Memory gained from the 1,000th to the 10,000th generated program, MB",
            ["Driver", "No cache", "Misses", "Hits"],
        )
        each(["oclgrind"], [memory])


if __name__ == "__main__":
    main()
