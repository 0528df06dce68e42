"""Pulling the box's edges towards the target's outline.

Filters measure change from frame to frame, so their errors add up and they miss a change of shape. Colour and
texture at each edge say where the outline is now: little of the target just inside an edge draws it in, and
much of it just outside pushes it out.
"""

import numpy as np

from flocktrack.correlation.colour import colour_bins, likelihood_of
from flocktrack.correlation.size import PIXELS
from flocktrack.correlation.tuning import TUNING
from flocktrack.imaging.compiler import Floats, f32, kernel

RIM_SHAPE = (4, 3, 3)
"""Left, right, top and bottom edge; colour, texture across the edge and texture along it; three zones."""

_FROM_EDGE = (np.arange(PIXELS // 2) + 0.5) / (PIXELS // 2) - 0.5
_ZONES = np.exp(-0.5 * ((_FROM_EDGE - np.array([[-0.14], [0.03], [0.27]])) / [[0.1], [0.08], [0.08]]) ** 2)
"""Just inside the edge, on it, and outside it; in box sizes."""
_ZONES = (_ZONES / _ZONES.sum(axis=1, keepdims=True)).astype(np.float32)
_PULL = np.array([[0.22, 0.14, -0.04], [0.39, 0.15, -0.09], [0.0, 0.07, 0.05]], np.float32)
"""How far an edge should move out, in box sizes, for each cue and zone."""


@kernel
def _cues(patch: Floats, histograms: Floats) -> Floats:
    """Per pixel: how surely it has the target's colour, and its vertical and horizontal gradient, from 0
    to 1."""
    cues = np.zeros((3, PIXELS, PIXELS), np.float32)
    for plane in patch:
        for y in range(1, PIXELS - 1):
            above, below, left, right = plane[y - 1, 1:], plane[y + 1, 1:], plane[y], plane[y, 2:]
            down, across = cues[1, y, 1:], cues[2, y, 1:]
            for x in range(PIXELS - 2):
                down[x] += abs(below[x] - above[x])
                across[x] += abs(right[x] - left[x])
    typical = f32(0)
    for y in range(12, PIXELS - 12):
        for x in range(12, PIXELS - 12):
            typical += cues[1, y, x] + cues[2, y, x]
    typical = typical / f32((PIXELS - 24) ** 2) + f32(6)
    likelihood = likelihood_of(histograms, colour_bins(patch, 1)).ravel()
    colours, gradients = cues[0].ravel(), cues[1:].ravel()
    for i in range(len(colours)):
        colours[i] = (likelihood[i] * likelihood[i]) * (likelihood[i] * likelihood[i])
    for i in range(len(gradients)):
        gradients[i] /= gradients[i] + typical
    return cues


@kernel
def rim_of(patch: Floats, histograms: Floats) -> Floats:
    """The cues near each edge of the box that fills the middle half of a close-up."""
    cues = _cues(patch, histograms)
    half, quarter = PIXELS // 2, PIXELS // 4
    profiles = np.zeros((2, 3, PIXELS), np.float32)
    for cue in range(3):
        columns = profiles[0, cue]
        for y in range(PIXELS):
            line, summed = cues[cue, y], f32(0)
            for x in range(quarter, half + quarter):
                summed += line[x]
            # Seen from the top and bottom edges, the two gradients swap roles.
            profiles[1, -cue, y] = summed
            if quarter <= y < half + quarter:
                for x in range(PIXELS):
                    columns[x] += line[x]
    rim = np.zeros(RIM_SHAPE, np.float32)
    for edge in range(4):
        for cue in range(3):
            for step in range(half):
                value = profiles[edge // 2, cue, half + step if edge % 2 else half - 1 - step] / f32(half)
                # The root lets a limb that covers little of the edge still hold it out.
                value = np.sqrt(abs(value)) if cue == 0 else value
                for zone in range(3):
                    rim[edge, cue, zone] += _ZONES[zone, step] * value
    return rim


@kernel
def edge_moves(rim: Floats, first_rim: Floats, widening: float) -> Floats:
    """How far each edge should move out, in box sizes. `widening` is the log change of aspect since the
    start.

    While the rim looks as it did at first, the first box is right by definition, and nothing moves.
    """
    now, first = rim.reshape(4, -1), first_rim.reshape(4, -1)
    change = 0.0
    for edge in range(4):
        for cue in range(now.shape[1]):
            change += (now[edge, cue] - first[edge, cue]) ** 2
    change /= now.size
    # Flat near no change, or the noise of a still picture would push the edges one way.
    trust = np.exp(-change / (np.sqrt(change) + 0.02) / TUNING.outline_memory)
    moves = np.empty(4, np.float32)
    for edge in range(4):
        move = TUNING.shape_pull * (widening if edge >= 2 else -widening)
        for cue, pull in enumerate(_PULL.ravel()):
            excess = now[edge, cue] - TUNING.outline_level - trust * (first[edge, cue] - TUNING.outline_level)
            move += pull * excess
        moves[edge] = TUNING.outline_gain * min(max(move, -0.3), 0.3)
    return moves
