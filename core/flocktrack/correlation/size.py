"""Changes of scale and of aspect ratio, each from a one-dimensional correlation filter (as in DSST).

Every trial size is described from one integral image, so that trying 34 sizes costs less than resampling two.
"""

import numpy as np

from flocktrack.correlation.features import orientation_votes, row_gradients
from flocktrack.correlation.tuning import TUNING
from flocktrack.frame import Pixels
from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.lanes import LANES, Lanes, load, smaller, splat, store, total
from flocktrack.imaging.sampling import sample

TRIALS = 17
FREQUENCIES = 6
CELLS = 7
LENGTH = CELLS * CELLS * LANES
PIXELS = 64
_MIDDLE = TRIALS // 2
_STEPS = np.arange(TRIALS) - _MIDDLE
_ANGLES = 2 * np.pi / TRIALS * np.outer(np.arange(FREQUENCIES), _STEPS)
_WAVES = (np.array([np.cos(_ANGLES), np.sin(_ANGLES)]) * np.hanning(TRIALS + 2)[1:-1]).astype(np.float32)


@kernel
def _integral_orientations(patch: Floats) -> Floats:
    integral = np.empty((PIXELS + 1, PIXELS + 1, LANES), np.float32)
    integral[0] = 0
    gradients = np.empty((3, PIXELS), np.float32)
    stride = (PIXELS + 1) * LANES
    for y in range(PIXELS):
        row_gradients(patch, y, gradients)
        running = splat(0.0)
        store(integral, (y + 1) * stride, running)
        for x in range(PIXELS):
            rising, falling = orientation_votes(gradients, x)
            running += rising + falling
            at = y * stride + (x + 1) * LANES
            store(integral, at + stride, load(integral, at) + running)
    return integral


@inlined
def _between(integral: Floats, x: float, y: float) -> Lanes:
    column, row = int(x), int(y)
    right, down = f32(x - column), f32(y - row)
    at = (row * (PIXELS + 1) + column) * LANES
    below = at + (PIXELS + 1) * LANES
    upper = load(integral, at) * (f32(1) - right) + load(integral, at + LANES) * right
    lower = load(integral, below) * (f32(1) - right) + load(integral, below + LANES) * right
    return upper + (lower - upper) * down


@kernel
def _describe(integral: Floats, width: float, height: float, out: Floats) -> None:
    """Orientation histograms on a grid of cells over the central width × height pixels."""
    corners = np.empty((CELLS + 1, CELLS + 1, LANES), np.float32)
    for row in range(CELLS + 1):
        y = PIXELS / 2 + (row / CELLS - 0.5) * height
        for column in range(CELLS + 1):
            x = PIXELS / 2 + (column / CELLS - 0.5) * width
            store(corners, (row * (CELLS + 1) + column) * LANES, _between(integral, x, y))
    energy = splat(0.0)
    for row in range(CELLS):
        for column in range(CELLS):
            at = (row * (CELLS + 1) + column) * LANES
            below = at + (CELLS + 1) * LANES
            votes = (
                load(corners, below + LANES)
                - load(corners, below)
                - load(corners, at + LANES)
                + load(corners, at)
            )
            store(out, (row * CELLS + column) * LANES, votes)
            energy += votes * votes
    typical = total(energy) / f32(CELLS * CELLS) + f32(1)
    for at in range(0, LENGTH, LANES):
        votes = load(out, at)
        store(out, at, smaller(votes * (f32(1) / np.sqrt(total(votes * votes) + typical)), 0.5))


@kernel
def close_up(pixels: Pixels, box: tuple[float, float, float, float]) -> Floats:
    """A patch whose middle half, across and down, is the box."""
    x, y, width, height = box
    patch = np.empty((3, PIXELS, PIXELS), np.float32)
    sample(pixels, x - width / 2, y - height / 2, 2 * width, 2 * height, patch)
    return patch


@kernel
def size_spectra(patch: Floats) -> Floats:
    """(2, 2, FREQUENCIES, LENGTH): how features vary along scale and along aspect, as cosine and sine
    sums."""
    integral = _integral_orientations(patch)
    spectra = np.zeros((2, 2, FREQUENCIES, LENGTH), np.float32)
    features = np.empty(LENGTH, np.float32)
    for axis in range(2):
        for trial in range(TRIALS):
            factor = np.exp((trial - _MIDDLE) * TUNING.size_step)
            side = PIXELS / 2 * TUNING.size_cover
            _describe(integral, side * factor, side * (factor if axis == 0 else 1 / factor), features)
            for part in range(2):
                for k in range(FREQUENCIES):
                    wave, sums = _WAVES[part, k, trial], spectra[axis, part, k]
                    for i in range(LENGTH):
                        sums[i] += wave * features[i]
    return spectra


@kernel
def learn_size(model: Floats, power: Floats, spectra: Floats, rate: float) -> None:
    for axis in range(2):
        for k in range(FREQUENCIES):
            energy = f32(0)
            for part in range(2):
                old, new = model[axis, part, k], spectra[axis, part, k]
                for i in range(LENGTH):
                    old[i] += f32(rate) * (new[i] - old[i])
                    energy += new[i] * new[i]
            power[axis, k] += rate * (energy - power[axis, k])


@kernel
def _peak(model: Floats, power: Floats, spectra: Floats) -> float:
    """The logarithm of the change along one axis: where the filter's response peaks."""
    in_phase, quadrature = np.zeros(FREQUENCIES), np.zeros(FREQUENCIES)
    for k in range(1, FREQUENCIES):
        a, b, c, d = spectra[0, k], spectra[1, k], model[0, k], model[1, k]
        cosine = sine = f32(0)
        for i in range(LENGTH):
            cosine += a[i] * c[i] + b[i] * d[i]
            sine += b[i] * c[i] - a[i] * d[i]
        label = np.exp(-2 * (np.pi * TUNING.size_sigma * k / TRIALS) ** 2)
        gain = label / (power[k] + TUNING.size_ridge * power[1] + 1e-9)
        in_phase[k], quadrature[k] = gain * cosine, gain * sine
    # Gradient ascent from no change, so that the nearest peak wins.
    shift, curvature = 0.0, 1e-12
    for k in range(1, FREQUENCIES):
        curvature += np.hypot(in_phase[k], quadrature[k]) * (2 * np.pi * k / TRIALS) ** 2
    for _ in range(6):
        slope = 0.0
        for k in range(1, FREQUENCIES):
            pace = 2 * np.pi * k / TRIALS
            slope += pace * (quadrature[k] * np.cos(pace * shift) - in_phase[k] * np.sin(pace * shift))
        shift += slope / curvature
    return float(min(max(shift, -_MIDDLE), _MIDDLE) * TUNING.size_step) if np.isfinite(shift) else 0.0


@kernel
def size_change(model: Floats, power: Floats, spectra: Floats) -> tuple[float, float]:
    """The logarithms of the changes of scale and of aspect."""
    return _peak(model[0], power[0], spectra[0]), _peak(model[1], power[1], spectra[1])
