"""How an ensemble uses its members: as the paper does, or with scheduling, blending and recovery."""

from collections.abc import Mapping
from typing import NamedTuple


class Role(NamedTuple):
    price: float = 0.0
    """The member runs once its chances of helping, summed over the frames it sat out, reach this. 0 is
    always."""
    wake_below: float = 0.0
    """It also runs when the member before it is less confident than this, or the judge would go on trusting
    its last opinion of a target that has gone."""
    centre_weight: float = 1.0
    size_weight: float = 1.0
    """Its say in a blended box, beside its posterior."""
    searches: bool = True
    """Whether it can find a target that it did not see on the last frame."""


class Style(NamedTuple):
    roles: Mapping[str, Role] = {}
    """By member name. Others have the default role."""
    blend: float = 0.0
    """Added to the posterior of each member that agrees with the selected one, to weigh it into the box.
    0 takes the selected member's box alone."""
    hmm: bool = True
    longest_rest: int = 6
    """Frames that a costly member may sit out in a row."""

    momentum: float = 0.85
    """The share of its velocity that the Kalman filter keeps from one frame to the next."""
    jitter_noise: float = 25.0
    acceleration_noise: float = 5.0
    """Variances per frame of position and velocity, relative to a member's error. More follows faster
    motion."""
    size_gain: float = 1.0
    """The share of a measured change of size that is taken."""
    least_resize: float = 0.003
    """A smaller share of change in a frame is ignored, or it would add up on a target that stands still."""

    follow_from: float = 0.3
    """The judge's chance that the box is on the target, from which it is followed and the members learn
    it."""
    search_from: float = 0.55
    """From this chance up, no other place is searched."""
    sure_from: float = 0.82
    """From this one, costly members may rest, and lookalikes are noted."""
    safe_from: float = 0.9
    """From this one, the status is `tracking`."""
    trusted_from: float = 0.85
    trust_mends: float = 0.01
    """Trust is the lowest recent chance, and mends by this much a frame. Below `trusted_from` the judge keeps
    its picture of the target from before the doubt, since the members may be learning what covers it."""
    patience: int = 3
    """Frames in a row under `follow_from` that are still `uncertain` rather than `lost`."""
    found_from: float = 0.8
    confirmed_from: float = 0.52
    """The finder's chance from which a candidate is taken at once, and when it is seen on two frames
    running."""

    examinations: int = 1
    """Places at which the members look on one doubtful or lost frame."""
    shortlist: int = 0
    """On a lost frame, the cheapest member first picks those places from this many."""
    tiles: int = 3
    """Tiles of the picture that are scanned on such a frame."""
    scout_every: int = 8
    """Sure frames between scans for lookalikes."""


PAPER = Style(follow_from=0.15, patience=6, found_from=0.5, confirmed_from=0.3)
CLASSIC = Style(
    roles={"fot": Role(centre_weight=0.5, size_weight=0.4, searches=False), "dcf": Role(price=0.08)},
    blend=0.35,
    follow_from=0.42,
    search_from=0.62,
    safe_from=0.85,
    confirmed_from=0.6,
    examinations=4,
)
HYBRID = Style(
    roles={
        "fot": Role(centre_weight=0.25, size_weight=0.15, searches=False),
        "dcf": Role(price=0.3),
        "siamese": Role(price=1.0, wake_below=0.15, size_weight=2.2),
    },
    blend=0.35,
    longest_rest=7,
    follow_from=0.38,
    sure_from=0.75,
    safe_from=0.87,
    found_from=0.85,
    confirmed_from=0.62,
    shortlist=3,
)
