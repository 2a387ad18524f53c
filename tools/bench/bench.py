"""Measures clcache beside the floor and the other caches, and prints Markdown tables.

Every figure is the median of fresh processes, taken in turns with those it is compared to.
"""
import argparse
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Sequence

import ahead
import local
import scale
import sharing
from drivers import APPLICATIONS, DRIVERS
from harness import Place, has_modules, heading
from programs import PROGRAMS
from servers import SERVERS


@dataclass
class Table:
    title: str
    columns: str
    drivers: Sequence[str]
    work: Sequence[Callable[[Place], None]]


def tables(drivers: List[str], only: str, seed: int, rounds: int) -> Dict[str, Table]:
    programs = [name for name in PROGRAMS if only in name]
    python = has_modules("pyopencl, openmm")
    applications = [
        name
        for name, command in APPLICATIONS.items()
        if only in name and command[-1].exists() and (python or len(command) == 1)
    ]
    kinds = [kind for kind, server in SERVERS.items() if server.program]
    with_openmm = drivers if python else []
    intel = [name for name in drivers if name == "intel"]
    oclgrind = ["oclgrind"] if DRIVERS["oclgrind"].library else []
    return {
        "start": Table(
            "A hit, from creating the program to its first results, ms",
            "Driver|Program|Driver's cache|Floor|Layer|Library|Target",
            drivers,
            [partial(local.hits, name=name, seed=seed, rounds=rounds) for name in programs],
        ),
        "alternatives": Table(
            "Other ways to the first results, in multiples of a hit's time",
            "Driver|Program|Driver's cache|Source, ms|Source|PTX|Boost.Compute|PyOpenCL",
            drivers,
            [partial(local.alternatives, name=name, seed=seed, rounds=rounds) for name in programs],
        ),
        "binaries": Table(
            "From loading a program's own binary to its first results, driver's cache empty, ms",
            "Driver|Program|Binary, kB|No cache|Floor|Layer|Layer ÷ floor|Speed-up",
            drivers,
            [partial(local.own_binary, name=name, seed=seed, rounds=rounds) for name in programs],
        ),
        "applications": Table(
            "Whole runs of applications, s",
            "Driver|Application|No cache|First run|First ÷ no cache|Worker|Second run|"
            "Their caches warm|All caches warm|Reported ÷ stopwatch",
            drivers,
            [partial(local.application, name=name, rounds=rounds) for name in applications],
        ),
        "ahead": Table(
            "The first start after a change of driver, s",
            "Driver|Application|Through|No cache|clcache|Speed-up",
            [name for name in drivers if name in ahead.DRIVERS],
            [
                partial(ahead.first_start, name=name, way=way, seed=seed, rounds=rounds)
                for name in [*ahead.GENERATED, *applications]
                for way in (["layer", "library"] if name == "16 large programs" else ["layer"])
                if only in name
            ],
        ),
        "worker": Table(
            "Background work for 200 small programs",
            "Driver|Their builds, s|warm --pending, s|A busy program's share of its core",
            [name for name in drivers if name.startswith(("pocl", "nvidia"))],
            [local.worker],
        ),
        "overheads": Table(
            "What else clcache could cost",
            "Driver|Measure|No cache|clcache run|Ratio",
            drivers,
            [partial(local.overheads, seed=seed, rounds=rounds)],
        ),
        "large": Table(
            "Large caches, ms",
            "Entries|Hit|First ls|ls|ls --json|stats|Eviction|purge --all",
            intel,
            [partial(scale.large_caches, seed=seed, rounds=rounds)],
        ),
        "network-folder": Table(
            "Each of ten hits on a network folder that is 4.5 ms away, ms",
            "Driver|Local disk|Network, read-only|Network",
            intel,
            [partial(scale.network_folder, seed=seed, rounds=rounds)],
        ),
        "constants": Table(
            "A program with 30 MB of constants, to its first results, ms",
            "Driver|Written as|Source|Floor|Second run|Later runs",
            intel + oclgrind,
            [
                partial(scale.constants, kind=kind, seed=seed)
                for kind in ("numbers", "a string")
                if only in kind
            ],
        ),
        "prebuild": Table(
            "warm --recorded on Intel's runtime, s",
            "Application|Its own builds|warm --recorded|Speed-up",
            intel,
            [partial(local.prebuild, name=name) for name in ("OpenMM", "PyOpenCL")],
        ),
        "memory": Table(
            "Memory gained from the 1,000th to the 10,000th generated program, MB",
            "Driver|No cache|Misses|Hits",
            oclgrind,
            [local.memory],
        ),
        "crowd": Table(
            f"{sharing.NODES} nodes start OpenMM together",
            "Driver|Remote|Programs|Compiles|Jobs left|Different results|All done, s",
            with_openmm,
            [partial(sharing.crowd, kind=kind) for kind in kinds if kind in ("file", "redis")],
        ),
        "fresh": Table(
            "OpenMM on a fresh node, s",
            "Driver|Remote|No cache|Remote empty|Remote full|Local hits|Speed-up",
            with_openmm,
            [partial(sharing.fresh_start, kind=kind, rounds=rounds) for kind in kinds],
        ),
        "remote-hit": Table(
            "A process's first hit, to its first results, ms",
            "|".join(["Driver", "Program", "Local", *kinds]),
            drivers,
            [
                partial(sharing.single_hits, name=name, kinds=kinds, seed=seed, rounds=rounds)
                for name in programs
            ],
        ),
        "distant": Table(
            "A remote that is 60 ms away, and a fresh node with 100 programs, on Intel's runtime",
            "Remote|Round trips|Compiles|Time, s|As local hits, s|Round trips for each miss",
            intel,
            [partial(sharing.distant, kind=kind) for kind in kinds if kind != "file"],
        ),
        "faults": Table(
            "What a faulty remote adds to 50 builds, s",
            "|".join(["Remote", *sharing.FAULTS]),
            oclgrind,
            [partial(sharing.faults, kind=kind) for kind in kinds if kind != "file"],
        ),
    }


def main() -> None:
    parts = list(tables([], "", 0, 0))
    installed = [name for name in ("intel", "pocl", "pocl7", "nvidia") if DRIVERS[name].library]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drivers", nargs="+", choices=list(DRIVERS), default=installed)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", default="", help="part of a program's or application's name")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1, help="for the generated programs")
    arguments = parser.parse_args()

    chosen = tables(arguments.drivers, arguments.only, arguments.seed, arguments.rounds)
    for table in (chosen[part] for part in arguments.parts if chosen[part].drivers):
        heading(table.title, table.columns.split("|"))
        for driver in table.drivers:
            for item in table.work:
                with tempfile.TemporaryDirectory() as folder:
                    item(Place(Path(folder), DRIVERS[driver]))


if __name__ == "__main__":
    main()
