"""HTTP calls on a bare socket. A full client takes longer than the replies that are being timed."""

import re
import socket
import time
from typing import Self

import numpy as np


class Call:
    """One request, to be sent again and again on one connection."""

    def __init__(self, url: str, path: str, body: bytes | None = None, media_type: str = "application/json"):
        self._socket = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        if body is not None:
            head += f"Content-Type: {media_type}\r\nContent-Length: {len(body)}\r\n"
        self._request = f"{head}\r\n".encode() + (body or b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def __call__(self) -> bytes:
        self._socket.sendall(self._request)
        head, _, start = self._socket.recv(2**16).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head + start
        body, length = bytearray(start), int(re.search(rb"(?i)content-length: (\d+)", head)[1])
        while len(body) < length:
            body += self._socket.recv(2**20)
        return bytes(body)


def latencies(calls: list[Call], seconds: float, pause: float = 0) -> np.ndarray:
    """Milliseconds, with a column for each call. They take turns, so that all meet the same conditions."""
    taken, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        for call in calls:
            if pause:
                time.sleep(pause)
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return 1000 * np.reshape(taken, (-1, len(calls)))
