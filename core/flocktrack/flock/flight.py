"""One frame of the flock: the paper's parts, composed in compiled code."""

import math

import numpy as np

from flocktrack.flock.appearance import best_match, best_zoom, detail, likeness, mix, thumbnail
from flocktrack.flock.confidence import Evidence, confidence
from flocktrack.flock.lucas_kanade import Pyramid, compare, follow_pyramid, halve
from flocktrack.flock.memory import COLUMNS, KEPT, POINTS, Memory, Rectangle, look, steps
from flocktrack.flock.predictors import (
    agrees_with_neighbours,
    better_half,
    forward_backward_errors,
    likely_inliers,
    most_trusted,
)
from flocktrack.flock.tuning import TUNING
from flocktrack.flock.vote import Mask, median, median_motion
from flocktrack.frame import Pixels
from flocktrack.imaging.compiler import Floats, inlined, kernel

SSD, NCC, FB, NH, MP = 1, 2, 4, 8, 16
_IN_VIEW = 6
"""The votes for being within the picture: more than all the predictors give."""
Flight = tuple[Rectangle, float, tuple[float, ...], Floats, Mask]
"""The box, its confidence, the first four of its `Evidence`, where the points landed, and the inliers."""

_START, _MIDDLE = KEPT / 2, TUNING.search / 2
"""The box's centre in the remembered patch, and the expected box's in the searched one."""


@inlined
def _faint(memory: Memory) -> float:
    return TUNING.least_energy * float(memory.energy[0])


@kernel
def _first_guess(coarse: Floats, memory: Memory) -> tuple[float, float]:
    """The box's centre by an exhaustive match, which does the work of a pyramid's upper levels."""
    blend = mix(memory.template, memory.last, TUNING.last_weight, np.empty_like(memory.last))
    middle = _MIDDLE / 2, _MIDDLE / 2
    x, y, _ = best_match(coarse, blend, middle, len(coarse), TUNING.distance_cost, _faint(memory))
    return 2 * x, 2 * y


@inlined
def _count(votes: Floats, passed: Mask) -> None:
    for point in range(POINTS):
        votes[point] += passed[point]


@kernel
def _follow_and_filter(
    after: Pyramid,
    points: Floats,
    guess: tuple[float, float],
    memory: Memory,
    predictors: int,
    picture: Rectangle,
) -> tuple[Floats, Mask, float]:
    """Run the local trackers: their shifts, those that may vote, and their median correlation.

    `picture` is where the whole picture lies, in the pixels of `after`.
    """
    before = (memory.patch, halve(memory.patch))
    shifts = follow_pyramid(before, after, points, guess)
    ncc, ssd = compare(before[0], after[0], points, shifts)
    votes = np.zeros(POINTS, np.float32)
    left, top, width, height = picture
    for point in range(POINTS):
        x, y = points[point, 0] + shifts[point, 0] - left, points[point, 1] + shifts[point, 1] - top
        if min(x, y, width - x, height - y) > TUNING.edge_margin:
            votes[point] = _IN_VIEW
    if predictors & SSD:
        _count(votes, better_half(ssd, -1.0))
    if predictors & NCC:
        _count(votes, better_half(ncc, 1.0))
    if predictors & FB:
        _count(votes, better_half(forward_backward_errors(before, after, points, shifts, guess), -1.0))
    if predictors & NH:
        _count(votes, agrees_with_neighbours(shifts, COLUMNS, TUNING.neighbour_tolerance))
    if predictors & MP:
        _count(votes, likely_inliers(memory.transitions, memory.was_inlier))
    return shifts, most_trusted(votes, TUNING.least_voters), median(ncc)


@inlined
def _beyond(error: float, slack: float) -> float:
    return error - min(slack, max(-slack, error))


@kernel
def _anchored(coarse: Floats, memory: Memory, x: float, y: float, scale: float) -> tuple[float, float, float]:
    """A centre and scale, moved towards the templates' best match: frame-to-frame errors add up otherwise."""
    blend = mix(memory.template, memory.slow, TUNING.slow_weight, np.empty_like(memory.slow))
    best_x, best_y, match = best_match(coarse, blend, (x / 2, y / 2), 4, TUNING.distance_cost, _faint(memory))
    if match > TUNING.anchor_match:
        x += TUNING.anchor * _beyond(2 * best_x - x, TUNING.anchor_slack)
        y += TUNING.anchor * _beyond(2 * best_y - y, TUNING.anchor_slack)
    steps_off = best_zoom(coarse, memory.template, x / 2, y / 2, scale)
    return x, y, scale * TUNING.zoom_step ** (TUNING.zoom_anchor * steps_off)


@kernel
def _weighed(
    seen: Floats, energy: float, memory: Memory, inlier_share: float, local_match: float
) -> Evidence:
    like_template = likeness(seen, memory.template)
    contrast = math.sqrt(energy / max(energy, _faint(memory)))
    recognition = contrast * max(like_template, likeness(seen, memory.slow))
    like_first, like_last = likeness(seen, memory.first), likeness(seen, memory.last)
    return Evidence(inlier_share, local_match, like_template, like_first, like_last, recognition)


@kernel
def fly(pixels: Pixels, expected: Rectangle, memory: Memory, predictors: int) -> Flight:
    """Fly the flock from the last learned frame to around `expected`."""
    fine = np.empty((TUNING.search, TUNING.search), np.float32)
    look(pixels, expected, 1.0, fine)
    halved = halve(fine)
    coarse = detail(halved)
    guess_x, guess_y = _first_guess(coarse, memory)

    left, top, width, height = expected
    step_x, step_y = steps(expected)
    points = np.empty((POINTS, 2), np.float32)
    for point in range(POINTS):
        points[point, 0] = _START + memory.points[point, 0] * width / step_x
        points[point, 1] = _START + memory.points[point, 1] * height / step_y
    # Whole coarse pixels, so that on an unchanged picture every shift is exact.
    guess = 2 * round(guess_x / 2) - _START, 2 * round(guess_y / 2) - _START
    picture = (
        _MIDDLE - (left + width / 2) / step_x,
        _MIDDLE - (top + height / 2) / step_y,
        pixels.shape[1] / step_x,
        pixels.shape[0] / step_y,
    )
    moved, voters, local_match = _follow_and_filter(
        (fine, halved), points, guess, memory, predictors, picture
    )
    for point in range(POINTS):
        for axis in range(2):
            moved[point, axis] += points[point, axis]
            points[point, axis] -= _START
    x, y, scale = median_motion(points, moved, voters)

    inliers, inlier_count = np.empty(POINTS, np.bool_), 0
    landed = np.empty_like(points)
    for point in range(POINTS):
        off_x = moved[point, 0] - scale * points[point, 0] - x
        off_y = moved[point, 1] - scale * points[point, 1] - y
        inliers[point] = off_x * off_x + off_y * off_y < TUNING.inlier_residual**2
        inlier_count += inliers[point]
        landed[point, 0] = left + width / 2 + (moved[point, 0] - _MIDDLE) * step_x
        landed[point, 1] = top + height / 2 + (moved[point, 1] - _MIDDLE) * step_y
    if inlier_count < TUNING.quorum:
        x, y, scale = guess_x, guess_y, 1.0
    scale = min(TUNING.largest_zoom, max(1 / TUNING.largest_zoom, scale)) ** TUNING.scale_gain
    x, y, scale = _anchored(coarse, memory, x, y, scale)

    seen, energy = thumbnail(coarse, x / 2, y / 2, scale)
    evidence = _weighed(seen, energy, memory, inlier_count / POINTS, local_match)
    cues = evidence[0], evidence[1], evidence[2], evidence[3]
    left += width * (1 - scale) / 2 + (x - _MIDDLE) * step_x
    top += height * (1 - scale) / 2 + (y - _MIDDLE) * step_y
    box = left, top, width * scale, height * scale
    return box, confidence(evidence, memory.history), cues, landed, inliers


@kernel
def search_widely(pixels: Pixels, box: Rectangle, memory: Memory) -> tuple[Rectangle, float]:
    """The place most like the template in twice the flock's reach around `box`, and its correlation."""
    wide = np.empty((TUNING.search, TUNING.search), np.float32)
    look(pixels, box, 2.0, wide)
    x, y, match = best_match(
        detail(wide),
        memory.template,
        (_MIDDLE, _MIDDLE),
        len(wide),
        TUNING.wide_distance_cost,
        _faint(memory),
    )
    step_x, step_y = steps(box)
    return (box[0] + 2 * (x - _MIDDLE) * step_x, box[1] + 2 * (y - _MIDDLE) * step_y, box[2], box[3]), match
