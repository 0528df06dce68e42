"""Covers and lookalikes pasted into footage, which makes crossings whose truth is known."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from flocktrack import Box
from flocktrack.frame import Picture
from flocktrack_toolkit.training.moments import LEAST_VISIBLE, Moment, Random

_BRIEFLY = 4
"""Frames for which a covered target keeps its box. After them it is absent."""
_ACROSS = np.abs(np.linspace(-1, 1, 32, dtype=np.float32))
_ROUNDED = np.clip(5 * (1.05 - (_ACROSS**3 + _ACROSS[:, None] ** 3) ** (1 / 3)), 0, 1)
"""A soft mask that leaves out the corners of a box, which mostly show background."""


def cut_out(moment: Moment) -> Picture | None:
    if not moment.truth or moment.hidden or moment.truth.share_inside(*moment.picture.shape[1::-1]) < 0.7:
        return None
    x, y, width, height = (max(round(value), 0) for value in moment.truth)
    return moment.picture[y : y + height, x : x + width]


def _paste(picture: Picture, sprite: Picture, box: Box, rounded: bool) -> None:
    left, top, width, height = (round(value) for value in box)
    region = picture[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    if region.size:
        rows, columns = (
            slice(max(-at, 0), max(-at, 0) + n) for at, n in zip((top, left), region.shape, strict=False)
        )
        shown = cv2.resize(sprite, (width, height))[rows, columns]
        mask = cv2.resize(_ROUNDED, (width, height))[rows, columns]
        region[:] = cv2.blendLinear(shown, region, mask, 1 - mask) if rounded else shown


def occluder(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    """A piece of the picture, turned upside down, slides over the target, stays, and slides on."""
    picture = moments[0].picture
    rows, columns = picture.shape[:2]
    size = next((moment.truth for moment in moments if moment.truth), Box(0, 0, 8, 8))
    height, width = min(int(1.7 * size.height), rows), min(int(1.7 * size.width), columns)
    top, left = (random.random(2) * (rows - height, columns - width)).astype(int)
    cover = picture[top : top + height, left : left + width][::-1]
    return _crossed(moments, [cover], random.uniform(1.1, 1.7), span, random, rounded=False)


def passer_by(moments: list[Moment], span: range, lenders: list[Moment], random: Random) -> Iterator[Moment]:
    """The target of the `lenders` crosses this one. Taken from its own video, it is the target at another
    time, mirrored and in other clothes, which range from much the same to quite different."""
    change = random.uniform(0.15, 0.6)
    ends = np.exp(change * (random.normal(size=(2, 1)) + 0.4 * random.normal(size=(2, 3))))
    sprites = []
    for sprite in (cut_out(moment) for moment in reversed(lenders)):
        if sprite is not None:
            lower = np.clip(np.linspace(-2, 3, len(sprite)), 0, 1)[:, None, None]
            gains = (ends[0] + lower * (ends[1] - ends[0])).astype(np.float32)
            sprites.append(cv2.convertScaleAbs(sprite[:, ::-1] * gains))
    if not sprites:
        return iter(moments)
    stay, behind = span[: random.choice([0, 0, 4, 12])], random.random() < 0.35
    scale = random.uniform(0.8, 1.05) if behind else random.uniform(0.95, 1.45)
    return _crossed(moments, sprites, scale, stay, random, behind=behind)


def _crossed(
    moments: list[Moment],
    sprites: list[Picture],
    scale: float,
    stay: range,
    random: Random,
    rounded: bool = True,
    behind: bool = False,
) -> Iterator[Moment]:
    """The sprite, `scale` times the target's size, is right at it during `stay`. It then moves on or back,
    and may stop once it is clear, where a tracker that went with it can stay for good."""
    angle = random.uniform(0, 2 * math.pi) if random.random() < 0.5 else random.choice([0, math.pi])
    frames_per_size, aside = random.choice([4, 8, 14, 24, 36]), random.normal(0, 0.08)
    onwards, stops_at = random.choice([1, 1, 1, -1]), random.choice([1.4, math.inf])
    delay = max(round(1.5 * frames_per_size) - stay.start, 0)
    stay, place, covered = range(stay.start + delay, stay.stop + delay), None, 0
    for index, moment in enumerate(moments):
        before, after = (
            max(frames, 0) / frames_per_size for frames in (stay.start - index, index - stay.stop)
        )
        if (truth := moment.truth) and before < 3 and after < stops_at:
            away, (x, y) = onwards * after - before, truth.centre
            width, height = scale * truth.width, scale * truth.height
            x, y = x + away * math.cos(angle) * width, y + (away * math.sin(angle) + aside) * height
            place = Box.around(x, y, width, height)
        if not place:
            yield moment
            continue
        picture = moment.picture.copy()
        _paste(picture, sprites[index % len(sprites)], place, rounded)
        hidden = bool(truth and not behind and 1 - truth.intersection(place) / truth.side**2 < LEAST_VISIBLE)
        if truth and behind and truth.overlap(place):
            x, y, width, height = (round(value) for value in truth)
            own = cv2.getRectSubPix(
                moment.picture, (width, height), (x + (width - 1) / 2, y + (height - 1) / 2)
            )
            _paste(picture, own, truth, rounded=True)
        covered = covered + 1 if hidden else 0
        yield Moment(
            picture, truth if covered <= _BRIEFLY else None, (*moment.others, place), hidden or moment.hidden
        )
