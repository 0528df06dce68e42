"""One session in this replica's memory: who may write to it, and when it is saved."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable
from typing import Protocol

from flocktrack_service.errors import ErrorCode, ServiceError, internal_error, number_needed, unknown_session
from flocktrack_service.protocol import SessionInfo
from flocktrack_service.resources import Resources
from flocktrack_service.session import Session
from flocktrack_service.state import Summary
from flocktrack_service.stores import Record

log = logging.getLogger("flocktrack")


class Stream(Protocol):
    live: bool

    def end(self, error: ServiceError) -> None: ...


class Custody:
    """Hold `lock` to touch `session`. Once `dropped` is set, the store's copy is the only one that counts."""

    def __init__(
        self,
        session: Session,
        id: str,
        owner: str,
        epoch: int,
        ttl: float | None,
        lock: asyncio.Lock,
        resources: Resources,
        on_drop: Callable[["Custody"], None],
    ) -> None:
        self.session, self.id, self.owner, self.epoch, self.ttl = session, id, owner, epoch, ttl
        self.lock = lock
        self.stream: Stream | None = None
        self.dropped: ServiceError | None = None
        self.expires: float | None = None
        self.in_doubt = False
        """It was loaded from a save that was behind, and no caller has yet shown that it knows."""
        self._ahead = False
        self._loaded_at, self._changed_at = time.monotonic(), -math.inf
        self._resources = resources
        self._on_drop = on_drop
        self._revision = self._changes = self._saved_changes = self._nbytes = 0
        self._keeper: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._weigh()
        self._keeper = asyncio.create_task(self._keep())

    @property
    def unsaved(self) -> bool:
        return self._changes != self._saved_changes

    @property
    def idle(self) -> bool:
        """Whether it could leave memory with nothing lost and no one disturbed."""
        return not (self.unsaved or self._ahead or self.stream or self.lock.locked())

    @property
    def busy(self) -> bool:
        """Whether frames come faster than saves."""
        return time.monotonic() - self._changed_at < self._resources.settings.save_interval

    @property
    def expires_soon(self) -> bool:
        """Whether the stored record could expire while it is in use, unless it is saved now."""
        if self.ttl is None or self.expires is None:
            return False
        return self.expires - time.time() < max(self.ttl / 2, 3 * self._resources.settings.save_interval)

    def changed(self) -> None:
        self._changes += 1
        self._changed_at = time.monotonic()

    def expect(self, frame: int | None) -> None:
        """Refuse a caller that has lost count, or that might have without knowing it."""
        if frame is None and self.in_doubt:
            raise number_needed(self.session.state.next_frame)
        self.session.state.expect(frame)
        if self.in_doubt:  # The store still says that it is behind, until `rest`.
            self.in_doubt, self._ahead = False, True

    async def run_ahead(self) -> None:
        """Before answering frames that are saved only later, warn whoever loads it next. Hold the lock."""
        if not self._ahead:
            self._ahead = True
            await self.save()

    def rest(self) -> None:
        """Let the next save take that warning back, unless a stream is open. Only between calls."""
        if self._ahead and not self.stream:
            self._ahead = False
            self._changes += 1

    def info(self, saved: bool = False) -> SessionInfo:
        session = self.session
        return SessionInfo(
            id=self.id,
            tracker=session.group.name,
            options=session.group.options,
            next_frame=session.state.next_frame,
            saved_frame=session.state.last_frame if saved else session.saved_frame,
            ttl=self.ttl,
            objects=list(session.state.objects.values()),
        )

    async def record(self) -> Record:
        """The next revision. Hold the lock."""
        self._revision += 1
        return await self._resources.compute(self._record)

    def _record(self) -> Record:
        with self._resources.metrics.snapshot.time():
            behind = self._ahead or self.in_doubt
            summary = Summary(**dict(self.info(saved=True)), behind=behind).model_dump_json()
            state = self.session.dump()
        expires = None if self.ttl is None else time.time() + self.ttl
        return Record(self.id, self.owner, self.epoch, self._revision, expires, summary, state)

    async def save(self) -> None:
        """Store the session before acknowledging something, or else drop it. Hold the lock."""
        try:
            await self._write(await self.record(), self._changes, self.session.state.last_frame)
        except ServiceError as error:
            self._give_up(error)
            raise
        self._weigh()

    def drop(self, reason: ServiceError) -> None:
        """Forget the session, and end its stream with `reason`."""
        if self.dropped:
            return
        self.dropped = reason
        self._resources.states.used -= self._nbytes
        self._on_drop(self)
        if self.stream:
            self.stream.end(reason)
        if self._keeper:
            self._keeper.cancel()

    def unload(self) -> None:
        self.drop(moved())

    async def _write(self, record: Record, changes: int, last_frame: int | None) -> None:
        if not await self._resources.save(record):
            await self._check_epoch()
            raise moved()
        if changes >= self._saved_changes:  # A background save may finish after a later one.
            self._saved_changes, self.expires, self.session.saved_frame = changes, record.expires, last_frame

    async def _check_epoch(self) -> None:
        resources = self._resources
        head = await resources.ask_store(resources.store.head, self.id, self.owner)
        if head is None:
            raise unknown_session()
        if head.epoch != self.epoch:
            raise moved()

    def _weigh(self) -> None:
        if not self.dropped:
            nbytes = self.session.nbytes
            self._resources.states.used += nbytes - self._nbytes
            self._nbytes = nbytes

    def _give_up(self, error: ServiceError) -> None:
        log.warning("session dropped from memory", extra={"session": self.id[:8], "code": error.code})
        self.drop(error)

    async def _keep(self) -> None:
        settings = self._resources.settings
        while True:
            interval = min(settings.save_interval, (self.ttl or float("inf")) / 3)
            # With jitter, sessions that started together do not go on saving together.
            await asyncio.sleep(interval * random.uniform(0.8, 1.2))
            try:
                await self._tend()
            except ServiceError as error:
                store_failed = error.code in (ErrorCode.STORE_UNAVAILABLE, ErrorCode.STORE_FULL)
                # A live stream never replays, and a session with nothing unsaved has nothing to lose.
                if not (store_failed and self.stream and (self.stream.live or not self.unsaved)):
                    self._give_up(error)
            except Exception:
                log.exception("internal error")
                self.drop(internal_error())
            unused = time.monotonic() - max(self._loaded_at, self._changed_at)
            if self.idle and unused > settings.unload_after:
                self.unload()

    async def _tend(self) -> None:
        if not (self.busy or self.lock.locked()):
            self.rest()
        if self.unsaved or (self.stream and self.expires_soon):
            async with self.lock:
                pending = await self.record(), self._changes, self.session.state.last_frame
            await self._write(*pending)  # Outside the lock: the stream goes on meanwhile.
        elif self.stream:
            await self._check_epoch()


def moved() -> ServiceError:
    return ServiceError(ErrorCode.OWNERSHIP_MOVED, "the session is no longer on this replica; try again")
