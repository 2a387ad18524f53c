"""The scan of many headers or of much source is recorded, and never makes a hit stale."""
import os

import pytest

from box import four, kernel, on

# Enough for a record, and enough for it to be checked while the likely entry loads.
sizes = pytest.mark.parametrize("headers", [4, 60])


def plant(box, headers, before=""):
    for number in range(headers):
        box.write(f"second/h{number}.h", f"#define V{number} 1\n")
    includes = "".join(f'#include "h{number}.h"\n' for number in range(headers))
    box.write("k.cl", kernel("V1 + V2", includes + before))


def expect(box, value, compiles, **more):
    return box.expect("options=-I first -I second", value=value, compiles=compiles, **more)


def records(box):
    return [path for path in box.files() if path.parent.name == "scans"]


@sizes
@on("oclgrind", "intel", "pocl")
def test_an_edit_a_new_header_and_a_removed_one_all_count(box, headers):
    plant(box, headers)
    expect(box, 2, compiles=1)
    assert expect(box, 2, compiles=0).seen["load"] == 1 and len(records(box)) == 1

    header = box.work / "second/h1.h"
    before = header.stat()
    header.write_text("#define V1 5\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    expect(box, 6, compiles=1)
    shadow = box.write("first/h2.h", "#define V2 3\n")
    expect(box, 8, compiles=1)
    shadow.unlink()
    expect(box, 6, compiles=0)
    header.write_text("#define V1 1\n")
    expect(box, 2, compiles=0, way="one_call")
    assert [box.json("stats")[name] for name in ("hits", "misses")] == [3, 3]
    header.unlink()
    assert "not found" in box.run("options=-I first -I second", "build=k.cl").out


@sizes
def test_a_miss_after_a_record_stores_a_whole_recipe(box, headers):
    plant(box, headers)
    expect(box, 2, compiles=1)
    for path in box.files("*.recipe") + box.entries():
        path.unlink()
    expect(box, 2, compiles=1)
    box.entries()[0].unlink()
    assert box.json("warm", "--recorded")["built"] == 1
    expect(box, 2, compiles=0)


def test_an_outdated_record_neither_blames_nor_bans_the_new_program(box):
    plant(box, 60)
    expect(box, 2, compiles=1)
    (old,) = box.entries()
    old.with_suffix(".set-aside").touch()
    box.write("second/h1.h", "#define V1 5\n")
    expect(box, 6, compiles=1)
    expect(box, 6, compiles=0)
    box.write("second/h1.h", "#define V1 7\n")
    expect(box, 8, compiles=1, env={"SPY_BINARY": "refuse"})
    assert len(box.entries()) == 3


@sizes
def test_a_damaged_record_is_written_afresh_and_purge_removes_it(box, headers):
    plant(box, headers)
    expect(box, 2, compiles=1)
    (record,) = records(box)
    size = record.stat().st_size
    record.write_bytes(record.read_bytes()[:-9])
    expect(box, 2, compiles=0)
    assert record.stat().st_size == size and record.stat().st_mode & 0o077 == 0
    box.cli("purge", "--all")
    assert not records(box)


def test_pyopencls_random_name_needs_one_record(box):
    def build(digit, before=""):
        decoy = f"\n\n__constant int pyopencl_defeat_cache_{digit * 32} = 0;"
        box.write("k.cl", kernel(1, f"/*{'.' * 300_000}*/{before}") + decoy)
        run = box.run("build=k.cl")
        assert run.out == four(1)
        return run.compiles

    assert [build("a"), build("b"), len(records(box))] == [1, 0, 1]
    used = "\n#define NAME pyopencl_defeat_cache_\n"
    assert [build("a", used), build("a", used), build("b", used)] == [1, 0, 1]
