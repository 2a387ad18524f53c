"""What a release stored still opens and hits, unless it may be wrong."""
import pytest

from box import PROGRAMS, four, kernel, on, require
from drivers import DEPS
from fleet import over
from test_invisible import assemble

pytestmark = pytest.mark.full

DRIVERS = on("intel", "pocl", "pocl7", "nvidia")
STEPS = ("options=-Iinc -DN=2", "build=k.cl")


@pytest.fixture(params=["5f77b41"])
def old(request):
    """The released `clcache` program, for each format version."""
    folder = DEPS / "releases" / request.param
    require((folder / "complete").exists(), f"the release {request.param}")
    return folder / "bin/clcache"


def write_program(box):
    box.write("k.cl", kernel("N + V", '#include "v.h"'))
    box.write("inc/v.h", "#define V 1\n")


def fill(box, old):
    """With a build, and with objects, a library and links."""
    write_program(box)
    assert box.call(old, "run", "--wait", PROGRAMS / "runner", *STEPS).compiles == 1
    return box.call(old, "run", "--wait", PROGRAMS / "transcript", "separate", "3", "1").out


def expect_hits(box, transcript):
    write_program(box)
    box.empty_driver_cache()
    result = box.cli("run", "--require-hits", PROGRAMS / "runner", *STEPS)
    assert (result.out, result.compiles) == (four(3), 0)
    result = box.cli("run", "--require-hits", PROGRAMS / "transcript", "separate", "3", "1")
    assert (result.out, result.compiles) == (transcript, 0)


@DRIVERS
def test_its_cache_and_its_bundle_open_and_hit(box, old):
    transcript = fill(box, old)
    box.call(old, "export", "old.bundle", "--with-sources")
    sound = {"sound": 12, "damaged": [], "newer": 0, "set_aside": 0, "repaired": False}
    for _ in ("the folder", "the bundle"):
        assert box.json("verify") == sound
        expect_hits(box, transcript)
        assert box.json("warm", "--recorded")["cached"] == 6
        box.cli("purge", "--all")
        box.cli("import", "old.bundle")


@on("pocl")
def test_its_queued_jobs_are_done(box, old):
    write_program(box)
    box.call(old, "run", PROGRAMS / "runner", *STEPS, env={"CLCACHE_WORKER": "off"})
    box.run_pending()
    assert box.compiles_at_launch(*STEPS) == 0


@on("intel", "pocl", "nvidia")
@over("file")
def test_a_remote_serves_both_ways(fleet, old):
    expect_hits(fleet.node(), fill(fleet.node(), old))
    fleet.fill(kernel(7))
    result = fleet.node(kernel(7)).call(old, "run", PROGRAMS / "runner", "build=k.cl")
    assert (result.out, result.compiles) == (four(7), 0)


@pytest.mark.parametrize(
    "box, scenarios",
    [
        ("rusticl25", [("constants", "k.spv", "")]),
        ("intel-gpu", [("constants", "k.spv", ""), ("constants", "k.spv", "-cl-denorms-are-zero")]),
        ("intel-gpu", [("uneven_groups",)]),
    ],
    indirect=["box"],
)
def test_what_it_stored_wrongly_is_not_served(box, old, scenarios):
    assemble(box)
    for scenario in scenarios:
        box.call(old, "run", PROGRAMS / "transcript", *scenario)
    command = (PROGRAMS / "transcript", *scenarios[-1])
    plain = box.call(*command).out
    assert box.call(old, "run", *command).out != plain
    assert box.cli("run", *command).out == plain


@on("intel+loader", "pocl+loader")
def test_what_it_stored_under_a_system_wide_layers_options_is_not_served(box, old):
    listing = box.write("layers/spy.lay", box.env.pop("OPENCL_LAYERS") + "\n")
    box.write("k.cl", kernel("V", "#ifndef V\n#define V 1\n#endif"))
    env = {"OPENCL_LAYER_PATH": listing.parent, "SPY_OPTIONS": " -DV=2", "CLCACHE_WORKER": "inline"}
    assert box.call(old, "run", PROGRAMS / "runner", "build=k.cl", env=env).out == four(2)
    assert box.entries()
    assert [box.run("build=k.cl").out for _ in range(2)] == [four(1)] * 2
    assert box.json("stats")["hits"] == 1
