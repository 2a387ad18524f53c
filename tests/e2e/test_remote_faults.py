"""A remote never stops a build. What each fault costs in time is in the benchmark."""
import random
import shutil
import time

import pytest

from box import CLCACHE, PROGRAMS, four, kernel, wait_until
from drivers import BUILD
from fleet import NETWORKED, over
from network import after, drip, endless, promptly

MANY = [word for i in range(6) for word in (f"options=-DN={i}", "build=k.cl")]


def noisy_kernel(numbers):
    """Its entry does not compress: four bytes a number."""
    table = ",".join(str(random.Random(i).getrandbits(31)) for i in range(numbers))
    return kernel("t[get_global_id(0) * 0]", f"constant int t[] = {{1, {table}}};")


def survives(node):
    """Returns the log."""
    run = node.run(*MANY, env={"CLCACHE_LOG": 1})
    assert (run.out, run.compiles) == (6 * four(1), 6)
    assert node.run(*MANY).compiles == 0
    return run.err


@pytest.mark.full
@over("redis", "http")
def test_a_server_that_is_down_is_tried_again(fleet):
    fleet.server.stop()
    node = fleet.node()
    survives(node)
    assert node.counters()["pending_uploads"] == 6 and node.counters()["errors"] >= 6
    assert "Check the address" in node.cli("doctor", status=1).out
    assert "left for later" in node.cli("warm", "--pending").err
    assert "127.0.0.1" in node.cli("push", status=1).err
    fleet.server.start()
    wait_until(lambda: len(fleet.entries()) == 6)
    node.wait_for_workers_to_end()


@over(*NETWORKED)
@pytest.mark.parametrize("delay", [3600, 0.7])
def test_a_silent_or_slow_server_is_left_alone(fleet, delay):
    network = fleet.network(after(delay))
    log = survives(fleet.node(through=network)).splitlines()
    assert all("tried again later" in line for line in log[3:]) and len(log) == 6


@pytest.mark.full
@over("redis")
def test_a_long_process_tries_again(fleet):
    fleet.fill()
    network = fleet.network(lambda data, send: None)
    node = fleet.node(through=network, CLCACHE_REMOTE_READONLY=1)
    pause = "shell=touch rests; sleep 11"
    steps = ("options=-w", "build=k.cl", pause, "options=", "build=k.cl")
    process = node.start(*node.command("layer"), *steps)
    wait_until((node.work / "rests").exists)
    network.deliver = promptly
    assert process.communicate()[0] == 2 * four(1)
    assert node.counters() == {"errors": 1, "hits": 1}


def test_a_hung_mount_is_left_alone(fleet, box):
    """A courier that never answers stands in for one that is stuck in the kernel."""
    for name in ("bin", "lib"):
        shutil.copytree(BUILD / name, box.root / "copy" / name, symlinks=True)
    (box.root / "copy/lib/clcache/clcache-courier").write_text("#!/bin/sh\nexec cat\n")
    command = (box.root / "copy/bin/clcache", "run", "--wait", PROGRAMS / "runner", *MANY)
    run = fleet.node().call(*command)
    assert run.out == 6 * four(1) and "does not answer in time" in run.err


@over(*NETWORKED)
@pytest.mark.parametrize(
    "deliver",
    [
        lambda data, send: send(random.Random(1).randbytes(300) + b"\r\n\r\n"),
        lambda data, send: send(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n\x1b[2J!"),
        lambda data, send: send(b"*2000000000\r\n:1\r\n"),
        lambda data, send: send(b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\n\r\n"),
        endless(b"HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n"),
        endless(b"HTTP/1.1 404 Not Found\r\n\r\n"),
        endless(b"$2000000000\r\n"),
    ],
    ids=["noise", "page", "array", "busy", "endless body", "endless error", "endless string"],
)
def test_nonsense(fleet, deliver):
    node = fleet.node(through=fleet.network(deliver))
    log = survives(node)
    assert log.count("(the remote: ") == 6 and "\x1b" not in log
    assert "hits" not in node.counters()


@over("http", "s3")
def test_a_busy_server_is_asked_again(fleet):
    fleet.fill()
    answers = [b"HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"]
    network = fleet.network(lambda data, send: send(answers.pop() if answers else data))
    fleet.node(through=network).expect(value=1, compiles=0)


@over("redis")
def test_a_connection_that_was_dropped_is_made_again(fleet):
    fleet.fill()
    node = fleet.node()
    drop = f"shell=redis-cli -p {fleet.server.port} -a admin CLIENT KILL USER writer >&2"
    assert node.run("options=-w", "build=k.cl", drop, "options=", "build=k.cl").compiles == 1


@pytest.mark.full
@over(*NETWORKED)
def test_a_download_that_progresses_is_not_cut_off(fleet):
    source = noisy_kernel(15000)
    fleet.fill(source)
    began = time.monotonic()
    fleet.node(source, through=fleet.network(drip(3000, 0.2))).expect(value=1, compiles=0)
    assert time.monotonic() - began > 3


@pytest.mark.full
@over("redis", "http")
@pytest.mark.parametrize("size, pause", [(150, 0.3), (3000, 3600)], ids=["trickles", "stalls"])
def test_a_download_that_does_not_is(fleet, size, pause):
    source = noisy_kernel(15000)
    fleet.fill(source)
    fleet.node(source, through=fleet.network(drip(size, pause))).expect(value=1, compiles=1)


@over("redis")
def test_a_full_redis_still_serves(fleet):
    fleet.fill()
    fleet.server.command("CONFIG", "SET", "maxmemory", "1")
    node = fleet.node()
    assert "it is full" in survives(node)
    node.expect(value=1, compiles=0)
    assert "it is full" in node.cli("doctor", status=1).out


def test_a_full_folder(fleet, container):
    node = fleet.node()
    script = f'mount -t tmpfs -o size=4k none {fleet.server.folder} && "$@"'
    run = node.call(
        *container, "sh", "-c", script, "sh", CLCACHE, "run", PROGRAMS / "runner", *MANY
    )
    assert run.out == 6 * four(1) and "No space left" in run.err


@over("http")
def test_an_entry_over_the_servers_limit_costs_that_entry_alone(fleet):
    fleet.place = "small"
    node = fleet.node(noisy_kernel(15000), CLCACHE_WORKER="off")
    node.expect(value=1, compiles=1)
    assert "HTTP 413" in node.cli("warm", "--pending").err
    assert node.counters() == {"misses": 1, "errors": 1}


@over(*NETWORKED)
def test_refused_credentials_are_no_miss(fleet):
    node = fleet.node(CLCACHE_WORKER="off", AWS_SECRET_ACCESS_KEY="wrong")
    node.env["CLCACHE_REMOTE"] = node.env["CLCACHE_REMOTE"].replace("writer:", "writer:wrong")
    node.expect(value=1, compiles=1)
    assert node.counters() == {"refused": 1, "pending_uploads": 1}
    assert "credentials refused     1" in node.cli("stats").out
    assert "Check the credentials" in node.cli("doctor", status=1).out


@over("redis", "http")
def test_credentials_that_the_server_keeps_read_only(fleet):
    address = fleet.fill().env["CLCACHE_REMOTE"]
    before = fleet.entries()
    node = fleet.node(
        CLCACHE_REMOTE=f"{address.split(':')[0]}://reader:look@{address.split('@')[1]}"
    )
    node.expect(value=1, compiles=0)
    survives(node)
    assert "refused" in node.cli("push", status=1).err
    assert "CLCACHE_REMOTE_READONLY" in node.cli("doctor", status=1).out
    assert node.json("doctor", env={"CLCACHE_REMOTE_READONLY": 1})["problems"] == 0
    assert fleet.entries() == before


@over("s3")
def test_a_missing_bucket_is_no_miss(fleet):
    node = fleet.node(CLCACHE_REMOTE="s3://none-such", CLCACHE_REMOTE_READONLY=1)
    node.expect(value=1, compiles=1)
    assert node.counters() == {"errors": 1}
    assert "NoSuchBucket" in node.cli("doctor", status=1).out


@over("s3")
def test_a_session_token_is_sent_and_signed(fleet):
    network = fleet.network()
    node = fleet.node(through=network, AWS_SESSION_TOKEN="expired", AWS_REGION="eu-west-3")
    assert "refused" in node.cli("doctor", status=1).out
    assert b"/eu-west-3/s3/aws4_request" in network.sent
    assert b";x-amz-security-token," in network.sent


@over("http")
def test_an_entry_that_always_fails_holds_up_no_other(fleet):
    node = fleet.node(CLCACHE_WORKER="off")
    survives(node)
    blocked = min(entry["key"] for entry in node.json("ls"))
    (fleet.server.folder / "data" / fleet.place / blocked).mkdir(parents=True)
    assert "left for later" in node.cli("warm", "--pending").err
    assert len(fleet.entries()) == 5 and node.counters()["pending_uploads"] == 1


@pytest.mark.full
@over("redis", "http")
def test_a_batch_job_does_not_wait_out_a_remote_that_has_become_slow(fleet):
    network = fleet.network()
    node = fleet.node(through=network, CLCACHE_WORKER="off")
    node.run(*[word for i in range(30) for word in (f"options=-DN={i}", "build=k.cl")])
    network.deliver = after(0.25)
    node.expect(value=1, compiles=1, env={"CLCACHE_WORKER": "auto", "SLURM_JOB_ID": 7})
    assert node.counters()["pending_uploads"] > 15


@over("redis")
def test_a_redis_with_too_many_clients_has_not_refused_the_credentials(fleet):
    network = fleet.network(lambda data, send: send(b"-ERR max number of clients reached\r\n"))
    assert "too many clients" in fleet.node(through=network).cli("doctor", status=1).out


@pytest.mark.full
@over("http")
def test_a_command_that_waits_for_uploads_allows_for_a_slow_write(fleet):
    network = fleet.network(lambda data, send: after(3 if b" 201 " in data else 0)(data, send))
    node = fleet.node(through=network, CLCACHE_WORKER="off")
    assert "left for later" not in node.cli("run", "--wait", PROGRAMS / "runner", "build=k.cl").err
    assert node.counters() == {"misses": 1, "uploads": 1}
