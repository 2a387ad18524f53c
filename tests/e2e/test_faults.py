"""Whatever happens to the cache, the application gets its kernel, and hits come back."""
import json
import os
import random
import shutil
import signal
import sqlite3
import time

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, require_root
from drivers import BUILD, ROOT


def flip(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]


DAMAGE = {
    "truncated": lambda data, other, rng: data[: len(data) // 2],
    "flipped": lambda data, other, rng: flip(data, rng) if data else data,
    "emptied": lambda data, other, rng: b"",
    "swapped": lambda data, other, rng: other,
    "garbage": lambda data, other, rng: rng.randbytes(len(data) + 7),
    "deleted": None,
}
BOTH = ("build=a.cl", "build=b.cl")


def fill(box):
    box.write("a.cl", kernel(1))
    box.write("b.cl", kernel(2))
    box.run(*BOTH)
    assert len(box.json("ls")) == 2
    box.wait_for_workers_to_end()


def faults(box, names, **more):
    preload = PROGRAMS / "libfile_faults.so"
    return {"LD_PRELOAD": preload, "FAULT_DIR": box.cache, "FAULTS": names, **more}


@on("intel", "pocl", "wine")
@pytest.mark.parametrize("how", DAMAGE)
def test_with_every_file_damaged_no_bad_byte_reaches_the_driver(box, how):
    fill(box)
    rng = random.Random(4)
    paths = box.entries() + [path for path in box.files() if path not in box.entries()]
    contents = [path.read_bytes() for path in paths]
    for i, path in enumerate(paths):
        if DAMAGE[how]:
            path.write_bytes(DAMAGE[how](contents[i], contents[i ^ 1 if i < 2 else i - 1], rng))
        else:
            path.unlink()
    if how == "flipped":  # a listing reads only the start of an entry
        report = json.loads(box.cli("verify", "--json", status=1).out)
        assert (report["sound"], len(report["damaged"])) == (0, 4)
    else:
        assert box.json("ls") == []
    repairing, repaired = box.run(*BOTH), box.run(*BOTH)
    assert (repairing.out, repairing.seen) == (four(1) + four(2), {"build": 2})
    assert (repaired.out, repaired.seen) == (four(1) + four(2), {"load": 2})
    assert len(box.json("ls")) == 2
    box.cli("verify")


def test_the_folder_may_vanish_while_running(box):
    fill(box)
    wipe = f"rm -rf {box.cache}"
    result = box.run("build=a.cl", f"shell={wipe}", *BOTH, env={"SPY_BEFORE": wipe})
    assert result.out == four(1) * 2 + four(2)
    assert box.run("build=b.cl").compiles == 0


@on("intel", "pocl", "wine")
def test_a_refused_binary_falls_back_and_is_then_no_longer_offered(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    loads = [
        box.expect(value=1, compiles=1, env={"SPY_BINARY": "refuse"}).seen["load"] for _ in range(4)
    ]
    assert loads == [1, 1, 0, 0]
    assert not box.entries()


def test_a_binary_that_loads_more_slowly_than_its_source_builds_is_no_longer_offered(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    slow = {"SPY_LOAD_SECONDS": 2 * box.json("ls")[0]["build_seconds"] + 0.3}
    box.expect(value=1, compiles=0, env=slow)
    assert box.expect(value=1, compiles=1, env=slow).seen["load"] == 0
    box.cli("verify", "--repair")
    box.expect(value=1, compiles=0)
    box.expect(value=1, compiles=0)


@on("oclgrind", "pocl")
def test_a_lack_of_memory_costs_neither_the_entry_nor_its_key(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    stored = box.entries()[0].read_bytes()
    for _ in range(3):
        box.expect(value=1, compiles=1, env={"SPY_BINARY": "no_memory"})
    assert box.entries()[0].read_bytes() == stored
    box.expect(value=1, compiles=0)
    assert box.json("stats")["uncached_by_reason"] == {"out_of_memory": 3}


@on("oclgrind", "wine")
def test_an_export_that_crashes_the_application_is_not_repeated_at_each_start(box):
    box.write("k.cl", kernel(1))
    for _ in range(2):
        box.run("build=k.cl", env={"SPY_EXPORT": "crash"}, status=box.status_after(signal.SIGSEGV))
    for _ in range(2):
        box.expect(value=1, compiles=1, env={"SPY_EXPORT": "crash"})
    assert box.json("stats")["uncached_by_reason"] == {"set_aside": 2}


@on("oclgrind", "wine")
def test_a_binary_that_crashes_the_driver_is_set_aside_after_two_runs(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    for _ in range(2):
        box.run("build=k.cl", env={"SPY_BINARY": "crash"}, status=box.status_after(signal.SIGSEGV))
    for _ in range(3):
        box.expect(value=1, compiles=1, env={"SPY_BINARY": "crash"})
    assert not box.entries()
    assert box.json("stats")["uncached_by_reason"] == {"set_aside": 3}


@pytest.mark.parametrize("relief", ["time", "repair"])
def test_kills_do_not_ban_a_good_entry_for_ever(box, relief):
    def killed():
        box.run("build=k.cl", env={"SPY_BINARY": "kill"}, status=-signal.SIGKILL)

    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    for _ in range(3):
        killed()
        box.expect(value=1, compiles=0)
    killed()
    killed()
    box.expect(value=1, compiles=1)
    if relief == "time":
        os.utime(box.files("*.set-aside")[0], (0, time.time() - 31 * 86400))
    else:
        box.cli("verify", "--repair")
    box.expect(value=1, compiles=1)
    box.expect(value=1, compiles=0)


@on("oclgrind", "pocl")
@pytest.mark.parametrize("fault", ["full", "quota", "nolock"])
def test_a_file_system_that_refuses(box, fault):
    fill(box)
    box.write("c.cl", kernel(3))
    result = box.run("build=a.cl", "build=c.cl", env=faults(box, fault), run_pending=False)
    assert (result.out, result.err, result.compiles) == (four(1) + four(3), "", 1)
    box.run_pending()
    assert not box.files("tmp/*") and not box.files("locks/*[0-9a-f]" + "?" * 63)
    box.cli("verify")


@pytest.mark.parametrize("seed", range(8))
def test_any_failing_file_operation_is_at_worst_a_miss(box, seed):
    fill(box)
    box.write("c.cl", kernel(3))
    steps = ["context", "build=a.cl", "descriptors", *[*BOTH, "build=c.cl"] * 5, "descriptors"]
    result = box.run(*steps, env=faults(box, "stale", FAULT_SEED=seed))
    lines = result.out.splitlines(keepends=True)
    assert "".join(lines[2:-1]) == (four(1) + four(2) + four(3)) * 5
    assert lines[1] == lines[-1] and result.err == ""


@pytest.fixture
def small_disk(box):
    require_root()
    box.cache.mkdir()
    command = ("mount", "-t", "tmpfs", "-o", "size=256k,mode=700", "x", box.cache)
    if box.call(*command, status=None).status:
        pytest.skip("mounting is not allowed here")
    yield
    box.call("umount", box.cache)


def test_a_disk_that_others_have_filled(box, small_disk):
    box.call("sh", "-c", f"cat /dev/zero > {box.cache}/ballast", status=1)
    box.write("k.cl", kernel(1))
    result = box.cli("run", "--", PROGRAMS / "runner", "build=k.cl")
    assert result.out == four(1) and "No space left" in result.err
    (box.cache / "ballast").unlink()
    box.expect(value=1, compiles=1)
    box.call("mount", "-o", "remount,ro", box.cache)
    box.expect(value=1, compiles=0)
    assert len(box.json("ls")) == 1


def test_a_disk_that_fills_before_the_size_limit_is_reached(box, small_disk):
    box.write("k.cl", kernel("N"))
    steps = [step for n in range(80) for step in (f"options=-DN={n}", "build=k.cl") * 2]
    assert box.run("nolaunch", *steps).compiles == 80  # each was stored, and then hit
    assert 15 < len(box.entries()) < 40


def test_evicting_stops_where_it_makes_no_room(box):
    box.write("k.cl", kernel("N"))
    steps = [(f"options=-DN={n}", "build=k.cl") for n in range(30)]
    box.run(*[step for pair in steps[:20] for step in pair])
    for pair in steps[20:]:
        box.run(*pair, env=faults(box, "quota"))
    assert 16 <= len(box.entries()) < 20


def test_a_file_size_limit_sends_no_signal(box):
    box.write("k.cl", kernel(1))
    env = {"SPY_LOG": None}
    assert box.call(
        "prlimit", "--fsize=100", *box.command("one_call"), "build=k.cl", env=env
    ).out == four(1)


@pytest.mark.parametrize("folder", [None, "/proc/none/cache", "k.cl", "k.cl/cache", "ü b/ç'\"*"])
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_no_home_or_an_odd_folder(box, folder, way):
    box.write("k.cl", kernel(1))
    env = {"CLCACHE_DIR": folder, "HOME": None}
    assert box.expect(value=1, compiles=1, env=env, way=way).err == ""
    box.expect(value=1, compiles=0 if folder and "ü" in folder else 1, env=env, way=way)


def test_the_default_folder(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1, env={"CLCACHE_DIR": None})
    box.expect(value=1, compiles=0, env={"CLCACHE_DIR": box.root / "home/.cache/clcache"})
    box.expect(value=1, compiles=1, env={"CLCACHE_DIR": None, "XDG_CACHE_HOME": box.root / "xdg"})
    assert (box.root / "xdg/clcache/entries").is_dir()


@on("oclgrind", "wine")
def test_a_relative_folder_outlasts_a_change_of_working_folder(box):
    box.write("k.cl", kernel(1))
    box.write("sub/k.cl", kernel(1))
    box.expect("chdir=sub", value=1, compiles=1, env={"CLCACHE_DIR": "here"})
    box.expect(value=1, compiles=0, env={"CLCACHE_DIR": box.work / "here"})


@on("oclgrind", "wine")
def test_a_bad_setting_is_named_and_the_application_runs(box):
    box.write("k.cl", kernel(1))
    result = box.expect(value=1, compiles=1, env={"CLCACHE_MAX_SIZE": "lots"}, way="one_call")
    assert "CLCACHE_MAX_SIZE" in result.err and "lots" in result.err


@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_parent_and_child_both_go_on_after_fork(box, way):
    box.write("a.cl", kernel(1))
    box.write("b.cl", kernel(2))
    result = box.run("nolaunch", "build=a.cl", "fork", *BOTH, way=way)
    assert (result.out, result.compiles) == ("built\n" * 5, 2)
    assert box.json("stats")["hits"] == 3


@on("intel", "pocl", "wine")
def test_an_application_that_ends_with_underscore_exit_fills_the_cache(box):
    box.write("k.cl", kernel(1))
    box.run("build=k.cl", "_exit")
    box.expect(value=1, compiles=0)


@on("intel", "pocl")
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_no_descriptor_is_left_open(box, way):
    box.write("k.cl", kernel(1))
    outputs = [box.run("build=k.cl", "descriptors", way=w).out for w in ("plain", way, way)]
    plain, miss, hit = (int(output.split()[-1]) for output in outputs)
    assert miss == plain and hit <= plain  # a compiler that has not run may hold fewer


@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_descriptors_that_the_application_closes_and_reuses_during_a_build(box, way):
    box.write("k.cl", kernel(1))
    env = {"SPY_BEFORE": "touch building", "SPY_SECONDS": 1.2}  # two beats of the lease
    result = box.run("context", "close-descriptors-when=building", "build=k.cl", way=way, env=env)
    assert result.out == four(1) + "intact\n"
    box.expect(value=1, compiles=0)


def test_hits_and_listings_go_on_while_the_index_is_locked(box):
    fill(box)
    with sqlite3.connect(box.files("index.sqlite")[0], isolation_level=None) as index:
        assert index.execute("SELECT count(*) FROM entries_2").fetchone() == (2,)
        index.execute("BEGIN EXCLUSIVE")
        box.write("k.cl", kernel(3))
        assert box.run(*BOTH, "build=k.cl").compiles == 1
        assert len(box.json("ls")) == 3


@on("oclgrind", "wine")
def test_verify_names_and_repairs_damage(box):
    fill(box)
    assert box.json("verify")["sound"] == 4
    victim = box.entries()[0]
    victim.write_bytes(flip(victim.read_bytes(), random.Random(1)))
    assert victim.name in box.cli("verify", status=1).out and victim.exists()
    box.cli("verify", "--repair")
    assert box.json("verify") == {
        "sound": 3,
        "damaged": [],
        "newer": 0,
        "set_aside": 0,
        "repaired": False,
    }


def test_a_host_with_its_own_zstd_sqlite_and_openssl(box):
    names = "ZSTD_compress ZSTD_decompress SHA256_Init SHA256_Update sqlite3_open_v2".split()
    box.write("host.c", "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in names))
    box.call("gcc", "-shared", "-fPIC", "host.c", "-o", "host.so")
    box.write("k.cl", kernel(1))
    for compiles in (1, 0):
        box.expect(
            value=1, compiles=compiles, way="one_call", env={"LD_PRELOAD": box.work / "host.so"}
        )


@pytest.mark.full
def test_a_short_storm_of_kills(box):
    stress = ROOT / "tools/stress.py"
    result = box.call(
        "python3", stress, "--build", BUILD, "--kills", 60, "--processes", 8, "--seed", 1
    )
    assert " 0 wrong results, 0 failed builds" in result.out


@on("oclgrind", "wine")
def test_files_that_clcache_did_not_make_are_never_deleted(box):
    fill(box)
    folders = [box.cache, *(path for path in box.cache.rglob("*") if path.is_dir())]
    guests = [folder / name for folder in folders for name in ("notes.txt", "abc123")]
    for path in guests:
        path.write_bytes(b"x" * 50_000)
        os.utime(path, (0, 0))
    shutil.copy(CLCACHE, box.cache / "large")
    env = {"CLCACHE_MAX_SIZE": "200kB"}
    box.write("k.cl", kernel("N"))
    box.run(*[step for n in range(30) for step in (f"options=-DN={n}", "build=k.cl")], env=env)
    box.cli("verify", "--repair", env=env)
    box.cli("purge", "--all")
    assert all(path.exists() for path in guests) and not box.entries()
