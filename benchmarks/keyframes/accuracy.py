"""The tracks and the review list from a true box on every hundredth frame."""

import numpy as np

from benchmarks.keyframes.labelled import RIGHT, videos_in
from flocktrack_toolkit.cli.terminal import show_table

APART = 100
REVIEWED = 0.15
"""The share of all frames that is looked at, down the review list."""


def show(bench, folders):
    for folder in folders:
        videos = videos_in(folder)
        targets = [target for video in videos for target in video]
        rows = [
            _row("straight lines", [one.overlaps(one.straight_lines(one.every(APART))) for one in targets]),
            _row("forwards only", [one.overlaps(bench.forwards(one, one.every(APART))) for one in targets]),
        ]
        for name, with_last in (("both ways", False), ("both ways, and a box on the last frame", True)):
            overlaps, scores = [], []
            for video in videos:
                drawn = {one: {*one.every(APART), *[one.nearest(one.stop)] * with_last} for one in video}
                tracks = bench.track(drawn)
                items = tracks.review()
                for target, boxes in zip(video, bench.boxes(tracks, video), strict=True):
                    overlaps.append(target.overlaps(boxes))
                    scores.append(_scores(target, items))
            rows.append(_row(name, overlaps, np.concatenate(scores)))
        header = [
            "",
            "mean overlap",
            "under 0.5",
            "pooled overlap",
            "pooled under 0.5",
            "listed",
            "wrong in top 15%",
        ]
        show_table(f"{folder}, with {bench.tracker.tracker}", header, rows, markdown=True)


def _scores(target, items):
    scores = np.zeros(len(target.truth))
    for item in items:
        if item.id == target.id:
            scores[item.first : item.last + 1] = item.score
    return scores[target.labelled]


def _row(name, overlaps, scores=None):
    """The first two figures weigh each target alike, and the pooled ones each frame."""
    pooled = np.concatenate(overlaps)
    wrong = pooled < RIGHT
    row = [
        name,
        f"{np.mean([one.mean() for one in overlaps]):.3f}",
        f"{np.mean([(one < RIGHT).mean() for one in overlaps]):.1%}",
        f"{pooled.mean():.3f}",
        f"{wrong.mean():.1%}",
    ]
    if scores is None:
        return [*row, "", ""]
    top = np.argsort(-scores, kind="stable")[: min(round(REVIEWED * len(scores)), np.count_nonzero(scores))]
    return [*row, f"{(scores > 0).mean():.1%}", f"{wrong[top].sum() / max(1, wrong.sum()):.1%}"]
