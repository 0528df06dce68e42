"""Many objects in one video, sharing the work on each frame."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, SupportsFloat

import numpy as np

from flocktrack.box import Box
from flocktrack.errors import (
    FrameSizeChanged,
    InvalidBox,
    InvalidOption,
    InvalidSelector,
    InvalidSnapshot,
    ModelUnavailable,
    UnknownObject,
    UnknownTracker,
)
from flocktrack.estimate import Estimate, Status
from flocktrack.following.follower import Follower
from flocktrack.following.selector import Selector
from flocktrack.frame import Frame, Levels, Picture, picture_size, steady_levels
from flocktrack.member import Arrays
from flocktrack.migration.selectors import was_shipped
from flocktrack.migration.snapshots import carry_over, format_1_arrays
from flocktrack.presets import Recipe
from flocktrack.snapshot import FORMAT_VERSION, Header, fill, layout_of, pack, unpack
from flocktrack.threads import in_parallel

MAX_SKIPPED = 1_000_000
CONTACT_OVERLAP = 0.35
"""Two objects whose boxes overlap by more than this may be on one target, so neither is safe to act on."""
LINGER_FRAMES = 10
LINGER_OVERLAP = 0.2
"""An object that was just lost may be hidden behind another, which is then in contact with its last box."""


class Group:
    """Independent objects, tracked by one kind of tracker. A call that raises changes nothing."""

    def __init__(self, name: str = "auto", /, **options: Any) -> None:
        self._recipe = Recipe(name, options)
        self._clear()

    def _clear(self) -> None:
        self._followers: dict[str, Follower] = {}
        self._held: dict[str, Box | None] = {}
        self._lingering: dict[str, tuple[Box, int]] = {}
        self._size: tuple[int, int] | None = None
        self._levels: Levels | None = None

    @property
    def name(self) -> str:
        """The tracker's name, with `auto` resolved."""
        return self._recipe.name

    @property
    def options(self) -> dict[str, Any]:
        return self._recipe.options.model_dump(mode="json")

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(self._followers)

    @property
    def needs_colour(self) -> bool:
        """False if the tracker looks at brightness alone, so that decoding grey is enough."""
        return self._recipe.needs_colour

    @property
    def picture_size(self) -> tuple[int, int] | None:
        """(width, height), fixed by the first frame."""
        return self._size

    @property
    def nbytes(self) -> int:
        """The size of what the objects remember."""
        any_follower = next(iter(self._followers.values()), None)
        return _size_of(any_follower.arrays()) * len(self._followers) if any_follower else 0

    def check(self, frame: Picture) -> None:
        """Raise what `put` or `update` would raise for this picture."""
        width, height = picture_size(frame)
        if self._size and self._size != (width, height):
            raise FrameSizeChanged(
                f"the picture is {width}x{height}, but earlier frames were {self._size[0]}x{self._size[1]}"
            )

    def put(self, id: str, frame: Picture, box: Iterable[SupportsFloat]) -> Estimate:
        """Add an object, or correct one: it starts afresh from this box on this picture."""
        if not isinstance(id, str):
            raise InvalidOption(f"an object's id is a string, not {id!r:.60}")
        drawn = Box.checked(box)
        self.check(frame)
        drawn.check_inside(*picture_size(frame))
        follower = self._recipe.follower()
        follower.start(self._accept(frame, adapt=False), drawn)
        self._followers[id], self._held[id] = follower, drawn
        self._lingering.pop(id, None)
        return Estimate(Status.TRACKING, drawn, 1.0, None)

    def remove(self, id: str) -> None:
        if id not in self._followers:
            raise UnknownObject(f"there is no object {id!r:.60}")
        del self._followers[id], self._held[id]
        self._lingering.pop(id, None)

    def update(self, frame: Picture, skipped: int = 0, *, explain: bool = False) -> dict[str, Estimate]:
        """Track every object into this frame, `skipped` frames having been missed since the last.

        With `explain`, each estimate also carries its members' boxes, confidences and posteriors.
        """
        if not isinstance(skipped, int | np.integer) or not 0 <= skipped <= MAX_SKIPPED:
            raise InvalidOption(f"skipped is a whole number from 0 to {MAX_SKIPPED}, not {skipped!r:.60}")
        self.check(frame)
        shared = self._accept(frame, adapt=True)

        def step(id: str) -> Estimate:
            # The others' boxes are those of the last frame, so the order of the objects changes nothing.
            others = (box for other, box in self._held.items() if box and other != id)
            return self._followers[id].step(shared, int(skipped), others, explain)

        estimates = dict(zip(self._followers, in_parallel(step, self.ids), strict=True))
        for id, estimate in estimates.items():
            if not estimate.box and (last := self._held[id]):
                self._lingering[id] = last, LINGER_FRAMES
            self._held[id] = estimate.box
        for id in self._in_doubt() if len(estimates) > 1 or self._lingering else ():
            estimates[id] = replace(estimates[id], status=Status.UNCERTAIN)
        return estimates

    def snapshot(self) -> bytes:
        """The whole state, for `flocktrack.restore`."""
        return self._pack("group")

    # Pickled or copied one by one, arrays that are views of each other would come apart.
    def __getstate__(self) -> bytes:
        return self.snapshot()

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(self._unpack(*unpack(state))))

    def _in_doubt(self) -> set[str]:
        """The objects that touch another, or the last box of one that may be behind them."""
        lingering = self._lingering.items()
        self._lingering = {
            id: (box, left - 1) for id, (box, left) in lingering if left > 0 and not self._held[id]
        }
        return {id for pair in overlapping(self._held, CONTACT_OVERLAP) for id in pair} | {
            id
            for last, _ in self._lingering.values()
            for id, box in self._held.items()
            if box and box.overlap(last) > LINGER_OVERLAP
        }

    def _emptied(self) -> "Group":
        """A group of the same tracker that has seen nothing."""
        group = object.__new__(type(self))
        group._recipe = self._recipe
        group._clear()
        return group

    def _accept(self, picture: Picture, adapt: bool) -> Frame:
        self._size = picture.shape[1], picture.shape[0]
        if picture.itemsize == 1:
            return Frame(picture)
        # Only `update` moves the levels, so that adding one object never changes what the others see.
        if adapt or self._levels is None or not self._followers:
            self._levels = steady_levels(picture, self._levels)
        return Frame(self._levels.apply(picture))

    def _pack(self, kind: Literal["tracker", "group"]) -> bytes:
        objects = [follower.arrays() for follower in self._followers.values()]
        header = Header(
            kind=kind,
            tracker=self.name,
            options=self.options,
            selector=self._recipe.selector.text if self._recipe.selector else None,
            weights=self._recipe.weights,
            picture_size=self._size,
            levels=self._levels,
            objects=list(self._held.items()),
            lingering=dict(self._lingering),
            layout=layout_of(objects[0]) if objects else [],
        )
        return pack(header, objects)

    @classmethod
    def _unpack(cls, header: Header, payload: memoryview) -> "Group":
        try:
            # An earlier release's own selector gives way to this one's.
            text = header.selector
            selector = (
                {"selector": Selector.parse(text)} if text and not was_shipped(text, header.tracker) else {}
            )
            group = cls(header.tracker, **header.options | selector)
            group._held = {id: Box.checked(box) if box else None for id, box in header.objects}
            lingering = header.lingering.items()
            group._lingering = {
                id: (Box.checked(box), left) for id, (box, left) in lingering if id in group._held
            }
        except (UnknownTracker, InvalidOption, InvalidSelector, InvalidBox) as error:
            raise InvalidSnapshot(f"the snapshot cannot be restored: {error}") from None
        if group._recipe.weights != header.weights:
            raise ModelUnavailable(f"the snapshot needs the network weights {header.weights!r:.80}")
        group._size = header.picture_size
        group._levels = Levels(*header.levels) if header.levels else None
        for id in group._held:
            group._followers[id] = group._recipe.follower()
            payload = group._load(id, header, payload)
        if len(payload) or len(group._held) != len(header.objects) or (group._held and not group._size):
            raise InvalidSnapshot("the snapshot's objects do not match its header")
        return group

    def _load(self, id: str, header: Header, payload: memoryview) -> memoryview:
        """Write the next object into this one's arrays, and return what is left of the payload."""
        arrays = self._followers[id].arrays()
        if header.format == FORMAT_VERSION:
            return _fill(arrays, header, payload)
        members = Selector.parse(header.selector).members if header.selector else ()
        payload = _fill(stored := format_1_arrays(arrays, members), header, payload)
        today = self._recipe.selector.members if self._recipe.selector else ()
        carry_over(stored, arrays, today, lost=not self._held[id])
        return payload


def _fill(arrays: Arrays, header: Header, payload: memoryview) -> memoryview:
    if layout_of(arrays) != header.layout or len(payload) < _size_of(arrays):
        raise InvalidSnapshot(f"the snapshot's arrays do not fit the tracker {header.tracker}")
    return fill(arrays, payload)


def _size_of(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())


def overlapping(boxes: Mapping[str, Box | None], least: float) -> Iterator[tuple[str, str]]:
    """The pairs that overlap by more than this. A sweep from left to right skips the far-apart ones."""
    open_boxes: list[tuple[Box, str]] = []
    for box, id in sorted((box, id) for id, box in boxes.items() if box):
        open_boxes = [(other, name) for other, name in open_boxes if other.x + other.width > box.x]
        yield from ((name, id) for other, name in open_boxes if box.overlap(other) > least)
        open_boxes.append((box, id))
