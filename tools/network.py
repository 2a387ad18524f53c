"""A proxy on loopback that makes a real server slow, silent or confused."""
import contextlib
import socket
import threading
import time
from typing import Callable

Send = Callable[[bytes], None]
Deliver = Callable[[bytes, Send], None]  # carries one piece of an answer


def promptly(data: bytes, send: Send) -> None:
    send(data)


def after(seconds: float) -> Deliver:
    def deliver(data: bytes, send: Send) -> None:
        time.sleep(seconds)
        send(data)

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
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.connections, self.sent = 0, b""
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                self.connections += 1
                server = socket.create_connection(("127.0.0.1", self.target))
                for ends in [(client, server, self.note), (server, client, self.answer)]:
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def note(self, data: bytes, send: Send) -> None:
        self.sent += data
        send(data)

    def answer(self, data: bytes, send: Send) -> None:
        self.deliver(data, send)

    @staticmethod
    def carry(source: socket.socket, sink: socket.socket, deliver: Deliver) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                deliver(data, sink.sendall)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
