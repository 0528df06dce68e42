"""A tracker function for CVAT, run by Nuclio. CVAT holds the state between calls."""

import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import zstandard
from pydantic import BaseModel, ConfigDict, ValidationError

import flocktrack
from flocktrack import Box
from flocktrack.errors import InvalidSnapshot, first_problem
from flocktrack.frame import Picture
from flocktrack.threads import in_parallel
from flocktrack_service.errors import REFUSALS
from flocktrack_service.media.footage import decode_image
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.runner import prepare_process

Corners = tuple[float, float, float, float]


class Rectangle(BaseModel):
    type: str = "rectangle"
    points: Corners


Shape = Rectangle | Corners
"""CVAT wraps the corners if the function declares its shape types, and expects the same back."""


class Message(BaseModel):
    model_config = ConfigDict(val_json_bytes="base64", ser_json_bytes="base64")


class State(Message):
    snapshot: bytes
    """Compressed, since it travels through the annotator's browser on every frame."""
    shape: Shape
    """The last one. It is repeated while the target is lost, because CVAT's page fails on a null shape."""


class Request(Message):
    image: bytes
    shapes: list[Shape | None] = []
    states: list[State | None] = []


class Answer(Message):
    shapes: list[Shape]
    states: list[State]


def box_of(corners: Sequence[float]) -> Box:
    left, top, right, bottom = corners
    return Box(left, top, right - left, bottom - top)


def corners_inside(box: Box | None, picture: Picture) -> Corners | None:
    """Of the part that lies in the picture, if any does."""
    height, width = picture.shape[:2]
    if not (box and box.share_inside(width, height)):
        return None
    return max(box.x, 0), max(box.y, 0), min(box.x + box.width, width), min(box.y + box.height, height)


def answer(body: object, choice: Choice) -> Answer:
    """Start an object where there is a shape and no state, and follow one where there is a state."""
    try:
        request = (
            Request.model_validate_json(body) if isinstance(body, bytes) else Request.model_validate(body)
        )
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None
    picture = replace(decode_image, colour=choice.group().needs_colour)(request.image)

    def advanced(known: tuple[Shape | None, State | None]) -> State:
        shape, state = known
        return _follow(state, picture) if state else _start(shape, picture, choice)

    states = in_parallel(advanced, list(itertools.zip_longest(request.shapes, request.states)))
    return Answer(shapes=[state.shape for state in states], states=states)


def _start(shape: Shape | None, picture: Picture, choice: Choice) -> State:
    if shape is None or (isinstance(shape, Rectangle) and shape.type != "rectangle"):
        raise InvalidInput("each object needs a rectangle or a state")
    tracker = choice.create()
    tracker.init(picture, box_of(shape.points if isinstance(shape, Rectangle) else shape))
    return _state(tracker, shape)


def _follow(state: State, picture: Picture) -> State:
    try:
        # A stream, since a one-shot call would allocate whatever size the state claims.
        with zstandard.ZstdDecompressor().stream_reader(state.snapshot) as stream:
            tracker = flocktrack.restore(stream.read(2 * flocktrack.MAX_OBJECT_BYTES))
    except zstandard.ZstdError:
        raise InvalidSnapshot("the state is damaged") from None
    if not isinstance(tracker, flocktrack.Tracker):
        raise InvalidSnapshot("the state holds a group, not one object")
    corners = corners_inside(tracker.update(picture).box, picture)
    if not corners:
        return _state(tracker, state.shape)
    return _state(tracker, Rectangle(points=corners) if isinstance(state.shape, Rectangle) else corners)


def _state(tracker: flocktrack.Tracker, shape: Shape) -> State:
    return State(snapshot=zstandard.compress(tracker.snapshot()), shape=shape)


def init_context(context: Any) -> None:
    prepare_process()
    context.user_data.choice = Choice.parse(os.environ.get("FLOCKTRACK_TRACKER", "auto"))
    flocktrack.warm_up([context.user_data.choice.name])


def handler(context: Any, event: Any) -> Any:
    try:
        reply, status = answer(event.body, context.user_data.choice).model_dump_json(), 200
    except REFUSALS as error:
        reply, status = json.dumps({"code": error.code, "detail": str(error)}), 400
    return context.Response(body=reply, content_type="application/json", status_code=status)
