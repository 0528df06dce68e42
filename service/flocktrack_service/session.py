"""A session: a group and a frame counter. Frames and edits go in, replies come out; there is no I/O."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter

import flocktrack
from flocktrack import MAX_OBJECT_BYTES, MAX_SKIPPED, Box, Estimate, Group, Status
from flocktrack.errors import BoxOutside, FrameSizeChanged, InvalidOption, InvalidSnapshot, UnknownObject
from flocktrack.estimate import LOST
from flocktrack.frame import Picture
from flocktrack_service.errors import REFUSALS, ErrorCode, ServiceError
from flocktrack_service.media.images import Decoder
from flocktrack_service.protocol import (
    ErrorMessage,
    FrameHeader,
    NewSession,
    Placement,
    Reply,
    Result,
    TrackedObject,
)
from flocktrack_service.settings import Settings
from flocktrack_service.state import State, pack, unpack

_BASE_BYTES = 20_000
_REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="type")])
_REPLY_BYTES_PER_OBJECT = 280
_HEADER_BYTES_PER_OBJECT = 10_000
"""More than an export ever has."""


class _Drawn(NamedTuple):
    box: Box
    picture: Picture | None


class Outcome(NamedTuple):
    reply: Reply
    text: str
    must_save: bool
    """The reply acknowledges an edit, so the session has to be stored before it is sent."""


class Session:
    """One thread at a time. A call that is refused changes nothing."""

    def __init__(self, group: Group, state: State, settings: Settings) -> None:
        self.group = group
        self.state = state
        self.saved_frame = state.last_frame
        self._settings = settings

    @classmethod
    def create(
        cls, request: NewSession, settings: Settings, selectors: Mapping[str, object]
    ) -> tuple["Session", Result | None]:
        """The session that a client asks for, and its first frame's result if that frame came along."""
        if request.snapshot is not None:
            session = cls.restore(request.snapshot, settings, _HEADER_BYTES_PER_OBJECT * settings.max_objects)
            session.state = session.state.exported()
            session._check_count(session.state.objects)
            return session, None
        group = Group(request.tracker, **with_selector(request.options, selectors))
        session = cls(group, State(next_frame=request.start_frame), settings)
        if request.image is None:
            session.edit(request.objects)
            return session, None
        picture = session.decode(request.image)
        drawn = session._checked(request.objects, (), picture)
        for box, _ in drawn.values():
            box.check_inside(picture.shape[1], picture.shape[0])
        session._apply(drawn, ())
        result = session._advance(FrameHeader(explain=request.explain), picture, must_save=True)
        session._number(result, must_save=True)
        return session, result

    @classmethod
    def restore(cls, data: bytes, settings: Settings, max_header_bytes: float = math.inf) -> "Session":
        state, snapshot = unpack(data, max_header_bytes)
        group = flocktrack.restore(snapshot)
        if not isinstance(group, Group) or not _agree(state, group):
            raise InvalidSnapshot("the snapshot's objects do not match its tracker's")
        return cls(group, state, settings)

    def dump(self) -> bytes:
        return pack(self.state, self.group.snapshot())

    @property
    def decode(self) -> Decoder:
        return Decoder(self._settings.max_pixels, self.group.needs_colour, self.group.picture_size)

    @property
    def nbytes(self) -> int:
        """About how much memory it takes once its waiting boxes have started."""
        replies = self._settings.window * _REPLY_BYTES_PER_OBJECT * (len(self.state.objects) + 1)
        return _BASE_BYTES + replies + self.group.nbytes + MAX_OBJECT_BYTES * len(self.state.waiting)

    def edit(self, put: Sequence[Placement] = (), remove: Sequence[str] = ()) -> None:
        self._apply(self._checked(put, remove, None), remove)

    def track(self, header: FrameHeader, picture: Callable[[], Picture]) -> Outcome:
        """Take the next frame. `picture` gives its pixels, or raises the reason why it is unusable."""
        try:
            pixels = picture()
            drawn = self._checked(header.put, header.remove, pixels)
        except REFUSALS as refusal:
            error = ServiceError.of(refusal)
            frame, saved = self.state.next_frame, self.saved_frame
            reply = ErrorMessage(code=error.code, detail=error.detail, frame=frame, saved_frame=saved)
            return self._number(reply, must_save=False)
        # Waiting boxes count too, or after a crash they would start on a later frame of a live stream.
        must_save = header.has_edits or bool(self.state.waiting)
        self._apply(drawn, header.remove)
        return self._number(self._advance(header, pixels, must_save), must_save)

    def drop(self, frames: int, skipped: int) -> None:
        """Number frames that a live stream passes over, whose headers count `skipped` more."""
        state = self.state
        state.next_frame += frames
        state.dropped += frames
        state.skipped = min(state.skipped + frames + skipped, MAX_SKIPPED)

    def replay(self, frame: int) -> Outcome:
        """A kept reply. It is written anew, since the release that stored it may have had fewer fields."""
        reply = _REPLY.validate_json(self.state.replies[frame])
        return Outcome(reply, reply.model_dump_json(), must_save=False)

    def replies_after(self, frame: int) -> list[str]:
        return [self.replay(number).text for number in self.state.replies if number > frame]

    def _check_count(self, ids: Collection[object]) -> None:
        limit = self._settings.max_objects
        if len(ids) > limit:
            detail = f"{len(ids)} objects are more than the limit of {limit} (max_objects)"
            raise ServiceError(ErrorCode.TOO_MANY_OBJECTS, detail)

    def _checked(
        self, put: Sequence[Placement], remove: Sequence[str], frame: Picture | None
    ) -> dict[str, _Drawn]:
        """Everything that can go wrong with a frame and its edits, found before any of it takes effect."""
        if frame is not None:
            self.group.check(frame)
        if not put and not remove:
            return {}
        for id in remove:
            if id not in self.state.objects:
                raise UnknownObject(f"there is no object {id!r}")
        self._check_count(put)
        ids = self._ids_for(put)
        self._check_count((self.state.objects.keys() - remove) | set(ids))
        boxes = [Box.checked(placement.box) for placement in put]
        pictures = self._pictures_of(put, frame)
        for box, placement in zip(boxes, put, strict=True):
            if placement.image is not None:
                height, width = pictures[placement.image].shape[:2]
                box.check_inside(width, height)
        return {
            id: _Drawn(box, None if placement.image is None else pictures[placement.image])
            for id, box, placement in zip(ids, boxes, put, strict=True)
        }

    def _ids_for(self, put: Sequence[Placement]) -> list[str]:
        named = Counter(placement.id for placement in put if placement.id)
        if twice := [id for id, times in named.items() if times > 1]:
            raise ServiceError(ErrorCode.INVALID_REQUEST, f"the object {twice[0]!r} has two boxes")
        free = (id for id in map(str, count(1)) if id not in named and id not in self.state.objects)
        return [placement.id or next(free) for placement in put]

    def _pictures_of(self, put: Sequence[Placement], frame: Picture | None) -> dict[bytes, Picture]:
        """The edits' own pictures. They are all held at once, so they share the limit on pixels."""
        pictures: dict[bytes, Picture] = {}
        size = None if frame is None else frame.shape[:2]
        for image in dict.fromkeys(placement.image for placement in put if placement.image is not None):
            picture = pictures[image] = self.decode(image)
            self.group.check(picture)
            height, width = size = size or picture.shape[:2]
            if picture.shape[:2] != size:
                raise FrameSizeChanged(f"an edit's picture is not {width}x{height}, as the others are")
            if len(pictures) * width * height > self.decode.max_pixels:
                detail = f"the edits' pictures together exceed {self.decode.max_pixels} pixels (max_pixels)"
                raise ServiceError(ErrorCode.TOO_MANY_PIXELS, detail)
        return pictures

    def _apply(self, drawn: Mapping[str, _Drawn], remove: Sequence[str]) -> None:
        state = self.state
        for id in (*remove, *drawn):
            if id in self.group.ids:
                self.group.remove(id)
            if id in state.waiting:
                state.waiting.remove(id)
        for id in remove:
            state.objects.pop(id, None)
        for id, (box, picture) in drawn.items():
            if picture is None:
                state.waiting.append(id)
                estimate = Estimate(Status.TRACKING, box, 1.0, None)
            else:
                estimate = self.group.put(id, picture, box)
            state.objects[id] = TrackedObject.of(id, estimate)

    def _advance(self, header: FrameHeader, picture: Picture, must_save: bool) -> Result:
        state = self.state
        skipped = min(state.skipped + header.skipped, MAX_SKIPPED)
        for id, estimate in self.group.update(picture, skipped, explain=header.explain).items():
            state.objects[id] = TrackedObject.of(id, estimate)
        for id in state.waiting:
            try:
                estimate = self.group.put(id, picture, state.objects[id].box or ())
                state.objects[id] = TrackedObject.of(id, estimate)
            except BoxOutside:
                state.objects[id] = TrackedObject.of(id, LOST, ErrorCode.BOX_OUTSIDE)
        result = Result(
            frame=state.next_frame,
            timestamp=header.timestamp,
            dropped=state.dropped,
            saved_frame=state.next_frame if must_save else self.saved_frame,
            objects=list(state.objects.values()),
        )
        state.waiting.clear()
        if state.dropped:
            state.dropped = state.skipped = 0
        return result

    def _number(self, reply: Reply, must_save: bool) -> Outcome:
        state = self.state
        text = state.replies[state.next_frame] = reply.model_dump_json()
        while len(state.replies) > self._settings.window:
            del state.replies[next(iter(state.replies))]
        state.last_frame = state.next_frame
        state.next_frame += 1
        return Outcome(reply, text, must_save)


def with_selector(options: dict[str, Any], selectors: Mapping[str, object]) -> dict[str, Any]:
    """A client picks a selector by the name that the operator gave it, and never names a file."""
    name = options.get("selector")
    if name is None:
        return options
    if not isinstance(name, str) or name not in selectors:
        known = ", ".join(selectors) or "none"
        raise InvalidOption(f"unknown selector {name!r:.60}; this server's selectors: {known}")
    return options | {"selector": selectors[name]}


def _agree(state: State, group: Group) -> bool:
    """Whether each object is exactly one of: tracked, waiting with a valid box, or refused."""
    refused = [id for id, tracked in state.objects.items() if tracked.error]
    if sorted([*group.ids, *state.waiting, *refused]) != sorted(state.objects):
        return False
    try:
        for id, tracked in state.objects.items():
            if tracked.box or id in state.waiting:
                Box.checked(tracked.box or ())
    except REFUSALS:
        return False
    return state.last_frame in (None, state.next_frame - 1) and all(
        id == tracked.id and 0 <= tracked.confidence <= 1 for id, tracked in state.objects.items()
    )
