"""A TCP relay on loopback, to make a link slow, frozen or cut."""

import contextlib
import socket
import threading
import time

from .sandbox import Sandbox

CHUNK_SIZE = 16384


class Relay:
    def __init__(self, sandbox: Sandbox, address: dict[str, object], bytes_per_second: int | None = None) -> None:
        """`self.address` reaches the same sshd by way of the relay."""
        self.port, self.rate = int(str(address["port"])), bytes_per_second
        self.forwarded = 0  # towards the sshd
        self.cut_after: int | None = None  # that many more writes towards the sshd, once
        self._flowing = threading.Event()
        self._flowing.set()
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        own_port = self._listener.getsockname()[1]
        with open(str(address["known_hosts"])) as hosts:
            known = sandbox.write(f"relay{own_port}.known_hosts", hosts.read().replace(f":{self.port}", f":{own_port}"))
        self.address = {**address, "port": own_port, "known_hosts": known}
        threading.Thread(target=self._accept, daemon=True).start()
        sandbox.on_exit(self._close)

    def freeze(self) -> None:
        self._flowing.clear()

    def thaw(self) -> None:
        self._flowing.set()

    def cut(self) -> None:
        """Ends the open connections."""
        while self._sockets:
            self._end(self._sockets.pop())

    @staticmethod
    def _end(connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        connection.close()

    def _close(self) -> None:
        self._end(self._listener)
        self.cut()
        self.thaw()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self.port))
                for end in client, server:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [client, server]
                for origin, end in (client, server), (server, client):
                    threading.Thread(target=self._forward, args=(origin, end, origin is client), daemon=True).start()

    def _forward(self, origin: socket.socket, end: socket.socket, outward: bool) -> None:
        with contextlib.suppress(OSError):
            while (data := origin.recv(CHUNK_SIZE)) and self._flowing.wait():
                if outward and self.cut_after is not None:
                    self.cut_after -= 1
                    if self.cut_after < 0:
                        self.cut_after = None
                        return self.cut()
                end.sendall(data)
                if outward:
                    self.forwarded += len(data)
                if outward and self.rate:
                    time.sleep(len(data) / self.rate)
            self._flowing.wait()
            end.shutdown(socket.SHUT_WR)
