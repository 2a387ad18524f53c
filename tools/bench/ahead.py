"""An application's first start after a change of driver, when its programs are built ahead."""
import itertools
import random
import shutil
from typing import Dict, Tuple

from drivers import APPLICATIONS
from harness import CLCACHE, LAYER, START, Place, medians, row, show
from programs import stencil

GENERATED = {
    "16 large programs": 16,
    "3 large programs": 3,
    "40 small programs": 40,
    "6 large programs with new sources": 6,
}
# For each driver, a variable that stands for an update, as it is in the key but has no effect, and
# the length of a kernel that takes about half a second to build.
DRIVERS = {
    "intel": ("CL_CONFIG_BENCHMARK", 256),
    "pocl": ("POCL_BENCHMARK", 15),
    "pocl7": ("POCL_BENCHMARK", 15),
    "nvidia": ("NV_OPENCL_BENCHMARK", 16),
}


def first_start(place: Place, name: str, way: str, seed: int, rounds: int) -> None:
    rng = random.Random(seed)
    changes = itertools.count()
    variable, steps = DRIVERS[place.driver.name]

    def write_programs() -> None:
        for number in range(GENERATED[name]):
            source = stencil("k", steps if "large" in name else 1, rng)
            (place.folder / f"program{number}").write_text(source)

    def changed() -> Dict[str, str]:
        shutil.rmtree(place.home / ".cache/pyopencl", ignore_errors=True)
        return {variable: str(next(changes)), "LD_PRELOAD": place.driver.preload}

    def with_clcache() -> float:
        if "new sources" in name:
            write_programs()
        shutil.rmtree(place.folder / "cache")
        shutil.copytree(place.folder / "before", place.folder / "cache")
        seconds = place.seconds(*cached, **changed())
        place.kill_workers()
        return seconds

    plain: Tuple[object, ...]
    if name in GENERATED:
        write_programs()
        plain = (START, "all-source", place.folder / "program")
    else:
        plain = tuple(APPLICATIONS[name])
    cached = (*LAYER, *plain) if way == "layer" else (START, "all-library", *plain[2:])
    place.output(*cached, **changed())
    place.output(CLCACHE, "warm", "--pending")
    place.kill_workers()
    shutil.copytree(place.folder / "cache", place.folder / "before", ignore=lambda *_: ["locks"])
    trials = {"none": lambda: place.seconds(*plain, **changed()), "first": with_clcache}
    found = medians({kind: place.cold(trial) for kind, trial in trials.items()}, rounds)
    row(
        place.driver.name,
        name,
        way,
        show(found["none"]),
        show(found["first"]),
        f"{found['none'] / found['first']:.2f}",
    )
