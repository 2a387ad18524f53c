"""The result changes whenever it would without a cache, and the key is no wider than that."""
import os
import shutil
import time
from pathlib import Path

import pytest

from box import four, kernel, on
from drivers import HAS_POCL3

MAIN = ("intel", "pocl")
STRINGS = "#define S_(x) #x\n#define S(x) S_(x)\n"

# Name: the source's first lines, the options, other files, and the header that gives V.
ROUTES = {
    "working folder": ('#include "v.h"', "", {}, "v.h"),
    "angle brackets": ("#include <v.h>", "-I inc", {}, "inc/v.h"),
    "beside the includer": ('#include "a/x.h"', "", {"a/x.h": '#include "../b/v.h"\n'}, "b/v.h"),
    "absolute": ('#include "{work}/v.h"', "", {}, "v.h"),
    "a driver's macro": (
        '#ifdef cl_khr_global_int32_base_atomics\n#include "v.h"\n#endif',
        "",
        {},
        "v.h",
    ),
    "computed": (STRINGS + "#include S(DIR/v.h)", "-D DIR={work}/inc", {}, "inc/v.h"),
    "named later": ('#include "n.h"\n#include N', "", {"n.h": '#define N "v.h"\n'}, "v.h"),
    "spliced": ('# /* */ inc\\\nlude /* " */ "v.\\\nh"', "", {}, "v.h"),
    "digraph": ('%:include "v.h"', "", {}, "v.h"),
    "trigraph": ('??=include "v.h"', "", {}, "v.h"),
    "next": ("#include <v.h>", "-Ia -Ib", {"a/v.h": "#include_next <v.h>\n"}, "b/v.h"),
    "from Windows": ('\ufeff#include "v.h"\r', "", {}, "v.h"),
    "non-ASCII": ('#include "größe.h"', "-I übung", {}, "übung/größe.h"),
}


def uncached(box):
    return box.json("stats")["uncached_by_reason"]


def edit_unseen(path, old, new):
    """Keeps size, inode and mtime."""
    before = path.stat()
    with path.open("r+b") as file:
        text = file.read().replace(old, new)
        file.seek(0)
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def follow_edits(box, header, *steps, **more):
    path = box.write(header, b"// caf\xe9\r\n#define V 1\r\n")
    box.expect(*steps, value=1, compiles=1, **more)
    edit_unseen(path, b"V 1", b"V 2")
    box.expect(*steps, value=2, compiles=1, **more)
    edit_unseen(path, b"V 2", b"V 1")
    box.expect(*steps, value=1, compiles=0, **more)


@on(*MAIN, "amd", "intel-gpu", "wine")
@pytest.mark.parametrize("route", ROUTES)
def test_an_edited_header_is_a_miss_however_it_is_reached(box, route):
    lines, options, others, header = ROUTES[route]
    work = f"Z:{box.work}" if box.is_windows else box.work
    if not box.driver.runs_kernels and route != "absolute":
        options += " -I."  # these drivers do not look in the working folder by themselves
    box.write("k.cl", box.kernel("V", lines.format(work=work)))
    for name, text in others.items():
        box.write(name, text)
    follow_edits(box, header, "options=" + options.format(work=work))


@on("intel")
@pytest.mark.parametrize("options", ['-I"a b"', '-I "a b"', '"-Ia b"', "-Ia\\ b", '-I\t"a b"'])
def test_quoted_include_folders(box, options):
    box.write("k.cl", kernel("V", '#include "v.h"'))
    follow_edits(box, "a b/v.h", f"options={options}")


@on("pocl")
@pytest.mark.skipif(not HAS_POCL3, reason="this PoCL takes the quotes")
def test_quoting_that_the_driver_refuses_is_not_served(box):
    box.write("k.cl", kernel("V", '#include "v.h"'))
    box.write("inc/v.h", "#define V 1\n")
    box.expect("options=-Iinc", value=1, compiles=1)
    for way in ("plain", "layer"):
        assert box.run('options=-I"inc"', "build=k.cl", way=way).out.startswith("error")


@on("amd")
@pytest.mark.parametrize(
    "options, env",
    [
        ("-Wf,-I{}", {}),
        ("-Wf,-include{}/v.h -Ielsewhere", {}),
        ("", {"AMD_OCL_BUILD_OPTIONS_APPEND": "-Wf,-I{}"}),
        ("", {"CPATH": "/none:{}"}),
        ("", {"C_INCLUDE_PATH": "{}"}),
    ],
)
def test_amds_other_ways_to_name_a_folder(box, options, env):
    folder = box.work / "inc"
    box.write("k.cl", box.kernel("V", "" if "include" in options else "#include <v.h>"))
    steps = ("options=" + options.format(folder),)
    env = {name: value.format(folder) for name, value in env.items()}
    if "include" not in options:
        return follow_edits(box, "inc/v.h", *steps, env=env)
    for value in (1, 2):
        box.write("inc/v.h", f"#define V {value}\n")
        box.expect(*steps, value=value, compiles=1)
    assert uncached(box) == {"unknown_option": 2}


@on("intel", "pocl", "pocl6", "pocl7", "oclgrind", "rusticl", "rusticl25", "intel-gpu", "nvidia")
def test_the_other_drivers_ignore_cpath(box):
    box.write("k.cl", box.kernel("V", "#include <v.h>"))
    env = dict.fromkeys(["CPATH", "C_INCLUDE_PATH"], box.write("inc/v.h", "#define V 1\n").parent)
    assert box.run("build=k.cl", way="plain", env=env).out.startswith("error")


@on("rusticl", "rusticl25", "nvidia")
def test_a_stale_answer_from_the_drivers_own_cache_is_not_stored(box):
    box.write("k.cl", kernel("V", '#include "v.h"'))
    follow_edits(box, "v.h", "options=-I.")


@on("pocl")
def test_a_drivers_variable_can_name_a_folder(box):
    box.write("k.cl", kernel("V", '#include "v.h"'))
    follow_edits(box, "inc/v.h", env={"POCL_EXTRA_BUILD_FLAGS": f"-I{box.work}/inc"})


@on(*MAIN, "wine")
def test_a_new_header_shadows_or_answers_a_test(box):
    test = '#if __has_include("x.h")\n#define X 10\n#else\n#define X 0\n#endif'
    box.write("k.cl", kernel("V + X", "#include <v.h>\n" + test))
    box.write("b/v.h", "#define V 1\n")
    box.expect("options=-Ia -Ib", value=1, compiles=1)
    box.write("a/v.h", "#define V 2\n")
    box.expect("options=-Ia -Ib", value=2, compiles=1)
    box.expect("options=-Ib -Ia", value=1, compiles=1)
    box.write("b/x.h", "")
    box.expect("options=-Ib -Ia", value=11, compiles=1)


@on("oclgrind", "wine")
@pytest.mark.parametrize("left", ["2.h", "1.h"])
def test_nothing_is_stored_if_a_header_changed_during_the_build(box, left):
    box.write("k.cl", kernel("V", '#include "v.h"'))
    box.write("v.h", "#define V 1\n")
    for value in (1, 2):
        box.write(f"{value}.h", f"#define V {value}\n")
    show = "type" if box.is_windows else "cat"
    edits = {"SPY_BEFORE": f"{show} 2.h > v.h", "SPY_AFTER": f"{show} {left} > v.h"}
    box.expect(value=2, compiles=1, env=edits)
    assert uncached(box) == {"changed_during_build": 1}
    box.write("v.h", "#define V 1\n")
    box.expect(value=1, compiles=1)


@on(*MAIN, "wine")
def test_what_does_not_matter_hits(box):
    def generate(folder, stamp):
        shutil.rmtree(box.work / "first", ignore_errors=True)
        box.write(f"{folder}/v.h", f"/* {stamp}\n */\n#define V (A + 1) // {stamp}\n")
        box.write("k.cl", kernel("V", f'// made at {stamp}\n#include "v.h"'))

    generate("first", "9:59")
    box.expect(f"options=-DA=2 -I{box.work}/first", value=3, compiles=1)
    generate("second", "10:00 on another day")
    box.expect(f"options= -I {box.work}/second  -D A=2 ", "pieces=7", value=3, compiles=0)


@on(*MAIN, "wine")
def test_code_that_sees_its_position_or_path(box):
    for lines, value in [("/* a */", 2), ("/* a\n */", 3), ("#define X \\\n\\\n", 4)]:
        box.write("k.cl", kernel("__LINE__", lines))
        box.expect(value=value, compiles=1)
    for comment, value in [("/* */", 63), ("/*   */", 65)]:
        box.write("k.cl", kernel(comment + "__builtin_COLUMN()"))
        box.expect(value=value, compiles=1)
    box.write("k.cl", kernel("SIZE", "#include <v.h>"))
    for folder in ("a", "abc"):
        box.write(f"{folder}/v.h", "#define J(a, b) a##b\nenum { SIZE = sizeof(J(__FI, LE__)) };")
        box.expect(f"options=-I{folder}", value=len(folder) + 5, compiles=1)


@pytest.mark.parametrize(
    "lines, options, reason",
    [
        ("constant char t[] = __TIME__;", "", "time_macro"),
        ("#define J(a, b) a##b\nconstant char t[] = J(__DA, TE__);", "", "time_macro"),
        ("constant char t[] = NOW;", "-DNOW=__TIMESTAMP__", "time_macro"),
        (STRINGS + "#if 0\n#include S(__OPENCL_VERSION__.h)\n#endif", "", "computed_include"),
        ('#if 0\n#include "pipe.h"\n#endif', "", "unreadable_header"),
        ('#if 0\n#include "/dev/zero"\n#endif', "", "unreadable_header"),
        ('#if 0\n#include "huge.h"\n#endif', "", "too_large"),
        ("", "-isystem inc", "unknown_option"),
    ],
)
def test_what_cannot_be_keyed_is_built_uncached(box, lines, options, reason):
    os.mkfifo(box.work / "pipe.h")
    os.truncate(box.write("huge.h", ""), 300 << 20)
    box.write("k.cl", kernel(1, lines))
    for _ in range(2):
        box.expect(f"options={options}", value=1, compiles=1)
    assert uncached(box) == {reason: 2}


@pytest.mark.parametrize(
    "box, harmless, counted",
    [
        ("intel", {"CL_CONFIG_CPU_TBB_NUM_WORKERS": 1}, {"CL_CONFIG_USE_FAST_RELAXED_MATH": 1}),
        ("intel", {"POCL_EXTRA_BUILD_FLAGS": "-w"}, {"CL_CONFIG_CPU_TARGET_ARCH": "corei7"}),
        ("wine", {"cl_config_cpu_tbb_num_workers": 1}, {"cl_config_use_fast_relaxed_math": 1}),
        ("pocl", {"POCL_MAX_PTHREAD_COUNT": 1}, {"POCL_WORK_GROUP_METHOD": "loops"}),
        ("oclgrind", {"OCLGRIND_NUM_THREADS": 1}, {"OCLGRIND_BUILD_OPTIONS": "-DX"}),
        ("amd", {"AMD_COMGR_SAVE_TEMPS": 0}, {"AMD_GPU_FORCE_SINGLE_FP_DENORM": 0}),
        ("amd", {"OCL_STUB_PROGRAMS": 0}, {"AMD_COMGR_DRIVER_OPTIONS_APPEND": "-DX"}),
        ("intel-gpu", {"NEOReadDebugKeys": 0}, {"ONEAPI_PVC_SEND_WAR_WA": 0}),
    ],
    indirect=["box"],
)
def test_the_drivers_variables(box, harmless, counted):
    box.write("k.cl", box.kernel(1))
    box.expect(value=1, compiles=1)
    box.expect(value=1, compiles=0, env=harmless)
    box.expect(value=1, compiles=1, env=counted)
    box.expect(value=1, compiles=0, env=counted)


@on("intel", "wine")
def test_a_configuration_file_in_the_working_folder(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    box.write("cl.cfg", "CL_CONFIG_USE_VECTORIZER = False\n")
    box.expect(value=1, compiles=1)
    box.expect(value=1, compiles=0)


@on("intel", "wine")
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_a_variable_set_after_the_driver_has_read_it_poisons_nothing(box, way):
    box.write("k.cl", kernel(1))
    box.expect("context", "putenv=CL_CONFIG_CPU_TARGET_ARCH=corei7", value=1, compiles=1, way=way)
    box.expect(value=1, compiles=1, env={"CL_CONFIG_CPU_TARGET_ARCH": "corei7"}, way=way)


@on("intel")
@pytest.mark.parametrize("part", ["libintelocl.so.*[0-9]", "libcommon_clang.so.*[0-9]", "cl.cfg"])
def test_a_driver_replaced_under_the_same_version(box, part):
    """Intel's libraries have no build id. The copy is of links, but for the part that changes."""
    original = Path(box.driver.library).parent
    copy = box.root / "lib/runtime"
    copy.mkdir(parents=True)
    for folder, place in [(original, copy), (original.parent, copy.parent)]:
        for path in folder.iterdir():
            (place / path.name).symlink_to(os.readlink(path) if path.is_symlink() else path)
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)

    changing = next(copy.glob(part))
    for path in {changing, next(copy.glob("libintelocl.so.*[0-9]"))}:
        path.unlink()
        shutil.copy(original / path.name, path)
    (box.root / "vendors/driver.icd").write_text(f"{copy}/libintelocl.so\n")
    box.expect(value=1, compiles=0)  # an equal driver in another place

    size = changing.stat().st_size
    with changing.open("ab") as file:
        file.write(b"\n")
    box.expect(value=1, compiles=1)
    os.truncate(changing, size)
    box.expect(value=1, compiles=0)
    shutil.rmtree(copy)


@on("pocl")
def test_a_driver_with_another_build_id(box):
    library = Path(box.driver.library).resolve()
    copy = box.write("lib/libpocl.so.2", library.read_bytes())
    (box.work / "lib/pocl").symlink_to(library.parent / "pocl")
    (box.root / "share").symlink_to("/usr/share")
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    (box.root / "vendors/driver.icd").write_text(f"{copy}\n")
    box.expect(value=1, compiles=0)
    build_id = bytes.fromhex(box.call("readelf", "-n", copy).out.split("Build ID: ")[1].split()[0])
    edit_unseen(copy, build_id, build_id[::-1])
    box.expect(value=1, compiles=1)


def test_the_scan_of_many_headers_and_a_long_source_ends_promptly(box):
    for i in range(2000):
        box.write(f"inc/h{i}.h", f'#pragma once\n#include "h{i // 2}.h"\n#define M{i} {i}\n')
    includes = "".join(f'#include "h{i}.h"\n' for i in range(2000))
    box.write("k.cl", kernel("M1999", includes + "/* a comment */ // and one more\n" * 300_000))
    box.expect("options=-Iinc", value=1999, compiles=1)
    started = time.monotonic()
    assert box.run("options=-Iinc", "build=k.cl").out == four(1999)
    assert time.monotonic() - started < 60  # against a hang, not a measure of speed


@on("intel", "pocl", "oclgrind", "amd", "wine")
@pytest.mark.parametrize("env", [{"SPY_SOURCE": "#define V 2\n"}, {"SPY_OPTIONS": " -DV=2"}])
def test_a_layer_below_that_rewrites_builds_neither_gets_nor_leaves_an_entry(box, env):
    box.write("k.cl", box.kernel("V", "#ifndef V\n#define V 1\n#endif"))
    for value, compiles in [(2, 1), (1, 1), (2, 1), (1, 0)]:
        box.expect(value=value, compiles=compiles, env=env if value == 2 else {})
    assert box.json("stats")["uncached_by_reason"] == {"other_layer": 2}


@on("oclgrind+loader", "intel-gpu+loader")
@pytest.mark.parametrize("way", ["layer", "dropin"])
@pytest.mark.parametrize("env", [{"SPY_SOURCE": "#define V 2\n"}, {"SPY_OPTIONS": " -DV=2"}])
def test_the_same_holds_for_a_layer_that_is_installed_system_wide(box, way, env):
    listing = box.write("layers/spy.lay", box.env.pop("OPENCL_LAYERS") + "\n")
    box.write("k.cl", box.kernel("V", "#ifndef V\n#define V 1\n#endif"))
    with_layer = {**env, "OPENCL_LAYER_PATH": listing.parent}
    for value in (2, 1, 2, 1):
        assert box.run("build=k.cl", way=way, env=with_layer if value == 2 else {}).out == four(
            value
        )
    stats = box.json("stats")
    assert (stats["hits"], stats["uncached_by_reason"]) == (1, {"other_layer": 2})


@on("pocl", "pocl7")
@pytest.mark.parametrize("options", ["-g", "-cl-denorms-are-zero"])
def test_options_that_the_driver_adds_are_not_taken_for_a_layers(box, options):
    box.write("k.cl", kernel(1))
    for compiles in (1, 0):
        box.expect(f"options={options}", value=1, compiles=compiles)


@on("pocl", "pocl6", "pocl7", "intel", "intel-gpu")
def test_options_that_the_driver_quotes_anew_are_not_taken_for_a_layers(box):
    box.env["OPENCL_LAYERS"] = None
    box.write("k.cl", box.kernel(1))
    box.write("a b/v.h", "")
    steps = ('options=-D S="a b" -I "a b" -DT=\\"c\\" -D  U', "build=k.cl")
    assert [box.run(*steps).out for _ in range(2)] == [four(1)] * 2
    assert box.json("stats")["hits"] == 1
