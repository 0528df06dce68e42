"""What reading a video has shown, kept so that later work need not read all of it again."""

import json
import math
import zlib
from array import array
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path

import av

from flocktrack.fingerprint import fingerprint
from flocktrack_service.errors import CutShort, InvalidInput
from flocktrack_service.media import footage as reader
from flocktrack_service.media.footage import Footage, Incident, Shots, Video
from flocktrack_service.media.footage.playback import Place
from flocktrack_service.videos.cache import write_at

ENDLESS = 2**62
"""Stands for the end of a video whose length is not known yet."""
READER = fingerprint([Path(__file__), *Path(reader.__file__).parent.glob("*.py")]) + av.__version__
"""Another reader may number the frames differently."""

_UNREAD, _PRESENT, _MISSING = range(3)


class Timeline:
    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{READER}.timeline"
        self.frames: int | None = None
        """How many there are, once the end has been met."""
        self.size: tuple[int, int] | None = None
        self.incidents: list[Incident] = []
        self.cut: str | None = None
        """How the footage breaks off, if it does."""
        self._states, self._times = bytearray(), array("d")
        self._places: list[Place] = []

    @classmethod
    def load(cls, folder: Path) -> "Timeline":
        """An empty one, if none is stored whole."""
        timeline = cls(folder)
        with suppress(FileNotFoundError, zlib.error):
            header, _, body = zlib.decompress(timeline.path.read_bytes()).partition(b"\n")
            timeline.frames, size, timeline.cut, incidents, places, count = json.loads(header)
            timeline.size = size and tuple(size)
            timeline.incidents = [Incident(*incident) for incident in incidents]
            timeline._places = [Place(frame, ticks, stamp, tuple(id)) for frame, ticks, stamp, id in places]
            timeline._states, timeline._times = bytearray(body[:count]), array("d", body[count:])
        return timeline

    @property
    def end(self) -> int:
        return ENDLESS if self.frames is None else self.frames

    def has(self, frame: int) -> bool:
        return 0 <= frame < len(self._states) and self._states[frame] == _PRESENT

    def lacks(self, frame: int) -> bool:
        """Whether that frame is known to be damaged beyond reading."""
        return frame < len(self._states) and self._states[frame] == _MISSING

    def time_s(self, frame: int) -> float | None:
        return None if math.isnan(time := self._times[frame]) else time

    def read_until(self, start: int) -> int:
        """The first frame from `start` on that has not been read."""
        found = self._states.find(_UNREAD, start)
        return found if found >= 0 else max(start, len(self._states))

    def require(self, frame: int, name: str) -> None:
        """Raise if the footage ends before that frame."""
        if frame >= self.end:
            raise CutShort(self.cut) if self.cut else InvalidInput(f"{name} ends before frame {frame}")

    def guide(self, footage: Footage) -> None:
        """Share with a video the places that it can seek to."""
        if isinstance(footage, Video):
            footage.places = self._places = max(self._places, footage.places, key=len)

    def read(self, footage: Footage, start: int, stop: int) -> Shots:
        """These frames of the footage, up to any cut. What is new about them is stored."""
        known, met, due = self.read_until(start), len(footage.incidents), start
        is_new = known < min(stop, self.end)
        try:
            with closing(footage.read_ahead(start, None if stop >= ENDLESS else stop)) as shots:
                for shot in shots:
                    self.size = shot.pixels.shape[1], shot.pixels.shape[0]
                    self.note(due, shot.frame, shot.time_s)
                    due = shot.frame + 1
                    yield shot
            reached = max([due, *(incident.last + 1 for incident in footage.incidents[met:])])
            self._mark(due, reached, _MISSING)
            self.frames = reached if reached < stop else self.frames
        except CutShort as error:
            self.frames, self.cut = due, str(error)
        finally:
            new = [incident for incident in footage.incidents[met:] if incident.last >= known]
            del footage.incidents[met:]
            self.incidents = _joined([*self.incidents, *new])
            if is_new:
                self._save()

    def note(self, due: int, frame: int, time_s: float | None) -> None:
        """A frame that came when `due` was the next."""
        self._mark(due, frame, _MISSING)
        self._mark(frame, frame + 1, _PRESENT)
        self._times[frame] = math.nan if time_s is None else time_s

    def _mark(self, start: int, stop: int, state: int) -> None:
        if start < stop:
            more = max(0, stop - len(self._states))
            self._states.extend(bytes(more))
            self._times.frombytes(bytes(more * self._times.itemsize))
            self._states[start:stop] = bytes([state]) * (stop - start)

    def _save(self) -> None:
        header = json.dumps(
            [self.frames, self.size, self.cut, self.incidents, self._places, len(self._states)]
        )
        # zlib's checksum shows a torn file, and what is left of a longer one is ignored.
        write_at(
            self.path, 0, zlib.compress(header.encode() + b"\n" + self._states + self._times.tobytes(), 1)
        )


def _joined(incidents: Iterable[Incident]) -> list[Incident]:
    """In order, with those of one kind that touch as one."""
    joined: list[Incident] = []
    for incident in sorted(incidents, key=lambda incident: (incident.what, incident.first)):
        if joined and joined[-1].what == incident.what and incident.first <= joined[-1].last + 1:
            joined[-1] = joined[-1]._replace(last=max(joined[-1].last, incident.last))
        else:
            joined.append(incident)
    return sorted(joined)


def survey(footage: Footage, folder: Path) -> Generator[int, None, None]:
    """Read all of the footage, giving each frame's number, and store its timeline."""
    timeline = Timeline(folder)
    timeline.guide(footage)
    with closing(timeline.read(footage, 0, ENDLESS)) as shots:
        yield from (shot.frame for shot in shots)
    if timeline.cut:
        raise CutShort(timeline.cut)
