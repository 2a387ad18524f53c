#!/usr/bin/env python3
"""Kills random members of a crowd that builds through a small cache, and checks every result.

It uses the first device of the first platform: choose a quick driver with OCL_ICD_VENDORS.
"""
import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Dict, List

KERNEL = '#include "n.h"\nkernel void k(global int* out) { out[get_global_id(0)] = TWICE; }\n'
LIMIT = 500_000


@dataclass
class Member:
    process: "subprocess.Popen[str]"
    numbers: List[int]


@dataclass
class Score:
    kills: int = 0
    results: int = 0
    wrong: int = 0
    failed: int = 0


class Crowd:
    def __init__(self, build: Path, folder: Path, rng: random.Random) -> None:
        self.build, self.folder, self.rng = build, folder, rng
        self.score = Score()
        self.env: Dict[str, str] = {
            **os.environ,
            "CLCACHE_DIR": str(folder / "cache"),
            "CLCACHE_MAX_SIZE": str(LIMIT),
        }
        (folder / "k.cl").write_text(KERNEL)
        (folder / "n.h").write_text("#define TWICE (2 * N)\n")

    def start(self, builds: int = 40) -> Member:
        # Half go to a few keys, for waiting and hits; the rest overflow the cache.
        numbers = [self.rng.randrange(self.rng.choice([8, 400])) for _ in range(builds)]
        steps = [step for n in numbers for step in (f"options=-I. -DN={n}", "build=k.cl")]
        command = [str(self.build / "tests/runner_dropin"), *steps]
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True
        )
        return Member(process, numbers)

    def judge(self, member: Member, killed: bool) -> None:
        lines = member.process.communicate(timeout=600)[0].splitlines()
        for line, number in zip(lines, member.numbers):
            self.score.results += 1
            if line.startswith("error"):
                self.score.failed += 1
                return
            self.score.wrong += line.split() != [str(2 * number)] * 4
        finished = member.process.returncode == 0 and len(lines) == len(member.numbers)
        was_killed = killed and member.process.returncode == -9
        self.score.kills += was_killed
        self.score.failed += not (finished or was_killed)

    def storm(self, size: int, kills: int, pause: float) -> None:
        members = [self.start() for _ in range(size)]
        while self.score.kills < kills:
            # On a fast driver they end by themselves, and a kill would find nobody.
            for place, member in enumerate(members):
                if member.process.poll() is not None:
                    self.judge(member, killed=False)
                    members[place] = self.start()
            time.sleep(self.rng.uniform(0, 2 * pause))
            victim = self.rng.randrange(size)
            members[victim].process.kill()
            self.judge(members[victim], killed=True)
            members[victim] = self.start()
        for member in members:
            self.judge(member, killed=False)

    def clcache(self, *words: str) -> int:
        return subprocess.call([str(self.build / "bin/clcache"), *words], env=self.env)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=32)
    parser.add_argument("--pause", type=float, default=0.15, help="mean seconds between kills")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        crowd = Crowd(arguments.build.resolve(), Path(name), random.Random(arguments.seed))
        crowd.storm(arguments.processes, arguments.kills, arguments.pause)
        crowd.clcache("warm", "--pending")
        crowd.clcache("stats")
        damaged = crowd.clcache("verify")
        size = sum(path.stat().st_size for path in Path(name, "cache").rglob("*") if path.is_file())
    score = crowd.score
    print(
        f"seed {arguments.seed}: {score.kills} kills, {score.results} results, "
        f"{score.wrong} wrong results, {score.failed} failed builds, {size} of {LIMIT} bytes"
    )
    return int(bool(score.wrong or score.failed or damaged or size > 1.1 * LIMIT))


if __name__ == "__main__":
    sys.exit(main())
