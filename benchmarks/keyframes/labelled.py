"""The engine on labelled footage, with true boxes for keyframes."""

from collections import deque

import numpy as np

from flocktrack import MIN_SIDE
from flocktrack.keyframes.geometry import overlaps
from flocktrack_service.videos import Keyframe, Keyframes, LabelledObject, Tracks, compute
from flocktrack_toolkit.evaluation.datasets import Crowd, find_labelled
from flocktrack_toolkit.evaluation.groundtruth import present
from flocktrack_toolkit.tracking.engines import Local

RIGHT = 0.5
"""A box with less overlap is wrong."""


class Target:
    def __init__(self, sequence):
        self.id, self.sequence, self.truth = sequence.name, sequence, sequence.truth
        self.labelled = np.flatnonzero(present(self.truth))
        width, height = sequence.footage.size
        self.drawable = np.array(
            [
                frame
                for frame in self.labelled
                if min((box := sequence.box(frame))[2:]) >= MIN_SIDE and box.share_inside(width, height)
            ]
        )
        self.first, self.stop = int(self.drawable[0]), int(self.labelled[-1]) + 1

    def nearest(self, frame, taken=()):
        """The nearest frame on which a box can be drawn, or None if all are taken."""
        free = np.setdiff1d(self.drawable, list(taken))
        return int(free[np.abs(free - frame).argmin()]) if len(free) else None

    def every(self, frames):
        return sorted({self.nearest(frame) for frame in range(self.first, self.stop, frames)})

    def overlaps(self, boxes):
        """On the labelled frames."""
        return overlaps(boxes, self.truth)[self.labelled]

    def straight_lines(self, frames):
        frames = sorted(frames)
        return np.stack([np.interp(range(len(self.truth)), frames, side) for side in self.truth[frames].T], 1)


def videos_in(folder):
    """The targets of each."""
    return [
        [Target(one) for one in (item.people if isinstance(item, Crowd) else [item])]
        for item in find_labelled(folder)
    ]


class Bench:
    def __init__(self, tracker, folder):
        self.tracker, self._folder, self._merged = Local(tracker), folder, set()
        # So that stored passes outlast a change to merging.
        self.tracker.fingerprint = self.tracker.tracker

    def track(self, drawn, stop=None):
        """`drawn` gives targets of one video their frames with a box. Each is absent after its labels."""
        objects = [
            LabelledObject(
                target.id,
                [
                    *(Keyframe(frame, target.sequence.box(frame)) for frame in frames),
                    Keyframe(target.stop, None),
                ],
            )
            for target, frames in drawn.items()
        ]
        sequence = next(iter(drawn)).sequence
        folder = self._folder / sequence.video
        folder.mkdir(parents=True, exist_ok=True)
        start = min(min(frames) for frames in drawn.values())
        tracks = Tracks(
            folder, Keyframes(objects), self.tracker, start, stop or max(one.stop for one in drawn)
        )
        for path in {stretch.file.path for stretch in tracks.stretches()} - self._merged:
            path.unlink(missing_ok=True)
            self._merged.add(path)
        deque(compute(sequence.footage, tracks), 0)
        return tracks

    def boxes(self, tracks, targets):
        boxes = {target.id: np.full_like(target.truth, np.nan) for target in targets}
        for frame, _, estimates in tracks.frames():
            for id, estimate in estimates.items():
                if estimate.box:
                    boxes[id][frame] = estimate.box
        return [boxes[target.id] for target in targets]

    def forwards(self, target, frames):
        """Each box is tracked up to the next, and no further."""
        boxes, frames = np.full_like(target.truth, np.nan), sorted(frames)
        for start, stop in zip(frames, [*frames[1:], target.stop], strict=True):
            boxes[start:stop] = self.boxes(self.track({target: [start]}, stop), [target])[0][start:stop]
        return boxes
