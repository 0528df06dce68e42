"""One pass or two become a track."""

import numpy as np

from flocktrack.keyframes.bridging import bridge
from flocktrack.keyframes.rows import Reason, Rows, has_box, overlaps, turned


def one_way(rows: Rows) -> Rows:
    track = rows.copy()
    track["doubt"] = 1 - track["confidence"]
    track["reason"] = np.where(has_box(track), Reason.LOW_CONFIDENCE, Reason.LOST)
    bridge(track)
    return track


def both_ways(forward: Rows, backward: Rows) -> Rows:
    """Each pass runs from its own keyframe to the other's, both included."""
    backward = turned(backward)
    along = np.linspace(0, 1, len(forward))
    stronger = (1 - along) * forward["confidence"] >= along * backward["confidence"]
    track = one_way(np.where(stronger, forward, backward))
    apart = has_box(track) & (overlaps(forward["box"], backward["box"]) < 0.5)
    track["reason"][apart], track["doubt"][apart] = Reason.PASSES_DISAGREE, 0.5
    return track
