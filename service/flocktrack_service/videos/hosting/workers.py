"""Child processes for all work on videos, so that a crash or a hang ends one task and nothing else."""

import asyncio
import contextlib
import logging
import os
import pickle
import socket
import subprocess
import sys
import time
from collections.abc import AsyncGenerator
from enum import Enum, auto

from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.resources import Resources
from flocktrack_service.video_protocol import Failure
from flocktrack_service.videos.hosting.pacing import Pacer
from flocktrack_service.videos.hosting.wire import DROP, HEADER, NEXT, Kind, Task

log = logging.getLogger("flocktrack")

_PROGRAM = f"{__package__}.worker"
_SECRETS = ("FLOCKTRACK_API_KEYS", "FLOCKTRACK_STORE")
_NICENESS = 10
_SLOW_SECONDS = 900
"""For steps that read no video: imports, compiling kernels that cannot be cached, a long review."""
_DROP_SECONDS = 2
"""A worker that takes longer over a step that nobody wants is ended."""
_HANDOVER_SECONDS = 0.5
"""How long to wait for a worker that is dropping its task, rather than start another."""


class Lane(Enum):
    """A kind of work. Each has its own places, so that long tasks never hold up short ones."""

    VIEW = auto()
    EXPORT = auto()
    DECODE = auto()
    TRACK = auto()


class Worker:
    def __init__(self, stall_seconds: float) -> None:
        self.last_task: tuple[Lane, str] | None = None
        self.idle_since = time.monotonic()
        self._stall_seconds, self._kind, self._ended = stall_seconds, Kind.DONE, False
        self._is_loading = True
        self._reply: asyncio.Task[tuple[bytes, float]] | None = None
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._socket, theirs = socket.socketpair()
        with theirs:
            # In a group of its own, it does not hear the Ctrl-C that is meant for the server.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", _PROGRAM, str(stall_seconds)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={name: value for name, value in os.environ.items() if name.upper() not in _SECRETS},
                process_group=0,
            )
        os.setpriority(os.PRIO_PROCESS, self._process.pid, max(_NICENESS, os.nice(0)))

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def busy(self) -> bool:
        return self._kind in (Kind.MORE, Kind.SLOW)

    async def ask(self, request: object) -> tuple[bytes, float]:
        """Its output, and the CPU seconds spent. If the caller is cancelled, `drop` takes the reply."""
        self._reply = asyncio.create_task(self._exchange(request))
        return await asyncio.shield(self._reply)

    async def drop(self) -> None:
        """Leave it free for another task, or dead."""
        if self._reply:
            await asyncio.wait([self._reply], timeout=_DROP_SECONDS)
            if not (self._reply.done() or self._is_loading):  # A successor would have to load it all again.
                await self.end()
        with contextlib.suppress(ServiceError):
            if self._reply:
                await self._reply
            if self.busy:
                await self.ask(DROP)

    async def end(self) -> None:
        self._ended = True
        self._process.kill()
        await asyncio.to_thread(self._process.wait)
        (self._streams[1] if self._streams else self._socket).close()

    async def _exchange(self, request: object) -> tuple[bytes, float]:
        try:
            output, seconds = await self._converse(request)
        except (TimeoutError, EOFError, OSError) as cause:
            stalled = f"stood still for {self._stall_seconds:g} s (max_stall_seconds)"
            what = stalled if isinstance(cause, TimeoutError) else "crashed or ran out of memory"
            if not self._ended:
                log.warning("a video's worker %s", what)
                await self.end()
            detail = f"the process that was reading the video {what}"
            raise ServiceError(ErrorCode.VIDEO_FAILED, detail) from None
        if self._kind is Kind.REFUSED:
            failure = Failure.model_validate_json(output)
            raise ServiceError(failure.code, failure.detail)
        return output, seconds

    async def _converse(self, request: object) -> tuple[bytes, float]:
        self._streams = self._streams or await asyncio.open_connection(sock=self._socket)
        reader, writer = self._streams
        if writer.is_closing():
            raise EOFError
        writer.write(pickle.dumps(request))
        while True:
            async with asyncio.timeout(_SLOW_SECONDS if self._is_loading else self._stall_seconds):
                kind, seconds, length = HEADER.unpack(await reader.readexactly(HEADER.size))
                output = await reader.readexactly(length)
            self._is_loading = kind == Kind.SLOW
            if kind != Kind.ALIVE:
                self._kind = Kind(kind)
                return output, seconds


class Workers:
    """They start on demand and end when idle. Only the event loop touches this."""

    def __init__(self, resources: Resources) -> None:
        self._settings = settings = resources.settings
        self._pacer = Pacer(settings.threads, lambda: resources.streams.used > 0)
        self._places = {lane: asyncio.Semaphore(settings.max_video_workers) for lane in Lane}
        self._all: set[Worker] = set()
        self._idle: list[Worker] = []
        self._dropping: set[asyncio.Task[None]] = set()
        resources.metrics.video_workers.set_function(lambda: len(self._all))

    async def stream(
        self, lane: Lane, id: str, task: Task, *arguments: object
    ) -> AsyncGenerator[bytes, None]:
        """The output of `task(*arguments)`, which works on the video `id`. Closing this stops it."""
        await self._places[lane].acquire()
        worker = None
        try:
            worker = await self._take((lane, id))
            output, seconds = await worker.ask((task, arguments))
            while worker.busy:
                if output:
                    yield output
                await asyncio.sleep(0 if lane is Lane.VIEW else self._pacer.pause(seconds))
                output, seconds = await worker.ask(NEXT)
            if output:
                yield output
        finally:
            dropping = asyncio.create_task(self._give_back(worker, lane))
            self._dropping.add(dropping)
            dropping.add_done_callback(self._dropping.discard)

    async def run(self, lane: Lane, id: str, task: Task, *arguments: object) -> bytes:
        return b"".join([output async for output in self.stream(lane, id, task, *arguments)])

    async def end_idle(self) -> None:
        stale = time.monotonic() - self._settings.unload_after
        while self._idle and self._idle[0].idle_since < stale:
            await self._end(self._idle.pop(0))

    async def close(self) -> None:
        await asyncio.gather(*map(self._end, list(self._all)))
        await asyncio.gather(*self._dropping)

    async def _take(self, task: tuple[Lane, str]) -> Worker:
        if self._dropping and not self._idle:
            await asyncio.wait(self._dropping, timeout=_HANDOVER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        while self._idle:
            # The one that last did the same has the video open, or the kernels loaded.
            worker = max(reversed(self._idle), key=lambda each: _likeness(each.last_task, task))
            self._idle.remove(worker)
            if worker.alive:
                break
            await self._end(worker)
        else:
            worker = Worker(self._settings.max_stall_seconds)
            self._all.add(worker)
        worker.last_task = task
        return worker

    async def _give_back(self, worker: Worker | None, lane: Lane) -> None:
        try:
            if worker:
                await worker.drop()
                if worker.alive:
                    worker.idle_since = time.monotonic()
                    self._idle.append(worker)
                else:
                    await self._end(worker)
        finally:
            self._places[lane].release()

    async def _end(self, worker: Worker) -> None:
        self._all.discard(worker)
        await worker.end()


def _likeness(last: tuple[Lane, str] | None, task: tuple[Lane, str]) -> int:
    return (last == task) + bool(last and last[0] is task[0])
