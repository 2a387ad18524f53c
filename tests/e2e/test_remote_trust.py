"""Nothing from a remote runs unless it was signed with the secret, and secrets stay secret."""
import hashlib
import hmac
from pathlib import Path

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, unpacked, wait_until
from fleet import KINDS, NETWORKED, over
from servers import ENCODED_PASSWORD, PASSWORD, SECRET, TOKEN


def flip(value, at):
    return value[:at] + bytes([value[at] ^ 1]) + value[at + 1 :]


@over("file", "redis", "http")
def test_an_altered_or_misfiled_entry_is_a_counted_miss_and_is_replaced(fleet):
    fleet.fill(kernel(2))
    (other,) = fleet.entries().values()
    name = fleet.fill().json("ls")[0]["key"]
    good = fleet.entries()[name]
    flipped = [flip(good, at) for at in (0, 16, 30, 70, len(good) // 2, len(good) - 1)]
    for bad in [other, b"", good[:50], good[:-1], good + b"\0", *flipped]:
        fleet.replace(name, bad)
        node = fleet.node()
        assert node.expect(value=1, compiles=1).seen["load"] == 0
        node.run_pending()
        assert node.counters() == {"rejected": 1, "misses": 1, "uploads": 1}
    fleet.node().expect(value=1, compiles=0)


@over(*KINDS)
def test_another_secret_is_a_counted_miss(fleet):
    fleet.fill()
    node = fleet.node(CLCACHE_REMOTE_SECRET="another", CLCACHE_REMOTE_READONLY=1)
    assert "another secret" in node.cli("run", PROGRAMS / "runner", "build=k.cl").err
    assert node.seen()["build"] == 1 and node.counters() == {"rejected": 1, "misses": 1}
    assert "another secret" in node.cli("pull", node.json("ls")[0]["key"], status=1).err


def test_the_signed_blob_is_as_documented(fleet):
    fleet.fill()
    ((name, value),) = fleet.entries().items()
    content = value[88:]
    header = b"clcache parcel\0\0" + len(content).to_bytes(8, "little")
    header += hashlib.sha256(content).digest()
    assert value[:88] == header + hmac.digest(SECRET.encode(), header + name.encode(), "sha256")
    assert content[16:].startswith(b"clcache\0")


def test_an_entry_that_the_driver_refuses_is_replaced(fleet):
    fleet.fill()
    before = fleet.entries()
    node = fleet.node()
    node.expect(value=1, compiles=1, env={"SPY_BINARY": "refuse"})
    node.run_pending()
    assert fleet.entries().keys() == before.keys() and fleet.entries() != before


@over("redis")
def test_without_a_secret_it_is_not_used_and_the_user_is_told_once(fleet):
    network = fleet.network()
    node = fleet.node(through=network, CLCACHE_REMOTE_SECRET=None)
    run = node.cli("run", "--wait", PROGRAMS / "runner", "build=k.cl", "options=-w", "build=k.cl")
    assert run.out == 2 * four(1) and run.err.count("openssl rand -hex 32") == 1
    node.expect(value=1, compiles=0)
    for command, status in [("push", 2), ("pull", 2), ("doctor", 1)]:
        result = node.cli(command, status=status)
        assert "openssl rand -hex 32" in result.out + result.err
    assert network.connections == 0


@pytest.mark.parametrize("form", ["{}", "{}\n", "\ufeff{}\r\n", " {} \n\n"])
def test_a_secret_file_as_people_save_it(fleet, form):
    fleet.fill()
    node = fleet.node(CLCACHE_REMOTE_SECRET=None, CLCACHE_REMOTE_SECRET_FILE="secret")
    node.write("secret", form.format(SECRET))
    node.write("sub/k.cl", kernel(1))
    node.expect("chdir=sub", value=1, compiles=0)


@pytest.mark.parametrize(
    "content, cause",
    [(None, "does not exist"), (b"\n", "is empty"), (SECRET.encode("utf-16"), "UTF-16")],
)
def test_a_bad_secret_file_is_named(fleet, content, cause):
    node = fleet.node(CLCACHE_REMOTE_SECRET=None, CLCACHE_REMOTE_SECRET_FILE="secret")
    if content:
        node.write("secret", content)
    assert cause in node.expect(value=1, compiles=1).err and not fleet.values()


def test_an_upload_is_signed_only_with_its_own_secret(fleet):
    node = fleet.node(CLCACHE_WORKER="off")
    node.expect(value=1, compiles=1)
    node.run_pending(env={"CLCACHE_REMOTE_SECRET": "another"})
    assert not fleet.entries()
    node.run_pending()
    fleet.node().expect(value=1, compiles=0)


@over(*NETWORKED)
@on("pocl")
def test_secrets_appear_nowhere(fleet):
    network = fleet.network()
    node = fleet.node(through=network, CLCACHE_REMOTE_TOKEN=TOKEN, CLCACHE_LOG="log")
    linger = "shell=until [ -e done ]; do sleep 0.02; done"
    process = node.start(CLCACHE, "run", PROGRAMS / "runner", "build=k.cl", linger)
    wait_until(lambda: len(node.workers()) == 2)
    text = node.call("ps", "-eww", "-o", "args").out
    for worker in map(Path("/proc").joinpath, map(str, node.workers())):
        if "--pending" in (worker / "cmdline").read_text():
            text += (worker / "environ").read_text()
    assert node.files("jobs/*")
    text += b"".join(unpacked(path.read_bytes()) for path in node.files()).decode("latin-1")
    node.write("done", "")
    text += "".join(process.communicate())
    node.run_pending()
    key = node.json("ls")[0]["key"]
    for command in ["config", "stats", "doctor", "ls", "push", "pull", f"show {key}"]:
        for flags in ([], ["--json"]):
            result = node.cli(*command.split(), *flags)
            text += result.out + result.err
    text += (node.work / "log").read_text()
    assert node.entries() and node.files("*.recipe")
    stored = [path.read_bytes() for path in node.files()]
    text += b"".join(map(unpacked, stored)).decode("latin-1")
    assert all(word in text for word in ("clcache-courier", "libpocl", "poclbin", "kernel void k"))
    assert not [word for word in (SECRET, PASSWORD, ENCODED_PASSWORD, TOKEN) if word in text]
    assert SECRET.encode() not in network.sent


@pytest.mark.parametrize(
    "box, variables",
    [
        ("pocl", {"POCL_MY_TOKEN": "hunter2", "POCL_EXTRA_BUILD_FLAGS": "-DUNUSED=hunter2"}),
        (
            "intel",
            {"CL_CONFIG_MY_TOKEN": "hunter2", "OPENCL_PROGRAM_COMPILE_OPTIONS": "-DUNUSED=hunter2"},
        ),
    ],
    indirect=["box"],
)
def test_the_values_of_a_drivers_variables_stay_on_this_machine(box, fleet, variables):
    node = fleet.node(**variables)
    node.expect(value=1, compiles=1)
    node.run_pending()
    assert "hunter2" in node.cli("show", node.json("ls")[0]["key"]).out
    node.cli("export", "plain.bundle")
    node.cli("export", "full.bundle", "--with-sources")
    node.cli("warm", "k.cl", "--into", "prebuilt")
    node.expect(
        value=1,
        compiles=1,
        env={"CLCACHE_DIR": "shared", "CLCACHE_SHARED": 1, "CLCACHE_REMOTE": None},
    )
    files = [*node.work.glob("*.bundle"), *node.work.glob("*/entries/*/" + "?" * 64)]
    travelled = [path.read_bytes() for path in files] + list(fleet.entries().values())
    assert len(travelled) == 5
    for data in map(unpacked, travelled):
        assert b"MY_TOKEN" in data and b"hunter2" not in data

    other = fleet.node(**variables)
    other.expect(value=1, compiles=0)
    token = next(iter(variables))
    other.expect(value=1, compiles=1, env={token: "changed"})
    (difference,) = other.json("explain")["inputs"]
    assert difference["what"] == f"variable {token}"
    assert difference["lines"][0].startswith("- (hidden") and difference["lines"][1] == "+ changed"


@pytest.mark.parametrize(
    "address, cause",
    [
        ("ftp://me:hunter2@host", "starts with file://"),
        ("me:hunter2@host:6379", "starts with file://"),
        ("file://hunter2/relative", "absolute path"),
        ("redis://:hunter2@", "host or bucket is missing"),
        ("https://me:hunter2/x@host", "%2F"),
        ("https://host/path?signature=hunter2", "no ?"),
        ("s3://me:hunter2@bucket", "AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_bad_address_is_explained_and_not_quoted(box, address, cause):
    error = box.cli("stats", env={"CLCACHE_REMOTE": address}, status=2).err
    assert cause in error and "hunter2" not in error


def test_a_misspelt_key_does_not_show_its_value(box):
    box.write("clcache/clcache.toml", 'remote_secrte = "hunter2"\n')
    error = box.cli("config", env={"XDG_CONFIG_HOME": box.work}, status=2).err
    assert "remote_secrte" in error and "hunter2" not in error
