"""Differential tests: with no cache, on a miss and on a hit, the application sees the same."""
import difflib
import re

import pytest

from box import four, kernel, on
from drivers import DEPS

POCL = ("pocl", "pocl+nocache", "pocl6", "pocl6+nocache", "pocl7", "pocl7+nocache")
GPUS = ("nvidia", "amd", "intel-gpu")
MAIN = ("intel", "intel+loader", *POCL, *GPUS)
EVERY = (*MAIN, "oclgrind", "rusticl", "rusticl25")
WAYS = pytest.mark.parametrize("way", ["layer", "dropin"])


def transcript(box, way, *scenario, env=None, warm=False):
    if not warm:
        box.empty_driver_cache()
    result = box.call(*box.command(way, "transcript"), *scenario, env=env)
    box.run_pending()
    # What differs between two runs with no cache: temporary names, and Intel's count of compiles.
    text = re.sub(r"tempfile_\w+|comgr-\w+|_UNCACHED_\w+", "TEMPORARY", result.out)
    text = re.sub(r"(?m)^\d+(?=:\d+:\d+: )", "N", text)
    if box.driver.name == "oclgrind":  # which answers this from uninitialised memory
        text = re.sub(r"build 4484: .*", "", text)
    if box.driver.name.startswith("rusticl"):  # whose kernels come in a random order
        text = re.sub(r"(in order|program 4456): .*", "", text)
    result.out = text
    return result


def differences(plain, cached):
    lines = difflib.unified_diff(plain.out.splitlines(), cached.out.splitlines(), n=1)
    return " / ".join(list(lines)[2:20])


def compare(box, way, *scenario, compiles_on_hit=0, env=None):
    plain, miss = (transcript(box, w, *scenario, env=env) for w in ("plain", way))
    if box.driver.name.startswith("pocl") and "POCL_KERNEL_CACHE" not in box.env:
        assert differences(plain, transcript(box, way, *scenario, env=env, warm=True)) == ""
    hit = transcript(box, way, *scenario, env=env)
    assert len(plain.out) > 20
    assert differences(plain, miss) == ""
    assert differences(plain, hit) == ""
    assert hit.compiles <= compiles_on_hit
    return plain


@on(*EVERY, "wine")
@WAYS
@pytest.mark.parametrize("scenario", ["queries", "lifetimes"])
def test_a_hit_answers_as_a_build_does(box, way, scenario):
    compare(box, way, scenario)


@on(*MAIN, "wine")
@WAYS
@pytest.mark.parametrize(
    "scenario, must_reach_the_driver",
    [("failures", 4), ("bad_calls", 6), ("bad_options", 3), ("rebuilds", 0), ("callbacks", 1)],
)
def test_mistakes_rebuilds_and_callbacks(box, way, scenario, must_reach_the_driver):
    compare(box, way, scenario, compiles_on_hit=must_reach_the_driver)


@on(*EVERY, "wine")
@WAYS
def test_separate_compilation(box, way):
    first = compare(box, way, "separate", "3", "1")
    # One embedded header changes: the other object and its library hit, and the links miss.
    plain, mixed = (transcript(box, w, "separate", "3", "2") for w in ("plain", way))
    assert differences(plain, mixed) == ""
    if box.driver.runs_kernels:
        assert "result: 1 4 7 10" in first.out and "result: 2 5 8 11" in mixed.out
    else:
        assert not set(re.findall(r"binary \d+", first.out)) & set(
            re.findall(r"binary \d+", mixed.out)
        )
    # Two drivers link well only from source, and NVIDIA's loader hides the spy.
    if box.driver.name not in ("intel", "wine", "amd", "nvidia"):
        assert (mixed.seen["compile"], mixed.seen["link"]) == (1, 2)


@on("intel", "pocl", "pocl6", "oclgrind", "amd", "intel-gpu")
def test_linking_an_object_that_the_application_loaded(box):
    compare(box, "layer", "foreign_input", compiles_on_hit=box.driver.name.startswith("pocl"))


@on(*EVERY)
def test_building_a_linked_program(box):
    compare(box, "layer", "build_after_link", compiles_on_hit=2)


@on("intel", "intel-gpu", "pocl7")
def test_work_groups_that_do_not_divide_the_work(box):
    plain = compare(
        box, "layer", "uneven_groups", compiles_on_hit=2 * (box.driver.name == "intel-gpu")
    )
    if box.driver.name.startswith("intel"):
        assert re.findall(r"launch: (.*)", plain.out) == ["-54", "-54", "0", "0", "-54", "-54"]


@on("intel", "rusticl25", *GPUS)
@pytest.mark.parametrize("way", ["layer", "dropin"])
def test_long_kernel_names(box, way):
    compare(box, way, "long_names")
    assert sorted(len(row["kernels"][0]) for row in box.json("ls")) == [255, 300, 1000]


@on("intel", "wine")
@WAYS
def test_program_scope_variables_and_extension_functions(box, way):
    assert "its value: 12" in compare(box, way, "globals").out


@on(*MAIN, "wine")
@pytest.mark.parametrize("way", ["layer", "dropin", "one_call"])
def test_work_group_info(box, way):
    plain = compare(box, way, "work_groups")
    assert "result: 12 12 12 12" in plain.out or not box.driver.runs_kernels


@on("pocl7")
@pytest.mark.parametrize("setting", ["two devices", "sub-devices", "cl_khr_icd 2"])
def test_the_one_call_fixes_the_work_group_multiple_of_pocl_7(box, setting):
    if setting == "two devices":
        box.env["POCL_DEVICES"] = "pthread basic"
    if setting == "cl_khr_icd 2":  # PoCL's package brings a loader that has it
        box.env["LD_PRELOAD"] = DEPS / "pocl7/lib/libOpenCL.so.1"
    compare(box, "one_call", "work_groups", setting)


@on("pocl7")
def test_each_program_has_its_own_variables(box):
    compare(box, "layer", "globals", env={"POCL_KERNEL_CACHE": 0})


@on("pocl", "pocl6", "pocl7")
@WAYS
def test_any_subset_of_two_devices(box, way):
    compare(box, way, "subsets", env={"POCL_DEVICES": "pthread basic"})


@on("amd")
@WAYS
def test_a_build_for_one_of_two_gpus_takes_the_other_out_of_the_program(box, way):
    plain = compare(box, way, "subsets", env={"OFFLINE_DEVICES": "gfx900 gfx1030"})
    assert re.findall(r"has the device: (.)", plain.out) == list("011011")
    assert "binary none" not in plain.out


@on("intel", "pocl", "pocl6", "pocl7")
@WAYS
def test_sub_devices(box, way):
    compare(box, way, "rebuilds", "sub-devices")


@on("intel", "pocl", "pocl6", "pocl7")
def test_a_subset_of_sub_devices(box):
    compare(box, "layer", "subsets", "sub-devices")


def test_a_driver_that_builds_in_the_background(box):
    compare(box, "layer", "callbacks", compiles_on_hit=1, env={"SPY_ASYNC": 1})


@on("pocl")
def test_some_devices_hit_and_some_do_not(box):
    box.env["POCL_DEVICES"] = "pthread basic"
    box.write("k.cl", kernel(5))
    box.expect("devices=1", value=5, compiles=1)
    for compiles in (1, 0):
        result = box.run("devices=01", "build=k.cl")
        assert (result.out, result.compiles) == (four(5) * 2, compiles)
    box.expect("devices=0", value=5, compiles=0)
    stats = box.json("stats")
    assert (stats["hits"], stats["misses"], stats["entries"]) == (4, 2, 2)


@on("pocl")
def test_equal_devices_share_an_entry(box):
    box.env["POCL_DEVICES"] = "basic basic"
    box.write("k.cl", kernel(5))
    box.expect("devices=0", value=5, compiles=1)
    box.expect("devices=1", value=5, compiles=0)
    assert box.run("devices=01", "build=k.cl").out == four(5) * 2
    assert len(box.json("ls")) == 1


SPIRV = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
OpDecorate %value SpecId 7
%void = OpTypeVoid
%int = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %int
%type = OpTypeFunction %void %pointer
%value = OpSpecConstant %int 1
%k = OpFunction %void None %type
%out = OpFunctionParameter %pointer
%entry = OpLabel
OpStore %out %value
OpReturn
OpFunctionEnd
"""


def assemble(box):
    box.call("spirv-as", "--target-env", "spv1.0", box.write("k.spvasm", SPIRV), "-o", "k.spv")


@on("intel", "pocl6", "pocl7", "rusticl25", "intel-gpu")
def test_constants_in_a_build_and_in_a_link_with_new_options(box):
    assemble(box)
    uncached = {"rusticl25": 3, "intel-gpu": 2}.get(box.driver.name, 0)
    first = compare(box, "layer", "constants", "k.spv", "", compiles_on_hit=uncached)
    assert "result: 42 0 0 0" in first.out or not box.driver.runs_kernels
    scenario = ("constants", "k.spv", "-cl-denorms-are-zero")
    plain, mixed, hit = (transcript(box, way, *scenario) for way in ("plain", "layer", "layer"))
    assert differences(plain, mixed) == differences(plain, hit) == ""


@on("intel", "pocl6", "pocl7", "wine")
@WAYS
def test_spirv_with_specialization_constants(box, way):
    assemble(box)
    for constant, value, compiles in [(0, 1, 1), (5, 5, 1), (6, 6, 1), (5, 5, 0), (0, 1, 0)]:
        result = box.run(f"constant={constant}", "build=k.spv", way=way)
        assert (result.out, result.compiles) == (f"{value} 0 0 0\n", compiles)
