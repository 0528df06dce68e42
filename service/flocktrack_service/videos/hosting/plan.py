"""A client's keyframes in the engine's terms."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from pydantic import ValidationError

from flocktrack import Box
from flocktrack.errors import first_problem
from flocktrack_service.errors import ErrorCode, InvalidInput, ServiceError
from flocktrack_service.notation import parse_boxes
from flocktrack_service.session import with_selector
from flocktrack_service.video_protocol import KeyframedObject, VideoKeyframes
from flocktrack_service.videos import Keyframe, Keyframes, LabelledObject, LocalTracker, Timeline, Tracks
from flocktrack_service.videos.hosting.folder import Source


class Plan(NamedTuple):
    """All that decides one revision's tracks. Its calls block, and none reads the video."""

    source: Source
    keyframes: Keyframes
    tracker: LocalTracker

    @classmethod
    def of(cls, source: Source, given: VideoKeyframes, selectors: Mapping[str, object]) -> Self:
        with as_invalid_request():
            keyframes = Keyframes(map(_labelled, given.objects), given.backwards)
        return cls(source, keyframes, LocalTracker(given.tracker, with_selector(given.options, selectors)))

    def check(self, timeline: Timeline) -> None:
        with as_invalid_request():
            self.keyframes.check(timeline)

    def tracks(self, start: int = 0, stop: int | None = None) -> Tracks:
        return Tracks(self.source.cache, self.keyframes, self.tracker, start, stop)


def _labelled(one: KeyframedObject) -> LabelledObject:
    keyframes = [Keyframe(each.frame, Box(*each.box) if each.box else None) for each in one.keyframes]
    return LabelledObject(one.id, keyframes, one.label)


def typed_keyframes(boxes: Sequence[str], tracker: str) -> VideoKeyframes:
    """From boxes as `flocktrack track --box` takes them."""
    keyframes: dict[str, list[object]] = {}
    with as_invalid_request():
        for typed in parse_boxes(boxes):
            keyframes.setdefault(typed.id, []).append({"frame": typed.frame, "box": typed.box})
        objects = [{"id": id, "keyframes": each} for id, each in keyframes.items()]
        return VideoKeyframes.model_validate({"tracker": tracker, "objects": objects})


@contextmanager
def as_invalid_request() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise ServiceError(ErrorCode.INVALID_REQUEST, str(error)) from None
    except ValidationError as error:
        raise ServiceError(ErrorCode.INVALID_REQUEST, first_problem(error)) from None
