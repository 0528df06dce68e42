"""Trackers, doors, sizes, objects, boxes and encodings, sampled so that each door meets every value."""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.speed import doors as through
from benchmarks.speed.clips import Clip
from benchmarks.speed.doors import Task
from benchmarks.speed.timing import figure, heading, row
from flocktrack_service.local import LocalServer

CELLS = [
    ("Python", "fot", "320×240", "raw", 100, "tiny"),
    ("Python", "hog", "720p", "PNG", 10, "filling"),
    ("Python", "siamese", "4K", "JPEG", 1, "filling"),
    ("Python", "classic", "4K", "raw", 1, "filling"),
    ("Python", "hybrid", "720p", "JPEG", 100, "filling"),
    ("WebSocket", "fot", "320×240", "JPEG", 1, "tiny"),
    ("WebSocket", "fot", "720p", "JPEG", 100, "tiny"),
    ("WebSocket", "haar", "720p", "PNG", 1, "filling"),
    ("WebSocket", "dcf", "4K", "raw", 1, "tiny"),
    ("WebSocket", "classic", "320×240", "raw", 100, "tiny"),
    ("WebSocket", "hybrid", "4K", "JPEG", 10, "filling"),
    ("REST", "fot", "320×240", "JPEG", 1, "filling"),
    ("REST", "hoc", "320×240", "PNG", 100, "tiny"),
    ("REST", "context", "4K", "BMP", 1, "filling"),
    ("REST", "classic", "4K", "PNG", 10, "tiny"),
    ("REST", "hybrid", "720p", "JPEG", 1, "tiny"),
    ("track", "fot", "320×240", "JPEG", 100, "tiny"),
    ("track", "fot", "4K", "H.264", 1, "filling"),
    ("track", "dcf", "720p", "PNG", 10, "filling"),
    ("track", "siamese", "320×240", "BMP", 10, "tiny"),
    ("track", "classic", "4K", "JPEG", 1, "tiny"),
    ("track", "hybrid", "720p", "H.264", 1, "tiny"),
    ("CVAT", "fot", "4K", "JPEG", 1, "tiny"),
    ("CVAT", "context", "320×240", "BMP", 10, "tiny"),
    ("CVAT", "classic", "320×240", "PNG", 100, "filling"),
    ("CVAT", "hybrid", "720p", "JPEG", 10, "tiny"),
]
_LEAST_FRAMES = 10


def doors(sequence: Path | None = None, only: list[str] | None = None, seconds: float = 2.5) -> None:
    """The sampled table. --only keeps the rows that have a value, such as REST or 4K; repeat it to narrow."""
    clips = functools.cache(functools.partial(Clip, sequence))
    cells = [cell for cell in CELLS if set(only or ()) <= set(map(str, cell))]
    heading(
        *("door", "tracker", "frames", "boxes", "ms a frame", "floor", "× floor"),
        *("CPU: decoding", "tracking", "door", "client"),
    )
    with LocalServer() as server:
        for door, tracker, size, encoding, objects, kind in cells:
            clip = clips(size)
            boxes = clip.squares(objects) if kind == "tiny" else clip.filling(objects)
            with tempfile.TemporaryDirectory() as folder:
                task = _sized(Task(tracker, clip, boxes, encoding), seconds)
                figures = _measure(door, task, server, Path(folder))
            row(door, f"`{tracker}`", f"{size} {encoding}", f"{objects} {kind}", *figures)


def _sized(task: Task, seconds: float) -> Task:
    """With as many frames as take about this long, so that every part of a row sees the same ones."""
    trial = replace(task, encoding=task.encoding.replace("H.264", "JPEG"), seconds=seconds / 8)
    whole, _ = through.in_python(trial, trial.pictures())
    return replace(task, frames=max(_LEAST_FRAMES, round(whole.rate * seconds)))


def _measure(door: str, task: Task, server: LocalServer, folder: Path) -> list[object]:
    source = task.write(folder) if door == "track" else None
    video = source if task.encoding == "H.264" else None
    floor = through.decoding_alone(task, video)
    alone, tracking = through.in_python(task, task.pictures(video))
    clock = {
        "Python": lambda: alone,
        "WebSocket": lambda: through.websocket(task, server),
        "REST": lambda: through.rest(task, server),
        "track": lambda: through.command(task, source),
        "CVAT": lambda: through.cvat_function(task),
    }[door]()
    return [
        *(1000 / clock.rate, 1000 / floor.rate, figure(floor.rate / clock.rate)),
        *(alone.cpu_ms - tracking.cpu_ms, tracking.cpu_ms),
        "" if clock is alone else clock.cpu_ms - alone.cpu_ms,
        clock.client_share,
    ]
