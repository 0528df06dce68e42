"""Finds sessions: in memory if this replica still owns them, otherwise in the store."""

import asyncio
import contextlib
import hashlib
import hmac
import logging
import re
import secrets
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from weakref import WeakValueDictionary

from pydantic import ValidationError

from flocktrack import MAX_OBJECT_BYTES
from flocktrack.errors import InvalidSnapshot
from flocktrack_service.custody import Custody
from flocktrack_service.errors import (
    REFUSALS,
    ErrorCode,
    ServiceError,
    damaged_session,
    number_needed,
    unknown_session,
)
from flocktrack_service.media.images import Decoder
from flocktrack_service.protocol import CreatedSession, NewSession, Placement, SessionInfo, SessionPage
from flocktrack_service.resources import Resources
from flocktrack_service.session import Session
from flocktrack_service.state import Receipt, Summary, pack, unpack
from flocktrack_service.stores import Head

log = logging.getLogger("flocktrack")

_ID = re.compile("[0-9a-f]{32}")
_PREFIX_LENGTH = 16
_STATE_COPIES = 3
"""How many are in memory at once while a session is packed or unpacked."""
_LISTED_BYTES_PER_OBJECT = 2000


class Registry:
    def __init__(self, resources: Resources, selectors: Mapping[str, object]) -> None:
        self.resources = resources
        self.selectors = selectors
        self._settings, self._store, self._ask = resources.settings, resources.store, resources.ask_store
        self._loaded: dict[str, Custody] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        resources.metrics.loaded_sessions.set_function(lambda: len(self._loaded))

    async def create(self, request: NewSession, owner: str, idempotency_key: str | None) -> CreatedSession:
        if idempotency_key is None:
            return await self._create(request, owner, secrets.token_hex(_PREFIX_LENGTH // 2), None)
        # A key gives the same start of an id on every replica. The store's secret keeps it unguessable.
        label = f"session:{owner}:{idempotency_key}".encode()
        prefix = hmac.new(await self.resources.secret(), label, "sha256").hexdigest()[:_PREFIX_LENGTH]
        digest = await self.resources.compute(_digest, request)
        async with self._locks.setdefault(prefix, asyncio.Lock()):
            earlier = await self._created_earlier(prefix, owner, digest)
            return earlier or await self._create(request, owner, prefix, digest)

    @contextlib.asynccontextmanager
    async def writing(self, id: str, owner: str, numbered: bool) -> AsyncIterator[Custody]:
        """Hold the session's lock, having taken it over if this replica did not own it.

        Taking over from a save that is behind undoes frames, so only a caller that counts them may.
        """
        async with self._lock(id):
            head, custody = await self._look_up(id, owner)
            if custody is None:
                summary = _summary(head.summary)
                if summary.behind and not numbered:
                    raise number_needed(summary.next_frame)
                async with self._room_for_state(head):
                    custody = await self._take_over(id, owner)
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
            return custody.info() if custody else _summary(head.summary)

    async def export(self, id: str, owner: str, frame: int | None) -> bytes:
        async with self._lock(id):
            head, custody = await self._look_up(id, owner)
            async with self._room_for_state(head):
                if custody:
                    data: bytes | None = await self.resources.compute(custody.session.dump)
                else:
                    data = await self._ask(self._store.read, id, owner)
                if data is None:
                    raise unknown_session()
                with _as_stored():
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
        nbytes = limit * self._settings.max_objects * _LISTED_BYTES_PER_OBJECT
        async with self.resources.workspace.holding(nbytes):
            heads = await self._ask(self._store.page, owner, after, limit + 1)
            return await self.resources.compute(_page, heads, limit)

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
                custody.rest()
                if custody.unsaved and not custody.dropped:
                    with contextlib.suppress(ServiceError):
                        await custody.save()
                custody.unload()

        await asyncio.gather(*map(put_away, list(self._loaded.values())))

    def _lock(self, id: str) -> asyncio.Lock:
        if not _ID.fullmatch(id):
            raise unknown_session()
        return self._locks.setdefault(id, asyncio.Lock())

    async def _create(
        self, request: NewSession, owner: str, prefix: str, digest: str | None
    ) -> CreatedSession:
        # The rest is random, so that no id comes back after a deletion, and with it the old tokens.
        id = prefix + secrets.token_hex(_PREFIX_LENGTH // 2)
        resources = self.resources
        if request.snapshot is None:
            room = resources.room_for_pictures(
                Decoder(self._settings.max_pixels), request.objects, request.image
            )
        else:
            room = resources.workspace.holding(_STATE_COPIES * len(request.snapshot))
        async with room:
            session, result = await resources.compute(Session.create, request, self._settings, self.selectors)
        self._make_room(session.nbytes)
        custody = self._custody(session, id, owner, 1, request.ttl or self._settings.ttl)
        created = CreatedSession(**dict(custody.info(saved=True)), result=result)
        if digest:
            session.state.receipt = Receipt(request_digest=digest, response=created)
        async with custody.lock:
            record = await custody.record()
            if not await self._ask(self._store.create, record, self._settings.max_sessions, prefix):
                raise ServiceError(ErrorCode.OWNERSHIP_MOVED, "another replica is creating it; try again")
            session.saved_frame = session.state.last_frame
            self._admit(custody, record.expires)
        log.info("session created", extra={"session": id[:8], "owner": owner, "tracker": created.tracker})
        return created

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
        with _as_stored():
            session = await self.resources.compute(Session.restore, record.state, self._settings)
        self._make_room(session.nbytes)
        summary = _summary(record.summary)
        custody = self._custody(session, id, owner, record.epoch, summary.ttl)
        custody.in_doubt = summary.behind
        return self._admit(custody, record.expires)

    async def _created_earlier(self, prefix: str, owner: str, digest: str) -> CreatedSession | None:
        heads = await self._ask(self._store.page, owner, prefix, 1)
        if not heads or not heads[0].id.startswith(prefix):
            return None
        async with self._room_for_state(heads[0]):
            data = await self._ask(self._store.read, heads[0].id, owner)
            if data is None:
                return None
            with _as_stored():
                state, _ = await self.resources.compute(unpack, data)
        if state.receipt is None or state.receipt.request_digest != digest:
            raise ServiceError(ErrorCode.IDEMPOTENCY_MISMATCH, "this Idempotency-Key came with another body")
        return state.receipt.response

    def _room_for_state(self, head: Head) -> contextlib.AbstractAsyncContextManager[None]:
        """Wait for the memory to pack or unpack a stored session."""
        summary = _readable(head.summary)
        objects = len(summary.objects) if summary else self._settings.max_objects
        return self.resources.workspace.holding(_STATE_COPIES * MAX_OBJECT_BYTES * objects)

    def _custody(self, session: Session, id: str, owner: str, epoch: int, ttl: float | None) -> Custody:
        return Custody(session, id, owner, epoch, ttl, self._lock(id), self.resources, self._forget)

    def _admit(self, custody: Custody, expires: float | None) -> Custody:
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


def _readable(summary: str) -> Summary | None:
    try:
        return Summary.model_validate_json(summary)
    except ValidationError:
        return None


def _summary(text: str) -> Summary:
    if summary := _readable(text):
        return summary
    raise damaged_session("its summary cannot be read, though its snapshot may still be exported")


def _page(heads: Sequence[Head], limit: int) -> SessionPage:
    summaries = {head.id: _readable(head.summary) for head in heads[:limit]}
    return SessionPage(
        sessions=[summary for summary in summaries.values() if summary],
        damaged=[id for id, summary in summaries.items() if not summary],
        next=heads[limit - 1].id if len(heads) > limit else None,
    )


@contextlib.contextmanager
def _as_stored() -> Iterator[None]:
    """A state from the store that does not unpack is no fault of the request."""
    try:
        yield
    except InvalidSnapshot as error:
        raise damaged_session(error) from None


def _digest(request: NewSession) -> str:
    # A snapshot is hashed as it is, since writing its base64 again would take ten times as long.
    digest = hashlib.sha256(request.model_dump_json(exclude={"snapshot"}).encode())
    digest.update(request.snapshot or b"")
    return digest.hexdigest()


def _exported(data: bytes, frame: int | None) -> bytes:
    state, group = unpack(data)
    state.expect(frame)
    return pack(state.exported(), group)
