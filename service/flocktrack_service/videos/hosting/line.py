"""A worker's end of its connection to the server."""

import pickle
import signal
import socket
import threading
import time

from flocktrack_service.videos.hosting.wire import HEADER, Kind

_BEATS_PER_LIMIT = 4
_open: "Line | None" = None


class Line:
    """A process has one."""

    def __init__(self, connection: socket.socket, stall_seconds: float) -> None:
        global _open
        self._connection, self._requests = connection, connection.makefile("rb")
        self._stall_seconds, self._lock = stall_seconds, threading.Lock()
        self._kind, self._spent = Kind.DONE, time.process_time()
        self._next_beat = float("inf")
        _open = self
        connection.sendall(HEADER.pack(Kind.ALIVE, 0, 0))  # The imports are done.

    def receive(self) -> object:
        request = pickle.load(self._requests)
        if self._kind is not Kind.SLOW:
            self._wind()
        return request

    def reply(self, kind: Kind, output: bytes) -> None:
        with self._lock:
            signal.setitimer(signal.ITIMER_REAL, 0)
            before, self._spent = self._spent, time.process_time()
            self._kind, self._next_beat = kind, float("inf")
            self._connection.sendall(HEADER.pack(kind, self._spent - before, len(output)) + output)

    def beat(self) -> None:
        with self._lock:
            if time.monotonic() >= self._next_beat:
                self._wind()
                self._connection.sendall(HEADER.pack(Kind.ALIVE, 0, 0))

    def _wind(self) -> None:
        # The server ends a worker that hangs. The alarm ends one whose server has been killed.
        signal.setitimer(signal.ITIMER_REAL, 2 * self._stall_seconds)
        self._next_beat = time.monotonic() + self._stall_seconds / _BEATS_PER_LIMIT


def beat() -> None:
    """Say, from any thread, that a long step is getting on."""
    if _open:
        _open.beat()
