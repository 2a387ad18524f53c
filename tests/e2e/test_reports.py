"""What the commands say about prebuilt folders, failed builds and the compiling that was avoided."""
import pytest

from box import PROGRAMS, kernel, on, require
from drivers import DRIVERS

RUNNER = PROGRAMS / "runner"


def update_driver(box):
    require(DRIVERS["pocl7"].library, "PoCL 7")
    box.env.update(DRIVERS["pocl7"].environment(box.root / "vendors"))


@pytest.fixture
def prebuilt(box):
    box.write("k.cl", kernel("N"))
    folder = box.root / "prebuilt"
    box.cli("warm", "k.cl", "--options=-DN=1", "--into", folder)
    box.env["CLCACHE_PREBUILT"] = folder
    return folder


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_ls_show_and_stats_see_a_prebuilt_folder_and_leave_it_alone(box, prebuilt):
    before = contents(prebuilt)
    box.expect("options=-DN=1", value=1, compiles=0)
    (row,) = box.json("ls")
    assert (row["folder"], row["hits"]) == (str(prebuilt), 1)
    assert "prebuilt" in box.cli("ls").out
    assert box.json("show", row["key"][:8])["options"] == "-DN=1"
    assert box.json("stats")["prebuilt_entries"] == {str(prebuilt): 1}
    assert f"1 entry in {prebuilt}" in box.cli("stats").out
    assert len(box.json("ls", prebuilt, env={"CLCACHE_PREBUILT": None})) == 1
    assert box.json("purge", "--all") == [] and contents(prebuilt) == before


def test_explain_compares_a_miss_with_a_prebuilt_entry(box, prebuilt):
    box.expect("options=-DN=1 -w", value=1, compiles=1)
    assert box.json("explain")["inputs"] == [{"what": "options", "lines": ["+ -w"]}]
    assert f"prebuilt in {prebuilt}" in box.cli("explain").out
    box.cli("purge", "--all")
    box.write("k.cl", kernel("N + 1"))
    box.expect("options=-DN=1", value=2, compiles=1)
    assert "lines cannot be shown" in box.cli("explain").out


def test_explain_does_not_blame_an_include_folder_that_has_only_moved(box):
    box.write("k.cl", kernel("V + N", '#include "v.h"'))
    for number, folder in enumerate(["vendor", "customer"]):
        box.write(f"{folder}/v.h", "#define V 1\n")
        box.expect(f"options=-I {folder} -DN={number}", value=1 + number, compiles=1)
    assert box.json("explain")["inputs"] == [{"what": "options", "lines": ["- -DN=0", "+ -DN=1"]}]


def test_ls_reads_a_bundle_without_importing_it(box):
    box.write("k.cl", kernel("N"))
    box.cli("warm", "k.cl", "--vary=N=1,2")
    box.cli("export", "app.bundle", "--with-sources")
    keys = {row["key"] for row in box.json("purge", "--all")}
    assert {row["key"] for row in box.json("ls", "app.bundle")} == keys and not box.entries()
    assert len(box.json("ls", "app.bundle", min(keys)[:8])) == 1
    assert "cannot be changed" in box.cli("purge", "--all", "app.bundle", status=2).err
    assert "k.cl: it is not a clcache bundle" in box.cli("ls", "k.cl", status=1).err
    assert "not a folder that clcache has filled" in box.cli("purge", "--all", ".", status=2).err


@on("pocl")
def test_after_a_driver_update(box, prebuilt):
    box.expect("options=-DN=2", value=2, compiles=1)
    box.cli("export", "app.bundle")
    assert "--recorded" not in box.cli("doctor").out
    update_driver(box)
    assert "and 7." in box.cli("import", "app.bundle").out
    report = box.cli("doctor").out
    assert report.count("1 entry, of which 0 fit this machine; 1 made by Portable") == 2
    assert "`clcache warm --recorded` builds them" in report

    box.cli("warm", "k.cl", "--options=-DN=1", "--into", prebuilt)
    assert "Removed 1 entry" in box.cli("purge", "--outdated", prebuilt).out
    assert len(box.json("ls", prebuilt)) == len(box.entries()) == 1
    box.expect("options=-DN=1", value=1, compiles=0)


def test_a_failed_build_is_counted_and_explained(box):
    box.write("k.cl", kernel("N"))
    box.expect("options=-DN=1", value=1, compiles=1)
    summary = box.cli("run", RUNNER, "options=-DM=1", "build=k.cl").err
    assert "clcache: 0 hits, 0 misses, 1 failed" in summary
    stats = box.json("stats")
    assert (stats["misses"], stats["failed"]) == (1, 1) and "Failed builds" in box.cli("stats").out
    told = box.cli("explain").out
    assert "by runner" in told and "-DM=1" in told and "It failed" in told
    box.cli("run", "--require-hits", RUNNER, "options=-DM=1", "build=k.cl", status=1)
    box.expect("options=-DN=2", value=2, compiles=1)
    assert box.json("explain")["inputs"][0]["what"] == "options"


def test_an_uncached_build_is_explained(box):
    box.write("k.cl", kernel("sizeof(__TIME__)"))
    box.expect(value=9, compiles=1)
    assert "It went uncached (time_macro): __TIME__" in box.cli("explain").out


def test_require_hits_does_not_pass_in_silence_when_nothing_was_built(box):
    assert "built nothing" in box.cli("run", "-q", "--require-hits", RUNNER, "context").err
    assert box.cli("run", RUNNER, "context").err == "clcache: the program built nothing\n"


@on("intel", "pocl", "pocl+nocache")
def test_the_summary_says_where_the_drivers_own_cache_would_help_too(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    summary = box.cli("run", RUNNER, "build=k.cl").err
    has_cache = box.driver.has_cache and "POCL_KERNEL_CACHE" not in box.env
    assert "of compiling avoided" in summary and ("driver's own cache" in summary) == has_cache


@on("pocl", "pocl+nocache", "pocl7")
def test_each_launched_shape_adds_to_the_compiling_that_a_hit_avoids(box):
    box.write("k.cl", kernel(1))
    times = []
    for group in (4, 8, 8):
        box.run(f"group={group}", "build=k.cl")
        times.append(box.json("ls")[0]["build_seconds"])
    assert times[0] < times[1] == times[2]


def test_run_names_a_prebuilt_folder_that_it_could_not_use(box):
    (box.root / "open").mkdir()
    (box.root / "open").chmod(0o777)
    box.write("k.cl", kernel(1))
    env = {"CLCACHE_PREBUILT": f"{box.root}/absent:{box.root}/open"}
    missed, hit = (box.cli("run", PROGRAMS / "runner", "build=k.cl", env=env).err for _ in range(2))
    assert "absent does not exist" in missed and "open can be written by other users" in missed
    assert "prebuilt" not in hit
