"""Scene context: statistics of intensity, colour and motion, and the camera's motion."""

from typing import NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.frame import Frame, Pixels
from flocktrack.imaging.colours import affinity, blend, colour_bin
from flocktrack.imaging.compiler import Floats, brief, f32, inlined, kernel
from flocktrack.imaging.lanes import LANES, load, magnitude, splat, total
from flocktrack.imaging.sampling import sample
from flocktrack.member import Arrays

_THUMBNAIL = (56, 80)
"""Rows and columns. With the reach below, the camera may move a tenth of the picture between frames."""
_THUMBNAIL_REACH = 8
_CLOSE_UP = (40, 40)
_CLOSE_UP_REACH = 4
_CLOSE_UP_SPAN = 2.5
"""In box sizes, which makes the box the close-up's central 16 pixels."""
_COLOUR_BITS = 3
_SETTLING = 0.05
"""The share of a frame's colours that joins those of the scene that the target is followed in."""


@inlined
def _difference(before: Floats, after: Floats, start: int, shift: int) -> float:
    columns = before.shape[1]
    differences = splat(0.0)
    for at in range(start, start + LANES * columns, columns):
        differences += magnitude(load(before, at) - load(after, at + shift))
    return total(differences)


@inlined
def _valley(before: float, at: float, after: float) -> float:
    """How far the tip of a V through three costs lies from the middle one."""
    return min(max((before - after) / (2 * (max(before, after) - at) + 1e-3), -0.5), 0.5)


@kernel
def block_flow(before: Floats, after: Floats, reach: int) -> Floats:
    """(rows, columns, 3): how far each 8×8 block moved right and down, and how distinct its match was."""
    rows, columns = (before.shape[0] - 2 * reach) // LANES, (before.shape[1] - 2 * reach) // LANES
    stride = before.shape[1]
    flow = np.zeros((rows, columns, 3), np.float32)
    for row in range(rows):
        for column in range(columns):
            start = (reach + row * LANES) * stride + reach + column * LANES
            best = _difference(before, after, start, 0)
            right = down = 0
            costs = 0.0
            for dy in range(1 - reach, reach):
                for dx in range(1 - reach, reach):
                    cost = _difference(before, after, start, dy * stride + dx)
                    costs += cost
                    # The small toll settles flat blocks on no motion.
                    if cost + 0.5 * (abs(dx) + abs(dy)) < best + 0.5 * (abs(right) + abs(down)):
                        best, right, down = cost, dx, dy
            shift = down * stride + right
            for axis, (whole, step) in enumerate(((right, 1), (down, stride))):
                less = _difference(before, after, start, shift - step)
                more = _difference(before, after, start, shift + step)
                # An exact match needs no refinement, so a still camera reads as exactly still.
                flow[row, column, axis] = whole + (_valley(less, best, more) if best > 0 else 0.0)
            flow[row, column, 2] = costs / (2 * reach - 1) ** 2 / (best + LANES**2)
    return flow


@brief
def _camera_shift(flow: Floats) -> tuple[float, float]:
    """The shift that most distinct blocks agree on, or none if few do, as at a cut."""
    blocks = flow.reshape(-1, 3)
    most, right, down = 0, 0.0, 0.0
    for block in blocks:
        agreeing, x, y = 0, 0.0, 0.0
        for other in blocks:
            if other[2] > 2 and abs(other[0] - block[0]) < 0.6 and abs(other[1] - block[1]) < 0.6:
                agreeing, x, y = agreeing + 1, x + other[0], y + other[1]
        if agreeing > most:
            most, right, down = agreeing, x / agreeing, y / agreeing
    return (right, down) if most >= len(blocks) // 5 else (0.0, 0.0)


@brief
def _is_cut(before: Floats, after: Floats) -> bool:
    """Whether most of the picture changed, and not merely in brightness."""
    a, b = before.ravel(), after.ravel()
    sum_a = sum_b = aa = bb = ab = changed = 0.0
    for i in range(len(a)):
        sum_a, sum_b, changed = sum_a + a[i], sum_b + b[i], changed + (abs(a[i] - b[i]) > 15)
        aa, bb, ab = aa + a[i] * a[i], bb + b[i] * b[i], ab + a[i] * b[i]
    count = len(a)
    spread = np.sqrt(abs((aa - sum_a**2 / count) * (bb - sum_b**2 / count)))
    return bool(changed > 0.55 * count and ab - sum_a * sum_b / count < 0.45 * spread)


@kernel
def _variables(patch: Floats) -> Floats:
    """Intensity, saturation and hue, each from 0 to 1. Hue is folded at red, so that it has no seam."""
    out = np.empty_like(patch)
    blues, greens, reds = patch[0].ravel(), patch[1].ravel(), patch[2].ravel()
    intensity, saturation, hue = out[0].ravel(), out[1].ravel(), out[2].ravel()
    for i in range(len(blues)):
        blue, green, red = blues[i], greens[i], reds[i]
        a, b = red - (green + blue) * f32(0.5), (green - blue) * f32(0.866)
        chroma, level = np.sqrt(a * a + b * b), (blue + green + red) * f32(1 / 3)
        intensity[i] = level * f32(1 / 255)
        saturation[i] = chroma / (level + chroma + f32(1))
        hue[i] = f32(0.5) + f32(0.5) * a / (chroma + f32(4))
    return out


@brief
def _palette(patch: Floats) -> Floats:
    blues, greens, reds = patch[0].ravel(), patch[1].ravel(), patch[2].ravel()
    counts = np.zeros(8**_COLOUR_BITS, np.float32)
    for i in range(0, len(blues), 3):
        counts[colour_bin(blues[i], greens[i], reds[i], _COLOUR_BITS)] += 3 / len(blues)
    return counts


@kernel
def _sums(plane: Floats, margin: int) -> tuple[float, float, float]:
    """The count, sum and sum of squares of the values that lie `margin` inside the edge."""
    rows, columns = plane.shape
    first = second = f32(0)
    for y in range(margin, rows - margin):
        line = plane[y, margin : columns - margin]
        for x in range(len(line)):
            first += line[x]
            second += line[x] * line[x]
    return float((rows - 2 * margin) * (columns - 2 * margin)), float(first), float(second)


@inlined
def _moments(count: float, first: float, second: float) -> tuple[float, float]:
    return first / count, np.sqrt(max(second / count - (first / count) ** 2, 0.0))


@kernel
def _observe(
    pixels: Pixels, area: tuple[float, float, float, float], before: Floats, reach: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """An area's patch, its block flow since the green plane `before`, and mean and deviation (4, 2) of the
    four variables: over the whole patch, and over its middle and its rim."""
    rows, columns = before.shape
    patch = np.empty((3, rows, columns), np.float32)
    sample(pixels, area[0], area[1], area[2], area[3], patch)
    variables = _variables(patch)
    flow = block_flow(before, patch[1], reach)
    speed: Floats = np.empty(flow.shape[:2], np.float32)
    for row in range(speed.shape[0]):
        for column in range(speed.shape[1]):
            speed[row, column] = np.hypot(flow[row, column, 0], flow[row, column, 1]) / reach
    whole, parts = np.empty((4, 2), np.float32), np.empty((2, 4, 2), np.float32)
    for index in range(4):
        plane = variables[index] if index < 3 else speed
        everything, middle = _sums(plane, 0), _sums(plane, (3 * len(plane)) // 10)
        whole[index] = _moments(*everything)
        parts[0, index] = _moments(*middle)
        parts[1, index] = _moments(
            everything[0] - middle[0], everything[1] - middle[1], everything[2] - middle[2]
        )
    return patch, flow, whole, parts


class Camera(NamedTuple):
    shift: tuple[float, float]
    """How far it moved the scene since the last frame, in pixels."""
    cut: bool
    """Whether it shows another scene altogether."""
    palette: Floats
    """The picture's colour histogram."""


class SceneContext:
    """Remembers a thumbnail and a close-up of the last frame, to measure motion against, and the colours of
    the scene that the target is followed in."""

    def __init__(self) -> None:
        self._thumbnail = np.zeros(_THUMBNAIL, np.float32)
        self._close_up = np.zeros(_CLOSE_UP, np.float32)
        self._palette = np.zeros(8**_COLOUR_BITS, np.float32)

    def arrays(self) -> Arrays:
        return {"thumbnail": self._thumbnail, "close_up": self._close_up, "palette": self._palette}

    def settle(self, camera: Camera, share: float = _SETTLING) -> None:
        """The target is in this scene."""
        blend(self._palette, camera.palette, share)

    def familiarity(self, camera: Camera) -> float:
        return affinity(self._palette, camera.palette)

    def survey(self, frame: Frame, features: Floats) -> Camera:
        """Write the global features."""

        def measure() -> tuple[Floats, Floats, Camera]:
            picture = (0.0, 0.0, float(frame.width), float(frame.height))
            patch, flow, whole, _ = _observe(frame.pixels, picture, self._thumbnail, _THUMBNAIL_REACH)
            right, down = _camera_shift(flow)
            shift = right * frame.width / _THUMBNAIL[1], down * frame.height / _THUMBNAIL[0]
            cut = _is_cut(self._thumbnail, patch[1])
            return patch[1], whole.ravel(), Camera(shift, cut and shift == (0, 0), _palette(patch))

        # Objects that saw the same last frame share the answer.
        self._thumbnail[:], features[:8], camera = frame.shared(self._thumbnail.tobytes(), measure)
        return camera

    def inspect(self, frame: Frame, box: Box, features: Floats) -> None:
        """Write the local features, of the box, and the differential ones: the box minus its surroundings."""
        area = Box.around(*box.centre, _CLOSE_UP_SPAN * box.width, _CLOSE_UP_SPAN * box.height)
        patch, _, _, parts = _observe(frame.pixels, area.plain, self._close_up, _CLOSE_UP_REACH)
        self._close_up[:] = patch[1]
        inside, around = parts.reshape(2, 8)
        features[8:16], features[16:24] = inside, inside - around
