"""What a tracker answers for one object on one frame."""

from dataclasses import dataclass
from enum import StrEnum

from flocktrack.box import Box


class Status(StrEnum):
    TRACKING = "tracking"
    """Safe to act on."""
    UNCERTAIN = "uncertain"
    """A best guess."""
    LOST = "lost"
    """No box."""


@dataclass(frozen=True, slots=True)
class MemberReport:
    """One member's opinion. Its box is None on a frame that it sat out."""

    name: str
    box: Box | None
    confidence: float
    posterior: float


@dataclass(frozen=True, slots=True)
class Estimate:
    status: Status
    box: Box | None
    """None only when lost."""
    confidence: float
    """How likely the box overlaps the target by more than 0.5."""
    tracker: str | None
    """The member selected on this frame."""
    members: tuple[MemberReport, ...] = ()
    """Filled when `update` is called with `explain=True`."""
    velocity: tuple[float, float] | None = None
    """Of the box's centre, right and down, in pixels a frame. None when lost."""
    expected: Box | None = None
    """Where a lost target should be. None unless lost, and once that is no longer worth knowing."""


LOST = Estimate(Status.LOST, None, 0.0, None)
