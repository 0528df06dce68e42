"""USB, RTSP and HTTP cameras, read at their newest frame and reconnected when they drop."""

import atexit
import itertools
import re
import threading
import time
from collections import deque
from contextlib import closing
from pathlib import Path

import cv2

from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.base import Events, Footage, Incident, Shot, Shots
from flocktrack_service.media.footage.containers import Demuxer
from flocktrack_service.media.footage.decoding import Decoder
from flocktrack_service.media.footage.network import Address, describe
from flocktrack_service.media.footage.playback import Playback

RECONNECT_S = 30.0
"""How long a camera that has dropped is waited for."""
DISCONNECTED = "missed while the camera was disconnected"
DEVICE = re.compile(r"(?:/dev/video)?([0-9]{1,3})")
_RETRY_S = 0.25


class Camera(Footage):
    """Frames keep the camera's numbering, so a gap says how many were missed. Frame 0 is never missed."""

    live = tolerant = True

    def __init__(self, source: str, trust: Path | None = None) -> None:
        device = DEVICE.fullmatch(source)
        self._source = int(device[1]) if device else Address(source, trust)
        super().__init__(source if isinstance(self._source, int) else self._source.name)
        self._recording = False

    def read_ahead(self, start: int = 0, stop: int | None = None) -> Shots:
        # A camera has its own thread, and a frame that had waited in another would be stale.
        return self.read(start, stop)

    def _events(self, start: int, stop: int | None) -> Events:
        slot = _Slot()
        thread = threading.Thread(target=self._fill, args=(slot, start, stop), daemon=True)

        def finish() -> None:
            # A process crashes if it exits while a thread is still inside FFmpeg.
            slot.close()
            if thread is not threading.current_thread():
                thread.join()
            atexit.unregister(finish)

        thread.start()
        atexit.register(finish)
        try:
            while event := slot.take():
                yield event
        finally:
            finish()

    def _fill(self, slot: "_Slot", start: int, stop: int | None) -> None:
        first = True
        try:
            with closing(self._across_drops(slot.closed)) as events:
                for event in events:
                    frame = event[0]
                    if slot.closed.is_set() or (stop is not None and frame >= stop):
                        break
                    if frame >= start:
                        slot.put(event, keep=first or self._recording)
                        first &= isinstance(event, Incident)
                        if isinstance(event, Shot) and frame + 1 == stop:
                            break
            slot.close()
        except Exception as error:
            slot.close(error)

    def _across_drops(self, closed: threading.Event) -> Events:
        """Numbers and times go on through a drop, as if the camera had kept its rate."""
        last: Shot | None = None
        seen = time.monotonic()
        deadline = None
        while not closed.is_set():
            try:
                with closing(self._connection(closed)) as events:
                    offset: tuple[int, float] | None = None
                    for event in events:
                        if self._recording:
                            yield event
                        elif isinstance(event, Shot):
                            if not offset:
                                frame, seconds = self._resumption(last, time.monotonic() - seen)
                                offset = frame - event.frame, seconds - (event.time_s or 0)
                                if last:
                                    yield Incident(last.frame + 1, frame - 1, DISCONNECTED)
                            last = Shot(
                                event.frame + offset[0], (event.time_s or 0) + offset[1], event.pixels
                            )
                            seen, deadline = time.monotonic(), None
                            yield last
                        elif offset:
                            yield Incident(event.first + offset[0], event.last + offset[0], event.what)
                if self._recording:
                    return
                raise InvalidInput(f"the camera {self.name} sent no {'more ' * bool(last)}frames")
            except InvalidInput as error:
                if not last:
                    raise
                if deadline is None:
                    deadline, cause = time.monotonic() + RECONNECT_S, error
                elif time.monotonic() > deadline:
                    absence = f"it did not come back within {RECONNECT_S:g} s of frame {last.frame}"
                    raise InvalidInput(f"{cause}\n{absence}: {error}") from None
            closed.wait(_RETRY_S)

    def _resumption(self, last: Shot | None, absence_s: float) -> tuple[int, float]:
        """The number and time of a connection's first frame."""
        if not last:
            return 0, 0.0
        elapsed_s = last.time_s or 0
        # The first frames come in a burst, which says nothing of the rate.
        rate = last.frame / elapsed_s if elapsed_s > 1 else self.rate
        return last.frame + max(2, round(absence_s * rate)), elapsed_s + absence_s

    def _connection(self, closed: threading.Event) -> Events:
        source = self._source
        return self._device(source) if isinstance(source, int) else self._stream(source, closed)

    def _device(self, number: int) -> Events:
        capture = cv2.VideoCapture(number)
        try:
            if not capture.isOpened():
                raise InvalidInput(f"cannot open the camera {self.name}")
            for frame in itertools.count():
                grabbed, pixels = capture.read()
                if not grabbed:
                    return
                yield Shot(frame, time.monotonic(), pixels)
        finally:
            capture.release()

    def _stream(self, address: Address, closed: threading.Event) -> Events:
        with address.open() as container:
            # What has a length is a file on a server: it can wait, so none of it is skipped.
            self._recording = bool(container.duration or container.size)
            decoder = Decoder(Demuxer(container, closed=closed))
            playback = Playback(decoder)
            if self._recording:
                self.rate = float(decoder.rate or self.rate)
            for event in playback.events(playback.places(), 0, None):
                self.pixel_aspect = playback.pixel_aspect
                if isinstance(event, Shot) and not (self._recording or decoder.has_stamps):
                    event = event._replace(time_s=time.monotonic())
                yield event
            if self._recording:
                yield from playback.ending(self.name, None)
            elif decoder.failure:
                raise InvalidInput(f"cannot read the camera {self.name}: {describe(decoder.failure)}")


class _Slot:
    """Holds the newest frame that has not been taken, and every incident."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._kept: deque[Shot | Incident] = deque()
        self._newest: Shot | None = None
        self._error: Exception | None = None

    def put(self, event: Shot | Incident, keep: bool) -> None:
        """Later frames do not replace one to `keep`."""
        with self._changed:
            if keep:
                self._changed.wait_for(lambda: not self._kept or self.closed.is_set())
            if keep or isinstance(event, Incident):
                self._kept.append(event)
            else:
                self._newest = event
            self._changed.notify_all()

    def take(self) -> Shot | Incident | None:
        with self._changed:
            self._changed.wait_for(lambda: self._kept or self._newest or self.closed.is_set())
            self._changed.notify_all()
            if self._kept:
                return self._kept.popleft()
            if not self._newest and self._error:
                raise self._error
            shot, self._newest = self._newest, None
            return shot

    def close(self, error: Exception | None = None) -> None:
        with self._changed:
            self._error = error
            self.closed.set()
            self._changed.notify_all()
