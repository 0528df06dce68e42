"""The ways in. Each starts a task's objects on its first frame, and times the frames after it."""

import base64
import contextlib
import http.client
import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import flocktrack
from benchmarks.speed.clips import Clip, during, to_and_fro
from benchmarks.speed.sockets import Pipe, messages
from benchmarks.speed.timing import CORES, Clock, at_once, count, timed
from flocktrack import Box
from flocktrack.frame import Picture
from flocktrack_service.client import Client
from flocktrack_service.local import LocalServer
from flocktrack_service.media.footage import Shot, Video
from flocktrack_service.protocol import FrameHeader
from flocktrack_toolkit import cli
from flocktrack_toolkit.adapters import cvat
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.drawing import write_video


@dataclass
class Task:
    tracker: str
    clip: Clip
    boxes: list[Box]
    encoding: str = "JPEG"
    """JPEG, PNG, BMP, raw or H.264."""
    frames: int | None = None
    seconds: float = 3600
    """It ends after `frames` or `seconds`, whichever comes first."""

    @property
    def encoded(self) -> list[bytes]:
        return self.clip.encoded(self.encoding)

    def played(self, frames):
        return during(self.seconds, to_and_fro(frames, self.frames))

    def pictures(self, video: Path | None = None) -> Iterator[Picture]:
        """Decoded as the tracker needs them, with the first."""
        colour = flocktrack.Group(self.tracker).needs_colour
        if video:
            yield from Video(video)
        else:
            decode = self.clip.decoder(self.encoding, colour)
            yield decode(self.encoded[0])
            yield from map(decode, self.played(self.encoded))

    def write(self, folder: Path) -> Path:
        """As footage for the command."""
        if self.encoding == "H.264":
            pictures = [self.clip.pictures[0], *self.played(self.clip.pictures)]
            write_video(folder / "clip.mp4", (Shot(frame, None, each) for frame, each in enumerate(pictures)))
            return folder / "clip.mp4"
        originals = [folder / f".{number}" for number in range(len(self.encoded))]
        for path, data in zip(originals, self.encoded, strict=True):
            path.write_bytes(data)
        for frame, original in enumerate([originals[0], *self.played(originals)]):
            (folder / f"{frame}.{self.encoding}").hardlink_to(original)
        return folder


def decoding_alone(task: Task, video: Path | None = None) -> Clock:
    """The floor: every core decodes, and nothing else happens."""
    return timed(partial(at_once, [lambda: count(task.pictures(video))] * CORES))


def in_python(task: Task, pictures: Iterable[Picture]) -> tuple[Clock, Clock]:
    """Decoding and `Group.update` in a loop, and the tracking's part of that."""
    group, pictures = flocktrack.Group(task.tracker), iter(pictures)
    first = next(pictures)
    for number, box in enumerate(task.boxes):
        group.put(str(number), first, box)
    tracking = Clock()
    with Clock().running() as whole:
        for picture in pictures:
            with tracking.running():
                group.update(picture)
            whole.frames = tracking.frames = tracking.frames + 1
    return whole, tracking


@contextlib.contextmanager
def session_urls(task: Task, server: LocalServer, sessions: int = 1) -> Iterator[list[str]]:
    first = task.clip.encoded("BMP" if task.encoding == "raw" else task.encoding)[0]
    with Client(server.url) as client, contextlib.ExitStack() as stack:
        create = partial(client.create, task.tracker, boxes=task.boxes, image=first)
        yield [f"{server.url}/sessions/{stack.enter_context(create()).id}" for _ in range(sessions)]


def over_sockets(task: Task, urls: list[str], server: int) -> Clock:
    header = FrameHeader(raw=task.clip.raw).model_dump_json() if task.encoding == "raw" else None
    wire = messages(task.encoded, header)
    with contextlib.ExitStack() as stack:
        pipes = [stack.enter_context(Pipe(url)) for url in urls]
        return timed(partial(at_once, [partial(pipe.send, task.played(wire)) for pipe in pipes]), server)


def websocket(task: Task, server: LocalServer, streams: int = 1) -> Clock:
    with session_urls(task, server, streams) as urls:
        return over_sockets(task, [f"{url}/stream" for url in urls], server.process.pid)


def rest(task: Task, server: LocalServer) -> Clock:
    def post(data: bytes) -> None:
        connection.request("POST", f"{urlsplit(url).path}/frames", data)
        assert b'"result"' in connection.getresponse().read()

    with session_urls(task, server) as [url]:
        connection = http.client.HTTPConnection(urlsplit(url).netloc)
        with contextlib.closing(connection):
            return timed(lambda: count(map(post, task.played(task.encoded))), server.process.pid)


def command(task: Task, source: Path) -> Clock:
    """`flocktrack track` in this process, from opening the footage to closing the table."""
    boxes = [f"--box={','.join(map(str, box))}" for box in task.boxes]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        arguments = ["track", str(source), f"--tracker={task.tracker}", f"--out={folder}/out.csv", *boxes]
        cli.app([*arguments, "--frames=0-0"], standalone_mode=False)  # Its imports.
        with Clock(frames=task.frames + 1).running() as clock:
            cli.app(arguments, standalone_mode=False)
    return clock


def cvat_function(task: Task) -> Clock:
    """The handler, from the bytes of a request to those of its answer."""
    user_data = SimpleNamespace(choice=Choice.parse(task.tracker))
    context, clock = SimpleNamespace(user_data=user_data, Response=SimpleNamespace), Clock()
    known = {"shapes": [[x, y, x + width, y + height] for x, y, width, height in task.boxes]}
    for clock.frames, data in enumerate([task.encoded[0], *task.played(task.encoded)]):
        event = SimpleNamespace(body=json.dumps(known | {"image": base64.b64encode(data).decode()}).encode())
        with clock.running() if clock.frames else contextlib.nullcontext():
            response = cvat.handler(context, event)
        assert response.status_code == 200, response.body
        known = json.loads(response.body)
    return clock
