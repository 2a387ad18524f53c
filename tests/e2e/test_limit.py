"""The size limit, which the library keeps by itself."""
import os
import random
import time

import pytest

from box import kernel, on

LIMIT = 1_000_000


def bulky(value, size=6000):
    """A kernel with a table that does not compress."""
    rng = random.Random(value)
    table = ",".join(str(rng.getrandbits(31)) for _ in range(size // 4))
    return kernel(
        f"table[out[1000]] * 0 + table[out[1001] + 1] / INT_MAX + {value}",
        f"constant int table[] = {{{table}}};",
    )


def flood(box, numbers, *between):
    return [step for n in numbers for step in (f"build={box.write(f'{n}.cl', bulky(n))}", *between)]


def used(box):
    sizes = [path.stat() for path in box.cache.rglob("*")]
    return sum(max(size.st_size, size.st_blocks * 512) for size in sizes)


@pytest.mark.full
@on("oclgrind", "intel")
def test_a_flood_stays_within_the_limit_and_spares_a_slow_build(box):
    box.env["CLCACHE_MAX_SIZE"] = LIMIT
    box.write("k.cl", bulky(1000))
    box.expect(value=1000, compiles=1, env={"SPY_SECONDS": 5}, way="one_call")
    for batch in range(4):
        box.run("nolaunch", *flood(box, range(batch * 25, batch * 25 + 25)), way="one_call")
        box.json("ls")
        assert used(box) <= 1.1 * LIMIT
    assert used(box) >= 0.8 * LIMIT and len(box.entries()) < 70
    box.expect(value=1000, compiles=0)


@on("pocl")
@pytest.mark.full
def test_waiting_jobs_stay_within_the_limit(box):
    box.env.update(CLCACHE_MAX_SIZE=250_000, CLCACHE_WORKER="off")
    box.write("k.cl", kernel("N"))
    steps = [step for n in range(50) for step in (f"options=-DN={n}", "build=k.cl")]
    box.run("nolaunch", *steps, run_pending=False)
    assert used(box) <= 275_000
    box.run_pending()
    assert used(box) <= 275_000 and box.entries()


def test_what_is_in_use_outlasts_its_equals(box):
    box.env["CLCACHE_MAX_SIZE"] = LIMIT
    box.write("k.cl", bulky(1000))
    assert box.run("nolaunch", *flood(box, range(150), "build=k.cl")).compiles == 151


def test_leftovers_count_and_go(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    leftover = box.cache / "tmp/0123456789abcdef.clcache"
    leftover.write_bytes(bytes(3 * LIMIT))
    os.utime(leftover, (0, time.time() - 120))
    assert box.json("stats")["size"] > 3 * LIMIT
    box.run("nolaunch", *flood(box, range(80)), env={"CLCACHE_MAX_SIZE": LIMIT})
    assert used(box) <= 1.1 * LIMIT


def test_a_lower_limit_takes_hold_at_the_next_store(box):
    box.run("nolaunch", *flood(box, range(60)))
    box.run("nolaunch", *flood(box, [99]), env={"CLCACHE_MAX_SIZE": "0.4 MB"})
    assert used(box) <= 440_000


def test_an_entry_larger_than_the_limit_evicts_nothing(box):
    box.env["CLCACHE_MAX_SIZE"] = "150kB"
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    assert box.run("nolaunch", f"build={box.write('big.cl', bulky(2, 400_000))}").out == "built\n"
    box.expect(value=1, compiles=0)
