"""The two places where a tracker can run: this process, or a server."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import flocktrack
from flocktrack import Box, Estimate
from flocktrack.frame import Picture
from flocktrack_service.addresses import public_name
from flocktrack_service.videos import LocalTracker
from flocktrack_service.videos.trackers import Update
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.errors import InvalidInput

if TYPE_CHECKING:
    from flocktrack_service.client import Client

UpdateAll = Callable[[Picture, int, Mapping[str, Box]], dict[str, Estimate]]
"""Given a picture, how many frames were missed before it, and the boxes of objects that start on it."""


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)
    encoding: Literal["raw", "png", "jpeg"] = "raw"
    """`raw` and `png` give exactly the boxes of tracking in-process. `jpeg` suits a slow link."""


class Local(LocalTracker):
    def __init__(self, tracker: str) -> None:
        self._choice = Choice.parse(tracker)
        super().__init__(self._choice.name, self._choice.options)
        self.tracker = self._choice.label

    @contextmanager
    def connected(self) -> Iterator[None]:
        yield

    @contextmanager
    def following_all(self) -> Iterator[UpdateAll]:
        group = self._choice.group()
        # Before a camera opens, or the target would move away while kernels load.
        flocktrack.warm_up([group.name])

        def update(picture: Picture, skipped: int, put: Mapping[str, Box]) -> dict[str, Estimate]:
            return group.update(picture, skipped) | {
                id: group.put(id, picture, box) for id, box in put.items()
            }

        yield update


class Remote:
    """Follow only while it is `connected`."""

    _client: "Client"

    def __init__(self, tracker: str, server: Server) -> None:
        self._choice = Choice.parse(tracker)
        if "selector" in self._choice.options:
            raise InvalidInput("a selector file cannot be sent to a server; track in-process to use it")
        # What `auto` stands for is the server's to say.
        self._name, self._server = tracker.partition(":")[0], server
        self.tracker, self.fingerprint = tracker, repr((tracker, public_name(server.url), server))

    @contextmanager
    def connected(self) -> Iterator[None]:
        from flocktrack_service.client import Client

        server = self._server
        with Client(server.url, api_key=server.api_key, encoding=server.encoding) as self._client:
            try:
                # A wrong address, key or tracker shows before any output is begun.
                with self._client.create(self._name, options=self._choice.options) as session:
                    self.tracker = session.tracker + self._choice.label.removeprefix(self._choice.name)
                yield
            finally:
                del self._client

    @contextmanager
    def following_all(self) -> Iterator[UpdateAll]:
        from flocktrack_service.client import Frame

        frames: list[Frame] = []
        with (
            self._client.create(self._name, options=self._choice.options) as session,
            # With a window of one, each frame is answered before the next is asked for.
            closing(session.stream(iter(frames.pop, None), window=1)) as results,
        ):

            def update(picture: Picture, skipped: int, put: Mapping[str, Box]) -> dict[str, Estimate]:
                frames.append(Frame(picture, skipped=skipped, put=put))
                return next(results).estimates

            yield update

    @contextmanager
    def following(self, picture: Picture, box: Box) -> Iterator[Update]:
        with self.following_all() as update:
            update(picture, 0, {"1": box})
            yield lambda picture, skipped: update(picture, skipped, {})["1"]
