"""Keeps work on videos to the CPU time that the server leaves over.

Workers have a low priority, but that does nothing within a container's CPU quota: once they have used it up,
the streams stop too.
"""

import time
from collections.abc import Callable

_SHARE_BESIDE_STREAMS = 0.75
_LONGEST_PAUSE_SECONDS = 1.0
"""So that videos still creep on while streams take everything."""


class Pacer:
    def __init__(
        self,
        cores: int,
        has_streams: Callable[[], bool],
        clock: Callable[[], float] = time.monotonic,
        server_cpu: Callable[[], float] = time.process_time,
    ) -> None:
        self._cores, self._has_streams = cores, has_streams
        self._clock, self._server_cpu = clock, server_cpu
        self._at, self._spent, self._debt = clock(), server_cpu(), 0.0

    def pause(self, worker_cpu: float) -> float:
        """How many seconds a worker should rest, having just used this many of CPU."""
        at, spent = self._clock(), self._server_cpu()
        cores = self._cores * (_SHARE_BESIDE_STREAMS if self._has_streams() else 1)
        debt = self._debt + worker_cpu + (spent - self._spent) - cores * (at - self._at)
        self._at, self._spent = at, spent
        self._debt = min(max(debt, 0.0), cores * _LONGEST_PAUSE_SECONDS)
        return self._debt / cores
