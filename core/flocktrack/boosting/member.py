"""On-line AdaBoost as three `Member`s, which differ in their channels and constants alone."""

from abc import ABC, abstractmethod

import numpy as np

from flocktrack.boosting import channels, tuning
from flocktrack.boosting.channels import BOX, COLOURS, ORIENTATIONS, PATCH, SIDE
from flocktrack.boosting.search import draw_pool, empty_model, find, train
from flocktrack.boosting.tuning import Calibration, Tuning
from flocktrack.box import Box
from flocktrack.frame import Frame
from flocktrack.imaging.compiler import Floats
from flocktrack.imaging.sampling import sample
from flocktrack.member import Arrays, Options, Sighting, logistic

_LEAST_SIDE = 8.0
"""Picture pixels. A shorter side is tracked with its surroundings, since enlarging adds no detail."""
_FIRST_ROUNDS = 10


class Booster(ABC):
    """Its cues are the best window's score, its lead over the best one elsewhere, its correlation with the
    drawn box, and how far the score lies above the target's usual one.
    """

    def __init__(self, channel_count: int, constants: Tuning, calibration: Calibration) -> None:
        self._tuning = constants
        self._calibration = calibration
        self._model = empty_model(channel_count, constants)

    @abstractmethod
    def _integrals(self, frame: Frame, box: Box) -> Floats:
        """The integral images of the channels around a box."""

    def arrays(self) -> Arrays:
        pool, selectors, first, usual, seed = self._model
        return pool._asdict() | selectors._asdict() | {"first": first, "usual": usual, "seed": seed}

    def start(self, frame: Frame, box: Box) -> None:
        draw_pool(self._model, self._tuning)
        integrals = self._integrals(frame, box)
        for _ in range(_FIRST_ROUNDS):
            train(integrals, self._model, True, self._tuning)

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        cost = self._tuning.distance_cost / (1 + skipped)
        (right, down, widen, heighten), cues = find(
            self._integrals(frame, expected), self._model, cost, self._tuning
        )
        (x, y), (width, height) = expected.centre, _extent(expected)
        box = Box.around(
            x + right * width, y + down * height, expected.width * widen, expected.height * heighten
        )
        present, framed = (logistic(weights, cues) for weights in self._calibration)
        change = self._model.usual.item(1) - cues[2]
        present = min(present, logistic((0, 20), [self._tuning.sudden_change - change]))
        # A loosely framed target is still worth learning from, so framing alone never makes a frame doubtful.
        return Sighting(box, present * max(framed, 0.2), cues)

    def learn(self, frame: Frame, box: Box) -> None:
        train(self._integrals(frame, box), self._model, False, self._tuning)


class Haar(Booster):
    def __init__(self, options: Options) -> None:
        super().__init__(1, tuning.HAAR, tuning.HAAR_CALIBRATION)

    def _integrals(self, frame: Frame, box: Box) -> Floats:
        return channels.brightness(_patch(frame, box, 1, PATCH))


class Hog(Booster):
    def __init__(self, options: Options) -> None:
        super().__init__(ORIENTATIONS, tuning.HOG, tuning.HOG_CALIBRATION)

    def _integrals(self, frame: Frame, box: Box) -> Floats:
        return channels.orientations(_patch(frame, box, 1, PATCH))


class Hoc(Booster):
    def __init__(self, options: Options) -> None:
        super().__init__(COLOURS, tuning.HOC, tuning.HOC_CALIBRATION)
        self._palette = np.zeros((COLOURS, 3), np.float32)

    def arrays(self) -> Arrays:
        return super().arrays() | {"palette": self._palette}

    def start(self, frame: Frame, box: Box) -> None:
        self._palette[:] = channels.palette_of(_patch(frame, box, 3, SIDE))
        super().start(frame, box)

    def _integrals(self, frame: Frame, box: Box) -> Floats:
        return channels.colour_bins(_patch(frame, box, 3, SIDE), self._palette)


def _extent(box: Box) -> tuple[float, float]:
    return max(box.width, _LEAST_SIDE), max(box.height, _LEAST_SIDE)


def _patch(frame: Frame, box: Box, planes: int, size: int) -> Floats:
    """The box and its surroundings, resampled once for all the members that look there."""

    def resample() -> Floats:
        width, height = _extent(box)
        patch = np.empty((planes, size, size), np.float32)
        sample(frame.pixels, *Box.around(*box.centre, width * SIDE / BOX, height * SIDE / BOX).plain, patch)
        return patch

    return frame.shared((Booster, box, planes, size), resample)
