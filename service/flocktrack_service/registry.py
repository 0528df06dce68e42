"""Finds sessions: in memory if this replica still owns them, otherwise in the store."""

import asyncio
import contextlib
import hashlib
import hmac
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from weakref import WeakValueDictionary

from flocktrack import MAX_OBJECT_BYTES
from flocktrack_service.custody import Custody
from flocktrack_service.errors import REFUSALS, ErrorCode, ServiceError, unknown_session
from flocktrack_service.protocol import CreatedSession, NewSession, Placement, SessionInfo, SessionPage
from flocktrack_service.resources import Resources
from flocktrack_service.session import Session
from flocktrack_service.state import Receipt, pack, unpack
from flocktrack_service.stores import Head

log = logging.getLogger("flocktrack")

_ID = re.compile("[0-9a-f]{32}")


class Registry:
    def __init__(self, resources: Resources, selectors: Mapping[str, object]) -> None:
        self.resources = resources
        self.selectors = selectors
        self._settings, self._store, self._ask = resources.settings, resources.store, resources.ask_store
        self._loaded: dict[str, Custody] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        resources.metrics.loaded_sessions.set_function(lambda: len(self._loaded))

    async def create(self, request: NewSession, owner: str, idempotency_key: str | None) -> CreatedSession:
        id, digest = secrets.token_hex(16), None
        if idempotency_key is not None:
            # The same key gives the same id on every replica, and the store's secret keeps it unguessable.
            label = f"session:{owner}:{idempotency_key}".encode()
            id = hmac.new(await self.resources.secret(), label, "sha256").hexdigest()[:32]
            digest = await self.resources.compute(_digest, request)
        async with self._lock(id):
            if digest and (earlier := await self._created_earlier(id, owner, digest)):
                return earlier
            session, result = await self.resources.compute(
                Session.create, request, self._settings, self.selectors
            )
            self._make_room(session.nbytes)
            # An id can come back after a deletion, so its epochs start above any that it had before.
            custody = self._custody(
                session, id, owner, time.time_ns() // 1000, request.ttl or self._settings.ttl
            )
            created = CreatedSession(**dict(custody.info(saved=True)), result=result)
            if digest:
                session.state.receipt = Receipt(request_digest=digest, response=created)
            record = await custody.record()
            if not await self._ask(self._store.create, record, self._settings.max_sessions):
                raise ServiceError(ErrorCode.OWNERSHIP_MOVED, "another replica is creating it; try again")
            session.saved_frame = session.state.last_frame
            self._admit(custody, record.expires)
        log.info("session created", extra={"session": id[:8], "owner": owner, "tracker": created.tracker})
        return created

    @contextlib.asynccontextmanager
    async def writing(self, id: str, owner: str) -> AsyncIterator[Custody]:
        """Hold the session's lock, having taken it over if this replica did not own it."""
        async with self._lock(id):
            _, current = await self._look_up(id, owner)
            custody = current or await self._take_over(id, owner)
            if custody.expires_soon:
                await custody.save()
            try:
                yield custody
            except REFUSALS:
                raise
            except BaseException:
                custody.unload()  # It may be half changed.
                raise

    async def inspect(self, id: str, owner: str) -> SessionInfo:
        async with self._lock(id):
            head, custody = await self._look_up(id, owner)
            return custody.info() if custody else SessionInfo.model_validate_json(head.summary)

    async def export(self, id: str, owner: str, frame: int | None) -> bytes:
        async with self._lock(id):
            _, custody = await self._look_up(id, owner)
            if custody:
                data: bytes | None = await self.resources.compute(custody.session.dump)
            else:
                data = await self._ask(self._store.read, id, owner)
        if data is None:
            raise unknown_session()
        return await self.resources.compute(_exported, data, frame)

    async def delete(self, id: str, owner: str) -> None:
        async with self._lock(id):
            if not await self._ask(self._store.delete, id, owner):
                raise unknown_session()
            if custody := self._loaded.get(id):
                custody.drop(unknown_session())
        log.info("session deleted", extra={"session": id[:8], "owner": owner})

    async def page(self, owner: str, after: str, limit: int) -> SessionPage:
        """Sessions as they were last saved."""
        heads = await self._ask(self._store.page, owner, after, limit + 1)
        sessions = [SessionInfo.model_validate_json(head.summary) for head in heads[:limit]]
        return SessionPage(sessions=sessions, next=sessions[-1].id if len(heads) > limit else None)

    def make_room_for(self, custody: Custody, put: Sequence[Placement]) -> None:
        """Refuse new objects that might not fit in memory. Corrections always fit."""
        new = sum(placement.id not in custody.session.state.objects for placement in put)
        if 0 < new <= self._settings.max_objects:
            self._make_room(new * MAX_OBJECT_BYTES)

    async def sweep(self) -> None:
        """Delete expired sessions. Raises if the store is unavailable."""
        self.resources.metrics.stored_sessions.set(await self._ask(self._store.sweep))

    async def close(self) -> None:
        """Save every session."""

        async def put_away(custody: Custody) -> None:
            async with custody.lock:
                if custody.unsaved and not custody.dropped:
                    with contextlib.suppress(ServiceError):
                        await custody.save()
                custody.unload()

        await asyncio.gather(*map(put_away, list(self._loaded.values())))

    def _lock(self, id: str) -> asyncio.Lock:
        if not _ID.fullmatch(id):
            raise unknown_session()
        return self._locks.setdefault(id, asyncio.Lock())

    async def _look_up(self, id: str, owner: str) -> tuple[Head, Custody | None]:
        """The stored record's head, and the session in memory unless another replica has had it since."""
        head = await self._ask(self._store.head, id, owner)
        custody = self._loaded.get(id)
        if head is None:
            if custody and custody.owner == owner:
                custody.drop(unknown_session())
            raise unknown_session()
        if custody and custody.epoch != head.epoch:
            custody.unload()
            return head, None
        return head, custody

    async def _take_over(self, id: str, owner: str) -> Custody:
        self._make_room(0)
        record = await self._ask(self._store.take, id, owner)
        if record is None:
            raise unknown_session()
        session = await self.resources.compute(Session.restore, record.state, self._settings)
        self._make_room(session.nbytes)
        ttl = SessionInfo.model_validate_json(record.summary).ttl
        return self._admit(self._custody(session, id, owner, record.epoch, ttl), record.expires)

    async def _created_earlier(self, id: str, owner: str, digest: str) -> CreatedSession | None:
        data = await self._ask(self._store.read, id, owner)
        if data is None:
            return None
        state, _ = await self.resources.compute(unpack, data)
        if state.receipt is None or state.receipt.request_digest != digest:
            raise ServiceError(ErrorCode.IDEMPOTENCY_MISMATCH, "this Idempotency-Key came with another body")
        return state.receipt.response

    def _custody(self, session: Session, id: str, owner: str, epoch: int, ttl: float | None) -> Custody:
        return Custody(session, id, owner, epoch, ttl, self._lock(id), self.resources, self._forget)

    def _admit(self, custody: Custody, expires: float | None) -> Custody:
        if stale := self._loaded.get(custody.id):
            stale.drop(unknown_session())
        self._loaded[custody.id] = custody
        custody.expires = expires
        custody.start()
        return custody

    def _forget(self, custody: Custody) -> None:
        del self._loaded[custody.id]

    def _make_room(self, nbytes: int) -> None:
        """Unload idle sessions, the longest loaded first, or refuse. Running ones are left alone."""
        states = self.resources.states
        while not states.fits(nbytes):
            idle = next((custody for custody in self._loaded.values() if custody.idle), None)
            if idle is None:
                break
            idle.unload()
        states.check(nbytes)


def _digest(request: NewSession) -> str:
    # A snapshot is hashed as it is, since writing its base64 again would take ten times as long.
    digest = hashlib.sha256(request.model_dump_json(exclude={"snapshot"}).encode())
    digest.update(request.snapshot or b"")
    return digest.hexdigest()


def _exported(data: bytes, frame: int | None) -> bytes:
    state, group = unpack(data)
    state.expect(frame)
    return pack(state.exported(), group)
