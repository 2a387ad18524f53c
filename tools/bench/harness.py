"""What all parts of the benchmark share: a place to run in, timing in turns, and tables."""
import os
import random
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence, Tuple

from drivers import BUILD, PYTHON, Driver, kill_workers_of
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
        words = self.driver.command([str(word) for word in command])
        # A session of its own, or inside a container it would count as that container's command.
        done = subprocess.run(
            words,
            env={**self.env, **env},
            cwd=self.folder,
            capture_output=True,
            start_new_session=True,
        )
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr.decode(errors='replace')}")
        return done.stdout

    def number(self, *command: object, **env: str) -> float:
        return float(self.output(*command, **env))

    def seconds(self, *command: object, **env: str) -> float:
        start = time.perf_counter()
        self.output(*command, **env)
        return time.perf_counter() - start

    def cold(self, trial: Trial, also: Sequence[str] = ()) -> Trial:
        """The trial with the driver's own cache, and those other folders, emptied first."""

        def run() -> float:
            for name in (".cache/pocl", ".cache/mesa_shader_cache", ".nv", *also):
                shutil.rmtree(self.home / name, ignore_errors=True)
            return trial()

        return run

    def fill(self, *command: object, **env: str) -> None:
        self.output(*LAYER, *command, **env)
        self.output(CLCACHE, "warm", "--pending", **env)

    def kill_workers(self) -> None:
        """So that the next trial has the cores."""
        kill_workers_of(self.folder)

    def program(self, name: str, seed: int) -> Tuple[Path, str]:
        source, options = PROGRAMS[name](self.folder, random.Random(seed))
        (self.folder / "program.cl").write_text(source)
        return self.folder / "program.cl", options


def medians(trials: Dict[str, Trial], rounds: int) -> Dict[str, float]:
    """A trial that takes seconds is steady enough after three rounds, and a longer one sooner."""
    samples: Dict[str, List[float]] = {name: [] for name in trials}
    spent = dict.fromkeys(trials, 0.0)
    for turn in range(rounds):
        for name in random.sample(list(trials), len(trials)):
            if spent[name] < max(rounds / 2, 20 if turn < 3 else 0):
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


def has_modules(names: str) -> bool:
    return subprocess.call([PYTHON, "-c", f"import {names}"], stderr=subprocess.DEVNULL) == 0
