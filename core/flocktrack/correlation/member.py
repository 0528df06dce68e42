"""The correlation filter as a `Member`."""

import math

import numpy as np

from flocktrack.box import Box
from flocktrack.correlation import colour, outline, size, steps
from flocktrack.correlation.tuning import TUNING
from flocktrack.frame import Frame
from flocktrack.imaging.compiler import Floats
from flocktrack.member import Arrays, Options, Sighting, logistic

CALIBRATION = (-3.7, 3.0, 6.0, 5.0, 1.9)
"""Log-odds of a good box from the cues: the peak, its lead over the best one elsewhere, the first filter's
score there, and the colours' likelihood."""
_NO_PULLS = np.zeros(4, np.float32)


class CorrelationFilter:
    def __init__(self, options: Options) -> None:
        self._memory = steps.empty_memory()

    def arrays(self) -> Arrays:
        return self._memory._asdict()

    def start(self, frame: Frame, box: Box) -> None:
        memory, pixels = self._memory, frame.pixels
        memory.first_aspect[0] = math.log(box.width / box.height)
        # The colours come first, because their likelihood is one of the filter's channels.
        area, _, bins, _, _ = steps.look(pixels, box.plain, memory)
        colour.learn_colours(memory.histograms, bins, steps.place_in(area, box.plain), 1.0)
        steps.learn(pixels, steps.look(pixels, box.plain, memory), box.plain, _NO_PULLS, True, memory)
        memory.first_filter[:] = memory.filter
        memory.first_rim[:] = outline.rim_of(size.close_up(pixels, box.plain), memory.histograms)

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        window = steps.look(frame.pixels, expected.plain, self._memory)
        rows, pulls = steps.read(frame.pixels, window, expected.plain, skipped, self._memory)
        self._searches(frame).append((expected, window, pulls))
        best, other = (
            Sighting(Box(*row[:4]), logistic(CALIBRATION, row[4:]), (*row[4:],)) for row in rows.tolist()
        )
        is_rival = other.cues[0] > TUNING.rival_share * best.cues[0]
        return Sighting(best.box, best.confidence, best.cues, (other,) if is_rival else ())

    def learn(self, frame: Frame, box: Box) -> None:
        searches = self._searches(frame)
        suitable = (window for around, window, _ in searches if _suits(around, window[0], box))
        window = next(suitable, None) or steps.look(frame.pixels, box.plain, self._memory)
        pulls = searches[0][2] if searches else _NO_PULLS
        # The frame would keep every object's windows, and push each other's out of the CPU's cache.
        searches.clear()
        steps.learn(frame.pixels, window, box.plain, pulls, False, self._memory)

    def _searches(self, frame: Frame) -> list[tuple[Box, steps.Window, Floats]]:
        return frame.shared(self, list)


def _suits(around: Box, area: steps.Rectangle, box: Box) -> bool:
    x, y, _, _ = steps.place_in(area, box.plain)
    resized = abs(box.width / around.width - 1) + abs(box.height / around.height - 1)
    return max(abs(x - 0.5), abs(y - 0.5), resized) < TUNING.reuse_within
