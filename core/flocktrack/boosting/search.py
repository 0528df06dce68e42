"""Tracking by detection: find the best window, then learn it against its surroundings."""

import math
from typing import NamedTuple

import numpy as np

from flocktrack.boosting.channels import BOX, SIDE
from flocktrack.boosting.learners import Pool, Seed, add_votes, renew, teach, uniform
from flocktrack.boosting.selectors import Selectors, select, worst
from flocktrack.boosting.tuning import Tuning
from flocktrack.boosting.windows import CELL, CELLS, CORNERS, PLACES, gather
from flocktrack.imaging.compiler import Floats, inlined, kernel
from flocktrack.imaging.lanes import LANES
from flocktrack.imaging.peaks import vertex

SAMPLES = 24
Four = tuple[float, float, float, float]

_FIRST_USUAL, _USUAL_RATE = (0.7, 0.65), 0.06
_SIZES = np.array([(0, 0), (-1, -1), (1, 1), (-1, 1), (1, -1), (0, 0), (0, 0), (0, 0)])
"""Steps of scale across and down: the same, smaller, larger, taller and wider, padded to a vector."""
_ROW = SIDE + 1
_STARTS = np.array([y * _ROW + x for y in range(PLACES) for x in range(0, PLACES, LANES)])


class Model(NamedTuple):
    pool: Pool
    selectors: Selectors
    first: Floats
    """The lattice of the box that was drawn, which is a sample on every frame."""
    usual: Floats
    """The running means of the target's score and of its likeness to the drawn box."""
    seed: Seed


def empty_model(channels: int, tuning: Tuning) -> Model:
    """A model to restore a snapshot into, or to `draw_pool` for."""
    pool = Pool(
        rectangles=np.zeros((tuning.pool, 2, 4), np.uint8),
        prototypes=np.zeros((tuning.pool, 2, channels), np.float32),
        variances=np.zeros((tuning.pool, 2), np.float32),
        ages=np.zeros(tuning.pool, np.float32),
    )
    selectors = Selectors(
        errors=np.zeros((tuning.selectors, tuning.pool), np.float32),
        chosen=np.zeros(tuning.selectors, np.uint16),
        says=np.zeros(tuning.selectors, np.float32),
    )
    first = np.zeros((channels, CORNERS, CORNERS), np.float32)
    return Model(pool, selectors, first, np.array(_FIRST_USUAL, np.float32), np.ones(1, np.uint64))


@kernel
def draw_pool(model: Model, tuning: Tuning) -> None:
    """Fill the pool with random learners, the same every time."""
    for learner in range(tuning.pool):
        renew(model.pool, learner, model.seed, tuning)


@kernel
def _score_everywhere(integrals: Floats, model: Model, tuning: Tuning) -> Floats:
    scores = np.zeros((PLACES, PLACES), np.float32)
    strides = (_ROW * _ROW, CELL * _ROW, CELL)
    add_votes(
        model.pool,
        model.selectors.chosen,
        model.selectors.says,
        integrals,
        strides,
        _STARTS.copy(),
        scores,
        tuning,
    )
    return scores


@kernel
def _score_eight(lattices: Floats, model: Model, tuning: Tuning) -> Floats:
    scores = np.zeros((1, LANES), np.float32)
    strides = (CORNERS * CORNERS * LANES, CORNERS * LANES, LANES)
    sums = lattices.reshape(len(lattices), CORNERS, CORNERS * LANES)
    add_votes(
        model.pool,
        model.selectors.chosen,
        model.selectors.says,
        sums,
        strides,
        np.zeros(1, np.int64),
        scores,
        tuning,
    )
    return scores.reshape(LANES)


@kernel
def _peak(scores: Floats, cost: float) -> tuple[int, int]:
    """The best place, when a place loses `cost` at one box's distance from the expected one."""
    best, x, y = -np.inf, 0, 0
    for row in range(PLACES):
        for column in range(PLACES):
            if scores[row, column] > best:
                away = ((column - PLACES / 2) ** 2 + (row - PLACES / 2) ** 2) / BOX**2
                if scores[row, column] - cost * away > best:
                    best, x, y = scores[row, column] - cost * away, column, row
    return x, y


@kernel
def _rival(scores: Floats, x: int, y: int) -> float:
    """The best score more than a third of a box from a place."""
    best = -1.0
    for row in range(PLACES):
        for column in range(PLACES):
            if max(abs(column - x), abs(row - y)) > BOX // 3:
                best = max(best, scores[row, column])
    return best


@inlined
def _resizing(before: float, middle: float, after: float, tuning: Tuning) -> float:
    """Steps of scale from -1 to 1, up the scores' slope. Unlike a peak's place, the best may be at an end."""
    steps = min(1.0, max(-1.0, (after - before) / (2 * max(2 * middle - before - after, 0.02))))
    return steps if abs(steps) > tuning.scale_slack else 0.0


@kernel
def _likeness(lattices: Floats, first: Floats) -> float:
    """The correlation of the first window's cells with those of the drawn box."""
    # A little in common, so that two plain boxes are alike.
    ab = aa = bb = 3.0
    for channel in range(len(first)):
        p, q = lattices[channel, :, :, 0], first[channel]
        sum_a = sum_b = 0.0
        for y in range(1, CELLS - 1):
            for x in range(1, CELLS - 1):
                a = p[y, x] - p[y, x + 1] - p[y + 1, x] + p[y + 1, x + 1]
                b = q[y, x] - q[y, x + 1] - q[y + 1, x] + q[y + 1, x + 1]
                sum_a, sum_b, ab, aa, bb = sum_a + a, sum_b + b, ab + a * b, aa + a * a, bb + b * b
        cells = (CELLS - 2) ** 2
        ab, aa, bb = ab - sum_a * sum_b / cells, aa - sum_a * sum_a / cells, bb - sum_b * sum_b / cells
    return ab / math.sqrt(max(aa * bb, 1.0))


@kernel
def find(integrals: Floats, model: Model, cost: float, tuning: Tuning) -> tuple[Four, Four]:
    """The best window as (right, down) in boxes and two factors of size, and its cues."""
    scores = _score_everywhere(integrals, model, tuning)
    x, y = _peak(scores, cost)
    right, down = x - PLACES / 2, y - PLACES / 2
    if 0 < x < PLACES - 1 and 0 < y < PLACES - 1:
        right += vertex(scores[y, x - 1], scores[y, x], scores[y, x + 1])
        down += vertex(scores[y - 1, x], scores[y, x], scores[y + 1, x])
    if math.hypot(right, down) < tuning.place_slack:
        right = down = 0.0

    windows = np.empty((LANES, 4), np.float32)
    for index in range(LANES):
        windows[index, 0], windows[index, 1] = right, down
        for axis in range(2):
            windows[index, 2 + axis] = tuning.scale_step ** _SIZES[index, axis]
    lattices = gather(integrals, windows)
    sized = _score_eight(lattices, model, tuning)
    zoom = tuning.scale_step ** (tuning.scale_gain * _resizing(sized[1], sized[0], sized[2], tuning))
    stretch = tuning.scale_step ** (tuning.aspect_gain * _resizing(sized[3], sized[0], sized[4], tuning))
    score = np.float64(sized[0])
    cues = score, score - _rival(scores, x, y), _likeness(lattices, model.first), score - model.usual[0]
    return (right / BOX, down / BOX, zoom * stretch, zoom / stretch), cues


@kernel
def _sample_windows(seed: Seed, tuning: Tuning) -> Floats:
    """The box twice, then background: the box too large, too small, and all around it."""
    windows = np.empty((SAMPLES, 4), np.float32)
    for index in range(SAMPLES):
        # Golden-angle steps spread the samples evenly.
        angle = 2 * math.pi * (0.382 * index + 0.4 * uniform(seed))
        radius = BOX * (tuning.near + (tuning.far - tuning.near) * uniform(seed) ** 2) * (index >= 4)
        windows[index, 0], windows[index, 1] = radius * math.cos(angle), radius * math.sin(angle)
        windows[index, 2] = windows[index, 3] = tuning.wrong_scale ** ((index == 2) - (index == 3))
    return windows


@kernel
def train(integrals: Floats, model: Model, first: bool, tuning: Tuning) -> None:
    """One round of boosting on the box in the middle of the patch."""
    lattices = gather(integrals, _sample_windows(model.seed, tuning))
    for channel in range(len(lattices)):
        for y in range(CORNERS):
            for x in range(CORNERS):
                if first:
                    model.first[channel, y, x] = lattices[channel, y, x, 0]
                lattices[channel, y, x, 1] = model.first[channel, y, x]
    shares = np.zeros((2, SAMPLES), np.float32)
    shares[1, 0], shares[1, 1] = 1 - tuning.first_weight, tuning.first_weight
    for index in range(2, SAMPLES):
        shares[0, index] = 1 / (SAMPLES - 2)
    votes = teach(model.pool, lattices, shares, tuning)
    if not first:
        score = 0.0
        for selector, learner in enumerate(model.selectors.chosen):
            score += model.selectors.says[selector] * votes[learner % len(votes), 0]
        model.usual[0] += _USUAL_RATE * (score - model.usual[0])
        model.usual[1] += _USUAL_RATE * (_likeness(lattices, model.first) - model.usual[1])
    select(model.selectors, votes, shares, model.pool.ages, tuning)
    for _ in range(tuning.replaced):
        learner = worst(model.selectors, model.pool.ages, tuning.maturity)
        if learner >= 0:
            renew(model.pool, learner, model.seed, tuning)
