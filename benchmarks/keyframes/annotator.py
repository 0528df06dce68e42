"""A script that draws true boxes on a video until 95% of its frames are right.

Each target begins with its first box, which counts. Where a target leaves is given for nothing.
"""

import numpy as np

from benchmarks.keyframes.labelled import RIGHT, videos_in
from flocktrack.keyframes.rows import runs
from flocktrack_toolkit.cli.terminal import show_table

ENOUGH = 0.95


def show(bench, folders):
    ways = {
        "straight lines, at the worst frame": _straight_lines,
        "forwards, at the first wrong frame": lambda bench, drawn: _forwards(
            bench, drawn, lambda run: -run[0]
        ),
        "forwards, at the longest error": lambda bench, drawn: _forwards(
            bench, drawn, lambda run: run[1] - run[0]
        ),
        "both ways, at the top review item": _reviewing,
    }
    found = [videos_in(folder) for folder in folders]
    rows = [
        [name, *(str(sum(boxes_needed(bench, video, way) for video in videos)) for videos in found)]
        for name, way in ways.items()
    ]
    show_table(f"Boxes drawn, with {bench.tracker.tracker}", ["", *map(str, folders)], rows, markdown=True)


def boxes_needed(bench, video, way):
    drawn = {target: {target.first} for target in video}
    while True:
        overlaps, wishes = way(bench, drawn)
        places = ((target, target.nearest(frame, drawn[target])) for target, frame in wishes)
        target, frame = next((place for place in places if place[1] is not None), (None, None))
        if (np.concatenate(overlaps) >= RIGHT).mean() >= ENOUGH or not target:
            return sum(map(len, drawn.values()))
        drawn[target].add(frame)


def _straight_lines(bench, drawn):
    overlaps = [target.overlaps(target.straight_lines(frames)) for target, frames in drawn.items()]
    # Among boxes that miss altogether, the worst is the farthest off.
    worst = []
    for (target, frames), overlap in zip(drawn.items(), overlaps, strict=True):
        off = np.abs(target.straight_lines(frames) - target.truth)[target.labelled].sum(1)
        place = np.lexsort((-off, overlap))[0]
        worst.append((overlap[place], target, target.labelled[place]))
    return overlaps, [wish[1:] for wish in sorted(worst, key=lambda wish: wish[0])]


def _forwards(bench, drawn, urgency):
    overlaps = [target.overlaps(bench.forwards(target, frames)) for target, frames in drawn.items()]
    errors = [
        (urgency(run), target, target.labelled[run[0]])
        for target, overlap in zip(drawn, overlaps, strict=True)
        for run in runs(overlap < RIGHT)
    ]
    return overlaps, [error[1:] for error in sorted(errors, key=lambda error: -error[0])]


def _reviewing(bench, drawn):
    """It alone does not see where the boxes are wrong. With no item left, it halves a stretch."""
    tracks, targets = bench.track(drawn), {target.id: target for target in drawn}
    overlaps = [
        target.overlaps(boxes) for target, boxes in zip(drawn, bench.boxes(tracks, drawn), strict=True)
    ]
    stretches = [
        (stop - start, target, (start + stop) // 2)
        for target, frames in drawn.items()
        for start, stop in zip(sorted(frames), sorted({*frames, target.stop})[1:], strict=True)
    ]
    wishes = [
        (targets[item.id], item.frame)
        for item in tracks.review()
        if targets[item.id].sequence.box(item.frame)
    ]
    return overlaps, wishes + [one[1:] for one in sorted(stretches, key=lambda one: -one[0])]
