"""NanoTrack as a `Member`."""

import math
from typing import NamedTuple

import numpy as np

from flocktrack import models
from flocktrack.box import Box
from flocktrack.frame import Frame
from flocktrack.imaging.compiler import Floats
from flocktrack.member import Arrays, Options, Sighting, logistic
from flocktrack.siamese import geometry
from flocktrack.siamese.network import TEMPLATE_SHAPE, network_of
from flocktrack.siamese.tuning import ALONE, Tuning

CALIBRATION = (-4.8, 3.1, 0.6, 1.6, -1.2)
"""Log-odds of a good box from the cues: the network's logit, the likeness to the first and the recent
signature, and the best score elsewhere."""
_LARGEST_HABIT = 0.25
"""In box sizes. Beyond this the network saw something else, rather than drew the target differently."""


class _Answer(NamedTuple):
    box: Box
    logit: float
    penalty: float
    rival: float
    signature: Floats


class Siamese:
    def __init__(self, options: Options, tuning: Tuning = Tuning()) -> None:  # noqa: B008
        self._network = network_of(models.load())
        self._tuning = tuning
        self._templates = np.zeros((2, *TEMPLATE_SHAPE), np.float32)
        """The first, and a running average."""
        self._signatures = np.zeros((2, 9 * TEMPLATE_SHAPE[1]), np.float32)
        self._habit = np.zeros(4)
        """The first box less the network's own: its centre in box sizes, and the logarithms of its sides."""
        self._learned = np.zeros(1, np.uint32)

    def arrays(self) -> Arrays:
        return {
            "templates": self._templates,
            "signatures": self._signatures,
            "habit": self._habit,
            "learned": self._learned,
        }

    def start(self, frame: Frame, box: Box) -> None:
        self._templates[:] = self._features(frame, box, geometry.TEMPLATE_SIDE)
        own = self._search(frame, box, self._tuning.cells)[0]
        self._signatures[:] = own.signature
        (x, y), (own_x, own_y), (_, _, width, height) = box.centre, own.box.centre, own.box
        habit = (
            (x - own_x) / width,
            (y - own_y) / height,
            math.log(box.width / width),
            math.log(box.height / height),
        )
        self._habit[:] = np.clip(habit, -_LARGEST_HABIT, _LARGEST_HABIT)

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        tuning = self._tuning
        answers = self._search(frame, expected, tuning.wide_cells if skipped else tuning.cells)
        self._answers(frame).extend(answers)
        best, *others = (self._sighting(answer, expected) for answer in answers)
        return Sighting(best.box, best.confidence, best.cues, tuple(others))

    def _sighting(self, answer: _Answer, expected: Box) -> Sighting:
        tuning = self._tuning
        first, recent = (self._signatures * answer.signature).sum(axis=1).clip(-1, 1).tolist()
        habit = self._habit.clip(-_LARGEST_HABIT, _LARGEST_HABIT) * math.exp(
            (first - 1) / tuning.habit_memory
        )
        right, down, wider, taller = habit.tolist()
        (x, y), (_, _, width, height) = answer.box.centre, answer.box
        score = 0.5 + 0.5 * math.tanh(answer.logit / 2)
        rate = tuning.size_rate * score * answer.penalty * (1 - tuning.rival_damping * answer.rival)
        box = Box.around(
            x + right * width,
            y + down * height,
            expected.width + rate * (width * math.exp(wider) - expected.width),
            expected.height + rate * (height * math.exp(taller) - expected.height),
        )
        cues = min(max(answer.logit / 5, -2), 2), first, recent, answer.rival
        return Sighting(box, logistic(CALIBRATION, cues), cues)

    def learn(self, frame: Frame, box: Box) -> None:
        tuning = self._tuning
        answer = max(self._answers(frame), key=lambda answer: answer.box.overlap(box), default=None)
        if answer and answer.box.overlap(box) > 0.5:
            self._signatures[1] += np.float32(0.1) * (answer.signature - self._signatures[1])
        self._learned += 1
        if self._learned[0] % tuning.refresh_every == 0:
            template = self._features(frame, box, geometry.TEMPLATE_SIDE)
            self._templates[1] += np.float32(tuning.recent_rate) * (template - self._templates[1])

    def _features(self, frame: Frame, box: Box, side: int) -> Floats:
        scale = geometry.crop_scale(box.width, box.height)
        return self._network.features(geometry.crop(frame.pixels, box.centre, scale, side))

    def _search(self, frame: Frame, around: Box, cells: int) -> list[_Answer]:
        first, recent = self._templates
        # The less the target still resembles its first appearance, the less that should count.
        change = 1 - float((self._signatures[0] * self._signatures[1]).sum())
        least, most = self._tuning.recent_share
        share = min(most, max(least, 1.2 * change)) if self._learned[0] else 0.0
        template = first + np.float32(share) * (recent - first)
        features = self._features(frame, around, cells * geometry.STRIDE - 1)
        logits, distances = self._network.match(template, features)
        (x, y), (x_scale, y_scale) = around.centre, geometry.crop_scale(around.width, around.height)
        peaks = geometry.peaks(
            logits, distances, around.width / x_scale, around.height / y_scale, self._tuning
        )
        return [
            _Answer(
                Box.around(x + right * x_scale, y + down * y_scale, width * x_scale, height * y_scale),
                logit,
                penalty,
                rival,
                geometry.signature(features, right, down),
            )
            for right, down, width, height, logit, penalty, rival in peaks.tolist()
        ]

    def _answers(self, frame: Frame) -> list[_Answer]:
        return frame.shared(self, list)


class LoneSiamese(Siamese):
    def __init__(self, options: Options) -> None:
        super().__init__(options, ALONE)
