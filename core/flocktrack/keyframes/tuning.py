"""The constants of merging and review."""

import json
from dataclasses import dataclass
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.json")
"""`python -m benchmarks.keyframes fit` writes it."""

Weights = dict[str, float]
"""Of a logistic model: one for each sign, and `base`."""


@dataclass(frozen=True)
class KeyframeTuning:
    alone: Weights
    """Whether a box of a lone pass is wrong."""
    between: Weights
    """How poor a box of one of two passes is."""
    merged: Weights
    """Whether a merged box is wrong."""
    full_arrival: float = 0.4
    """A pass that overlaps the far keyframe less than this may be off target, and is corrected less."""
    error_frames: float = 10
    """How far back from that keyframe the correction reaches before it falls to 1/e."""
    steadiness: int = 3
    """Frames to each side that have a say in which pass leads, so that the lead does not flicker."""
    decisiveness: float = 0.8
    """Higher takes more of the leading pass, and less of their mean."""
    lead_odds: float = 1.5
    """Turns a pass's lead into the odds that it is the right one of two that disagree."""
    most_sure_doubt: float = 0.3
    """A merged box with more doubt is `uncertain`."""
    most_doubt_alone: float = 0.8
    """With more, a box that only one pass has is dropped."""
    lost_doubt: float = 0.9
    """A lost target is nearly always worth a box, or a mark that it is absent."""
    crossing_doubt: float = 0.25
    """Added where a lone pass touches another object. Two passes that swap targets disagree anyway."""
    least_doubt: float = 0.08
    """Frames with less are not listed for review."""
    joined_frames: int = 5
    """Doubtful frames that are at most this far apart are one item."""


TUNING = KeyframeTuning(**json.loads(WEIGHTS.read_bytes()))
