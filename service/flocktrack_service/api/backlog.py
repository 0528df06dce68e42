"""The frames of one stream that wait for their turn."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from flocktrack.frame import Picture
from flocktrack_service.errors import ServiceError
from flocktrack_service.protocol import FrameHeader
from flocktrack_service.resources import Budget


@dataclass(slots=True)
class Arrival:
    data: bytes
    header: FrameHeader
    nbytes: int
    fault: ServiceError | None = None
    """What was wrong with its header."""
    decoding: Future[Picture | None] | None = None
    """Gives None for a frame that has to be tried again in its turn."""
    dropped: int = 0
    """How many frames were dropped just before it."""
    dropped_skipped: int = 0
    """The sum of their `skipped`."""

    @property
    def plain(self) -> bool:
        """Without edits. A header that could not be read may have carried one."""
        return not (self.fault or self.header.has_edits)


class Backlog:
    def __init__(self, capacity: int, buffers: Budget) -> None:
        self._waiting: deque[Arrival] = deque()
        self.capacity = capacity
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def full(self) -> bool:
        """When memory is short each stream is down to one waiting frame, but none is refused."""
        return len(self._waiting) >= (self.capacity if self._buffers.fits(0) else 1)

    def add(self, arrival: Arrival) -> None:
        self._waiting.append(arrival)
        self._buffers.used += arrival.nbytes

    def take(self) -> Arrival:
        arrival = self._waiting.popleft()
        self._buffers.used -= arrival.nbytes
        return arrival

    @contextmanager
    def batch(self, most: int) -> Iterator[list[Arrival]]:
        """Take the next frames, which count against the budget until the block ends. Edits go alone."""
        arrivals = [self._waiting.popleft()]
        while len(arrivals) < most and self._waiting and arrivals[0].plain and self._waiting[0].plain:
            arrivals.append(self._waiting.popleft())
        try:
            yield arrivals
        finally:
            self._buffers.used -= sum(arrival.nbytes for arrival in arrivals)

    def drop_stale(self) -> None:
        """Keep the newest frame, and those that carry edits."""
        for _ in range(len(self._waiting) - 1):
            arrival = self.take()
            if arrival.plain:
                successor = self._waiting[0]
                successor.dropped += arrival.dropped + 1
                successor.dropped_skipped += arrival.dropped_skipped + arrival.header.skipped
            else:
                self.add(arrival)
        self._waiting.rotate(-1)

    def clear(self) -> None:
        while self._waiting:
            if decoding := self.take().decoding:
                decoding.cancel()
