"""Programs with caches of their own: PyOpenCL's random last line, and builds from binaries."""
import uuid

import pytest

from box import PROGRAMS, four, kernel, on
from drivers import DRIVERS, HAS_POCL3
from test_invisible import assemble, compare

COMPILING_IR = ("intel", "pocl", "nvidia")


def decoy(digits=None):
    return f"\n\n__constant int pyopencl_defeat_cache_{digits or uuid.uuid4().hex} = 0;"


@on("intel", "pocl", "oclgrind", "amd", "intel-gpu")
def test_pyopencls_random_line_hits_and_hides_no_edit(box):
    for value, compiles in [(1, 1), (1, 0), (2, 1), (1, 0)]:
        box.write("v.h", f"#define V {value}")
        box.write("k.cl", box.kernel("V", '#include "v.h"') + decoy())
        box.expect("options=-I.", value=value, compiles=compiles)
    assert len(box.entries()) == 2


@on("intel")
@pytest.mark.parametrize("place", ["source", "header", "options"])
def test_a_name_like_pyopencls_counts_where_anything_else_uses_it(box, place):
    """The macro turns the variable into the one that the kernel reads."""
    name = "pyopencl_defeat_cache_" + 32 * "a"
    define = f"#define {name} used = 7, other\n"
    box.write("v.h", define if place == "header" else "")
    before = f'#include "v.h"\n{define if place == "source" else ""}extern __constant int used;'
    steps = ["options=-I." + (f" -D{name}=used=7,other" if place == "options" else "")]
    box.write("k.cl", kernel("used", before) + decoy(32 * "a"))
    box.expect(*steps, value=7, compiles=1)
    box.write("k.cl", kernel("used", before) + decoy(32 * "b"))
    assert box.run(*steps, "nolaunch", "build=k.cl").compiles == 1


@pytest.mark.parametrize("ending", ["\n", " // note", "\n__constant int more = 0;"])
def test_only_that_very_ending_is_passed_over(box, ending):
    for _ in range(2):
        box.write("k.cl", kernel(1) + decoy() + ending)
        box.expect(value=1, compiles=1)


def make_ir(box, value):
    """Returns the file's name, and the steps that build it as a binary."""
    box.write("ir.cl", box.kernel(value))
    if box.driver.name == "nvidia":
        box.run("save=k.ptx", "build=ir.cl", way="plain")
        return "k.ptx", ("binary",)
    if box.driver.name == "pocl" and not HAS_POCL3:
        pytest.skip("this PoCL takes no SPIR")
    box.call("clang", "-target", "spir64", "-cl-std=CL1.2", "-c", "-emit-llvm", "ir.cl", "-ok.bc")
    return "k.bc", ("binary", "options=-x spir -spir-std=1.2")


def outcomes(box, *steps, way="layer", **more):
    """What the program prints, and its hits and misses."""
    before = box.json("stats")
    box.empty_driver_cache()
    out = box.run(*steps, way=way, **more).out
    after = box.json("stats")
    return out, after["hits"] - before["hits"], after["misses"] - before["misses"]


@on(*COMPILING_IR, "intel-gpu")
@pytest.mark.parametrize("way", ["layer", "dropin"])
def test_a_binary_that_the_driver_compiles_is_cached(box, way):
    for value, hits in [(3, 0), (3, 1), (4, 0), (3, 1)]:
        file, steps = make_ir(box, value)
        assert outcomes(box, *steps, f"build={file}", way=way) == (four(value), hits, 1 - hits)
    other_options = (
        "binary",
        "options=-x spir -cl-opt-disable" if file == "k.bc" else "options=-w",
    )
    assert outcomes(box, *other_options, f"build={file}", way=way) == (four(3), 0, 1)
    assert all(row["native"] == (file == "k.ptx") for row in box.json("ls"))


@on(*COMPILING_IR, "intel-gpu")
@pytest.mark.parametrize("way", ["layer", "dropin"])
def test_a_hit_answers_as_the_build_from_a_binary_does(box, way):
    file, steps = make_ir(box, 5)
    compare(box, way, "from_ir", file, steps[-1].partition("=")[2])
    assert box.json("stats")["hits"] >= 2


@on("intel-gpu")
def test_spirv_that_is_given_as_a_binary_is_cached(box):
    assemble(box)
    plain = box.run("binary", "build=k.spv", way="plain").out
    assert "error" not in plain
    for hits in (0, 1):
        assert outcomes(box, "binary", "build=k.spv") == (plain, hits, 1 - hits)


@on("intel", "pocl", "nvidia")
def test_binaries_are_warmed_bundled_and_rebuilt_from_recipes(box):
    file, steps = make_ir(box, 6)
    box.cli("warm", file, "--options", steps[-1].partition("=")[2])
    assert outcomes(box, *steps, f"build={file}") == (four(6), 1, 0)
    box.cli("purge", "--all")
    assert outcomes(box, *steps, f"build={file}") == (four(6), 0, 1)
    box.cli("export", "all.bundle", "--with-sources")
    box.cli("purge", "--all")
    box.cli("import", "all.bundle")
    assert outcomes(box, *steps, f"build={file}") == (four(6), 1, 0)
    box.entries()[0].unlink()
    assert box.json("warm", "--recorded")["built"] == 1
    assert outcomes(box, *steps, f"build={file}") == (four(6), 1, 0)


@on("intel", "nvidia")
def test_a_binary_built_on_one_machine_hits_on_another(fleet):
    for hits in (0, 1):
        node = fleet.node()
        file, steps = make_ir(node, 7)
        assert outcomes(node, *steps, f"build={file}") == (four(7), hits, 1 - hits)
        node.run_pending()


@on("intel")
def test_warm_recorded_passes_over_devices_that_cannot_take_the_binary(box):
    file, steps = make_ir(box, 1)
    box.run(*steps, f"build={file}")
    box.env["OCL_ICD_VENDORS"] = DRIVERS["oclgrind"].library
    assert box.json("warm", "--recorded")["items"] == []


@on("intel")
def test_a_binary_that_fails_to_build_gives_the_drivers_error_each_time(box):
    file, steps = make_ir(box, 1)
    box.write(file, (box.work / file).read_bytes()[:400])
    plain = box.run(*steps, f"build={file}", way="plain", status=None)
    for _ in range(2):
        cached = box.run(*steps, f"build={file}", status=plain.status)
        assert cached.out == plain.out != four(1)
    assert not box.entries()


@on("intel", "pocl", "pocl7", "oclgrind", "rusticl", "amd", "intel-gpu")
def test_the_drivers_own_binary_is_counted_and_not_stored(box):
    box.write("k.cl", box.kernel(2))
    box.run("save=k.bin", "build=k.cl", way="plain")
    steps = ("binary", "build=k.bin", "build=k.bin")
    result = box.cli("run", "--require-hits", PROGRAMS / "runner", *steps)
    assert result.out == 2 * four(2) and not box.cache.exists()
    assert "the program loaded 2 binaries of its own, and compiled nothing" in result.err
    assert "not put to the test" in result.err


@on("intel", "nvidia")
def test_require_hits_fails_where_a_binary_was_compiled(box):
    file, steps = make_ir(box, 1)
    command = ("run", "-q", "--require-hits", PROGRAMS / "runner", *steps, f"build={file}")
    box.env["CLCACHE_WORKER"] = "off"
    assert "1 program had to be compiled" in box.cli(*command, status=1).err
    if box.driver.name == "nvidia":  # the entry is there, but has only the PTX yet
        assert "1 program had to be compiled" in box.cli(*command, status=1).err
    box.run_pending()
    assert box.cli(*command).err == ""


@on("nvidia")
@pytest.mark.parametrize("form", ["no terminator", "tabs and CRLF", "a licence first"])
def test_ptx_as_others_write_it(box, form):
    file, steps = make_ir(box, 8)
    ptx = (box.work / file).read_bytes().rstrip(b"\0")
    if form == "tabs and CRLF":
        ptx = ptx.replace(b".entry ", b".entry\t").replace(b"\n", b"\r\n") + b"\0"
    if form == "a licence first":
        ptx = (
            b"/*\n.entry not_a_kernel(\n" + 500 * b"All rights reserved.\n" + b"*/\n" + ptx + b"\0"
        )
    box.write(file, ptx)
    compare(box, "layer", "from_ir", file, "")
    assert [row["native"] for row in box.json("ls")] == [True, True]
    assert len(box.files("*.recipe")) == 2
