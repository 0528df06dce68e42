"""How each ensemble uses its members: as the paper does, or with blending, rival tracks and a search."""

from collections.abc import Mapping
from typing import NamedTuple

from flocktrack.following.kalman import KalmanTuning
from flocktrack.following.phases import Thresholds


class MemberTuning(NamedTuple):
    centre_weight: float = 1.0
    size_weight: float = 1.0
    """Its say in a blended box."""
    least_say: float = 0.5
    """Added to its confidence, which also weighs. At 0, it has no say when it has no confidence."""
    searches: bool = True
    """Whether it can find a target that it did not see on the last frame."""
    longest_rest: int = 0
    """Frames in a row that it may sit out while the judge is content without it."""


class EnsembleTuning(NamedTuple):
    thresholds: Thresholds
    members: Mapping[str, MemberTuning] = {}
    """By name. Others have the defaults."""
    shared_update: bool = False
    """The paper's way: all members look at one place, and only the selected member's box counts."""
    hmm: bool = True
    kalman: KalmanTuning = KalmanTuning()
    content_from: float = 0.8
    """The chance of being on the target from which a costly member may rest."""
    settled_from: float = 0.88
    """The overlap of its last box with the ensemble's from which it may."""
    search_below: float = 0.5
    """The chance under which other places are searched too."""
    loose_below: float = 0.86
    """The confidence under which they are searched now and then."""
    trusted_from: float = 0.7
    """The recent least chance from which the trusted memory learns."""
    wariness: float = 8.0
    """It learns at that chance to this power. Whatever it has learned can no longer be told from the target,
    and what it never learns stays `uncertain`."""
    longest_coast: int = 30
    """Frames for which an unseen target's course is a candidate."""
    examinations: int = 1
    """How many places the members examine on a frame that is searched."""
    tiles: int = 3
    """Tiles of the picture that are scanned on a frame on which the target is missing."""
    scout_every: int = 8
    """Frames between scans for lookalikes, and between searches while the box may only be loose."""
    tracks: int = 5
    """The most that are kept, the leading one included."""


_SILHOUETTE = MemberTuning(centre_weight=8, size_weight=8, least_say=0, searches=False)
PAPER = EnsembleTuning(
    Thresholds(safe=0.85, relearn=0.4, learn=0.25, keep=0.15, patience=6),
    shared_update=True,
    tracks=1,
    longest_coast=0,
)
CLASSIC = EnsembleTuning(
    Thresholds(safe=0.85, relearn=0.5, learn=0.3, keep=0.2, patience=3),
    {
        "fot": MemberTuning(centre_weight=0.4, size_weight=0.25, searches=False),
        "dcf": MemberTuning(),
        "silhouette": _SILHOUETTE,
    },
    examinations=3,
)
HYBRID = EnsembleTuning(
    Thresholds(safe=0.85, relearn=0.5, learn=0.3, keep=0.15, patience=3),
    {
        "fot": MemberTuning(centre_weight=0.35, size_weight=0.12, searches=False),
        "dcf": MemberTuning(longest_rest=3),
        "siamese": MemberTuning(centre_weight=1.2, size_weight=0.8, longest_rest=3),
        "silhouette": _SILHOUETTE,
    },
)
