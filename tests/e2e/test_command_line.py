"""Prebuilding, carrying and inspecting, as three kinds of user do."""
import json
import os
import shutil
import subprocess
import time

import pytest

from box import PROGRAMS, four, kernel, on, require, wait_until
from drivers import BUILD, DRIVERS
from terminal import on_terminal

MANIFEST = """options = "-I inc"

[[program]]
file = "k.cl"
vary = { B = [1, 2], A = ["10", "20"] }

[[program]]
files = ["more"]
options = "-w"
"""


def readable(path):
    """A file's bytes, with those of every zstd frame in it."""
    data = path.read_bytes()
    starts = [i for i in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", i)]
    unpack = ["zstd", "-dcq"]
    return data + b"".join(
        subprocess.run(unpack, input=data[i:], capture_output=True).stdout for i in starts
    )


def reasons(box, *keys):
    return {item["what"]: item["lines"] for item in box.json("explain", *keys)["inputs"]}


@on("intel", "pocl", "wine")
def test_someone_ships_a_program_that_starts_without_compiling(box):
    box.write("k.cl", kernel(1))
    app = ("--", PROGRAMS / "runner", "build=k.cl")
    assert "had to be compiled" in box.cli("run", "--require-hits", *app, status=1).err
    box.cli("export", "app.bundle")  # which finishes the background work first

    customer = {"CLCACHE_DIR": box.root / "customer", "CLCACHE_PREBUILT": box.root / "opt"}
    assert (
        "1 fit this machine"
        in box.cli("import", "app.bundle", "--into", box.root / "opt", env=customer).out
    )
    result = box.cli("run", "--require-hits", *app, env=customer)
    assert (result.out, result.compiles) == (four(1), 0)


def test_someone_generates_kernels_and_moves_to_another_driver(box):
    require(DRIVERS["intel"].library, "the intel driver")
    box.write("tmp1/v.h", "#define V 6\n")
    box.write("k.cl", kernel("V", '#include "v.h"'))
    box.expect(f"options=-I{box.work}/tmp1", value=6, compiles=1)
    box.call(*box.command("layer", "transcript"), "separate", "3", "1")
    box.cli("export", "all.bundle", "--with-sources")
    shutil.rmtree(box.work / "tmp1")

    box.env.update(DRIVERS["intel"].environment(box.root / "other"), CLCACHE_DIR=box.root / "new")
    imported = box.json("import", "all.bundle")
    assert imported["fit"] == 0 and "Oclgrind" in next(iter(imported["misfits"]))
    assert box.json("warm", "--recorded")["failed"] == 0
    assert box.json("warm", "--recorded")["built"] == 0
    box.write("tmp2/v.h", "#define V 6\n")
    box.expect(f"options=-I{box.work}/tmp2", value=6, compiles=0)
    assert box.call(*box.command("layer", "transcript"), "separate", "3", "1").compiles == 0


@on("intel", "pocl")
def test_the_load_balancer_example(box):
    env = {"LD_PRELOAD": box.driver.preload}
    assert "\nright, with " in box.call(BUILD / "examples/load_balancer", env=env).out
    box.run_pending()
    again = box.call(BUILD / "examples/load_balancer", env=env)
    assert again.out.endswith("right, with 4 hits\n") and again.compiles == 0


def test_someone_asks_why_two_machines_differ(box):
    box.write(
        "k.cl", kernel("t[0]", "#define T volatile local int t[N]; t[0] = 1;").replace("{", "{ T")
    )
    keys = []
    for name, flags in [("a", "-DN=4"), ("b", "-DN=64")]:
        env = {"CLCACHE_DIR": box.root / name, "OCLGRIND_BUILD_OPTIONS": flags}
        box.expect(value=1, compiles=1, env=env)
        box.cli("export", f"{name}.bundle", env=env)
        box.cli("import", f"{name}.bundle")
        keys.append(box.json("ls", env=env)[0]["key"][:8])
    first, second = reasons(box, *keys)["variable OCLGRIND_BUILD_OPTIONS"]
    assert first.startswith("- (hidden, hash ") and first[1:] != second[1:]
    text = box.cli("explain", *keys).out
    assert "local memory 16 B" in text and "local memory 256 B" in text


@on("oclgrind", "pocl", "wine")
def test_explain_names_the_cause_of_the_last_miss(box):
    box.env["CLCACHE_WORKER"] = "off"
    box.write("v.h", "// V\n#define V 1\n")
    box.write("k.cl", kernel("V", '#include "v.h"'))
    box.expect("options=-DA=1 -w", value=1, compiles=1)
    assert box.json("explain")["against"] is None
    box.expect("options=-D A=2 -w", value=1, compiles=1, run_pending=False)
    assert reasons(box) == {"options": ["- -DA=1", "+ -DA=2"]}
    box.run_pending()
    box.write("v.h", "// V\n#define V 2\n")
    box.expect("options=-DA=2 -w", value=2, compiles=1)
    assert reasons(box) == {"header v.h": ["- 2: #define V 1", "+ 2: #define V 2"]}
    box.write("k.cl", kernel("V", '#include "v.h"\n#define NEW'))
    box.expect("options=-DA=2 -w", value=2, compiles=1)
    assert reasons(box) == {"source": ["+ 2: #define NEW"]}


@on("oclgrind", "wine")
def test_warm_takes_a_grid_in_the_order_given(box):
    box.write("k.cl", kernel("A + B"))
    report = box.json(
        "warm", "k.cl", "--options=-w", "--vary", "B=1,2", "--vary", "A=10, 20", "-j", 3
    )
    assert (report["built"], report["cached"]) == (4, 0)
    box.expect("options=-w -DB=2 -DA=20", value=22, compiles=0)
    assert (
        box.json("warm", "k.cl", "--options", "-w", "--vary", "B=1,3", "--vary", "A=10")["cached"]
        == 1
    )
    assert box.json("stats")["misses"] == 0


@on("oclgrind", "wine")
@pytest.mark.parametrize("start, line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_warm_takes_a_manifest(box, start, line_end):
    box.write("p/kernels.TOML", start + MANIFEST.replace("\n", line_end))
    box.write("p/inc/v.h", "#define V 100\n")
    box.write("p/k.cl", kernel("V + A + B", "#include <v.h>"))
    box.write("p/more/deep/x.cl", kernel(1))
    box.write("p/more/notes.txt", "not a kernel")
    assert box.json("warm", "p/kernels.TOML")["built"] == 5
    box.expect("chdir=p", "options=-I inc -DB=1 -DA=20", value=121, compiles=0)


@pytest.mark.parametrize(
    "text, message",
    [
        ('[[program]]\nfile = "absent.cl"', "m.toml:2: absent.cl: no such file"),
        ('[[program]]\nfile = "k.cl"\noption = "-w"', "m.toml:3: unknown key `option`"),
        ("[[program]]\nfile = k.cl", "m.toml:2: "),
        ('[[program]]\nfile = "k.cl"\nvary = { X = [1.5] }', "m.toml:3: expected"),
        ('[program]\nfile = "k.cl"', "[[program]]"),
        ('[[program]]\nfile = ""', "m.toml:2: the file's name is empty"),
    ],
)
def test_a_mistake_in_a_manifest_is_named_with_its_line(box, text, message):
    box.write("k.cl", kernel(1))
    assert message in box.cli("warm", box.write("m.toml", text).name, status=2).err


@pytest.mark.parametrize(
    "words, message",
    [
        (["warm"], "name files"),
        (["warm", "absent.cl"], "absent.cl"),
        (["warm", "k.cl", "--vary", "8,16"], "--vary 8,16"),
        (["warm", "k.cl", "--device", "quantum"], "0: Oclgrind Simulator"),
        (["warm", "k.cl", *["--vary", "A=" + ",".join("0123456789")] * 9], "100,000"),
        (["ls", "--larger-than", "big"], "--larger-than big"),
        (["ls", "--older-than", "30"], "--older-than 30"),
        (["ls", "--colour"], "--colour"),
        (["purge"], "--all"),
        (["purge", "--kernel", ""], "empty"),
        (["ls", "--purge"], "--all"),
        (["show", "abc"], '"abc"'),
        (["frobnicate"], "frobnicate"),
    ],
)
def test_a_wrong_word_is_named(box, words, message):
    box.write("k.cl", kernel(1))
    assert message in box.cli(*words, status=2).err


@pytest.mark.parametrize(
    "fault, message", [("kill -SEGV $PPID", "signal"), ("exec sleep 4 >&- 2>&-", "timed out")]
)
def test_a_crash_a_hang_or_an_error_costs_one_item(box, fault, message):
    for name, value in [("a", 1), ("b", 2), ("c", "missing"), ("d", 4)]:
        box.write(f"all/{name}.cl", kernel(value))
    env = {"SPY_BEFORE": f"if mkdir once 2>&-; then {fault}; fi"}
    result = box.cli("warm", "all", "-j1", "--timeout", 2, env=env, status=1)
    assert "2 built, 0 already cached, 2 failed" in result.out
    first, second = result.err.split("clcache: ")[1:]
    assert "a.cl" in first and message in first and "c.cl" in second and "'missing'" in second


@on("intel")
def test_prewarm_builds_beside_the_program(box):
    steps = [f"build={box.write(f'{n}.cl', kernel(n))}" for n in range(4)]
    box.run(*steps)
    for entry in box.entries():
        entry.unlink()
    wait = f"shell=until [ $(grep -c build {box.spy_log}) = 8 ]; do sleep 0.05; done"
    result = box.cli("run", "--prewarm", "--", PROGRAMS / "runner", wait, *steps)
    assert result.compiles == 4 and result.err.startswith("clcache: 4 hits, 0 misses")
    wait_until(lambda: not box.files("locks/*"))


@on("intel", "pocl", "oclgrind", "wine")
def test_sources_travel_and_are_written_only_when_asked(box):
    box.write("k.cl", kernel("x", "constant int x = 1.5; // trade_secret"))
    assert "warning" in box.run("log", "build=k.cl").out
    for flags, present in [((), False), (("--with-sources",), True)]:
        box.cli("export", "out.bundle", *flags)
        assert (b"trade_secret" in readable(box.work / "out.bundle")) == present
    box.cli("purge", "--all")
    box.expect(value=1, compiles=1, env={"CLCACHE_RECORD": 0})
    box.cli("import", "out.bundle", env={"CLCACHE_RECORD": 0})
    box.wait_for_workers_to_end()
    assert not any(b"trade_secret" in readable(path) for path in box.files())
    assert "warning" in box.run("log", "build=k.cl").out


@pytest.mark.parametrize("harm", ["cut", "flipped", "extended", "text", "oversized"])
def test_a_bad_bundle_is_refused_by_name_and_changes_nothing(box, harm):
    box.write("k.cl", kernel("N"))
    box.cli("warm", "k.cl", "--vary", "N=1,2,3")
    box.cli("export", "x.bundle")
    data = (box.work / "x.bundle").read_bytes()
    box.write(
        "x.bundle",
        {
            "cut": data[:-30],
            "flipped": data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
            "extended": data + b"\n",
            "text": b"hello",
            "oversized": data + bytes(200_000),
        }[harm],
    )
    env = {"CLCACHE_DIR": box.root / "new", "CLCACHE_MAX_SIZE": "200kB"}
    assert "x.bundle was refused" in box.cli("import", "x.bundle", env=env, status=1).err
    assert not (box.root / "new").exists()


@on("oclgrind", "wine")
def test_filters_order_and_purging(box):
    box.write("small.cl", "kernel void alpha() {}")
    box.write(
        "large.cl",
        "".join(f"kernel void beta{i}(global int* x) {{ *x = {i}; }}" for i in range(60)),
    )
    box.write("k.cl", kernel(1))
    box.cli("warm", "small.cl", "large.cl")
    box.expect(value=1, compiles=1)
    box.expect(value=1, compiles=0)

    def names(*words):
        return [row["application"] for row in box.json("ls", *words)]

    rows = {row["application"]: row for row in box.json("ls")}
    old = next(path for path in box.entries() if path.name == rows["small.cl"]["key"])
    os.utime(old, (0, time.time() - 40 * 86400))
    assert names() == ["runner", "large.cl", "small.cl"] and rows["runner"]["hits"] == 1
    assert (
        names("--sort", "size")[0] == "large.cl" and names("--sort", "kernel", "-r")[0] == "runner"
    )
    assert (
        names("--kernel", "BETA7")
        == names("--larger-than", rows["large.cl"]["size"] - 1)
        == ["large.cl"]
    )
    platform = "intel" if box.is_windows else "oclgrind"
    assert names("--older-than", "30d") == names(old.name[:10].upper()) == ["small.cl"]
    assert names("--device", platform, "--newer-than", "1h", "--application", "run") == ["runner"]
    assert names("--outdated") == names("--kernel", "%") == names("--app", "' OR 1=1 --") == []

    assert (
        "Would remove 1 entry" in box.cli("purge", "--older-than", "30d", "--dry-run").out
        and old.exists()
    )
    box.cli("purge", old.name[:10])
    box.cli("ls", "--purge", "--kernel", "beta")
    assert names() == ["runner"] and len(box.files("*.recipe")) == 1
    box.cli("purge", "--all")
    assert names() == []
    box.expect(value=1, compiles=1)
    assert box.json("stats")["misses"] == 2 and box.json("stats", "--zero")["misses"] == 0


@on("pocl")
def test_entries_of_an_earlier_driver_are_outdated(box):
    require(DRIVERS["pocl7"].library, "the pocl7 driver")
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    assert box.json("ls", "--outdated") == []
    updated = DRIVERS["pocl7"].environment(box.root / "updated")
    box.cli("warm", "--recorded", env=updated)
    assert "driver" in reasons(box)
    box.cli("purge", "--outdated", env=updated)
    box.expect(value=1, compiles=0, env=updated)
    assert len(box.json("ls")) == 1


def test_show(box):
    source = kernel("V", '#include "v.h"\n#warning careful')
    box.write("v.h", "#define V 1\n")
    box.write("k.cl", source)
    box.expect("options=-DX", value=1, compiles=1)
    key = box.json("ls")[0]["key"][:6]
    text = box.cli("show", key).out
    assert all(part in text for part in ("-DX", "v.h", "Oclgrind", "careful", "runner"))
    assert box.cli("show", key, "--source").out == source
    assert box.cli("show", key, "--binary").out.startswith("BC")
    assert box.json("show", key)["headers"] == ["v.h"]


def test_on_a_terminal_tables_fit_and_foreign_text_cannot_act(box):
    evil = "\x1b]0;owned\x07\x1b[2J"
    name = "a_kernel_with_a_long_name_" * 3
    box.write(
        f"{evil}.cl", f'#warning {evil}\nconstant char s[] = "{evil}"; kernel void {name}() {{}}'
    )
    warm = ("warm", f"{evil}.cl", f"--options=-DX={evil}", "--vary", "Y=1,2")
    plain = {"NO_COLOR": 1}
    shown = [box.cli(*warm).out]
    key = box.json("ls")[0]["key"]
    for words in (
        ["ls"],
        ["show", key],
        ["show", key, "--source"],
        ["explain"],
        ["ls", "--json"],
        ["show", evil],
    ):
        shown.append(on_terminal(box, *words, env=plain))
    assert not any("\x1b" in text or "\x07" in text for text in shown)
    assert max(len(line) for line in shown[1].splitlines()) <= 80
    assert "\x1b[1m" in on_terminal(box, "ls") and "\x1b" not in box.cli("ls").out
    assert "2/2" in on_terminal(box, *warm)


@on("pocl")
def test_the_report_shows_where_start_up_went(box):
    box.write("k.cl", kernel(1))
    words = ("--", PROGRAMS / "runner", "build=k.cl")
    report = json.loads(box.cli("run", "--report", "--json", *words).err)["report"]
    assert [span["phase"] for span in report] == ["start", "driver", "miss", "launch"]
    assert all(span["seconds"] > 0 for span in report)
    box.run_pending()
    result = box.cli("run", "--report", *words)
    assert result.out == four(1) and " hit " in result.err and "1 first launch" in result.err


def test_the_report_leads_with_the_sums_and_names_only_the_slowest_steps(box):
    steps = [f"build={box.write(f'{n}.cl', kernel(n)).name}" for n in range(12)]
    box.run(*steps[:3])
    lines = box.cli("run", "--report", PROGRAMS / "runner", *steps).err.splitlines()
    split = lines.index("The slowest builds and first launches:")
    sums, slowest = lines[1:split], lines[split + 1 : -2]

    def seconds(line):
        number, unit = line.split()[:2]
        return float(number) * {"ms": 0.001, "s": 1}[unit]

    assert lines[0].startswith("clcache: the run took ")
    for phase in ("9 builds that missed", "3 builds that hit", "first launches"):
        assert sum(phase in line for line in sums) == 1
    assert len(slowest) == 10 and "more, which --json lists" in lines[-2]
    for part in (slowest, [line for line in sums if "that" in line and "overlap" not in line]):
        assert part == sorted(part, key=seconds, reverse=True)


@on("oclgrind", "wine")
def test_a_ci_script_needs_no_guard_for_its_first_import_or_an_empty_export(box):
    assert "does not exist" in box.cli("import", "ci.bundle").err
    assert box.json("import", "ci.bundle")["entries"] == 0
    assert "no such file" in box.cli("import", "ci.bundle", "--into", "opt", status=2).err
    assert "the bundle is empty" in box.cli("export", "ci.bundle").err
    assert "no entries" in box.cli("import", "ci.bundle", "--into", "opt", status=2).err
    assert "Imported 0 entries" in box.cli("import", "ci.bundle").out

    box.cli("warm", box.write("k.cl", kernel(1)))
    assert box.json("export", "ci.bundle")["entries"] == 1
    assert "left as it was" in box.cli("export", "ci.bundle", "--application", "mistyped").err
    assert len(box.json("ls", "ci.bundle")) == 1


@on("intel", "pocl")
def test_doctor_on_a_healthy_machine(box):
    report = box.json("doctor")
    assert report["problems"] == 0 and "a hit" in report["checks"][-1]["detail"]
    assert box.json("ls") == []


@pytest.mark.parametrize(
    "env, cause",
    [
        ({"CLCACHE_DIR": None, "HOME": None}, "HOME"),
        ({"CLCACHE_DIR": "/proc/none"}, "/proc/none"),
        ({"CLCACHE_DIR": "/tmp"}, "other users"),
        ({"CLCACHE_DISABLE": 1}, "CLCACHE_DISABLE"),
        ({"CLCACHE_PREBUILT": "/none"}, "does not exist"),
        ({"OCL_ICD_VENDORS": "/none/"}, "no device"),
        ({"OCLGRIND_INTERACTIVE": 1}, "OCLGRIND_INTERACTIVE"),
    ],
)
def test_doctor_names_each_problem_with_a_remedy(box, env, cause):
    problems = [item for item in box.json("doctor", env=env, status=1)["checks"] if not item["ok"]]
    assert len(problems) == 1 and cause in problems[0]["detail"] and problems[0]["remedy"]


def test_a_manifest_takes_no_boolean_for_a_macros_value(box):
    box.write("k.cl", kernel(1))
    box.write("k.toml", '[[program]]\nfile = "k.cl"\nvary = { FAST = [true] }\n')
    assert "k.toml:3: expected a whole number" in box.cli("warm", "k.toml", status=2).err
