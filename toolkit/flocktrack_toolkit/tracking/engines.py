"""The two places where tracking can happen: this process, or a server."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import flocktrack
from flocktrack import Box, Estimate
from flocktrack_service.addresses import public_name
from flocktrack_service.media.footage import Shot
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.errors import InvalidInput


class Step(NamedTuple):
    """A frame with its edits."""

    shot: Shot
    skipped: int
    put: dict[str, Box]
    remove: list[str]


Followed = Generator[tuple[Shot, dict[str, Estimate]], None, None]


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)
    encoding: Literal["raw", "png", "jpeg"] = "raw"
    """`raw` and `png` give exactly the boxes of tracking in-process. `jpeg` suits a slow link."""


class Local:
    def __init__(self, tracker: str) -> None:
        self._choice = Choice.parse(tracker)
        self.tracker, self.fingerprint = self._choice.label, self._choice.fingerprint()

    def follow(self, steps: Iterable[Step], live: bool) -> Followed:
        group = self._choice.group()
        if live:
            # Before the camera opens, or the target would move away while kernels load.
            flocktrack.warm_up([group.name])
        for shot, skipped, put, remove in steps:
            for id in (*remove, *put):
                if id in group.ids:
                    group.remove(id)
            try:
                estimates = group.update(shot.pixels, skipped)
                estimates |= {id: group.put(id, shot.pixels, box) for id, box in put.items()}
            except flocktrack.FlocktrackError as error:
                raise InvalidInput(f"frame {shot.frame}: {error}") from None
            yield shot, estimates


class Remote:
    def __init__(self, tracker: str, server: Server) -> None:
        self._choice = Choice.parse(tracker)
        if "selector" in self._choice.options:
            raise InvalidInput("a selector file cannot be sent to a server; track in-process to use it")
        # What `auto` stands for is the server's to say.
        self._name, self._server = tracker.partition(":")[0], server
        self.tracker, self.fingerprint = tracker, repr((tracker, public_name(server.url), server))

    def follow(self, steps: Iterable[Step], live: bool) -> Followed:
        from flocktrack_service.client import Client, Frame

        server = self._server
        in_flight: deque[Shot] = deque()

        def frames() -> Iterator[Frame]:
            for shot, skipped, put, remove in steps:
                in_flight.append(shot)
                yield Frame(shot.pixels, timestamp=shot.time_s, skipped=skipped, put=put, remove=remove)

        with (
            Client(server.url, api_key=server.api_key, encoding=server.encoding) as client,
            client.create(self._name, options=self._choice.options) as session,
        ):
            self.tracker = session.tracker + self._choice.label.removeprefix(self._choice.name)
            # A camera's next frame is fetched only when the last is answered, so that it is the newest.
            for result in session.stream(frames(), window=1 if live else 8):
                yield in_flight.popleft(), result.estimates
