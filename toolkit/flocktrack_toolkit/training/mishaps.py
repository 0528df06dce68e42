"""Things that go wrong with the camera, made from footage in which they do not."""

from collections.abc import Iterator

import cv2
import numpy as np

from flocktrack import Box
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.training.moments import Moment, Random, read


def jump(moments: list[Moment], span: range) -> Iterator[Moment]:
    return iter(moments[: span.start] + moments[span.stop :])


def new_shot(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    """A cut to a closer view of the target, perhaps in another light."""
    yield from moments[: span.start]
    zoom, corner = random.uniform(1.1, 2.0), random.random(2)
    gains = random.uniform(0.6, 1.3) * random.uniform(0.85, 1.15, 4) if random.random() < 0.5 else np.ones(4)
    rows, columns = moments[0].picture.shape[:2]
    left, top = corner * (zoom - 1) * (columns, rows)
    for moment in moments[span.start + 5 :]:
        closer = cv2.warpAffine(
            moment.picture, np.array([[zoom, 0, -left], [0, zoom, -top]]), (columns, rows)
        )
        yield moment.showing(
            cv2.multiply(closer, tuple(gains.tolist())),
            lambda box: Box(*(zoom * value for value in box)).moved(-left, -top),
        )


def cut_away(moments: list[Moment], span: range, other: Sequence | None, random: Random) -> Iterator[Moment]:
    """Another video, or now and then flat frames, and then the target a little later in its own."""
    yield from moments[: span.start]
    own = moments[0].picture
    if other is None or random.random() < 0.15:
        yield from [Moment(np.full_like(own, random.choice([0, 90])), None)] * 8
    else:
        for moment in read(other, 0, 2 * len(span)):
            yield Moment(cv2.resize(moment.picture, own.shape[1::-1]), None)
    yield from moments[span.start + len(span) // 2 + 5 :]


def leaving(moments: list[Moment], span: range, random: Random) -> Iterator[Moment]:
    """A narrower camera follows the target, pans away until it is out of view, and pans back."""
    left = side = 0
    columns, pan_frames = moments[0].picture.shape[1], random.choice([10, 25])
    width = max(int(0.42 * columns), 8)
    for index, moment in enumerate(moments):
        if truth := moment.truth:
            side = side or (1 if truth.centre[0] < columns / 2 else -1)
            away = max(
                0.0, 1 - max(span.start + pan_frames - 10 - index, index - span.stop - 10, 0) / pan_frames
            )
            aim = truth.centre[0] + side * away * (width / 2 + truth.width)
            left = round(np.clip(aim - width / 2, 0, columns - width))
        yield moment.showing(moment.picture[:, left : left + width], lambda box: box.moved(-left, 0))  # noqa: B023
