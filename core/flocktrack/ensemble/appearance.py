"""What the target has looked like, and what its lookalikes do: the check that no member can bias."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack.box import Box
from flocktrack.frame import Frame, Pixels
from flocktrack.imaging.colours import affinity, blend, colour_bin
from flocktrack.imaging.compiler import Floats, brief, f32
from flocktrack.imaging.sampling import sample
from flocktrack.imaging.vectors import dot
from flocktrack.member import Arrays

SIDE = 24
"""A portrait shows the box and a quarter of its size on every side, so the box is its central 16 pixels."""
_RIM = 4
_LENGTH = 3 * SIDE * SIDE
VIEWS = 11
"""Portraits kept of the target, beside the running averages: the first, and a ring of later ones."""
FIRST_TURN = 1
"""A turn on which `Appearance.view` gives the first."""
LOOKALIKES = 12
COLOUR_BITS = 3
COLOURS = 8**COLOUR_BITS
_FRESH_BELOW = 0.8
"""A portrait joins the ring when it matches every kept one by less than this."""
_LEAST_ENERGY = 0.2
"""Of a portrait that shows more than half a grey level of pattern."""

FIRST, RECENT, RECENT_RIM, TRUSTED, TRUSTED_RIM = range(5)
"""The palettes: the box's colours at first; its own and its rim's lately; and both while it was trusted."""

Gallery = NDArray[np.int8]
"""Portraits in steps of `_STEP`. As floats they would be half of all that an object remembers."""
_STEP = 0.002

_FALLOFF = np.exp(-0.5 * ((np.arange(SIDE) - (SIDE - 1) / 2) / 6.5) ** 2)
_WEIGHTS = np.outer(_FALLOFF, _FALLOFF).astype(np.float32)


class Likeness(NamedTuple):
    """How a box's content matches what is remembered."""

    distinction: float
    """The best view less the best lookalike."""
    best: float
    first: float
    recent: float
    first_colours: float
    recent_colours: float
    contrast: float
    """The recent colours, less how the box's rim matches them."""
    trusted: float
    trusted_colours: float
    trusted_rim: float
    """How much the box has the colours that used to be around the target."""

    @property
    def lookalike(self) -> float:
        """The match to the closest known lookalike."""
        return self.best - self.distinction


@brief
def _portrait(pixels: Pixels, box: tuple[float, float, float, float]) -> tuple[Floats, Floats]:
    """A zero-mean patch of at most unit length, and (2, COLOURS) histograms of the box and of its rim."""
    x, y, width, height = box
    patch = np.empty((3, SIDE, SIDE), np.float32)
    sample(pixels, x - width / 4, y - height / 4, 1.5 * width, 1.5 * height, patch)
    colours = np.zeros((2, COLOURS), np.float32)
    for row in range(SIDE):
        for column in range(SIDE):
            colour = colour_bin(
                patch[0, row, column], patch[1, row, column], patch[2, row, column], COLOUR_BITS
            )
            if _RIM <= row < SIDE - _RIM and _RIM <= column < SIDE - _RIM:
                colours[0, colour] += _WEIGHTS[row, column] ** 3
            else:
                colours[1, colour] += 1
    for region in colours:
        region /= region.sum()
    weights, energy = _WEIGHTS.ravel(), f32(0)
    for plane in patch.reshape(3, -1):
        mean = dot(plane, weights) / weights.sum()
        for i in range(len(plane)):
            plane[i] = (plane[i] - mean) * weights[i]
            energy += plane[i] * plane[i]
    # The constant is about one grey level of noise, so that a flat patch matches nothing.
    patch *= f32(1) / np.sqrt(energy + f32(400))
    return patch.ravel(), colours


@brief
def _best_match(portrait: Floats, gallery: Gallery) -> float:
    best = 0.0
    for index in range(len(gallery)):
        best = max(best, dot(portrait, gallery[index]))
    return best * _STEP


@brief
def _hang(portrait: Floats, gallery: Gallery, slot: int) -> None:
    for i in range(len(portrait)):
        gallery[slot, i] = np.rint(min(max(portrait[i] / _STEP, -127), 127))


@brief
def _compare(
    portrait: Floats, colours: Floats, averages: Floats, views: Gallery, palettes: Floats, lookalikes: Gallery
) -> tuple[float, ...]:
    recent = float(dot(portrait, averages[0]))
    best = max(recent, _best_match(portrait, views))
    recent_colours = affinity(colours[0], palettes[RECENT])
    return (
        best - _best_match(portrait, lookalikes),
        best,
        dot(portrait, views[0]) * _STEP,
        recent,
        affinity(colours[0], palettes[FIRST]),
        recent_colours,
        recent_colours - affinity(colours[1], palettes[RECENT]),
        float(dot(portrait, averages[1])),
        affinity(colours[0], palettes[TRUSTED]),
        affinity(colours[0], palettes[TRUSTED_RIM]),
    )


@brief
def _remember(
    portrait: Floats, colours: Floats, average: Floats, palettes: Floats, rates: tuple[float, float]
) -> None:
    """Move an average towards a portrait, and two palettes towards its box's and its rim's colours."""
    for i in range(len(average)):
        average[i] += f32(rates[0]) * (portrait[i] - average[i])
    average *= f32(1) / np.sqrt(dot(average, average) + f32(1e-6))
    for region in range(2):
        blend(palettes[region], colours[region], rates[1])


class Appearance:
    RATES = (0.1, 0.025)
    """The shares of a frame's pattern and colours that join the recent ones."""
    TRUSTED_RATES = (0.05, 0.05)
    """The shares of those that join the trusted ones, which so lag behind what slowly covers the target."""
    RING_EVERY = 8
    """Learned frames between chances to join the ring, so that a slow occlusion cannot flush it."""

    def __init__(self) -> None:
        self._averages = np.zeros((2, _LENGTH), np.float32)
        """The recent portrait and the trusted one."""
        self._views = np.zeros((VIEWS, _LENGTH), np.int8)
        self.palettes = np.zeros((5, COLOURS), np.float32)
        self._lookalikes = np.zeros((LOOKALIKES, _LENGTH), np.int8)
        self._counts = np.zeros(3, np.uint16)
        """Frames learned, views kept and lookalikes kept. They wrap around."""

    def arrays(self) -> Arrays:
        return {
            "averages": self._averages,
            "views": self._views,
            "palettes": self.palettes,
            "lookalikes": self._lookalikes,
            "counts": self._counts,
        }

    def _portrait(self, frame: Frame, box: Box) -> tuple[Floats, Floats]:
        return frame.shared(("portrait", box), lambda: _portrait(frame.pixels, box.plain))

    def start(self, frame: Frame, box: Box) -> None:
        portrait, colours = self._portrait(frame, box)
        self._averages[:] = portrait
        _hang(portrait, self._views, 0)
        self._views[1:] = self._views[0]
        self.palettes[:] = colours[[0, 0, 1, 0, 1]]

    def compare(self, frame: Frame, box: Box) -> Likeness:
        memory = self._averages, self._views, self.palettes, self._lookalikes
        return Likeness(*_compare(*self._portrait(frame, box), *memory))

    def view(self, turn: int) -> Floats:
        """The running average on every other turn; between them the first view, and the ring in rotation."""
        slot = 0 if turn % 4 == FIRST_TURN else 1 + turn // 4 % (VIEWS - 1)
        view: Floats = self._views[slot] * f32(_STEP) if turn % 2 else self._averages[0]
        return view

    def is_blank(self, frame: Frame, box: Box) -> bool:
        portrait, _ = self._portrait(frame, box)
        return dot(portrait, portrait) < _LEAST_ENERGY

    def learn(self, frame: Frame, box: Box, trusted: bool) -> None:
        frames, views, lookalikes = self._counts.tolist()
        portrait, colours = self._portrait(frame, box)
        if frames % self.RING_EVERY == 0 and _best_match(portrait, self._views) < _FRESH_BELOW:
            _hang(portrait, self._views, 1 + views % (VIEWS - 1))
            views += 1
        (recent, older), palettes = self._averages, self.palettes
        _remember(portrait, colours, recent, palettes[RECENT:], self.RATES)
        if trusted:
            _remember(recent, palettes[RECENT:], older, palettes[TRUSTED:], self.TRUSTED_RATES)
        self._counts[:] = (frames + 1) & 0xFFFF, views & 0xFFFF, lookalikes

    def learn_lookalike(self, frame: Frame, box: Box) -> None:
        """Something seen while the target was elsewhere, and so not the target."""
        portrait, _ = self._portrait(frame, box)
        if _best_match(portrait, self._lookalikes) < 0.9 and self.compare(frame, box).best > 0.3:
            _hang(portrait, self._lookalikes, int(self._counts[2]) % LOOKALIKES)
            self._counts[2:] += 1
