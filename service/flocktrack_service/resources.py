"""What all sessions of a replica share: threads, the store, and budgets."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from time import perf_counter
from typing import TypeVar, TypeVarTuple

from flocktrack.frame import Picture
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.media.images import MAX_BYTES_PER_PIXEL, Decoder
from flocktrack_service.metrics import Metrics
from flocktrack_service.protocol import FrameHeader, Placement, Raw
from flocktrack_service.saver import Saver
from flocktrack_service.session import Outcome, Session
from flocktrack_service.settings import MB, Settings
from flocktrack_service.stores import open_store
from flocktrack_service.stores.base import TIMEOUT, unavailable
from flocktrack_service.workspace import Workspace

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

    def holding(self, amount: int = 1) -> AbstractContextManager[None]:
        self.check(amount)
        return self.counting(amount)

    @contextmanager
    def counting(self, amount: int) -> Iterator[None]:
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
        self.workspace = Workspace(int(settings.max_work_mb * MB))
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
        self.metrics.work_bytes.set_function(lambda: self.workspace.used)

    def compute(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> "asyncio.Future[T]":
        """Run decoding, tracking or other heavy work off the event loop."""
        return asyncio.get_running_loop().run_in_executor(self.workers, work, *arguments)

    @asynccontextmanager
    async def room_for_pictures(
        self, decoder: Decoder, put: Sequence[Placement], frame: bytes | None = None, raw: Raw | None = None
    ) -> AsyncIterator[None]:
        """Wait for the memory to decode and track a frame and the pictures of its edits."""
        images: list[tuple[bytes, Raw | None]] = [] if frame is None else [(frame, raw)]
        images += {(placement.image, None) for placement in put if placement.image}
        if decoder.size:
            pixels = len(images) * math.prod(decoder.size)
        else:
            pixels = await self.compute(lambda: sum(decoder.pixels(*image) for image in images))
        async with self.workspace.holding(pixels * MAX_BYTES_PER_PIXEL):
            yield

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
