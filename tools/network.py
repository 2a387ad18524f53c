"""A proxy on loopback that makes a real server distant, slow, silent or confused."""
import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Callable, List

Send = Callable[[bytes], None]
Deliver = Callable[[bytes, Send], None]  # carries one piece of an answer


def promptly(data: bytes, send: Send) -> None:
    send(data)


def after(seconds: float) -> Deliver:
    def deliver(data: bytes, send: Send) -> None:
        time.sleep(seconds)
        send(data)

    return deliver


def latency(seconds: float) -> Deliver:
    """Unlike with `after`, a piece does not also wait for the pieces before it."""
    line = ThreadPoolExecutor(1)

    def arrive(due: float, data: bytes, send: Send) -> None:
        time.sleep(max(0.0, due - time.monotonic()))
        send(data)

    def deliver(data: bytes, send: Send) -> None:
        line.submit(arrive, time.monotonic() + seconds, data, send)

    return deliver


def drip(size: int, pause: float) -> Deliver:
    def deliver(data: bytes, send: Send) -> None:
        while len(data) > size:
            send(data[:size])
            data = data[size:]
            time.sleep(pause)
        send(data)

    return deliver


def endless(start: bytes) -> Deliver:
    def deliver(data: bytes, send: Send) -> None:
        send(start)
        while True:
            send(b"\xa5" * 4096)
            time.sleep(0.01)

    return deliver


class Network:
    def __init__(self, target: int, deliver: Deliver = promptly) -> None:
        self.target, self.deliver = target, deliver
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port: int = self.listener.getsockname()[1]
        self.connections, self.sent = 0, b""
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                self.connections += 1
                self.connected(client)

    def connected(self, client: socket.socket) -> None:
        server = socket.create_connection(("127.0.0.1", self.target))
        for ends in [(client, server, self.note), (server, client, self.answer)]:
            ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def note(self, data: bytes, send: Send) -> None:
        self.sent += data
        send(data)

    def answer(self, data: bytes, send: Send) -> None:
        self.deliver(data, send)

    def carry(self, source: socket.socket, sink: socket.socket, deliver: Deliver) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                deliver(data, sink.sendall)
        self.hang_up(sink)

    def hang_up(self, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class DistantNetwork(Network):
    """Each round trip takes `seconds`, and so does setting up a connection.

    Answers are held until nothing has come from either side for that long, and are then delivered
    together. So the count of round trips does not depend on how busy the machine is.
    """

    def __init__(self, target: int, seconds: float = 0.06) -> None:
        self.seconds, self.round_trips = seconds, 0
        self.after_round_trip: Callable[[], object] = lambda: None
        self.held: List[Callable[[], object]] = []
        self.last_traffic = 0.0
        self.changed = threading.Condition()
        super().__init__(target)
        threading.Thread(target=self.release, daemon=True).start()

    def hold(self, delivery: Callable[[], object]) -> None:
        with self.changed:
            self.held.append(delivery)
            self.last_traffic = time.monotonic()
            self.changed.notify()

    def release(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.held)
                while (left := self.last_traffic + self.seconds - time.monotonic()) > 0:
                    self.changed.wait(left)
                deliveries, self.held = self.held, []
                self.round_trips += 1
            self.after_round_trip()
            for delivery in deliveries:
                with contextlib.suppress(OSError):
                    delivery()

    def connected(self, client: socket.socket) -> None:
        self.hold(partial(super().connected, client))

    def note(self, data: bytes, send: Send) -> None:
        self.last_traffic = time.monotonic()
        super().note(data, send)

    def answer(self, data: bytes, send: Send) -> None:
        self.hold(partial(send, data))

    def hang_up(self, sink: socket.socket) -> None:
        with self.changed:
            if self.held:
                return self.held.append(partial(super().hang_up, sink))
        super().hang_up(sink)
