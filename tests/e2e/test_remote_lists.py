"""An HTTP server cannot say what it holds, so `pull` goes by lists that the uploaders keep."""
from box import CLCACHE, kernel, wait_until
from fleet import over
from network import after


def hide_lists(data, send):
    send(data.replace(b"GET /", b"GET /x") if b"catalogue" in data else data)


@over("http")
def test_machines_that_push_together_lose_no_key(fleet):
    network = fleet.network(after(0.02))
    nodes = [fleet.stock(8, kernel(value), through=network) for value in range(4)]
    for process in [node.start(CLCACHE, "push") for node in nodes]:
        assert "Pushed 8 entries" in process.communicate()[0]
    assert fleet.node().json("pull")["pulled"] == 32


@over("http")
def test_an_entry_is_listed_though_its_uploader_was_killed_first(fleet):
    network, listing = fleet.network(), []
    network.note = lambda data, send: listing.append(data) if b"catalogue" in data else send(data)
    node = fleet.node(through=network)
    node.expect(value=1, compiles=1)
    wait_until(lambda: listing)
    node.kill_workers()
    del network.note
    node.run_pending()
    assert fleet.node().json("pull")["pulled"] == 1


@over("http")
def test_lists_that_do_not_keep_are_told_of_and_leave_nothing_queued(fleet):
    network = fleet.network()
    network.note = hide_lists
    node = fleet.node(through=network, CLCACHE_WORKER="off")
    node.expect(value=1, compiles=1)
    assert "`clcache pull` will miss" in node.cli("warm", "--pending").err
    assert node.counters() == {"misses": 1, "uploads": 1}
    fleet.node().expect(value=1, compiles=0)


@over("http")
def test_a_batch_job_does_not_wait_out_lists_that_do_not_keep(fleet):
    network = fleet.network()
    node = fleet.node(through=network, CLCACHE_WORKER="off")
    node.run(*[word for i in range(30) for word in (f"options=-DN={i}", "build=k.cl")])
    network.note, network.deliver = hide_lists, after(0.005)
    keys = [entry.name for entry in node.entries()]
    node.cli("--background", "finisher", 1700, *keys)  # what such a job runs at its exit
    assert node.counters()["pending_uploads"] == 30
