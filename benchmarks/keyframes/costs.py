"""Processor time and memory, as ratios."""

import multiprocessing
import re
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.keyframes.labelled import videos_in
from flocktrack import Box, Estimate, Status, warm_up
from flocktrack.scenes import Scene, Target, orbit
from flocktrack_service.exports import Format
from flocktrack_service.media.footage import Generated, Shot, open_footage
from flocktrack_service.videos import (
    ExportOptions,
    Keyframe,
    Keyframes,
    LabelledObject,
    Tracks,
    compute,
    export,
)
from flocktrack_toolkit.cli.terminal import show_table
from flocktrack_toolkit.drawing import write_video

APART = 100
_REPEATS = 5


def show_times(bench, folders):
    warm_up([bench.tracker.name])
    rows = []
    for (target,) in (video for folder in folders for video in videos_in(folder)):
        path, frames = target.sequence.footage.files[0], {*target.every(APART), target.nearest(target.stop)}
        both = [LabelledObject("a", [Keyframe(frame, target.sequence.box(frame)) for frame in frames])]
        # The same boxes, each of an object that ends at the next.
        ends = zip(sorted(frames), sorted(frames)[1:], strict=False)
        forwards = [
            LabelledObject(str(start), [Keyframe(start, target.sequence.box(start)), Keyframe(stop, None)])
            for start, stop in ends
        ]
        seconds = []
        for objects in (forwards, both):
            with tempfile.TemporaryDirectory() as folder:
                seconds.append(_seconds(path, Path(folder), objects, bench.tracker))
        rows.append([target.id, *(f"{one:.2f}" for one in seconds), f"{seconds[1] / seconds[0]:.2f}"])
    show_table("Processor seconds", ["sequence", "forwards", "both ways", "ratio"], rows, markdown=True)
    edits = {
        (frames, others): _edit(bench, frames, others) for frames, others in ((300, 1), (3000, 1), (300, 10))
    }
    rows = [[*map(str, size), f"{one:.3f}", f"{one / edits[300, 1]:.2f}"] for size, one in edits.items()]
    show_table("One more box", ["frames", "other objects", "processor seconds", "ratio"], rows, markdown=True)


def _seconds(path, folder, objects, tracker):
    """From opening the video to having the review list."""
    began = time.process_time()
    tracks = Tracks(folder, Keyframes(objects), tracker)
    deque(compute(open_footage(path), tracks), 0)
    tracks.review()
    return time.process_time() - began


def _edit(bench, frames, others):
    """In the middle of the video's last stretch. The pictures are alike for any count of objects."""
    paths = [orbit((80 + 160 * (one % 4), 60 + 120 * (one // 4)), (30, 20), APART) for one in range(11)]
    scene = Scene(
        APART, [Target(path, (48, 48), look=one) for one, path in enumerate(paths)], size=(640, 360)
    )
    pictures = list(scene)

    def objects(*more):
        return [
            LabelledObject(
                str(one),
                [
                    Keyframe(frame, scene.box(frame % APART, one))
                    for frame in (*range(0, frames + 1, APART), *more * (one == 0))
                ],
            )
            for one in range(others + 1)
        ]

    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), Path(name, "video.mp4")
        shots = (Shot(frame, None, pictures[frame % APART]) for frame in range(frames + 1))
        write_video(path, shots)
        _seconds(path, folder, objects(), bench.tracker)
        middle = frames - APART // 2
        return median(_seconds(path, folder, objects(middle + one), bench.tracker) for one in range(_REPEATS))


class _Wanderer:
    """Stands in for a tracker, whose memory does not grow, so that an hour is soon over."""

    fingerprint = "wanderer"

    @contextmanager
    def following(self, picture, box):
        random = np.random.default_rng(0)
        yield lambda picture, skipped: Estimate(
            Status.TRACKING, box.moved(3 * random.random(), 0), 0.99, "fot"
        )


class _Blank(Generated):
    def __init__(self, frames):
        super().__init__("blank", Scene(frames, [], size=(160, 16)))
        self._scene = [self._scene[0]] * frames


def show_memory(bench, folders):
    peaks = {}
    for minutes in (6, 60):
        with tempfile.TemporaryDirectory() as folder:
            for format in (None, *Format):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    peak = pool.submit(
                        _peak, Path(folder), minutes * 60 * 30, format, bench.tracker.name
                    ).result()
                peaks.setdefault(format or "tracking and review", []).append(peak)
    rows = [
        [name, f"{short:.0f}", f"{long:.0f}", f"{long / short:.2f}"] for name, (short, long) in peaks.items()
    ]
    show_table("Peak memory with 10 objects, MB", ["", "6 minutes", "an hour", "ratio"], rows, markdown=True)


def _peak(folder, frames, format, tracker):
    """Half of the objects have one box. The others have one at each end, which takes the most memory."""
    objects = [
        LabelledObject(
            str(one), [Keyframe(frame, Box(15 * one, 2, 10, 10)) for frame in {0, one % 2 * (frames - 1)}]
        )
        for one in range(10)
    ]
    tracks, footage = Tracks(folder, Keyframes(objects), _Wanderer()), _Blank(frames)
    if format:
        deque(export(tracks, "blank", ExportOptions(format), footage), 0)
    else:
        warm_up([tracker])
        deque(compute(footage, tracks), 0)
        tracks.review()
    # getrusage would count the parent's peak too.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
