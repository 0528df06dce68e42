"""What all sessions of a replica share: threads, the store, and budgets."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter
from typing import TypeVar, TypeVarTuple

from flocktrack.frame import Picture
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.images import Decoder
from flocktrack_service.metrics import Metrics
from flocktrack_service.protocol import FrameHeader, Raw
from flocktrack_service.saver import Saver
from flocktrack_service.session import Outcome, Session
from flocktrack_service.settings import MB, Settings
from flocktrack_service.stores import open_store
from flocktrack_service.stores.base import TIMEOUT, unavailable

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_STORE_THREADS = 8


class Budget:
    """How much of one limit is in use. Only the event loop touches it."""

    def __init__(self, setting: str, limit: float, unit: int = 1) -> None:
        self.used = 0
        self._limit = limit * unit
        self._detail = f"the server is at its limit of {limit:g} ({setting}); try again shortly"

    def fits(self, amount: int) -> bool:
        return self.used + amount <= self._limit

    def check(self, amount: int) -> None:
        if not self.fits(amount):
            raise ServiceError(ErrorCode.OVERLOADED, self._detail)

    @contextmanager
    def holding(self, amount: int = 1) -> Iterator[None]:
        self.check(amount)
        self.used += amount
        try:
            yield
        finally:
            self.used -= amount


class Resources:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = open_store(settings.store, int(settings.max_store_mb * MB))
        self.states = Budget("max_state_mb", settings.max_state_mb, MB)
        self.buffers = Budget("max_buffer_mb", settings.max_buffer_mb, MB)
        self.streams = Budget("max_streams", settings.max_streams)
        self.requests = Budget("max_requests", settings.max_requests)
        # More threads than cores, so that heavy sessions share the cores and block no one.
        self.workers = ThreadPoolExecutor(2 * settings.threads + 2, "track")
        # One fewer than the cores, since a stream's worker decodes too when its frames are not ready.
        self.decoders = ThreadPoolExecutor(max(1, settings.threads - 1), "decode")
        self._store_threads = ThreadPoolExecutor(_STORE_THREADS, "store")
        self.save = Saver(lambda records: self.ask_store(self.store.save, records)).save
        self._secret: bytes | None = None
        self.metrics = Metrics()
        self.metrics.streams.set_function(lambda: self.streams.used)
        self.metrics.state_bytes.set_function(lambda: self.states.used)
        self.metrics.buffer_bytes.set_function(lambda: self.buffers.used)

    def compute(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> "asyncio.Future[T]":
        """Run decoding, tracking or other heavy work off the event loop."""
        return asyncio.get_running_loop().run_in_executor(self.workers, work, *arguments)

    async def ask_store(self, call: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Run one of the store's methods on its own threads, so that a slow store holds up no tracking."""
        start = perf_counter()
        try:
            try:
                async with asyncio.timeout(2 * TIMEOUT):
                    return await asyncio.wrap_future(self._store_threads.submit(call, *arguments))
            except TimeoutError:
                raise unavailable("it did not answer in time") from None
        except ServiceError as error:
            self.metrics.store_errors.labels(error.code.value).inc()
            raise
        finally:
            self.metrics.store.labels(call.__name__).observe(perf_counter() - start)

    async def secret(self) -> bytes:
        self._secret = self._secret or await self.ask_store(self.store.secret)
        return self._secret

    def decode(self, decoder: Decoder, data: bytes, raw: Raw | None = None) -> Picture:
        """Decode, measured."""
        start = perf_counter()
        picture = decoder(data, raw)
        self.metrics.decode.observe(perf_counter() - start)
        return picture

    def track(self, session: Session, header: FrameHeader, picture: Callable[[], Picture]) -> Outcome:
        """`session.track`, measured from when the picture is there."""
        start = perf_counter()

        def awaited() -> Picture:
            nonlocal start
            try:
                return picture()
            finally:
                start = perf_counter()

        outcome = session.track(header, awaited)
        self.metrics.track.observe(perf_counter() - start)
        self.metrics.count(outcome.reply)
        return outcome

    def close(self) -> None:
        for pool in (self.workers, self.decoders, self._store_threads):
            pool.shutdown(cancel_futures=True)
        self.store.close()
