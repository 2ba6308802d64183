"""A TCP link on loopback that can be slow, or cut."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

from tests.broker import free_port


class Proxy:
    def __init__(self, target_port, bytes_per_second=float("inf")):
        self._target, self._rate = ("127.0.0.1", target_port), bytes_per_second
        self._server = socket.create_server(("127.0.0.1", port := free_port()))
        self.address = f"127.0.0.1:{port}"
        self._sockets, self._is_cut = set(), False
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def cut(self):
        self._is_cut = True
        _shut(*self._sockets)
        try:
            yield
        finally:
            self._is_cut = False

    def close(self):
        _shut(self._server, *self._sockets)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._server.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as target:
            self._sockets.add(client)
            if not self._is_cut:
                threading.Thread(target=self._copy, args=[client, target], daemon=True).start()
                self._copy(target, client)
        self._sockets.discard(client)

    def _copy(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                time.sleep(len(data) / self._rate)
                sink.sendall(data)
        _shut(source, sink)


def _shut(*sockets):
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)
