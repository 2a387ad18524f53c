"""On NVIDIA, native code must behave as the build from source does."""
import pytest

from box import on

K = "kernel void k(global int* out"
ID = "int i = get_global_id(0);"
HEAVY = (
    f"{K}) {{ {ID} float v[64]; for (int j = 0; j < 64; ++j) v[j] = out[j + 8] + j * (i + 1);"
    "for (int n = 0; n < out[900] + 9; ++n) {\n#pragma unroll\n"
    "for (int j = 0; j < 64; ++j) v[j] = v[j] * 0.5f + v[(j + 7) % 64] * 0.25f; }"
    "float s = 0; for (int j = 0; j < 64; ++j) s += v[j]; out[i] = as_int(s); }"
)
MATH = (
    f"{K}) {{ {ID} float x = i + 0.3f + out[9]; out[i] = as_int(sin(x) * x + exp(x) / sqrt(x)); }}"
)

# Name: the source, the options, and the arguments after the first.
PROGRAMS = {
    "structs": (
        f"typedef struct {{ int a, b; }} P; {K}, P p) {{ {ID} P q[2] = {{p, {{i, 1}}}};"
        "out[i] = q[i & 1].a * 10 + q[out[9]].b; }",
        "",
        "p",
    ),
    "atomics": (
        f"{K}) {{ local int n; n = 0; barrier(CLK_LOCAL_MEM_FENCE); atomic_inc(&n);"
        "barrier(CLK_LOCAL_MEM_FENCE); atomic_add(out, n); atomic_max(out + 1, get_global_id(0));"
        "atom_add((global long*)out + 1, 5); }",
        "",
        "",
    ),
    "doubles": (
        f"{K}) {{ {ID} double x = 1e9 + i + out[9]; out[i] = as_int2(sin(x) / log(x) + pow(x, 0.3)).x; }}",
        "",
        "",
    ),
    "image and sampler": (
        f"{K}, read_only image2d_t m, sampler_t s) {{ {ID}"
        "out[i] = read_imagei(m, s, (int2)(i, i / 2)).y + get_image_width(m); }",
        "",
        "is",
    ),
    "constant sampler": (
        "constant sampler_t s = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
        f"{K}, read_only image2d_t m) {{ {ID} out[i] = read_imagei(m, s, (int2)(i, 1)).z; }}",
        "",
        "i",
    ),
    "written image": (
        f"{K}, write_only image2d_t m) {{ {ID} write_imagei(m, (int2)(i & 1, i / 2), i);"
        "out[i] = get_image_height(m); }",
        "",
        "i",
    ),
    "printf": (
        f'{K}) {{ if (get_global_id(0) == 2) printf("%d %s %.2f\\n", 7, "hi", 1.5f); }}',
        "",
        "",
    ),
    "calls": (
        "__attribute__((noinline)) int f(int* a, int n) { return a[n] * 3; }"
        f"{K}) {{ {ID} int a[4] = {{1, 2, i, 4}}; out[i] = f(a, i) + f(a, 2); }}",
        "",
        "",
    ),
    "constant table": (
        f"constant int t[] = {{5, 6, 7, 8}}; {K}) {{ {ID} out[i] = t[3 - i]; }}",
        "",
        "",
    ),
    "local argument": (
        f"{K}, local int* a, local int* b) {{ {ID} local char c[3]; c[i % 3] = 1; a[i] = i; b[i] = 10 * i;"
        "barrier(CLK_LOCAL_MEM_FENCE); out[i] = a[3 - i] + b[i ^ 1] + c[out[9]]; }",
        "",
        "ll",
    ),
    "null address": (
        f"{K}) {{ local int a[4]; volatile size_t p = (size_t)a; a[get_local_id(0)] = 1;"
        "barrier(CLK_LOCAL_MEM_FENCE); out[get_global_id(0)] = (p != 0) + 2 * a[out[9]]; }",
        "",
        "",
    ),
    "debug info": (MATH, "-g", ""),
    "group queries": (
        "__attribute__((reqd_work_group_size(4, 1, 1)))"
        f"{K}) {{ {ID} out[i] = get_global_size(0) * 100 + get_work_dim() * 10 + get_global_offset(0); }}",
        "",
        "",
    ),
    "variables": (
        f"global int n = 4; {K}) {{ out[get_global_id(0)] = atomic_inc(&n) > 3; }}",
        "-cl-std=CL2.0",
        "",
    ),
    "register limit": (HEAVY, "-cl-nv-maxrregcount=24", ""),
    "many registers": (HEAVY, "", ""),
    "math": (MATH, "", ""),
    "fast math": (MATH, "-cl-fast-relaxed-math -cl-mad-enable -cl-denorms-are-zero", ""),
    "optimisation level": (MATH, "-cl-nv-opt-level=1", ""),
    "unoptimised": (MATH, "-cl-opt-disable", ""),
}


@on("nvidia")
@pytest.mark.parametrize("name", PROGRAMS)
def test_native_code_gives_the_same_results(box, name):
    source, options, arguments = PROGRAMS[name]
    box.write("k.cl", source)
    steps = (f"options={options}", f"arguments={arguments}", "build=k.cl")
    plain = box.run(*steps, way="plain").out
    assert "error" not in plain and box.run(*steps).out == plain
    assert [row["native"] for row in box.json("ls")] == [True]

    for native in (1, 0):
        box.empty_driver_cache()
        hit = box.run(*steps, env={"CLCACHE_NATIVE": native})
        assert (hit.out, hit.seen) == (plain, {"load": 1})
        # The driver fills its own cache when it has to compile PTX.
        files = [path for path in (box.root / "home").rglob("*") if path.is_file()]
        assert any(b".entry k(" in path.read_bytes() for path in files) == (not native)


@on("nvidia")
def test_with_native_off_none_is_made(box):
    box.write("k.cl", MATH)
    box.run("build=k.cl", env={"CLCACHE_NATIVE": 0})
    assert [row["native"] for row in box.json("ls")] == [False]
