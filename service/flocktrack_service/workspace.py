"""Memory that is needed only while a job runs, such as a decoded picture. Jobs wait their turn for it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count


@dataclass(eq=False)
class _Job:
    number: int
    nbytes: int
    started: asyncio.Event = field(default_factory=asyncio.Event)


class Workspace:
    """A small job may pass a large one that waits, but never delays it. Only the event loop touches it."""

    def __init__(self, limit: int) -> None:
        self.used = 0
        self._limit = limit
        self._numbers = count()
        self._waiting: list[_Job] = []
        self._running: set[_Job] = set()

    @asynccontextmanager
    async def holding(self, nbytes: int) -> AsyncIterator[None]:
        """A job that needs more than the limit runs alone. Wait for no session's lock inside the block."""
        job = _Job(next(self._numbers), min(nbytes, self._limit))
        self._waiting.append(job)
        self._admit()
        try:
            await job.started.wait()
            yield
        finally:
            if job in self._running:
                self._running.remove(job)
                self.used -= job.nbytes
            else:
                self._waiting.remove(job)
            self._admit()

    def _admit(self) -> None:
        while self._waiting and self.used + self._waiting[0].nbytes <= self._limit:
            self._start(self._waiting[0])
        if not self._waiting:
            return
        first, *later = self._waiting
        promised = first.nbytes + sum(job.nbytes for job in self._running if job.number > first.number)
        for job in later:
            if max(self.used, promised) + job.nbytes <= self._limit:
                self._start(job)
                promised += job.nbytes

    def _start(self, job: _Job) -> None:
        self._waiting.remove(job)
        self._running.add(job)
        self.used += job.nbytes
        job.started.set()
