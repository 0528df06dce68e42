"""Varied clips cut from a labelled sequence, many with a lookalike or a stretch where the target is gone.

Labelled footage is scarce and rarely loses its target, so each episode changes the direction, speed and look
of a random stretch, and adds mishaps whose truth is known.
"""

import math
from collections.abc import Collection, Iterator

import cv2
import numpy as np

from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.training import crossings, mishaps
from flocktrack_toolkit.training.moments import Moment, Random, read

LENGTHS = (100, 130, 160, 400)
"""Frames of the sequence in an episode, at most. In a long one the first appearance goes stale."""
_WINDOW, _EPISODES_A_WINDOW = 450, 4
"""Decoding costs as much as tracking, so several episodes are cut from the same frames."""
_SMALL_SIDES = (14, 36)
_LEAST_SCALE = 0.25
_MISHAPS = {"none": 8, "occluder": 3, "leaving": 3, "jump": 1, "new shot": 1, "cut away": 2, "passer-by": 1}
"""And how often each comes, beside the others."""


def episodes(
    sequence: Sequence, others: list[Sequence], random: Random, crowd: Collection[Sequence] = ()
) -> Iterator[Iterator[Moment]]:
    """One for each of the `others`, which lends the frames for a cut to another scene. `crowd` are the other
    targets of the same video."""
    window: list[Moment] = []
    frames, length = len(sequence) - sequence.start, min(_WINDOW, len(others) * LENGTHS[0])
    for index, other in enumerate(others):
        if not window or (frames > _WINDOW and index % _EPISODES_A_WINDOW == 0):
            window.clear()
            start = sequence.start + _start(frames, length, random)
            window += read(sequence, start, start + length, crowd)
        lender = None if other.video == sequence.video else other
        yield _restyled(_troubled(_stretch(window, random), lender, not crowd, random), random)


def _troubled(moments: list[Moment], other: Sequence | None, alone: bool, random: Random) -> Iterator[Moment]:
    def span() -> range:
        first = int(random.integers(15, max(16, len(moments) // 2)))
        return range(first, first + int(random.integers(10, 30)))

    if alone and random.random() < 0.35:
        moments = list(crossings.passer_by(moments, span(), moments, random))
    odds = np.array(list(_MISHAPS.values()))
    match random.choice(list(_MISHAPS), p=odds / odds.sum()):
        case "occluder":
            return crossings.occluder(moments, span(), random)
        case "leaving":
            return mishaps.leaving(moments, span(), random)
        case "jump":
            return mishaps.jump(moments, span())
        case "new shot":
            return mishaps.new_shot(moments, span(), random)
        case "cut away":
            return mishaps.cut_away(moments, span(), other, random)
        case "passer-by" if other:
            return crossings.passer_by(moments, span(), read(other, other.start, other.start + 1), random)
        case _:
            return iter(moments)


def _start(frames: int, wanted: int, random: Random) -> int:
    """Stretches that reach an end are common, since that is where targets leave."""
    return int(np.clip(random.uniform(-0.1, 1.25), 0, 1) * max(frames - wanted, 0))


def _stretch(window: list[Moment], random: Random) -> list[Moment]:
    length = int(random.choice(LENGTHS))
    stride = min(int(random.choice([1, 1, 1, 2, 3, 4])), math.ceil(1.5 * len(window) / length))
    start = _start(len(window), length * stride, random)
    moments = window[start : start + length * stride : stride]
    sides = [moment.truth.side for moment in moments if moment.truth]
    if sides and random.random() < 0.25:
        # Or the networks would know small targets from a few sequences only, and judge by those.
        scale = max(random.uniform(*_SMALL_SIDES) / np.median(sides), _LEAST_SCALE)
        moments = [moment.shrunk(scale) for moment in moments]
    return moments[::-1] if random.random() < 0.35 else moments


def _restyled(moments: Iterator[Moment], random: Random) -> Iterator[Moment]:
    mirror, dark, blurred, grey, dawn = random.random(5) < (0.5, 0.07, 0.07, 0.15, 0.12)
    first_gains, dawn_frames = random.uniform(0.1, 0.5) * random.uniform(0.7, 1.3, 4), random.integers(25, 90)
    for index, moment in enumerate(moments):
        picture = moment.picture
        if grey:
            picture = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        if dark:
            picture = cv2.convertScaleAbs(picture, alpha=0.35)
        if blurred:
            picture = cv2.blur(picture, (5, 5))
        if dawn and index < dawn_frames:
            ahead = 1 - index / dawn_frames
            picture = cv2.blur(picture, (1 + 2 * int(3 * ahead),) * 2)
            picture = cv2.multiply(picture, tuple((first_gains**ahead).tolist()))
        yield _mirrored(moment._replace(picture=picture)) if mirror else moment._replace(picture=picture)


def _mirrored(moment: Moment) -> Moment:
    width = moment.picture.shape[1]
    return moment.showing(cv2.flip(moment.picture, 1), lambda box: box._replace(x=width - box.x - box.width))
