"""The Siamese member's constants, chosen on the training sequences."""

from typing import NamedTuple


class Tuning(NamedTuple):
    cells: int = 10
    """The search crop's side in network cells. The network was exported with 16, which costs 2.3 times as
    much; with 8 it loses targets."""
    wide_cells: int = 14
    """The same when the target was not seen on the last frame."""
    window: float = 0.45
    """The weight of a Hann window beside the network's score. More resists jumps to lookalikes."""
    penalty: float = 0.15
    """How strongly a change of size or aspect lowers a cell's score."""
    voters_overlap: float = 0.6
    """Cells whose boxes overlap the best one's by more than this are averaged with it."""
    peaks: int = 3
    peaks_overlap: float = 0.3
    least_score: float = 0.25
    """The most boxes that are given, how much they may overlap, and the score that a further one needs."""
    size_rate: float = 0.35
    """The share of the predicted change of size that is taken at a full score."""
    rival_damping: float = 0.8
    """How much of that share a rival at full score takes away, since the box may span both."""
    recent_share: tuple[float, float] = (0.25, 0.5)
    """The least and most weight of the recent template beside the first."""
    recent_rate: float = 0.1
    """The share of a new template that joins the recent one. More also learns what covers the target."""
    refresh_every: int = 20
    """Learned frames between new templates. Each costs half a search."""
    habit_memory: float = 1.0
    """The network draws boxes its own way, and its difference from the first box is corrected for. This is
    the fall in likeness to the first appearance at which a third of the correction is left."""


ALONE = Tuning(voters_overlap=0.99, size_rate=0.45, rival_damping=0.0, habit_memory=0.35)
"""With no other member to follow a zoom, the network has to resize faster, and by its best cell alone."""
