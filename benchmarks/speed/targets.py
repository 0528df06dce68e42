"""The speed targets, each side by side with what it is measured against."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import cv2
import psutil

from benchmarks.peers import Peer
from benchmarks.speed import doors
from benchmarks.speed.clips import Clip
from benchmarks.speed.doors import Task
from benchmarks.speed.timing import CORES, Clock, count, figure, heading, medians, on_one_core, row, timed
from flocktrack_service.client import Client
from flocktrack_service.local import LocalServer
from tests.service.servers import Daemon, free_port, fresh_store

_COLUMNS = "720p", "frames/s", "against", "frames/s", "ratio", "target", "client"


def _bold(text: str, short: bool) -> str:
    return f"**{text}**" if short else text


def _compare(name: str, ours: Clock, against: str, theirs: Clock, target: float | None = None) -> None:
    ratio = ours.rate / theirs.rate
    shown = _bold(f"{ratio:.2f}", ratio < (target or 0))
    row(name, ours.rate, against, theirs.rate, shown, (target and f"{target:g}") or "", ours.client_share)


def peers(sequence: Path | None = None, seconds: float = 1, rounds: int = 7) -> None:
    """Against OpenCV's trackers, which need the environment that `make peers` builds."""
    clip, port = Clip(sequence), free_port()
    uvicorn = f"-m uvicorn benchmarks.speed.plain_handler:app --port {port} --log-level error"
    heading(*_COLUMNS)
    with Daemon(port, [sys.executable, *uvicorn.split()]) as plain, LocalServer() as server:
        for tracker, peer, target in (
            ("hybrid", "TrackerNano", 2),
            ("classic", "CSRT", 6),
            ("fot", "MedianFlow", 0),
        ):
            task = Task(tracker, clip, [clip.box], seconds=seconds)
            url = f"http://127.0.0.1:{port}/{peer}?{urlencode({'box': json.dumps(clip.box)})}"
            ours, theirs = medians(
                [
                    partial(doors.websocket, task, server),
                    partial(doors.over_sockets, task, [url], plain.process.pid),
                ],
                rounds,
            )
            _compare(f"WebSocket, `{tracker}`", ours, f"plain handler, {peer}", theirs, target)

    task = Task("hybrid", clip, [clip.box, *clip.squares(9, 48)], frames=30)

    def ten_hybrids() -> Clock:
        return doors.in_python(task, [clip.pictures[0], *task.played(clip.pictures)])[1]

    with on_one_core():
        ours, theirs = medians([ten_hybrids, partial(_nanos, task, 1, 1)], rounds)
    _compare("Python, 10 `hybrid` objects, one core", ours, "ten TrackerNano, one core", theirs, 3)
    ours, *theirs = medians(
        [ten_hybrids, partial(_nanos, task, CORES, 1), partial(_nanos, task, 1, CORES)], rounds
    )
    _compare("the same, all cores", ours, "the same, all cores", max(theirs, key=lambda clock: clock.rate), 3)


def _nanos(task: Task, threads: int, opencv_threads: int) -> Clock:
    nanos = [Peer("TrackerNano") for _ in task.boxes]
    for nano, box in zip(nanos, task.boxes, strict=True):
        nano.init(task.clip.pictures[0], box)

    def update(picture) -> None:
        list(pool.map(lambda nano: nano.update(picture), nanos))

    cv2.setNumThreads(opencv_threads)
    with ThreadPoolExecutor(threads) as pool:
        clock = timed(lambda: count(map(update, task.played(task.clip.pictures))))
    cv2.setNumThreads(1)
    return clock


def cores(sequence: Path | None = None, seconds: float = 1, rounds: int = 7) -> None:
    """`fot` against decoding alone, what a second core gives, and what saving and the client cost."""
    clip = Clip(sequence)
    task = Task("fot", clip, [clip.box], seconds=seconds)
    with ExitStack() as stack:
        redis_url, _ = stack.enter_context(fresh_store("redis"))
        server, unsaving, with_redis = (
            stack.enter_context(LocalServer(**settings))
            for settings in ({}, {"save_interval": 3600}, {"store": redis_url})
        )
        with on_one_core():
            held = stack.enter_context(LocalServer())

        def held_to_one() -> Clock:
            with on_one_core():
                return doors.websocket(task, held)

        def from_our_client() -> Clock:
            with Client(server.url) as client, client.create("fot", boxes=task.boxes) as session:
                return timed(lambda: count(session.stream(task.played(task.encoded))), server.process.pid)

        floor, one, client, two, single, unsaved, redis = medians(
            [
                partial(doors.decoding_alone, task),
                partial(doors.websocket, task, server),
                from_our_client,
                partial(doors.websocket, task, server, streams=2),
                held_to_one,
                partial(doors.websocket, task, unsaving),
                partial(doors.websocket, task, with_redis),
            ],
            rounds,
        )
    heading(*_COLUMNS)
    _compare("WebSocket, `fot`", one, "decoding alone, all cores", floor, 0.85)
    _compare("the same, from the Python client", client, "the same", floor)
    _compare("two streams", two, "one stream, with its client on one core", single, 1.7)
    _compare("one stream, saving to SQLite", one, "not saving", unsaved)
    _compare("one stream, saving to Redis", redis, "the same", unsaved)


def tenfold(sequence: Path | None = None, tracker: str = "hybrid", frames: int = 80) -> None:
    """Ten times the objects, frames or sessions over the WebSocket, each time on a new server."""
    clip = Clip(sequence, "320×240")
    task = Task(tracker, clip, [clip.box], frames=frames)
    # The ten are spread over the hundred, since a weaker corner is lost sooner and costs more.
    hundred = clip.squares(100)

    def run(task: Task, sessions: int = 1) -> tuple[float, float]:
        """Seconds, and the MB by which the server has grown."""
        with LocalServer() as server:
            memory = psutil.Process(server.process.pid).memory_info
            idle = memory().rss
            with doors.session_urls(task, server, sessions) as urls:
                clock = doors.over_sockets(task, [f"{url}/stream" for url in urls], server.process.pid)
                return clock.wall, (memory().rss - idle) / 1e6

    heading(f"320×240, `{tracker}`", "seconds", "ratio", "MB over the idle server", "ratio")
    for name, runs in {
        "10 → 100 objects": [partial(run, replace(task, boxes=boxes)) for boxes in (hundred[5::10], hundred)],
        f"{5 * frames:,} → {50 * frames:,} frames": [
            partial(run, replace(task, frames=times * frames)) for times in (5, 50)
        ],
        "10 → 100 sessions": [partial(run, task, sessions) for sessions in (10, 100)],
    }.items():
        pairs = zip(*(each() for each in runs), strict=True)
        cells = [
            (f"{figure(small)} → {figure(large)}", _bold(f"{large / small:.1f}", large > 11 * small))
            for small, large in pairs
        ]
        row(name, *cells[0], *cells[1])
