"""One object in one video, and the two ways to get a tracker: `create` and `restore`."""

import copy
from collections.abc import Iterable
from typing import Any, SupportsFloat

from flocktrack import snapshot
from flocktrack.errors import InvalidSnapshot, NotInitialised
from flocktrack.estimate import Estimate
from flocktrack.frame import Picture
from flocktrack.group import Group

_ID = "1"


class Tracker:
    """Follows one target. Frames are uint8 or uint16 arrays: grey, BGR or BGRA."""

    def __init__(self, group: Group) -> None:
        self._group = group

    @property
    def name(self) -> str:
        """The tracker's name, with `auto` resolved."""
        return self._group.name

    @property
    def options(self) -> dict[str, Any]:
        return self._group.options

    def init(self, frame: Picture, box: Iterable[SupportsFloat]) -> Estimate:
        """Start afresh from this box, on a picture of any size."""
        group = self._group._emptied()
        estimate = group.put(_ID, frame, box)
        self._group = group
        return estimate

    def update(self, frame: Picture, skipped: int = 0, *, explain: bool = False) -> Estimate:
        """Find the target in the next frame. The arguments are those of `Group.update`."""
        if not self._group.ids:
            raise NotInitialised("call init(frame, box) before update(frame)")
        return self._group.update(frame, skipped, explain=explain)[_ID]

    def snapshot(self) -> bytes:
        """The whole state, for `flocktrack.restore`."""
        return self._group._pack("tracker")

    def __copy__(self) -> "Tracker":
        """A tracker that shared its state would be moved by the other's frames."""
        return copy.deepcopy(self)


def create(name: str = "auto", /, **options: Any) -> Tracker:
    """A tracker by name. `flocktrack.trackers()` lists the names and their options."""
    return Tracker(Group(name, **options))


def restore(data: bytes | memoryview) -> Tracker | Group:
    """The tracker or group that made this snapshot. It goes on exactly as the original would."""
    header, payload = snapshot.unpack(data)
    group = Group._unpack(header, payload)
    if header.kind == "group":
        return group
    if group.ids not in ((), (_ID,)):
        raise InvalidSnapshot("a tracker's snapshot holds one object at most")
    return Tracker(group)
