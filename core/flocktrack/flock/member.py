"""The flock as a `Member`."""

from flocktrack.box import Box
from flocktrack.flock.flight import FB, MP, NCC, NH, SSD, Flight, fly, search_widely
from flocktrack.flock.memory import begin, empty_memory, remember, settle
from flocktrack.flock.options import FlockOptions
from flocktrack.flock.tuning import TUNING
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Sighting

_FLAGS = {"ssd": SSD, "ncc": NCC, "fb": FB, "nh": NH, "mp": MP}


class Flock:
    """Its cues are the first four fields of `confidence.Evidence`."""

    def __init__(self, options: FlockOptions) -> None:
        self._cells = options.placement == "cell"
        self._predictors = sum({_FLAGS[name] for name in options.predictors})
        self._memory = empty_memory()

    def arrays(self) -> Arrays:
        return self._memory._asdict()

    def start(self, frame: Frame, box: Box) -> None:
        begin(frame.pixels, box.plain, self._memory)

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        flight = fly(frame.pixels, expected.plain, self._memory, self._predictors)
        if flight[1] < (TUNING.doubt_after_gap if skipped else TUNING.doubt):
            place, match = search_widely(frame.pixels, expected.plain, self._memory)
            if match > TUNING.wide_match and Box(*place).overlap(Box(*flight[0])) < 0.7:
                second = fly(frame.pixels, place, self._memory, self._predictors)
                flight = second if second[1] > flight[1] else flight
        self._flights(frame).append(flight)
        box, confidence, cues, _, _ = flight
        return Sighting(Box(*box), confidence, cues)

    def learn(self, frame: Frame, box: Box) -> None:
        # Beyond the picture there are only its edge's streaks, which must not become the template.
        x, y, width, height = plain = box.plain
        inside = x >= 0 and y >= 0 and x + width <= frame.width and y + height <= frame.height
        trust = 1.0 if inside else box.share_inside(frame.width, frame.height) ** 8
        if flights := self._flights(frame):
            settle(frame.pixels, plain, self._memory, trust, *flights[-1][3:], self._cells)
        else:
            remember(frame.pixels, plain, self._memory, trust)

    def _flights(self, frame: Frame) -> list[Flight]:
        """What `locate` found on this frame. It stays with the frame, as `locate` changes no memory."""
        return frame.shared(self, list)
