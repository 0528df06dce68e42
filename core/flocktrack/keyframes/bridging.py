"""Straight lines across short gaps, such as a passage behind a post."""

import numpy as np

from flocktrack.keyframes.rows import Reason, Rows, State, has_box, runs

LONGEST_GAP = 30
"""Frames from one sure box to the next."""


def bridge(track: Rows) -> None:
    """Fill, in place, the lost frames of each short gap between sure boxes."""
    lost, boxes = ~has_box(track), track["box"]
    for start, stop in runs(track["state"] != State.TRACKING):
        if start == 0 or stop == len(track) or stop - start > LONGEST_GAP or not lost[start:stop].any():
            continue
        gap, step = track[start:stop], (boxes[stop] - boxes[start - 1]) / (stop - start + 1)
        gap["box"] = boxes[start - 1] + step * np.arange(1, len(gap) + 1)[:, None]
        gap["velocity"], gap["expected"] = step[:2] + step[2:] / 2, np.nan
        gap["state"], gap["reason"], gap["tracker"] = State.UNCERTAIN, Reason.BRIEFLY_LOST, b""
        gap["confidence"] = gap["doubt"] = 0.5


def settled(rows: Rows) -> int:
    """How many rows of an unfinished pass are final: all but a gap that may yet be bridged."""
    sure = np.flatnonzero(rows["state"][-LONGEST_GAP - 1 :] == State.TRACKING)
    return max(0, len(rows) - LONGEST_GAP - 1) + int(sure[-1]) + 1 if len(sure) else len(rows)
