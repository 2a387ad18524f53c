"""One machine's build serves the others, over each kind of remote."""
import json
import re

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, on, wait_until
from fleet import KINDS, LEASING, NETWORKED, over
from servers import TOKEN


@over(*KINDS)
@pytest.mark.parametrize("way", ["layer", "one_call"])
def test_a_build_serves_an_empty_cache_unasked(fleet, way):
    first, second = fleet.node(), fleet.node()
    first.expect(value=1, compiles=1, way=way)
    wait_until(lambda: first.counters() == {"misses": 1, "uploads": 1})
    second.expect(value=1, compiles=0, way=way)
    assert second.counters() == {"hits": 1} and second.json("stats")["hits"] == 1
    second.expect("shell=sed -i s/1/2/ k.cl", value=2, compiles=1, way=way)
    first.wait_for_workers_to_end()


@over("redis")
@on("intel", "pocl", "pocl7", "rusticl")
def test_real_drivers_share_and_no_source_travels(fleet):
    source = kernel("hush_hush_local", "constant int hush_hush_local = 7; /* hush_comment */")
    source += "constant int warned = 1.5; // hush_excerpt\n"
    fleet.fill(source)
    second = fleet.node(source)
    run = second.run("log", "build=k.cl")
    assert run.compiles == 0 and run.out.endswith(four(7)) and "hush_excerpt" not in run.out
    (value,) = fleet.values().values()
    packed = second.write("packed", value[value.index(b"\x28\xb5\x2f\xfd") :])
    sections = packed.read_bytes().split(b"\x28\xb5\x2f\xfd")[1:]
    text = ""
    for section in sections:
        packed.write_bytes(b"\x28\xb5\x2f\xfd" + section)
        text += second.call("zstd", "-dc", packed, status=None).out
    assert "search for headers" in text
    assert not any(part in text for part in ("hush_comment", "hush_excerpt", "out[get_global"))


@over("redis")
@on("intel")
def test_objects_and_links_are_shared(fleet):
    first, second = fleet.node(), fleet.node()
    runs = []
    for node in (first, second):
        runs.append(node.call(*node.command("layer", "transcript"), "separate", "3", "1"))
        node.run_pending()
    assert runs[0].seen["link"] > runs[1].seen["link"] and second.counters()["hits"] > 1


@over(*NETWORKED)
def test_a_local_hit_touches_no_network_and_an_application_loads_no_network_library(fleet):
    fleet.fill()
    network = fleet.network()
    node = fleet.node(through=network)
    run = node.run("build=k.cl", "shell=cat /proc/$PPID/maps")
    assert run.compiles == 0 and "libclcache_layer" in run.out
    assert "libcurl" not in run.out and "hiredis" not in run.out
    connections = network.connections
    node.expect(value=1, compiles=0)
    node.cli("--background", "prewarmer", "runner")  # what `run --prewarm` starts
    assert network.connections == connections > 0


@over("redis")
def test_the_application_gets_no_child_and_survives_a_fork_and_lost_descriptors(fleet):
    first = fleet.node()
    for value in range(1, 5):
        first.write(f"{value}.cl", kernel(value))
    first.cli("warm", ".")
    second = fleet.node()
    steps = [f"build={first.work}/{value}.cl" for value in range(1, 5)]
    run = second.run("watch-children", steps[0], "children", "reuse-descriptors", steps[1])
    assert (run.out, run.compiles) == (four(1) + "signals 0, wait -1\n" + four(2), 0)
    assert (second.work / "reused").read_text() == ""
    run = second.run(steps[2], "fork", steps[3])
    assert (run.out, run.compiles) == (four(3) + 2 * four(4), 0)


@over(*KINDS)
@on("oclgrind", "pocl")
def test_throwaway_containers_share_only_the_remote(fleet, container):
    runs = []
    for node in (fleet.node(), fleet.node()):
        # The mounts and all processes, a worker included, end with the command.
        script = 'mkdir "$HOME" && mount -t tmpfs none "$HOME" && "$@"'
        env = {"CLCACHE_DIR": None, "POCL_DEBUG": "llvm,general"}
        command = [*node.command("layer"), "build=k.cl"]
        runs.append(node.call(*container, "sh", "-c", script, "sh", *command, env=env))
        assert not list((node.root / "home").iterdir())
    assert [(run.out, run.compiles) for run in runs] == [(four(1), 1), (four(1), 0)]
    assert "Generating an object file" not in runs[1].err


@over(*KINDS)
@on("pocl")
def test_an_improved_entry_replaces_the_plain_one_and_never_the_reverse(fleet):
    plain = fleet.node()
    plain.cli("warm", "k.cl")
    for group in (8, 5):
        node = fleet.node()
        assert node.run(f"group={group}", "build=k.cl").compiles == 0
    assert plain.json("push") == {"pushed": 0, "skipped": 1, "failed": 0}
    assert fleet.node().compiles_at_launch("group=8", "build=k.cl", "group=5", "build=k.cl") == 0
    assert plain.json("pull")["pulled"] == 1 and plain.json("ls")[0]["shapes"] == 2


@on("pocl")
def test_the_background_uploads_what_the_worker_makes(fleet):
    first = fleet.node()
    first.expect(value=1, compiles=1, run_pending=False)
    wait_until(lambda: first.counters().get("uploads") and not first.workers())
    assert fleet.node().compiles_at_launch("build=k.cl") == 0


@on("nvidia")
def test_native_code_replaces_ptx(fleet):
    first = fleet.node()
    first.expect(value=1, compiles=1, run_pending=False)
    wait_until(lambda: first.counters().get("uploads") and not first.workers())
    second = fleet.node()
    second.expect(value=1, compiles=0, run_pending=False)
    assert second.json("ls")[0]["native"] and not second.workers()


@over(*KINDS)
def test_warm_fills_it_with_what_it_builds_and_what_it_had(fleet):
    first = fleet.node()
    first.cli("warm", "k.cl", env={"CLCACHE_REMOTE": None})
    first.write("two.cl", kernel(2))
    assert first.json("warm", ".")["built"] == 1
    first.kill_workers()
    run = fleet.node().run("build=k.cl", f"build={first.work}/two.cl")
    assert (run.out, run.compiles) == (four(1) + four(2), 0)


@over(*KINDS)
def test_push_and_pull(fleet):
    first = fleet.node()
    first.write("other.cl", kernel(2).replace("void k", "void other"))
    first.cli("warm", ".", env={"CLCACHE_REMOTE": None})
    keys = {entry["kernels"][0]: entry["key"] for entry in first.json("ls")}
    assert first.json("push", "--kernel", "other") == {"pushed": 1, "skipped": 0, "failed": 0}
    assert "Pushed 1 entry; 1 already there" in first.cli("push").out
    assert first.json("push", "--force")["pushed"] == 2

    second = fleet.node()
    assert second.json("pull", keys["k"][:8].upper())["pulled"] == 1
    second.expect(value=1, compiles=0, env={"CLCACHE_REMOTE": None})
    assert second.json("pull", "--device", "none such")["pulled"] == 0
    assert second.json("pull") == {"pulled": 1, "skipped": 1, "failed": 0}
    assert sorted(entry["key"] for entry in second.json("ls")) == sorted(keys.values())
    assert not second.files("*.recipe")
    assert "no such entry" in second.cli("pull", "0" * 64, status=1).err
    assert "no entry has a key" in second.cli("pull", "xyz", status=2).err


@over(*KINDS)
def test_pull_finds_more_than_a_page_of_entries(fleet):
    assert fleet.stock(1101).json("push")["pushed"] == 1101
    assert fleet.node().json("pull")["pulled"] == 1101


@over(*KINDS)
def test_read_only(fleet):
    fleet.fill()
    reader = fleet.node(CLCACHE_REMOTE_READONLY=1)
    reader.expect(value=1, compiles=0)
    reader.write("k.cl", kernel(2))
    reader.expect(value=2, compiles=1)
    reader.run_pending()
    assert "READONLY" in reader.cli("push", status=1).err
    assert reader.counters() == {"hits": 1, "misses": 1} and reader.json("doctor")["problems"] == 0
    fleet.node(kernel(2)).expect(value=2, compiles=1)


@pytest.mark.parametrize("env", [{"CLCACHE_READONLY": 1}, {"CLCACHE_DIR": None, "HOME": None}])
def test_it_serves_a_machine_that_can_keep_nothing(fleet, env):
    fleet.fill()
    node = fleet.node(**env)
    node.expect(value=1, compiles=0)
    assert not node.cache.exists()


def test_it_does_not_hide_that_the_folder_is_unusable(fleet):
    node = fleet.node()
    node.cache.mkdir()
    node.cache.chmod(0o777)
    assert "untrusted_folder" in node.cli("run", PROGRAMS / "runner", "build=k.cl").err


@over(*LEASING)
def test_without_a_worker_uploads_wait_for_a_command(fleet):
    node = fleet.node(CLCACHE_WORKER="off")
    node.expect(value=1, compiles=1)
    assert node.counters() == {"misses": 1, "pending_uploads": 1} and not fleet.values()
    node.call(CLCACHE, "run", "--wait", "true")
    assert len(fleet.entries()) == 1 and "pending_uploads" not in node.counters()


def test_a_purged_entry_is_not_uploaded(fleet):
    node = fleet.node(CLCACHE_WORKER="off")
    node.expect(value=1, compiles=1)
    node.cli("purge", "--all")
    assert node.counters() == {"misses": 1}


@over("redis")
@pytest.mark.parametrize("expiry, seconds", [(None, 30 * 86400), ("12 h", 43200), ("0", -1)])
def test_redis_expiry(fleet, expiry, seconds):
    fleet.fill(CLCACHE_REMOTE_EXPIRY=expiry)
    (name,) = fleet.entries()
    assert int(fleet.server.command("TTL", f"clcache:{name}")) == pytest.approx(seconds, rel=0.01)


@over("redis")
@pytest.mark.parametrize("credentials", [":admin", "admin", "default:admin"])
def test_redis_passwords(fleet, credentials):
    fleet.fill()
    address = f"REDIS://{credentials}@localhost:{fleet.server.port}/3/\r"
    fleet.node(CLCACHE_REMOTE=address).expect(value=1, compiles=0)


@over("http")
def test_https_with_a_token_and_only_with_a_verified_certificate(fleet):
    address = f"https://127.0.0.1:{fleet.server.tls_port}/{fleet.place}/"
    env = {"CLCACHE_REMOTE": address, "CLCACHE_REMOTE_TOKEN": TOKEN}
    trusting = {**env, "SSL_CERT_FILE": fleet.server.certificate}
    fleet.fill(**trusting)
    relative = fleet.node(**env, CURL_CA_BUNDLE="ca.pem")
    relative.write("ca.pem", fleet.server.certificate.read_bytes())
    relative.expect(value=1, compiles=0)
    other_name = {**trusting, "CLCACHE_REMOTE": address.replace("127.0.0.1", "localhost")}
    for node in (fleet.node(**env), fleet.node(**other_name)):
        node.expect(value=1, compiles=1)
        assert "certificate" in node.cli("doctor", status=1).out


@over("file", "http", "s3")
def test_odd_characters_in_the_path(fleet):
    fleet.place += "/a%20b+c/%C3%A9&d"
    fleet.fill()
    assert fleet.node().json("pull")["pulled"] == 1


def test_the_summary_and_the_log_tell_of_the_remote(fleet):
    fleet.fill()
    command = ("--", PROGRAMS / "runner", "build=k.cl")
    assert "1 hit (1 from the remote), 0 misses" in fleet.node().cli("run", *command).err
    assert json.loads(fleet.node().cli("run", "--json", *command).err)["remote_hits"] == 1
    assert "(from the remote)" in fleet.node(CLCACHE_LOG=1).run("build=k.cl").err


@pytest.mark.parametrize(
    "fleet, miss, hit",
    [
        ("redis", (3, 2, 2), (2, 1, 1)),
        ("http", (5, 5, 2), (2, 2, 1)),
        ("s3", (3, 3, 2), (2, 2, 1)),
    ],
    indirect=["fleet"],
)
def test_the_load_is_as_the_manual_says(fleet, miss, hit):
    """These are a process's first calls, so they include what it asks only once."""

    def load(compiles, expected, **env):
        network = fleet.network()
        node = fleet.node(through=network, **env)
        node.expect(value=1, compiles=compiles)
        wait_until(lambda: "pending_uploads" not in node.counters() and not node.workers())

        def count(verbs):
            return len(re.findall(rf"(?:{verbs})(?: /|\r\n\$)", network.sent.decode("latin-1")))

        wait_until(lambda: count("DEL|DELETE") >= expected[2])
        return count("GET"), count("SET|PUT"), count("DEL|DELETE")

    reads, writes, deletes = load(1, miss)
    # On a busy machine the lease is renewed meanwhile, and the last renewal may be cut short.
    renewals = writes - miss[1]
    assert renewals >= 0 and 0 <= reads - miss[0] - 2 * renewals <= 2 and deletes == miss[2]
    assert load(0, hit) == hit
    assert load(0, (2, 0, 0), CLCACHE_REMOTE_READONLY=1) == (2, 0, 0)
