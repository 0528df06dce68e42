"""The measures, as functions of arrays with a row per frame. An undefined one is NaN."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack_toolkit.evaluation.groundtruth import Boxes, present

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]

OVERLAP_STEPS = np.linspace(0, 1, 21)
DISTANCE_STEPS = np.arange(51)
"""Pixels."""
PRECISE_WITHIN = 20
CORRECT_ABOVE = 0.5
"""The overlap that a confidence speaks of, and that the flock paper calls correct."""
FOUND_ABOVE = 0.25
MISSED_BELOW = 0.1
CONFIDENCE_BINS = 10


def mean(values: Values | Flags | list[float]) -> float:
    """Of the values that are defined."""
    defined = np.asarray(values, np.float64)
    defined = defined[~np.isnan(defined)]
    return float(defined.mean()) if len(defined) else math.nan


class Share(NamedTuple):
    """A figure as a fraction, so that it can be pooled over sequences."""

    part: float
    whole: float = 1

    @classmethod
    def of(cls, flags: Flags) -> "Share":
        return cls(int(flags.sum()), len(flags))

    @property
    def value(self) -> float:
        return self.part / self.whole if self.whole else math.nan


def overlaps(boxes: Boxes, truth: Boxes) -> Values:
    """Intersection over union; 0 where either box is missing."""
    low = np.maximum(boxes[:, :2], truth[:, :2])
    high = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
    shared = (high - low).clip(0).prod(axis=1)
    union = boxes[:, 2:].prod(axis=1) + truth[:, 2:].prod(axis=1) - shared
    return np.asarray(np.nan_to_num(shared / union).clip(0, 1))


def success_curve(boxes: Boxes, truth: Boxes) -> Values:
    """The share of visible frames whose overlap is above each of `OVERLAP_STEPS`."""
    return np.asarray((overlaps(boxes, truth)[present(truth), None] > OVERLAP_STEPS).mean(axis=0))


def success_auc(boxes: Boxes, truth: Boxes) -> float:
    return mean(success_curve(boxes, truth))


def precision_curve(boxes: Boxes, truth: Boxes) -> Values:
    """The share of visible frames whose centre is within each of `DISTANCE_STEPS`."""
    error = (boxes - truth)[present(truth)]
    distances = np.linalg.norm(error[:, :2] + error[:, 2:] / 2, axis=1)
    return np.asarray((distances[:, None] <= DISTANCE_STEPS).mean(axis=0))


def precision(boxes: Boxes, truth: Boxes) -> float:
    return float(precision_curve(boxes, truth)[PRECISE_WITHIN])


class LongTerm(NamedTuple):
    precision: float
    """The share of reported boxes that are on the target."""
    recall: float
    """The share of visible frames with a box on the target."""
    f: float


def long_term(boxes: Boxes, truth: Boxes) -> LongTerm:
    found = int((overlaps(boxes, truth) > FOUND_ABOVE).sum())
    reported, visible = int(present(boxes).sum()), int(present(truth).sum())
    return LongTerm(found / max(reported, 1), found / visible, 2 * found / (reported + visible))


def last_correct_frame(boxes: Boxes, truth: Boxes) -> int:
    """Counted from 1, as the flock paper does, so that a sequence tracked to its end scores its length."""
    correct = np.flatnonzero(overlaps(boxes, truth) > CORRECT_ABOVE)
    return int(correct[-1]) + 1 if len(correct) else 0


def auroc(confidence: Values, correct: Flags) -> float:
    """The chance that a right frame has a higher confidence than a wrong one. Ties count half."""
    right, wrong = confidence[correct], np.sort(confidence[~correct])
    if not len(right) or not len(wrong):
        return math.nan
    below = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
    return float(below.mean() / (2 * len(wrong)))


class Bin(NamedTuple):
    confidence: float
    correct: float
    frames: int


def reliability(confidence: Values, correct: Flags) -> list[Bin]:
    """For each tenth of the confidence scale that has frames: their mean confidence and the share right."""
    tenth = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    members = (tenth == value for value in np.unique(tenth))
    return [Bin(mean(confidence[inside]), mean(correct[inside]), int(inside.sum())) for inside in members]


def calibration_error(confidence: Values, correct: Flags) -> float:
    """The gap between confidence and the share right, averaged over bins by their number of frames."""
    gaps = sum(abs(bin.confidence - bin.correct) * bin.frames for bin in reliability(confidence, correct))
    return gaps / len(confidence) if len(confidence) else math.nan
