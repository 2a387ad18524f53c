"""What is particular to AMD's, Intel's and NVIDIA's GPU drivers, and to an unknown driver."""
import shutil
from pathlib import Path

import pytest

from box import PROGRAMS, Box, four, kernel, on, require
from drivers import APPLICATIONS, DRIVERS, first


def uncached(box):
    return box.json("stats")["uncached_by_reason"]


def calls(box, *steps, env=None):
    """The kernels, exports and options of loads that the layer underneath saw."""
    log = box.write("calls", "")
    box.run("nolaunch", *steps, env={"SPY_CALLS": log, **(env or {})})
    return log.read_text().splitlines()


@pytest.fixture(scope="session", params=["CLBlast", "OpenMM"])
def generated_programs(request, tmp_path_factory):
    """The runner's steps for all that a real application builds, recorded on Intel's CPU runtime."""
    command = APPLICATIONS[request.param]
    require(
        command[-1].exists() and DRIVERS["intel"].library, f"{request.param} or Intel's runtime"
    )
    box = Box(tmp_path_factory.mktemp("generated"), DRIVERS["intel"])
    box.cli("run", "--", *command, env={"LD_PRELOAD": box.driver.preload})
    steps = []
    for row in box.json("ls"):
        source = box.write(f"{row['key']}.cl", box.cli("show", row["key"], "--source").out)
        steps += [f"options={row['options']}", f"build={source}"]
    return steps


@pytest.mark.full
@on("amd", "intel-gpu")
def test_what_real_applications_generate_compiles_once(box, generated_programs):
    count = len(generated_programs) // 2
    steps = ("nolaunch", "binaries", *generated_programs)
    box.env.update(
        OverrideDefaultFP64Settings=1, IGC_EnableDPEmulation=1
    )  # Tiger Lake has no doubles
    plain = box.run(*steps, way="plain")
    assert count >= 5 and plain.out.count("built\n") == count
    for filler, others in [("layer", ["one_call", "dropin"]), ("one_call", ["layer"])]:
        shutil.rmtree(box.cache, ignore_errors=True)
        runs = [box.run(*steps, way=way) for way in (filler, filler, *others)]
        assert [run.compiles for run in runs] == [count] + [0] * (len(others) + 1)
        assert all(run.out == plain.out for run in runs)


@pytest.mark.parametrize(
    "box, options",
    [
        ("amd", "-x clc++ -m64 -unroll-threshold=500 -code-object-version=4"),
        ("amd", "-Wf,-DX=1 -Wb,-amdgpu-early-inline-all"),
        ("intel-gpu", "-igc_opts 'DisableLoopUnroll=1,EnableCodeSchedule=0'"),
    ],
    indirect=["box"],
)
def test_a_vendors_ordinary_options_are_cached(box, options):
    box.write("k.cl", box.kernel(2))
    for compiles in (1, 0):
        box.expect(f"options={options}", value=2, compiles=compiles)


@pytest.mark.parametrize(
    "box, variable",
    [
        ("amd", "OCL_STUB_PROGRAMS"),
        ("amd", "AMD_COMGR_SAVE_TEMPS"),
        ("intel-gpu", "NEOReadDebugKeys"),
    ],
    indirect=["box"],
)
def test_variables_that_replace_or_dump_a_program_turn_caching_off(box, variable):
    box.write("k.cl", box.kernel(2))
    box.expect(value=2, compiles=1)
    box.expect(value=2, compiles=1, env={variable: 1, "TMPDIR": box.work})
    assert uncached(box) == {"driver_variable": 1}


@on("amd")
@pytest.mark.parametrize(
    "options, uniform", [("-w", True), ("-cl-std=CL1.1", True), ("-cl-std=CL2.0", False)]
)
def test_kernels_of_opencl_c_1_are_loaded_as_uniform(box, options, uniform):
    box.write("k.cl", box.kernel(2))
    box.expect(f"options={options}", value=2, compiles=1)
    (load,) = calls(box, f"options={options}", "build=k.cl")
    assert load.endswith(" -cl-uniform-work-group-size") == uniform


@on("amd", "intel-gpu", "nvidia")
def test_a_miss_creates_no_kernel_where_a_binary_loses_nothing(box):
    box.write("k.cl", box.kernel(2))
    assert calls(box, "build=k.cl") == ["export"]


@on("amd")
def test_no_kernel_is_asked_of_a_compiled_object(box):
    log = box.write("calls", "")
    created = []
    for way in ("plain", "layer"):
        log.write_text("")
        box.call(*box.command(way, "transcript"), "foreign_input", env={"SPY_CALLS": log})
        created.append(log.read_text().count("kernel\n"))
    assert created == [1, 1]


@pytest.mark.parametrize(
    "box, library",
    [
        ("amd", "libamd_comgr.so.2"),
        ("amd", "libLLVM-17.so.1"),
        ("intel-gpu", "libigc.so.1"),
        ("intel-gpu", "libigdfcl.so.1"),
        ("intel-gpu", "libopencl-clang.so.14"),
    ],
    indirect=["box"],
)
def test_the_compiler_is_the_one_that_is_really_loaded(box, library):
    original = Path(first(f"{box.driver.usr or '/usr'}/lib/*/{library}"))
    build_id = bytes.fromhex(
        box.call("readelf", "-n", original).out.split("Build ID: ")[1].split()[0]
    )
    box.write("k.cl", box.kernel(2))
    box.expect(value=2, compiles=1)
    for content, compiles in [(build_id, 0), (build_id[::-1], 1)]:
        copy = box.write(f"lib/{library}", original.read_bytes().replace(build_id, content))
        box.expect(value=2, compiles=compiles, env={"LD_LIBRARY_PATH": copy.parent})
    copy.unlink()


@on("nvidia")
def test_nvidias_compiler_is_found_as_the_dynamic_linker_finds_it(box):
    box.write("k.cl", kernel(2))
    box.expect(value=2, compiles=1)
    folder = Path(box.json("show", box.json("ls")[0]["key"])["driver_library"]).parent
    name = "libnvidia-nvvm.so.4"
    env = {"LD_LIBRARY_PATH": f"{box.work}/lib:{box.env['LD_LIBRARY_PATH']}"}
    for tail, compiles in [(b"", 0), (b"\n", 1), (b"\n", 0)]:
        box.write(f"lib/{name}", (folder / name).read_bytes() + tail)
        box.expect(value=2, compiles=compiles, env=env)


@on("rusticl")
def test_a_known_driver_whose_compiler_is_not_loaded_goes_uncached(box):
    box.write("k.cl", kernel(2))
    box.run(
        "nolaunch",
        "build=k.cl",
        env={"SPY_PLATFORM": "Intel(R) OpenCL Graphics", "RUSTICL_DEVICE_TYPE": "gpu"},
    )
    assert uncached(box) == {"driver_identity": 1}


@on("intel")
def test_an_unknown_driver_has_only_its_plain_builds_cached(box):
    box.env["SPY_PLATFORM"] = "Something new"
    box.write("k.cl", kernel(2))
    # Some drivers compile a kernel only when it is created.
    assert calls(box, "build=k.cl") == ["kernel", "export"]
    assert box.run("build=k.cl").out == four(2) and box.json("stats")["hits"] == 1
    for _ in range(2):
        assert box.cli("run", PROGRAMS / "transcript", "foreign_input").compiles == 2
    assert uncached(box) == {"lossy_binary": 4}
