"""A cached binary is native code: who may have written it?"""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from box import PROGRAMS, Box, four, kernel, require_root
from drivers import BUILD, mounted

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def open_box(box):
    """One that another user can enter, with a copy of the programs that they can run."""
    require_root()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        made = Box(root, box.driver)
        for folder in ("bin", "lib"):
            shutil.copytree(BUILD / folder, root / folder, symlinks=True)
        for program in ("runner", "libspy_layer.so"):
            shutil.copy(PROGRAMS / program, root)
        made.env["OPENCL_LAYERS"] = root / "libspy_layer.so"
        made.spy_log.touch()
        made.spy_log.chmod(0o666)
        made.command = lambda way: [root / "bin/clcache", "run", "-q", "--", root / "runner"]
        made.write("k.cl", kernel(1))
        yield made


def test_everything_is_private_whatever_the_umask(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1, umask=0)
    box.cli("ls", umask=0)
    assert all(path.stat().st_mode & 0o077 == 0 for path in [box.cache, *box.cache.rglob("*")])


@pytest.mark.parametrize("mode", [0o770, 0o777, 0o1777])
def test_a_folder_that_others_can_write_is_used_only_if_shared(box, mode):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    box.cache.chmod(mode)
    result = box.cli("run", "--", PROGRAMS / "runner", "build=k.cl")
    assert (result.out, result.seen) == (four(1), {"build": 1})
    assert "other users" in result.err and "CLCACHE_SHARED" in result.err
    box.expect(value=1, compiles=0, env={"CLCACHE_SHARED": 1})
    box.expect(
        value=1, compiles=1, env={"CLCACHE_DIR": box.root / "own", "CLCACHE_PREBUILT": box.cache}
    )


@pytest.mark.parametrize(
    "others, trusted",
    [
        ({}, True),
        ({"group": "ada:x:4242:ada,bob"}, False),
        ({"group": "staff:x:4242:"}, False),
        ({"passwd": "bob:x:4243:4242::/:/bin/sh"}, False),
        ({"acl": "u:4243:rwx"}, False),
    ],
)
def test_a_folder_made_under_umask_002_is_trusted_if_the_group_is_the_users_alone(
    open_box, others, trusted
):
    box = open_box
    box.write("passwd", f"ada:x:4242:4242::/:/bin/sh\n{others.get('passwd', '')}\n")
    box.write("group", others.get("group", "ada:x:4242:") + "\n")
    box.cache.mkdir()
    box.cache.chmod(0o775)
    os.chown(box.cache, 4242, 4242)
    if "acl" in others and box.call("setfacl", "-m", others["acl"], box.cache, status=None).status:
        pytest.skip("this file system has no access control lists")
    prefix = mounted({f"/etc/{name}": box.work / name for name in ("passwd", "group")})
    if box.call(*prefix, "true", status=None).status:
        pytest.skip("mount namespaces are not allowed here")
    prefix += ["setpriv", "--reuid", "4242", "--regid", "4242", "--clear-groups"]
    runs = [box.call(*prefix, *box.command("layer"), "build=k.cl") for _ in range(2)]
    assert [run.compiles for run in runs] == [1, 0 if trusted else 1]


@pytest.mark.parametrize("there", ["", ".cache"])
@pytest.mark.parametrize("variable", [None, "XDG_CACHE_HOME", "CLCACHE_DIR"])
def test_under_sudo_nothing_is_made_in_the_users_home(box, there, variable):
    require_root()
    home = box.root / "home"
    (home / there).mkdir(parents=True)
    for folder in (home, home / there):
        os.chown(folder, 65534, 65534)
    box.env.update(CLCACHE_DIR=None, CLCACHE_LOG=home / "log")
    if variable:
        box.env[variable] = home / ".cache/other"
    box.write("k.cl", kernel(1))
    result = box.cli("run", PROGRAMS / "runner", "build=k.cl")
    assert result.out == four(1) and "another user's folder" in result.err
    box.expect(value=1, compiles=1, way="one_call")
    for command in (["ls"], ["stats"], ["doctor"], ["warm", "k.cl"], ["verify", "--repair"]):
        box.cli(*command, status=None)
    assert list(home.rglob("*")) == ([home / there] if there else [])


def test_an_entry_that_others_can_write_is_not_loaded(box):
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    box.entries()[0].chmod(0o666)
    assert box.expect(value=1, compiles=1).seen["load"] == 0
    box.expect(value=1, compiles=0)


def test_another_users_folder_is_not_loaded_from(box):
    require_root()
    box.write("k.cl", kernel(1))
    box.expect(value=1, compiles=1)
    os.chown(box.cache, 65534, -1)
    assert box.expect(value=1, compiles=1).seen["load"] == 0


def test_root_prebuilds_and_another_user_hits(open_box):
    box, prebuilt = open_box, open_box.root / "opt/app/kernels"
    box.cli("warm", "k.cl", "--into", prebuilt, umask=0o077)
    before = {path: path.stat().st_mtime_ns for path in prebuilt.rglob("*")}
    assert not any(path.suffix == ".recipe" for path in before)
    env = {"CLCACHE_PREBUILT": f"/none:{prebuilt}", "CLCACHE_DIR": None, "HOME": "/none"}
    box.expect(value=1, compiles=0, env=env, **NOBODY)
    box.expect(value=1, compiles=0, env={"CLCACHE_PREBUILT": prebuilt, "CLCACHE_MAX_SIZE": "100kB"})
    box.cli("purge", "--all", env={"CLCACHE_PREBUILT": prebuilt})
    assert before == {path: path.stat().st_mtime_ns for path in prebuilt.rglob("*")}


def test_two_users_share_entries_but_not_sources(open_box):
    box = open_box
    box.cache.mkdir()
    os.chown(box.cache, 0, 65534)
    box.cache.chmod(0o2770)
    box.env["CLCACHE_SHARED"] = 1
    box.expect(value=1, compiles=1)
    box.expect(value=1, compiles=0, **NOBODY)
    box.expect("options=-w", value=1, compiles=1, **NOBODY)
    box.expect("options=-w", value=1, compiles=0)
    assert {path.stat().st_mode & 0o777 for path in box.files("*.recipe")} == {0o600}
    assert box.json("stats")["hits"] == 2


def test_a_set_uid_program_leaves_the_cache_alone(open_box):
    box, lib = open_box, open_box.root / "lib"
    source = Path(__file__).parents[2] / "examples/one_call.c"
    box.call(
        "gcc",
        source,
        f"-I{source.parents[1]}/include",
        f"-L{lib}",
        f"-Wl,-rpath,{lib}",
        "-lclcache",
        "-lOpenCL",
        "-o",
        "app",
    )
    (box.work / "app").chmod(0o4755)
    assert box.call("./app", **NOBODY).out == "1 4 9 16\n"
    assert not box.cache.exists() and not (box.root / "home/.cache/clcache").exists()


def test_a_shared_folder_gets_no_source_excerpts(box):
    box.write("k.cl", kernel(1, "constant int warned = 1.5; // hush_hush"))
    box.env["CLCACHE_SHARED"] = 1
    assert "hush_hush" in box.run("log", "build=k.cl").out
    log = box.json("show", box.json("ls")[0]["key"])["log"]
    assert "warning" in log and "hush_hush" not in log
