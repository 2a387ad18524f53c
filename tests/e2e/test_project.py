"""The manual and the tree say what is so."""
import re
import shlex

import pytest

from box import CLCACHE, PROGRAMS, kernel, on
from drivers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def shown_commands(text):
    """Those that can be typed as they stand, unlike a synopsis."""
    lines = re.findall(r"^ +((?:clcache|CLCACHE_DIR=\S+|export|eval|\(umask) .*)$", text, re.M)
    return [line for line in lines if "[" not in line and "──" not in line]


def run_as_shown(box, lines):
    """In a world that has the files and programs which they name."""
    for name in ("kernels/a.cl", "gemm.cl", "k.cl"):
        box.write(name, kernel(1))
    box.write("kernels.toml", '[[program]]\nfile = "gemm.cl"\n')
    box.write("simulate.py", "")
    for name in ("solver", "your-program"):
        box.write(name, f'#!/bin/bash\nexec -a solver "{PROGRAMS}/runner" build=k.cl\n').chmod(
            0o755
        )
    box.cli("run", "./solver")
    box.cli("warm", "gemm.cl", "--options=-w")
    box.cli("export", "app.bundle")
    first, second = (entry["key"][:12] for entry in box.json("ls"))
    script = "\n".join(lines).replace("3fa9", first).replace("c01d", second)
    script = re.sub(r"(?<=[ /=])/(opt|shared)/", f"{box.root}/\\1/", script)
    env = {"PATH": f"{CLCACHE.parent}:/usr/bin:/bin", "TMPDIR": box.root}
    box.call("bash", "-exc", script, env=env)


@pytest.mark.parametrize("page", ["prebuilt", "troubleshooting", "sharing", "command-line"])
def test_the_commands_that_a_page_shows_run(box, page):
    lines = shown_commands((ROOT / f"docs/{page}.md").read_text())
    assert lines
    run_as_shown(box, lines)


@on("intel")
def test_the_readme_walks_through_a_hit_a_prebuilt_folder_and_a_miss(box):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    lines = re.findall(r"^\$ (.*)", "".join(blocks).replace("\\\n", ""), re.M)
    box.write("examples/arrays.py", (ROOT / "examples/arrays.py").read_text())
    (box.work / "build").mkdir()
    env = {
        "PATH": f"{CLCACHE.parent}:/usr/bin:/bin",
        "LD_PRELOAD": box.driver.preload,
        "TMPDIR": box.root,
    }
    result = box.call("bash", "-ec", "\n".join(lines), env=env)
    assert re.search(r": 0 hits, (\d+) misses.*: \1 hits, 0 misses", result.err, re.S)
    assert "nothing was compiled" in result.out and "+ -cl-mad-enable" in result.out


@pytest.mark.parametrize(
    "command",
    "run env warm ls show purge stats explain verify export import push pull doctor config".split(),
)
def test_the_examples_in_the_help_run(box, command):
    assert f"  {command} " in box.cli("--help").out
    lines = re.findall(r"^  (clcache .*)", box.cli(command, "--help").out, re.M)
    assert lines and all(shlex.split(line)[1] == command for line in lines)
    box.env.update(CLCACHE_REMOTE=f"file://{box.root}/remote", CLCACHE_REMOTE_SECRET="secret")
    run_as_shown(box, lines)


def test_the_manual_has_each_setting_as_it_is_declared(box):
    manual = (ROOT / "docs/settings.md").read_text()
    for item in box.json("config").values():
        default = f"`{item['default']}`" if item["default"] else ""
        assert f"| `{item['variable']}` | {default} | {item['meaning']} |" in manual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        assert not anchor or anchor in [title.lower().replace(" ", "-") for title in titles]


def test_includes_point_one_way():
    rows = re.findall(
        r"^\| (`\w+`(?:, `\w+`)*) \|", (ROOT / "docs/architecture.md").read_text(), re.M
    )
    level = {name: i for i, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    assert level.keys() == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    level.update(support=len(rows), commands=len(rows) + 1, clcache=-1)
    for path in [*ROOT.glob("src/*/**/*.[ch]*"), *ROOT.glob("tools/clcache/*/*.[ch]pp")]:
        own = next(parent.name for parent in path.parents if parent.name in level)
        for folder in re.findall(r'#include "(\w+)/', path.read_text()):
            assert folder == own or level[folder] < level[own], path


def test_no_code_outside_the_driver_folder_names_a_driver():
    """Comments may give examples, and so may sentences for users."""
    prose = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.S)
    names = re.compile(r"pocl|nvidia|cuda|ptx|cubin|intel|(?<!progr)amd|rusticl|mesa|oclgrind", re.I)
    for path in [*ROOT.glob("src/*/**/*.[ch]*"), *ROOT.glob("tools/clcache/**/*.[ch]pp")]:
        code = prose.sub(
            lambda found: (
                found[0] if found[0][0] == '"' and not re.search(r" [a-z]+ ", found[0]) else ""
            ),
            path.read_text(),
        )
        assert path.parent.name == "driver" or not names.findall(code), path
