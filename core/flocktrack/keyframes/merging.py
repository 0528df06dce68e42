"""One pass or two become a track."""

from typing import NamedTuple

import numpy as np

from flocktrack.keyframes.bridging import bridge
from flocktrack.keyframes.evidence import (
    Signs,
    chance,
    jumps,
    logistic,
    odds,
    own_signs,
    signs_between,
    smoothed,
)
from flocktrack.keyframes.geometry import boxes_of, overlaps, poses
from flocktrack.keyframes.rows import Reason, Rows, State, Values, has_box
from flocktrack.keyframes.tuning import TUNING, KeyframeTuning

_JUMP = 0.5
"""Sides of the box."""


def one_way(rows: Rows, tuning: KeyframeTuning = TUNING) -> Rows:
    """A pass that meets no other keyframe keeps its boxes."""
    track = rows.copy()
    track["doubt"] = np.where(has_box(rows), chance(own_signs(rows), tuning.alone), tuning.lost_doubt)
    track["doubt"][:1] = 0
    track["reason"] = _reasons(rows, Reason.DRIFT)
    bridge(track)
    return track


class Pair(NamedTuple):
    """Two passes over a stretch, both in the video's order."""

    rows: tuple[Rows, Rows]
    boxes: tuple[Values, Values]
    """Corrected."""

    @classmethod
    def of(cls, forward: Rows, backward: Rows, tuning: KeyframeTuning) -> "Pair":
        ahead = _corrected(forward["box"], backward["box"][0], tuning)
        back = _corrected(backward["box"], forward["box"][0], tuning)
        return cls((forward, backward[::-1]), (ahead, back[::-1]))

    def signs(self, index: int) -> Signs:
        """Of the forward pass, 0, or the backward one. They are large, so they are not kept."""
        order = slice(None, None, -1 if index else 1)
        signs = signs_between(self.rows[index][order], self.boxes[index][order], self.boxes[1 - index][order])
        return {name: sign[order] for name, sign in signs.items()}

    def merged(self, tuning: KeyframeTuning) -> tuple[Rows, Signs]:
        """The passes' mean where they agree, and else the likelier one, with the signs of its being wrong."""
        seen, agreement = [has_box(rows) for rows in self.rows], overlaps(*self.boxes)
        wrong = [odds(self.signs(index), tuning.between) for index in (0, 1)]
        lead = smoothed(np.where(seen[0] & seen[1], wrong[1] - wrong[0], 0), tuning.steadiness)
        is_forward = np.where(seen[0] == seen[1], lead >= 0, seen[0])
        share = logistic(lead * tuning.decisiveness / np.maximum(agreement, 0.01))[:, None]
        mean = boxes_of(share * poses(self.boxes[0]) + (1 - share) * poses(self.boxes[1]))
        track = np.where(is_forward, *self.rows)
        track["velocity"][~is_forward] *= -1
        track["box"] = np.where(is_forward[:, None], *self.boxes)
        np.copyto(track["box"], mean, where=agreement[:, None] > 0)
        apart = 1 - agreement
        return track, {
            "chosen": np.where(is_forward, *wrong),
            "apart": apart,
            "apart_nearby": smoothed(apart, 10),
            # Of two boxes that are far apart one is wrong, however sure both are.
            "toss_up": (seen[0] & seen[1])
            * np.clip(2 - 4 * agreement, 0, 1)
            * logistic(-np.abs(lead) * tuning.lead_odds),
        }


def both_ways(forward: Rows, backward: Rows, tuning: KeyframeTuning = TUNING) -> Rows:
    """Each pass runs from its own keyframe to the other's, both included."""
    pair = Pair.of(forward, backward, tuning)
    track, signs = pair.merged(tuning)
    seen, doubt = has_box(track), np.maximum(chance(signs, tuning.merged), signs["toss_up"])
    # Where one pass has lost the target, the other may well be on something else.
    seen &= (has_box(pair.rows[0]) == has_box(pair.rows[1])) | (doubt < tuning.most_doubt_alone)
    track["state"] = np.select(
        [~seen, doubt < tuning.most_sure_doubt], [State.LOST, State.TRACKING], State.UNCERTAIN
    )
    track["confidence"] = np.where(seen, 1 - doubt, 0)
    track["doubt"] = np.where(seen, doubt, tuning.lost_doubt)
    for name, nothing in (("box", np.nan), ("velocity", np.nan), ("tracker", b"")):
        track[name][~seen] = nothing
    track["reason"] = _reasons(track, Reason.LOW_CONFIDENCE)
    track["reason"][seen & (signs["apart"] > 0.4)] = Reason.PASSES_DISAGREE
    track[0], track[-1] = forward[0], backward[0]
    bridge(track)
    return track


def _reasons(track: Rows, otherwise: Reason) -> Values:
    return np.select(
        [~has_box(track), jumps(track) > _JUMP, track["state"] == State.UNCERTAIN],
        [Reason.LOST, Reason.JUMP, Reason.LOW_CONFIDENCE],
        otherwise,
    )


def _corrected(boxes: Values, keyframe: Values, tuning: KeyframeTuning) -> Values:
    """A pass's boxes, less the error that it shows on the far keyframe.

    Trackers recover from most small errors, so it says little about frames far from that keyframe.
    """
    trust = min(1.0, float(overlaps(boxes[-1], keyframe)) / tuning.full_arrival)
    if not trust:
        return boxes
    along, pose = np.linspace(0, 1, len(boxes))[:, None], poses(boxes)
    lately = along * np.exp((along - 1) * (len(boxes) - 1) / tuning.error_frames)
    error = trust * (poses(keyframe) - pose[-1]) * lately
    error[:, :2] *= boxes[:, 2:] / boxes[-1, 2:]
    return boxes_of(pose + error)
