"""What the target has looked like, and what its lookalikes do: the check that no member can bias."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack.following.descriptor import BAND, BANDS, COLOURS, PORTRAIT, Descriptor, distance, move_towards
from flocktrack.following.evidence import Likeness
from flocktrack.imaging.colours import affinity, blend
from flocktrack.imaging.compiler import Floats, brief, f32, inlined
from flocktrack.imaging.vectors import dot
from flocktrack.member import Arrays

VIEWS = 11
"""Kept of the target, beside the running averages: the first, and a ring of later ones."""
FIRST_TURN = 1
"""A turn on which `Appearance.view` gives the first."""
LOOKALIKES = 12
FIRST, RECENT, RECENT_RIM, TRUSTED, TRUSTED_RIM = range(5)
"""The palettes: the box's colours at first; its own and its rim's lately; and both while it was trusted."""

Gallery = NDArray[np.int8]
"""Portraits or bands in whole steps. As floats they would be half of all that an object remembers."""
_PORTRAIT_STEP, _BANDS_STEP = 0.002, 0.004


class Memory(NamedTuple):
    averages: Floats
    """The recent portrait and the trusted one."""
    views: Gallery
    lookalikes: Gallery
    band_averages: Floats
    band_views: Gallery
    band_lookalikes: Gallery
    palettes: Floats


@inlined
def _best_match(values: Floats, gallery: Gallery, step: float) -> float:
    best = 0.0
    for index in range(len(gallery)):
        best = max(best, dot(values, gallery[index]))
    return best * step


@brief
def _hang(values: Floats, place: Gallery, step: float) -> None:
    for i in range(len(values)):
        place[i] = np.rint(min(max(values[i] / step, -127), 127))


@brief
def _compare(portrait: Floats, colours: Floats, bands: Floats, memory: Memory) -> tuple[float, ...]:
    averages, palettes, trusted_bands = memory.averages, memory.palettes, memory.band_averages[1]
    recent, recent_colours = float(dot(portrait, averages[0])), affinity(colours[0], palettes[RECENT])
    best = max(recent, _best_match(portrait, memory.views, _PORTRAIT_STEP))
    trusted = distance(dot(bands, trusted_bands))
    nearest = min(trusted, distance(_best_match(bands, memory.band_views, _BANDS_STEP)))
    worst_band = 0.0
    for start in range(0, len(bands), BAND):
        product = dot(bands[start : start + BAND], trusted_bands[start : start + BAND])
        worst_band = max(worst_band, distance(BANDS * product))
    return (
        best - _best_match(portrait, memory.lookalikes, _PORTRAIT_STEP),
        best,
        dot(portrait, memory.views[0]) * _PORTRAIT_STEP,
        recent,
        affinity(colours[0], palettes[FIRST]),
        recent_colours,
        recent_colours - affinity(colours[1], palettes[RECENT]),
        float(dot(portrait, averages[1])),
        affinity(colours[0], palettes[TRUSTED]),
        affinity(colours[0], palettes[TRUSTED_RIM]),
        distance(dot(bands, memory.band_views[0]) * _BANDS_STEP),
        distance(dot(bands, memory.band_averages[0])),
        trusted,
        nearest,
        worst_band,
        min(distance(_best_match(bands, memory.band_lookalikes, _BANDS_STEP)) - nearest, 0.3),
        float(dot(portrait, portrait)),
    )


@brief
def _remember(portrait: Floats, colours: Floats, bands: Floats, memory: Memory, trust: float) -> None:
    """The trusted memory learns from the recent one, and so lags behind what slowly covers the target."""
    move_towards(memory.averages[0], portrait, 0.1)
    move_towards(memory.band_averages[0], bands, 0.1)
    for region in range(2):
        blend(memory.palettes[RECENT + region], colours[region], 0.025)
    if trust:
        move_towards(memory.averages[1], memory.averages[0], 0.05 * trust)
        move_towards(memory.band_averages[1], memory.band_averages[0], 0.03 * trust)
        for region in range(2):
            blend(memory.palettes[TRUSTED + region], memory.palettes[RECENT + region], 0.05 * trust)


class Appearance:
    RING_EVERY = 8
    """Trusted frames between chances to join the ring, so that a slow occlusion cannot flush it."""
    RING_TRUST = 0.3
    FRESH_BELOW = 0.8
    """A portrait joins the ring when it matches every kept one by less than this."""
    KNOWN_FROM = 0.9
    """A lookalike that matches a kept one by this much is not kept again."""

    def __init__(self) -> None:
        def kept(length: int) -> tuple[Floats, Gallery, Gallery]:
            galleries = (np.zeros((count, length), np.int8) for count in (VIEWS, LOOKALIKES))
            return np.zeros((2, length), np.float32), next(galleries), next(galleries)

        self._memory = Memory(*kept(PORTRAIT), *kept(BANDS * BAND), np.zeros((5, COLOURS), np.float32))
        self.palettes = self._memory.palettes
        self._counts = np.zeros(3, np.uint16)
        """Frames trusted, views kept and lookalikes kept. They wrap around."""

    def arrays(self) -> Arrays:
        return {**self._memory._asdict(), "counts": self._counts}

    def start(self, seen: Descriptor) -> None:
        memory = self._memory
        memory.averages[:], memory.palettes[:] = seen.portrait, seen.colours[[0, 0, 1, 0, 1]]
        _hang(seen.portrait, memory.views[0], _PORTRAIT_STEP)
        memory.views[1:] = memory.views[0]
        self.start_bands(seen.bands)

    def start_bands(self, bands: Floats) -> None:
        self._memory.band_averages[:] = bands
        _hang(bands, self._memory.band_views[0], _BANDS_STEP)

    def compare(self, seen: Descriptor) -> Likeness:
        return Likeness(*_compare(*seen, self._memory))

    def view(self, turn: int) -> Floats:
        """The recent portrait on every other turn; between them the first view, and the ring in rotation."""
        slot = 0 if turn % 4 == FIRST_TURN else 1 + turn // 4 % (VIEWS - 1)
        view: Floats = (
            self._memory.views[slot] * f32(_PORTRAIT_STEP) if turn % 2 else self._memory.averages[0]
        )
        return view

    def learn(self, seen: Descriptor, trust: float) -> None:
        """`trust`, from 0 to 1, is how fast the trusted memory learns."""
        memory, (frames, views, _) = self._memory, self._counts.tolist()
        _remember(*seen, memory, float(trust))
        if trust < self.RING_TRUST:
            return
        self._counts[0] = (frames + 1) & 0xFFFF
        if (
            frames % self.RING_EVERY
            or _best_match(seen.portrait, memory.views, _PORTRAIT_STEP) > self.FRESH_BELOW
        ):
            return
        slot = 1 + views % (VIEWS - 1)
        _hang(seen.portrait, memory.views[slot], _PORTRAIT_STEP)
        _hang(seen.bands, memory.band_views[slot], _BANDS_STEP)
        self._counts[1] = (views + 1) & 0xFFFF

    def learn_lookalike(self, seen: Descriptor) -> None:
        """Something seen while the target was surely elsewhere, and so not the target."""
        memory, count = self._memory, int(self._counts[2])
        if _best_match(seen.portrait, memory.lookalikes, _PORTRAIT_STEP) < self.KNOWN_FROM:
            _hang(seen.portrait, memory.lookalikes[count % LOOKALIKES], _PORTRAIT_STEP)
            _hang(seen.bands, memory.band_lookalikes[count % LOOKALIKES], _BANDS_STEP)
            self._counts[2] = (count + 1) & 0xFFFF
