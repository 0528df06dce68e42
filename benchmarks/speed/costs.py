"""What comes before the first frame and between frames: starting, creating, saving and restoring."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import flocktrack
from benchmarks.speed.clips import Clip
from benchmarks.speed.doors import Task
from benchmarks.speed.timing import figure, heading, row
from flocktrack_service.client import Client
from flocktrack_service.local import LocalServer

_FIRST_ESTIMATE = """
import flocktrack, numpy
picture = numpy.random.default_rng(0).integers(0, 256, (240, 320, 3), "u1")
tracker = flocktrack.create("{}")
tracker.init(picture, (100, 100, 40, 40))
tracker.update(picture)
"""


def median_ms(work: Callable[[], object], rounds: int) -> float:
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def sessions(sequence: Path | None = None, rounds: int = 5) -> None:
    """Creation, snapshot and restore, in Python and over REST."""
    clip = Clip(sequence)
    heading("tracker", "objects", "snapshot, kB", "create, ms", "snapshot, ms", "restore, ms")
    with LocalServer() as server, Client(server.url) as client:
        for tracker, objects in (("fot", 1), ("context", 1), ("classic", 10), ("hybrid", 1), ("hybrid", 100)):
            boxes = clip.squares(objects, 32)

            def group(tracker=tracker, boxes=boxes) -> flocktrack.Group:
                made = flocktrack.Group(tracker)
                for number, box in enumerate(boxes):
                    made.put(str(number), clip.pictures[0], box)
                return made

            session = partial(client.create, tracker, boxes=boxes, image=clip.encoded("JPEG")[0])
            times = []
            for create, restore in ((group, flocktrack.restore), (session, client.restore)):
                made = create()
                snapshot = made.snapshot()
                works = create, made.snapshot, partial(restore, snapshot)
                times.append([figure(median_ms(work, rounds)) for work in works])
            row(f"`{tracker}`", objects, len(snapshot) / 1000, *map(" / ".join, zip(*times, strict=True)))


def start(rounds: int = 3) -> None:
    """From a new process to its end, or to a server that answers, with the kernels in the cache."""

    def python(*arguments: str) -> Callable[[], object]:
        return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)

    heading("from a new process", "seconds")
    with tempfile.TemporaryDirectory() as folder:
        clip = Clip(None, "320×240")
        video = Task("auto", clip, [], "H.264", frames=1).write(Path(folder))
        command = "-m", "flocktrack_toolkit"
        track = *command, "track", str(video), "--box", ",".join(map(str, clip.box))
        for name, work in {
            "`import flocktrack`": python("-c", "import flocktrack"),
            "importing the client": python("-c", "import flocktrack_service.client"),
            "`flocktrack --version`": python(*command, "--version"),
            "the first estimate in Python, `fot`": python("-c", _FIRST_ESTIMATE.format("fot")),
            "the same, `hybrid`": python("-c", _FIRST_ESTIMATE.format("hybrid")),
            "`flocktrack track` on two frames, `hybrid`": python(*track, "--tracker=hybrid"),
        }.items():
            row(name, f"{median_ms(work, rounds) / 1000:.2f}")
    seconds = []
    for _ in range(rounds):
        began = time.perf_counter()
        with LocalServer():
            seconds.append(time.perf_counter() - began)
    row("`flocktrack serve` answers", f"{statistics.median(seconds):.2f}")
