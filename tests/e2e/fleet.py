"""A `Fleet` is machines with a cache each and one remote, perhaps behind a faulty network."""
import pytest

from box import PROGRAMS, Box, kernel, require
from network import DistantNetwork, Network, promptly
from servers import SERVERS, Redis

KINDS = list(SERVERS)
NETWORKED = ["redis", "http", "s3"]
LEASING = ["file", "redis"]


def over(*kinds):
    return pytest.mark.parametrize("fleet", kinds, indirect=True)


class Node(Box):
    def start(self, *command, **more):
        """In a session of its own: the tests may themselves be a container's command."""
        return super().start(*command, start_new_session=True, **more)

    def counters(self):
        remote = self.json("stats")["remote"]
        return {name: count for name, count in remote.items() if count and name != "address"}


class Fleet:
    def __init__(self, box, server):
        self.box, self.server, self.place = box, server, box.root.name
        self.nodes, self.networks = [], []

    def node(self, source=kernel(1), through=None, **env):
        root = self.box.root / f"node{len(self.nodes)}"
        root.mkdir()
        node = Node(root, self.box.driver)
        node.env.update(self.server.variables(self.place, through.port if through else 0), **env)
        node.write("k.cl", source)
        self.nodes.append(node)
        return node

    def fill(self, source=kernel(1), **env):
        """Returns the node that built it."""
        node = self.node(source, **env)
        assert node.run("build=k.cl").compiles == 1
        node.run_pending()
        return node

    def stock(self, count, source=kernel(1), **more):
        """Returns a node with that many entries, none of them uploaded."""
        node = self.node(source, **more)
        node.cli("warm", "k.cl", env={"CLCACHE_REMOTE": None})
        node.call(PROGRAMS.parent / "tools/bench/bench_fill", count - 1)
        return node

    def network(self, deliver=promptly):
        self.networks.append(Network(self.server.port, deliver))
        return self.networks[-1]

    def distant_network(self):
        self.networks.append(DistantNetwork(self.server.port))
        return self.networks[-1]

    def paths(self):
        return [p for p in self.server.folder.glob(f"**/{self.place}/**/*") if p.is_file()]

    def values(self):
        """What the remote holds, by name. Not for S3."""
        if isinstance(self.server, Redis):
            names = self.server.command("KEYS", "*").decode().split()
            return {name.split(":")[1]: self.server.command("GET", name) for name in names}
        return {path.name: path.read_bytes() for path in self.paths()}

    def entries(self):
        return {name: value for name, value in self.values().items() if len(name) == 64}

    def names(self, ending):
        if isinstance(self.server, Redis):
            return self.server.command("KEYS", f"*{ending}").split()
        return list(self.server.folder.glob(f"**/{self.place}/**/*{ending}"))  # MinIO's are folders

    def replace(self, name, value):
        if isinstance(self.server, Redis):
            self.server.command("SET", f"clcache:{name}", last=value)
        else:
            next(p for p in self.paths() if p.name == name[:64]).with_name(name).write_bytes(value)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """It is slow to start, so the tests share it."""
    require(SERVERS["s3"].program, "MinIO")
    server = SERVERS["s3"](tmp_path_factory.mktemp("s3") / "server")
    server.start()
    yield server
    server.stop()


@pytest.fixture
def fleet(request, box):
    """Over a folder unless `over` names others."""
    kind = getattr(request, "param", "file")
    if kind == "s3":
        server = request.getfixturevalue("s3_server")
    else:
        require(SERVERS[kind].program, f"a server for {kind}")
        server = SERVERS[kind](box.root / "server")
        server.start()
    made = Fleet(box, server)
    yield made
    for network in made.networks:
        network.close()
    if kind != "s3":
        server.stop()
