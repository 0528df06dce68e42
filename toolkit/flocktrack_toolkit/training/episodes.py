"""Short, varied clips cut from a labelled sequence, many with a stretch where the target is gone.

Labelled footage is scarce and rarely loses its target, so each episode changes the direction, speed and look
of a random stretch, and adds one mishap whose truth is known.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from flocktrack import MIN_SIDE, Box
from flocktrack.frame import Picture, steady_levels
from flocktrack_toolkit.evaluation.datasets import Sequence

LENGTH = 150
"""Frames of the sequence in an episode, at most."""
_LONGEST_SIDE = 1280
_SMALL_SIDES = (14, 36)
_LEAST_SCALE = 0.25
_LEAST_VISIBLE = 0.25
"""A target of which less than this shows is labelled absent."""


class Moment(NamedTuple):
    picture: Picture
    truth: Box | None


Random = np.random.Generator
Mishap = Callable[[list[Moment], range, Random], Iterator[Moment]]


def episode(sequence: Sequence, other: Sequence, random: Random) -> Iterator[Moment]:
    """`other` lends the frames for a cut to another scene."""
    moments = _stretch(sequence, random)
    first = int(random.integers(15, max(16, len(moments) // 2)))
    span = range(first, first + int(random.integers(10, 30)))
    mishaps: list[Mishap] = [*[_nothing] * 4, _occluder, _occluder, _leaving, _leaving, _jump, _new_shot]
    mishaps += [_cut_to(None if other is sequence else other), _passer_by(other)] * 2
    return _restyled(mishaps[random.integers(len(mishaps))](moments, span, random), random)


def _stretch(sequence: Sequence, random: Random) -> list[Moment]:
    stride = min(int(random.choice([1, 1, 2, 3, 4])), math.ceil(1.5 * len(sequence) / LENGTH))
    start = int(random.integers(max(1, len(sequence) - LENGTH * stride + 1)))
    moments = _read(sequence, start, start + LENGTH * stride, stride)
    sides = [truth.side for _, truth in moments if truth]
    if sides and random.random() < 0.4:
        # Or the networks would know small targets from a few sequences only, and judge by those.
        scale = max(random.uniform(*_SMALL_SIDES) / np.median(sides), _LEAST_SCALE)
        moments = [_shrunk(moment, scale) for moment in moments]
    return moments[::-1] if random.random() < 0.5 else moments


def _read(sequence: Sequence, start: int, stop: int, stride: int) -> list[Moment]:
    """In 8-bit colour, and of bounded size."""
    shots = sequence.footage.read(start, min(stop, len(sequence)))
    moments, levels = [], None
    for frame, _, picture in itertools.islice(shots, 0, None, stride):
        if picture.itemsize > 1:
            levels = steady_levels(picture, levels)
            picture = levels.apply(picture)
        if picture.ndim == 2:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        moments.append(_shrunk(Moment(picture, sequence.box(frame)), _LONGEST_SIDE / max(picture.shape)))
    return moments


def _shrunk(moment: Moment, scale: float) -> Moment:
    picture, truth = moment
    if scale < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        truth = truth and Box(*(scale * value for value in truth))
    return Moment(picture, truth if truth and min(truth[2:]) >= MIN_SIDE else None)


def _restyled(moments: Iterator[Moment], random: Random) -> Iterator[Moment]:
    mirror, dark, blurred, grey, dawn = random.random(5) < (0.5, 0.1, 0.1, 0.2, 0.3)
    first_gains, dawn_frames = (
        random.uniform(0.06, 0.35) * random.uniform(0.7, 1.3, 4),
        random.integers(15, 45),
    )
    for index, (picture, truth) in enumerate(moments):
        if grey:
            picture = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        if mirror:
            picture = cv2.flip(picture, 1)
            truth = truth and truth._replace(x=picture.shape[1] - truth.x - truth.width)
        if dark:
            picture = cv2.convertScaleAbs(picture, alpha=0.35)
        if blurred:
            picture = cv2.blur(picture, (5, 5))
        if dawn and index < dawn_frames:
            # An episode is too short for its first appearance to go stale by itself, as in a long video it
            # does.
            ahead = 1 - index / dawn_frames
            picture = cv2.blur(picture, (1 + 2 * int(3 * ahead),) * 2)
            picture = cv2.multiply(picture, tuple((first_gains**ahead).tolist()))
        yield Moment(picture, truth)


def _nothing(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    return iter(moments)


def _jump(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    return iter(moments[: span.start] + moments[span.stop :])


def _new_shot(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    """A cut to a closer view of the target, in another light."""
    yield from moments[: span.start]
    later = moments[span.start + 5 :]
    zoom, gains, corner = random.uniform(1.1, 1.6), random.uniform(0.5, 1.3, 4), random.random(2)
    for picture, truth in later:
        rows, columns = picture.shape[:2]
        left, top = corner * (zoom - 1) * (columns, rows)
        closer = cv2.warpAffine(picture, np.array([[zoom, 0, -left], [0, zoom, -top]]), (columns, rows))
        truth = truth and Box(*(zoom * value for value in truth)).moved(-left, -top)
        visible = truth and truth.share_inside(columns, rows) >= _LEAST_VISIBLE
        yield Moment(cv2.multiply(closer, tuple(gains.tolist())), truth if visible else None)


def _cut_to(other: Sequence | None) -> Mishap:
    """Another video, or now and then flat frames, and then the target a little later in its own."""

    def cut(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
        yield from moments[: span.start]
        for own, _ in moments[:1]:
            if other is None or random.random() < 0.15:
                yield from [Moment(np.full_like(own, random.choice([0, 90])), None)] * 8
                continue
            for picture, _ in _read(other, 0, 2 * len(span), 1):
                yield Moment(cv2.resize(picture, own.shape[1::-1]), None)
        yield from moments[span.start + len(span) // 2 + 5 :]

    return cut


def _occluder(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    """A piece of the picture, turned upside down, slides over the target, stays, and slides on."""
    picture = moments[0].picture
    rows, columns = picture.shape[:2]
    size = next((truth for _, truth in moments if truth), Box(0, 0, 8, 8))
    height, width = min(int(1.7 * size.height), rows), min(int(1.7 * size.width), columns)
    top, left = (random.random(2) * (rows - height, columns - width)).astype(int)
    cover = picture[top : top + height, left : left + width][::-1]
    return _covered(moments, cover, random.uniform(1.1, 1.7), span, random)


def _passer_by(other: Sequence) -> Mishap:
    """Another video's target crosses in front of this one, as trackers like to follow it."""

    def cross(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
        (picture, box), *_ = _read(other, 0, 1, 1)
        if box is None or box.share_inside(*picture.shape[1::-1]) < 0.5:
            return iter(moments)
        x, y, width, height = (max(round(value), 0) for value in box)
        cover = picture[y : y + height, x : x + width]
        return _covered(moments, cover, random.uniform(1.0, 1.5), span[: random.integers(8)], random)

    return cross


def _covered(
    moments: list[Moment], cover: Picture, scale: float, stay: range, random: Random
) -> Iterator[Moment]:
    """The cover, `scale` times the target's size, is right over it during `stay`. It then moves on or back,
    and may stop once it is clear, where a tracker that went with it can stay for good."""
    angle, frames_per_size = random.uniform(0, 2 * math.pi), random.choice([6, 12, 24, 36])
    onwards, stops_at = random.choice([1, 1, -1]), random.choice([1.4, math.inf])
    delay = max(round(1.5 * frames_per_size) - stay.start, 0)
    stay, place = range(stay.start + delay, stay.stop + delay), None
    for index, (picture, truth) in enumerate(moments):
        before, after = (
            max(frames, 0) / frames_per_size for frames in (stay.start - index, index - stay.stop)
        )
        if truth and before < 1.5 and after < stops_at:
            away = onwards * after - before
            (x, y), (rows, columns) = truth.centre, picture.shape[:2]
            width, height = round(scale * truth.width), round(scale * truth.height)
            left = round(np.clip(x + (away * math.cos(angle) - 0.5) * width, -width, columns))
            top = round(np.clip(y + (away * math.sin(angle) - 0.5) * height, -height, rows))
            place = left, top, width, height
        if truth and place:
            left, top, width, height = place
            picture = picture.copy()
            hidden = picture[max(top, 0) : top + height, max(left, 0) : left + width]
            shown = cv2.resize(cover, (width, height))[max(-top, 0) :, max(-left, 0) :]
            hidden[:] = shown[: hidden.shape[0], : hidden.shape[1]]
            if 1 - truth.intersection(Box(*place)) / truth.side**2 < _LEAST_VISIBLE:
                truth = None
        yield Moment(picture, truth)


def _leaving(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    """A narrower camera follows the target, pans away until it is out of view, and pans back."""
    left = side = 0
    for index, (picture, truth) in enumerate(moments):
        rows, columns = picture.shape[:2]
        width = max(int(0.42 * columns), 8)
        if truth:
            side = side or (1 if truth.centre[0] < columns / 2 else -1)
            away = max(0.0, 1 - max(span.start - index, index - span.stop, 0) / 10)
            aim = truth.centre[0] + side * away * (width / 2 + truth.width)
            left = round(np.clip(aim - width / 2, 0, columns - width))
            truth = truth.moved(-left, 0)
        visible = truth and truth.share_inside(width, rows) >= _LEAST_VISIBLE
        yield Moment(picture[:, left : left + width], truth if visible else None)
