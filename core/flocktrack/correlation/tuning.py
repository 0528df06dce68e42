"""The correlation filter's constants, chosen on the training sequences."""

from typing import NamedTuple


class Tuning(NamedTuple):
    target_cells: float = 9.5
    """The target's side in cells, of the window's 40. More resolves detail; fewer searches further."""
    aspect_power: float = 0.85
    """1 keeps cells square for any box; 0 stretches every box to a square."""
    taper: float = 0.42
    """The share of the window's half-width over which its features fade out."""
    contrast_floor: float = 2.5
    """Gradient energy under which a cell is not amplified, since it is noise."""
    vote_ceiling: float = 0.42
    """The most that one orientation of a cell may count, so that no single edge dominates."""
    polarity_gain: float = 0.65
    brightness_gain: float = 0.65
    chroma_gain: float = 1.8
    likelihood_gain: float = 0.8
    """The weight of each kind of channel beside edge orientation."""

    support: float = 1.1
    """The filter's size, in target sizes."""
    label_sigma: float = 0.095
    """The width of the wanted peak, in target sizes."""
    inertia: float = 3.2
    """The cost of changing the filter, in units of the window's mean power. More forgets more slowly."""
    whitening_floor: float = 0.45
    """In the same unit: frequencies weaker than this are not amplified."""
    first_steps: int = 8
    prior_sigma: float = 1.3
    """How far the target is expected to move, in target sizes."""
    rival_share: float = 0.5
    """A second peak is reported from this share of the first one's score."""

    colour_share: float = 0.3
    """The weight of the colour model's score beside the filter's."""
    colour_rate: float = 0.025
    colour_core: float = 1.2
    """The ellipse whose colours are the target's, in box sizes."""
    colour_ring: float = 0.47
    """The width of the band around the box whose colours are not, in target sizes."""

    size_rate: float = 0.028
    size_step: float = 0.04
    """The logarithm of the ratio between trial sizes."""
    size_sigma: float = 1.0
    """The width of the size filters' wanted peak, in steps."""
    size_cover: float = 1.15
    """How much is described, in box sizes. The outline is what shows a change of size."""
    size_ridge: float = 0.006
    aspect_gain: float = 0.25
    """The share of a measured change of aspect that is taken. It is noisier than scale."""

    outline_gain: float = 0.17
    """The share of the way to the outline that each edge moves on a frame."""
    outline_level: float = 0.3
    """The colour and texture of a typical target's rim, below which an edge moves in."""
    outline_memory: float = 0.23
    """How different the rim must have become for the first box's fit to count for only a third."""
    shape_pull: float = 0.12
    """The share of the change of aspect since the first box that each edge is pulled back by."""
    lean_rate: float = 0.035
    """How quickly a lasting pull of the outline comes to be ignored. At 0 a box can grow without end."""
    reuse_within: float = 0.1
    """A window that was searched is also learned from, if the box is this near its centre and its size."""


TUNING = Tuning()
