"""The far end of a serial line, on a loopback socket that pyserial opens by URL."""

import select
import socket
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self


class SerialEmulator(ABC):
    def __init__(self) -> None:
        self.silent = False  # as if its cable were cut
        self._closing = threading.Event()
        self._client: socket.socket | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"socket://127.0.0.1:{self._server.getsockname()[1]}"
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._hang_up()
        self._server.close()

    @abstractmethod
    def receive(self, byte: int) -> None: ...

    def opened(self) -> None:  # noqa: B027
        """The host has opened the port."""

    def tick(self) -> None:  # noqa: B027
        """Called every few milliseconds."""

    def send(self, text: str) -> None:
        if self._client and not self.silent:
            with suppress(OSError):
                self._client.sendall(text.encode("latin-1"))

    def _serve(self) -> None:
        while not self._closing.is_set():
            ready = select.select([self._client or self._server], [], [], 0.005)[0]
            self.tick()
            if not ready:
                continue
            if not self._client:
                self._client = self._server.accept()[0]
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.opened()
                continue
            data = b""
            with suppress(OSError):
                data = self._client.recv(4096)
            if not data:
                self._hang_up()
            for byte in b"" if self.silent else data:
                self.receive(byte)

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
            self._client = None
