"""The silhouette as a `Member`. Filters and networks match a shape; this one is free to change its own."""

import math
from typing import NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Sighting
from flocktrack.silhouette import shape

COLOUR_RATES = 0.002, 0.15
"""The shares of a frame's colours that join the target's and its surroundings'. The first is small, or the
silhouette would spread to whatever touches it."""
FIT_RATE, AREA_RATE = 0.1, 0.04
AREA_SPREAD = 0.3
"""How much the logarithm of its area may change from the usual one before it is likely to be covered, or to
have spread."""
SAME_FROM = 0.88
"""From this overlap two boxes differ by about a pixel of the patch, which would make a still box tremble."""
LEAST_FIT = 0.85
"""A target whose silhouette overlaps the drawn box by less does not stand out by its colours, and is left to
the other members."""
SHARPNESS = 8
"""A silhouette is exact or misleading, so small flaws lower the confidence a lot."""


class _Look(NamedTuple):
    bins: shape.Bins
    area: shape.Rectangle
    box: Box
    mass: float
    stray: float


class Silhouette:
    def __init__(self) -> None:
        self._histograms = np.zeros((2, shape.COLOURS), np.float32)
        self._record = np.zeros(3)
        """How well its box overlapped the drawn one, and the learned ones lately; and its recent area."""

    def arrays(self) -> Arrays:
        return {"histograms": self._histograms, "record": self._record}

    def start(self, frame: Frame, box: Box) -> None:
        area = shape.surroundings(box.plain)
        bins = shape.colours_in(frame.pixels, area)
        shape.learn_colours(bins, area, box.plain, self._histograms, (1.0, 1.0))
        own, mass, _ = shape.outline(bins, area, box.plain, self._histograms)
        fit = box.overlap(Box(*own)) if mass else 0.0
        self._record[:] = fit, fit, mass

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        first_fit, recent_fit, usual_mass = self._record.tolist()
        if not first_fit > LEAST_FIT:
            return Sighting(expected, 0.0)
        _, _, box, mass, stray = self._look(frame, expected)
        first_fit, recent_fit = min(first_fit, 1.0), min(max(recent_fit, 0.0), 1.0)
        change = min(max(math.log((mass + 1) / (abs(usual_mass) + 1)), -2.0), 2.0)
        confidence = (math.sqrt(first_fit * recent_fit) * (1 - stray)) ** SHARPNESS * math.exp(
            -((change / AREA_SPREAD) ** 2)
        )
        if box.overlap(expected) > SAME_FROM:
            box = expected
        return Sighting(box, confidence, (first_fit, recent_fit, change, stray))

    def learn(self, frame: Frame, box: Box) -> None:
        if self._record[0] > LEAST_FIT:
            looks = self._looks(frame)
            bins, area, own, mass, _ = (
                looks[0] if looks and looks[0].box.overlap(box) > 0.3 else self._look(frame, box)
            )
            shape.learn_colours(bins, area, box.plain, self._histograms, COLOUR_RATES)
            self._record[1] += FIT_RATE * (own.overlap(box) * (mass > 0) - self._record[1])
            self._record[2] += AREA_RATE * (mass - self._record[2])

    def _look(self, frame: Frame, box: Box) -> _Look:
        area = shape.surroundings(box.plain)
        bins = shape.colours_in(frame.pixels, area)
        own, mass, stray = shape.outline(bins, area, box.plain, self._histograms)
        self._looks(frame).append(look := _Look(bins, area, Box(*own), mass, stray))
        return look

    def _looks(self, frame: Frame) -> list[_Look]:
        return frame.shared(self, list)
