"""What the flock keeps between frames, and how it learns."""

from typing import NamedTuple

import numpy as np

from flocktrack.flock.appearance import THUMBNAIL, detail, likeness, mix, thumbnail
from flocktrack.flock.confidence import FIRST_HISTORY, extend_history
from flocktrack.flock.lucas_kanade import WINDOW, halve
from flocktrack.flock.predictors import record_transition
from flocktrack.flock.tuning import TUNING
from flocktrack.flock.vote import Mask
from flocktrack.frame import Pixels
from flocktrack.imaging.compiler import Floats, inlined, kernel
from flocktrack.imaging.sampling import sample

Rectangle = tuple[float, float, float, float]

COLUMNS = 10
POINTS = COLUMNS * COLUMNS
KEPT = TUNING.box + 2 * (WINDOW + 2)
"""The box, and around it half a coarse window and a coarse pixel for its gradients."""
HOMES = ((np.indices((COLUMNS, COLUMNS))[::-1].reshape(2, -1).T + 0.5) / COLUMNS - 0.5).astype(np.float32)
"""The centres of the cells, row by row."""


class Memory(NamedTuple):
    patch: Floats
    """The last learned box and its margin."""
    last: Floats
    """The box's thumbnail, as are the next three."""
    template: Floats
    slow: Floats
    first: Floats
    energy: Floats
    """The running mean of the box's contrast, before its thumbnail is standardised."""
    history: Floats
    points: Floats
    """The local trackers, (x, y) in box widths and heights from the box's centre."""
    transitions: Floats
    was_inlier: Mask


def empty_memory() -> Memory:
    last, template, slow, first = np.zeros((4, THUMBNAIL, THUMBNAIL), np.float32)
    return Memory(
        patch=np.zeros((KEPT, KEPT), np.float32),
        last=last,
        template=template,
        slow=slow,
        first=first,
        energy=np.zeros(1, np.float32),
        history=np.array(FIRST_HISTORY, np.float32),
        points=HOMES.copy(),
        transitions=np.zeros((POINTS, 2, 2), np.float32),
        was_inlier=np.ones(POINTS, np.bool_),
    )


@inlined
def steps(box: Rectangle) -> tuple[float, float]:
    """Picture pixels per patch pixel, across and down."""
    return max(box[2], TUNING.least_side) / TUNING.box, max(box[3], TUNING.least_side) / TUNING.box


@kernel
def look(pixels: Pixels, box: Rectangle, coarseness: float, patch: Floats) -> None:
    """Fill a square patch that has the box in its middle, `TUNING.box / coarseness` pixels wide."""
    step_x, step_y = steps(box)
    size = len(patch)
    width, height = size * step_x * coarseness, size * step_y * coarseness
    left, top = box[0] + (box[2] - width) / 2, box[1] + (box[3] - height) / 2
    sample(pixels, left, top, width, height, patch.reshape(1, size, size))


@kernel
def _keep(pixels: Pixels, box: Rectangle, memory: Memory) -> float:
    """Make this the last learned box, and return its thumbnail's energy."""
    look(pixels, box, 1.0, memory.patch)
    seen, energy = thumbnail(detail(halve(memory.patch)), KEPT / 4, KEPT / 4, 1.0)
    for y in range(THUMBNAIL):
        for x in range(THUMBNAIL):
            memory.last[y, x] = seen[y, x]
    return energy


@kernel
def remember(pixels: Pixels, box: Rectangle, memory: Memory, trust: float) -> None:
    """Keep the box's appearance, and blend it into the templates at `trust` times their rates."""
    energy = _keep(pixels, box, memory)
    extend_history(
        memory.history, likeness(memory.last, memory.template), likeness(memory.last, memory.first)
    )
    memory.energy[0] += 2 * trust * TUNING.template_rate * (energy - memory.energy[0])
    mix(memory.template, memory.last, trust * TUNING.template_rate, memory.template)
    mix(memory.slow, memory.last, trust * TUNING.slow_rate, memory.slow)


def begin(pixels: Pixels, box: Rectangle, memory: Memory) -> None:
    memory.energy[0] = _keep(pixels, box, memory)
    memory.first[:] = memory.template[:] = memory.slow[:] = memory.last


@kernel
def regroup(memory: Memory, box: Rectangle, landed: Floats, inliers: Mask, cells: bool) -> None:
    """Count the Markov transitions, and send points home: all (Grid) or those that left their cell (Cell).

    `landed` is where the local trackers are in the picture.
    """
    for point in range(POINTS):
        record_transition(memory.transitions, memory.was_inlier, point, inliers[point], TUNING.markov_memory)
        x, y = (landed[point, 0] - box[0]) / box[2] - 0.5, (landed[point, 1] - box[1]) / box[3] - 0.5
        home_x, home_y = float(HOMES[point, 0]), float(HOMES[point, 1])
        stays = cells and abs(x - home_x) <= 0.5 / COLUMNS and abs(y - home_y) <= 0.5 / COLUMNS
        memory.points[point, 0], memory.points[point, 1] = (x, y) if stays else (home_x, home_y)


@kernel
def settle(
    pixels: Pixels, box: Rectangle, memory: Memory, trust: float, landed: Floats, inliers: Mask, cells: bool
) -> None:
    """All the learning after a flight, in one call: handing over the memory costs as much as regrouping."""
    regroup(memory, box, landed, inliers, cells)
    remember(pixels, box, memory, trust)
