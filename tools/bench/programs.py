"""The benchmark's kernels, from one line to megabytes. Each takes one buffer of floats."""
import random
from pathlib import Path
from typing import Callable, Dict, Tuple


def stencil(name: str, steps: int, rng: random.Random) -> str:
    lines = [
        f"kernel void {name}(global float* x) {{",
        "  local float t[64];",
        "  int i = get_local_id(0); float v = x[get_global_id(0)];",
    ]
    for step in range(steps):
        lines.append(f"  v = sin(v * {rng.random():.5f}f) + cos(v + {rng.random():.5f}f);")
        if step % 16 == 15:
            lines.append("  t[i] = v; barrier(CLK_LOCAL_MEM_FENCE); v += t[63 - i];")
            lines.append("  barrier(CLK_LOCAL_MEM_FENCE);")
    return "\n".join(lines) + "\n  x[get_global_id(0)] = v;\n}\n"


def helpers(prefix: str, count: int, rng: random.Random) -> str:
    """A library's worth of commented functions, of which a program uses few."""
    return "".join(
        f"/* Step {i} of the {prefix} family, fitted over\n   the unit interval. */\n"
        f"static float {prefix}{i}(float a) {{\n"
        f"  return fma(a, {rng.random():.7f}f, {rng.random():.7f}f) / (1.0f + a * a); // damped\n}}\n"
        for i in range(count)
    )


def one_line(folder: Path, rng: random.Random) -> Tuple[str, str]:
    return "kernel void k(global float* x) { x[get_global_id(0)] *= 2; }\n", ""


def eight_kernels(folder: Path, rng: random.Random) -> Tuple[str, str]:
    return "".join(stencil(f"k{i}", 64, rng) for i in range(8)), ""


def many_headers(folder: Path, rng: random.Random) -> Tuple[str, str]:
    (folder / "include").mkdir(exist_ok=True)
    for i in range(200):
        text = f'#ifndef H{i}\n#define H{i}\n#include "h{i // 2}.h"\n{helpers(f"h{i}_", 12, rng)}#endif\n'
        (folder / f"include/h{i}.h").write_text(text)
    includes = "".join(f'#include "h{i}.h"\n' for i in range(200))
    return includes + "".join(stencil(f"k{i}", 32, rng) for i in range(4)), f"-I {folder}/include"


def megabytes(folder: Path, rng: random.Random) -> Tuple[str, str]:
    users = "".join(
        f"kernel void k{k}(global float* x) {{\n  float v = x[get_global_id(0)];\n"
        + "".join(f"  v = f{rng.randrange(20_000)}(v);\n" for _ in range(60))
        + "  x[get_global_id(0)] = v;\n}\n"
        for k in range(32)
    )
    return helpers("f", 20_000, rng) + users, ""


PROGRAMS: Dict[str, Callable[[Path, random.Random], Tuple[str, str]]] = {
    "one line": one_line,
    "8 kernels, 27 kB": eight_kernels,
    "200 headers, 0.4 MB": many_headers,
    "32 kernels, 3.4 MB": megabytes,
}
