"""Coarse scans of the picture for a portrait: near a place, or one tile at a time."""

import math

import numpy as np

from flocktrack.box import Box
from flocktrack.following.appearance import FIRST_TURN, RECENT, RECENT_RIM, TRUSTED_RIM, Appearance
from flocktrack.following.descriptor import COLOUR_BITS, COLOURS, SIDE, describe
from flocktrack.frame import Frame, Pixels
from flocktrack.imaging.colours import colour_bin
from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.lanes import LANES, load, splat, store
from flocktrack.imaging.peaks import vertex
from flocktrack.imaging.sampling import sample

_TEMPLATE = SIDE // 2
_TARGET = 8
"""The target's side in a tile's pixels. A template is a portrait at half size."""
_MOST_PLACES = (72, 128)
"""A tile tries this many places at most, down and across: 9 by 16 target sizes."""
_BLOCK = 4 * LANES
_PEAKS = 3
_COLOUR_WEIGHT = 0.6
_NO_PALETTES = np.zeros((TRUSTED_RIM + 1, COLOURS), np.float32)
_SEEN_AGAIN = 0.55
"""The correlation with its own portrait from which a neighbour is still in view."""
_SCALES = (1.0, 2.0, 1.4, 1.0, 0.7, 1.0, 0.5, 1.0)
"""The sizes tried on successive sweeps, relative to the last one seen. Large ones take few tiles."""


@kernel
def _integral(plane: Floats) -> Floats:
    rows, columns = plane.shape
    integral = np.zeros((rows + 1, columns + 1))
    for y in range(rows):
        running = 0.0
        for x in range(columns):
            running += plane[y, x]
            integral[y + 1, x + 1] = integral[y, x + 1] + running
    return integral


@inlined
def _square_sum(integral: Floats, top: int, left: int, side: int) -> float:
    y, x, below, beyond = np.uintp(top), np.uintp(left), np.uintp(top + side), np.uintp(left + side)
    return float(integral[below, beyond] - integral[y, beyond] - integral[below, x] + integral[y, x])


@kernel
def _products(tile: Floats, view: Floats) -> Floats:
    """The tile's correlation with a portrait at half size."""
    _, rows, columns = tile.shape
    portrait = view.reshape(3, SIDE, SIDE)
    template = np.zeros((3, _TEMPLATE, _TEMPLATE), np.float32)
    for plane in range(3):
        for y in range(SIDE):
            for x in range(SIDE):
                template[plane, y // 2, x // 2] += portrait[plane, y, x] / 2
    products = np.empty((rows - _TEMPLATE + 1, columns - _TEMPLATE + 1), np.float32)
    for top in range(len(products)):
        for left in range(0, products.shape[1], _BLOCK):
            a = b = c = d = splat(0.0)
            for plane in range(3):
                for y in range(_TEMPLATE):
                    at = (plane * rows + top + y) * columns + left
                    for x in range(_TEMPLATE):
                        weight = template[plane, y, x]
                        a += weight * load(tile, at + x)
                        b += weight * load(tile, at + x + LANES)
                        c += weight * load(tile, at + x + 2 * LANES)
                        d += weight * load(tile, at + x + 3 * LANES)
            for index, sums in enumerate((a, b, c, d)):
                store(products, top * products.shape[1] + left + index * LANES, sums)
    return products


@kernel
def _score(tile: Floats, view: Floats, palettes: Floats) -> Floats:
    """For each place, how well its pattern matches the view, plus how its colours stand out as the
    target's."""
    _, rows, columns = tile.shape
    odds = palettes[RECENT] / (palettes[RECENT] + palettes[RECENT_RIM] + f32(2e-3))
    planes = np.empty((3, rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            blue, green, red = tile[0, y, x], tile[1, y, x], tile[2, y, x]
            grey = (blue + green + red) * f32(1 / 3)
            planes[0, y, x], planes[1, y, x], planes[2, y, x] = (
                grey,
                grey * grey,
                odds[colour_bin(blue, green, red, COLOUR_BITS)],
            )
    greys, squares, likelihoods = _integral(planes[0]), _integral(planes[1]), _integral(planes[2])
    scores = _products(tile, view)
    rim, area = (_TEMPLATE - _TARGET) // 2, _TEMPLATE**2
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            scatter = _square_sum(squares, y, x, _TEMPLATE) - _square_sum(greys, y, x, _TEMPLATE) ** 2 / area
            inside = _square_sum(likelihoods, y + rim, x + rim, _TARGET)
            around = _square_sum(likelihoods, y, x, _TEMPLATE) - inside
            contrast = inside / _TARGET**2 - around / (area - _TARGET**2)
            pattern = min(scores[y, x] / np.sqrt(2 * (abs(scatter) + 16 * area)), 1.0)
            scores[y, x] = pattern + _COLOUR_WEIGHT * contrast
    return scores


@kernel
def _scan(
    pixels: Pixels,
    first: tuple[float, float, float, float],
    down: int,
    across: int,
    view: Floats,
    palettes: Floats,
) -> Floats:
    """(x, y, score) of the best of `down` by `across` places an eighth of a box apart, from `first` on."""
    x, y, width, height = first
    step_x, step_y = width / _TARGET, height / _TARGET
    rows, columns = down + _TEMPLATE - 1, -(-across // _BLOCK) * _BLOCK + _TEMPLATE - 1
    tile = np.empty((3, rows, columns), np.float32)
    sample(pixels, x - width / 4, y - height / 4, columns * step_x, rows * step_y, tile)
    scores = _score(tile, view, palettes)
    peaks = np.empty((_PEAKS, 3), np.float32)
    for peak in peaks:
        best, row, column = -np.inf, 0, 0
        for i in range(down):
            for j in range(across):
                if scores[i, j] > best:
                    best, row, column = scores[i, j], i, j
        right = down_by = 0.0
        if 0 < row < down - 1 and 0 < column < across - 1:
            right = vertex(scores[row, column - 1], best, scores[row, column + 1])
            down_by = vertex(scores[row - 1, column], best, scores[row + 1, column])
        peak[0], peak[1], peak[2] = x + (column + right) * step_x, y + (row + down_by) * step_y, best
        reach = _TARGET * 3 // 4
        scores[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1] = -1
    return peaks


def _spans(picture: int, side: float, most: int) -> tuple[int, int]:
    """Along one axis: how many tiles cover the picture, and how many places each tries."""
    places = max(math.ceil((picture / side - 0.5) * _TARGET), 1)
    tiles = math.ceil(places / most)
    return tiles, math.ceil(places / tiles)


def _boxes(frame: Frame, appearance: Appearance, first: Box, down: int, across: int, turn: int) -> list[Box]:
    peaks = _scan(frame.pixels, first.plain, down, across, appearance.view(turn), appearance.palettes)
    return [Box(x, y, first.width, first.height) for x, y, _ in peaks.tolist()]


def again(frame: Frame, portrait: Floats, expected: Box) -> Box | None:
    """Where the thing of this portrait is, within half a size of the expected box, if it is to be seen."""
    places = _TARGET + 1
    first = expected.moved(-expected.width / 2, -expected.height / 2)
    x, y, match = _scan(frame.pixels, first.plain, places, places, portrait, _NO_PALETTES)[0].tolist()
    return Box(x, y, expected.width, expected.height) if match > _SEEN_AGAIN else None


def nearby(frame: Frame, appearance: Appearance, expected: Box, turn: int) -> list[Box]:
    """Candidates within three and a half sizes of the expected box."""
    places = 2 * _BLOCK
    reach = places / _TARGET / 2
    first = expected.moved(-reach * expected.width, -reach * expected.height)
    return _boxes(frame, appearance, first, places, places, turn)


def resized(frame: Frame, appearance: Appearance, around: Box, first: Box, turn: int) -> list[Box]:
    """The best candidate near a box that may hold a part of the target, or more than it: the first view, at
    its first size or by turns at one that is near the box's."""
    growth = around.side / first.side
    scale = (1.0, 2.0 * growth, 0.6 * growth, 1.0, 1.45 * growth)[turn % 5]
    return nearby(
        frame, appearance, Box.around(*around.centre, scale * first.width, scale * first.height), FIRST_TURN
    )[:1]


def anywhere(frame: Frame, appearance: Appearance, expected: Box, turn: int) -> list[Box]:
    """Candidates from one tile. Successive turns sweep the picture at one size and view after another."""
    scales = []
    for scale in _SCALES:
        width, height = scale * expected.width, scale * expected.height
        scales.append(
            (
                width,
                height,
                _spans(frame.height, height, _MOST_PLACES[0]),
                _spans(frame.width, width, _MOST_PLACES[1]),
            )
        )
    cycles, tile = divmod(turn, sum(rows * columns for _, _, (rows, _), (columns, _) in scales))
    for sweep, (width, height, (rows, down), (columns, across)) in enumerate(scales):  # noqa: B007
        if tile < rows * columns:
            break
        tile -= rows * columns
    row, column = divmod(tile, columns)
    first = Box(
        (column * across / _TARGET - 0.25) * width, (row * down / _TARGET - 0.25) * height, width, height
    )
    return _boxes(frame, appearance, first, down, across, cycles + sweep // 2)


def sharpened(frame: Frame, appearance: Appearance, box: Box) -> Box:
    """The box at the nearby size where it looks most like the target."""
    for factor in (1.3, 1.15):
        sizes = (Box.around(*box.centre, by * box.width, by * box.height) for by in (1, factor, 1 / factor))
        box = max(sizes, key=lambda trial: appearance.compare(describe(frame, trial)).best)
    return box.bounded(frame.width, frame.height)
