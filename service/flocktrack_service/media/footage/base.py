"""What all footage has in common: numbered frames of one size, and a list of what went wrong."""

import copy
import itertools
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import cv2

from flocktrack.frame import Picture
from flocktrack.scenes import Scene
from flocktrack_service.errors import CutShort, InvalidInput

REWIND_BYTES = 256 << 20
"""How much decoded video is held at once to play it backwards."""

UNREADABLE = "damaged and left out"
CONCEALED = "damaged, and tracked as far as it decodes"
ENDS_EARLY = "the last that can be read, though the file states a greater length"


class Shot(NamedTuple):
    frame: int
    time_s: float | None
    """Seconds from the first frame. None where the footage has no clock."""
    pixels: Picture
    """BGR or grey, of 8 or 16 bits."""


class Incident(NamedTuple):
    """Something that was wrong with these frames of the footage."""

    first: int
    last: int
    what: str


Shots = Generator[Shot, None, None]
Events = Generator[Shot | Incident, None, None]


class Footage(ABC):
    """Iterating gives the pictures alone, and can be done again. Nothing is kept between frames."""

    rate = 30.0
    """Frames per second, for playing it back."""
    pixel_aspect = Fraction(1)
    """A pixel's width over its height, for playing it back. Known once a frame has been read."""
    expected: int | None = None
    """How many frames there seem to be. Containers get this wrong: it is for progress bars only."""
    live = False
    """A camera, whose frames cannot be read twice."""
    tolerant = False
    """Whether to go on past a frame that is missing or of another size. Labels would not fit such footage."""

    def __init__(self, name: str, files: tuple[Path, ...] = ()) -> None:
        self.name, self.files = name, files
        self.incidents: list[Incident] = []
        """What reading has met since the list was last cleared."""
        self._size: tuple[int, int] | None = None

    @abstractmethod
    def _events(self, start: int, stop: int | None) -> Events:
        """The frames as they are stored, and the incidents between them."""

    def read(self, start: int = 0, stop: int | None = None) -> Shots:
        """The frames from `start` up to but not including `stop`. A gap in their numbers is an incident."""
        return self._shots(self._events(start, stop), start)

    def read_ahead(self, start: int = 0, stop: int | None = None) -> Shots:
        """As `read`, but the next few frames are decoded on other threads while the caller works."""
        with closing(events := self._events(start, stop)):
            yield from self._shots(ahead(itertools.repeat(partial(next, events, None)), 1), start)

    def aside(self) -> Self:
        """The same footage for a second reader, with a list of incidents of its own."""
        other = copy.copy(self)
        other.incidents = []
        return other

    def __iter__(self) -> Iterator[Picture]:
        return (shot.pixels for shot in self.read())

    def shot(self, frame: int) -> Shot | None:
        """That frame, or the next if it is missing. None if the footage ends before it."""
        with closing(self.read(frame)) as shots:
            return next(shots, None)

    def goes_on_to(self, frame: int) -> bool:
        """Whether the footage has that frame, or had it before it was cut short."""
        try:
            return self.shot(frame) is not None
        except CutShort:
            return True

    @property
    def size(self) -> tuple[int, int]:
        """The first picture's width and height, to which all others are scaled."""
        if self._size is None:
            self.shot(0)
        if self._size is None:
            raise InvalidInput(f"{self.name} holds no frames that can be read")
        return self._size

    def rewind(self, start: int, stop: int) -> Shots:
        """The frames of `read(start, stop)`, last first."""
        # Each chunk is decoded from a keyframe of the codec, so even the first should be a full one.
        length = max(1, REWIND_BYTES // (3 * math.prod(self.size))) if stop > start else 0
        while stop > start:
            first = max(start, stop - length)
            chunk, stop = list(self.read(first, stop)), first
            while chunk:
                length = max(1, REWIND_BYTES // chunk[-1].pixels.nbytes)
                yield chunk.pop()

    def _shots(self, events: Events, start: int) -> Shots:
        last_size = self.size if start and not self.live else None
        with closing(events):
            for event in events:
                if isinstance(event, Incident):
                    self._note(event)
                    continue
                size = event.pixels.shape[1], event.pixels.shape[0]
                self._size = self._size or size
                if size != (last_size or self._size):
                    self._note(Incident(event.frame, event.frame, "the size changes to {}x{}".format(*size)))
                last_size = size
                if size != self._size:
                    # Averaging keeps a shrunken picture from aliasing.
                    method = cv2.INTER_AREA if size > self._size else cv2.INTER_LINEAR
                    event = event._replace(pixels=cv2.resize(event.pixels, self._size, interpolation=method))
                yield event
        if self._size is None:
            reasons = [incident.what for incident in self.incidents[:1]]
            raise InvalidInput(": ".join([f"{self.name} holds no frames that can be read", *reasons]))

    def _note(self, incident: Incident) -> None:
        if not self.tolerant and incident.what not in (CONCEALED, ENDS_EARLY):
            raise InvalidInput(f"{self.name}, frame {incident.first}: {incident.what}")
        if self.incidents and self.incidents[-1][1:] == (incident.first - 1, incident.what):
            incident = incident._replace(first=self.incidents.pop().first)
        self.incidents.append(incident)


class Generated(Footage):
    def __init__(self, name: str, scene: Scene) -> None:
        super().__init__(name)
        self.expected, self._scene, self._size = len(scene), scene, scene.size

    def _events(self, start: int, stop: int | None) -> Events:
        for index in range(len(self._scene))[start:stop]:
            yield Shot(index, index / self.rate, self._scene[index])


def ahead(fetches: Iterator[Callable[[], Shot | Incident | None]], threads: int) -> Events:
    """What they fetch, in order and up to the first None. An error is raised in its turn."""
    pool = ThreadPoolExecutor(threads)
    try:
        fetching = deque(map(pool.submit, itertools.islice(fetches, threads + 2)))
        while fetching and (event := fetching.popleft().result()):
            fetching.extend(map(pool.submit, itertools.islice(fetches, 1)))
            yield event
    finally:
        pool.shutdown(cancel_futures=True)


def cut_short(name: str, frames: int) -> CutShort:
    return CutShort(
        f"{name} is cut short " + (f"after frame {frames - 1}" if frames else "before its first frame")
    )
