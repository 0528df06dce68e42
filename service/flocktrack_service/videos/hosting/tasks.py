"""What workers do. Each task is a generator, as `wire.Steps` describes."""

import functools
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pydantic import BaseModel, TypeAdapter

import flocktrack
from flocktrack.frame import picture_size
from flocktrack.threads import MOST_BY_DEFAULT
from flocktrack_service import videos
from flocktrack_service.errors import ErrorCode, InvalidInput, ServiceError
from flocktrack_service.video_protocol import MAX_REVIEW_ITEMS, VideoReviewItem
from flocktrack_service.videos import ExportOptions, Timeline
from flocktrack_service.videos.hosting.folder import Source, disk_errors
from flocktrack_service.videos.hosting.plan import Plan
from flocktrack_service.videos.hosting.uploads import NAME, check_pixels, open_upload
from flocktrack_service.videos.hosting.viewer import Viewer
from flocktrack_service.videos.hosting.wire import Kind, Steps

REVIEW = TypeAdapter(list[VideoReviewItem])
_OPEN_VIDEOS = 4
_loaded_trackers: set[str] = set()


class Survey(BaseModel):
    frames: int
    width: int
    height: int
    rate: float
    pixel_aspect: float


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    try:
        with disk_errors():
            yield
    except InvalidInput as error:
        raise ServiceError(ErrorCode.INVALID_VIDEO, str(error).replace(str(source.file), NAME)) from None


def survey(source: Source, max_frames: int, threads: int) -> Steps:
    """Decode all of it, which stores its timeline. The output is a `Survey`."""
    with _reading(source):
        footage = open_upload(source, min(threads, MOST_BY_DEFAULT))
        width, height = footage.size
        check_pixels(width, height, source.max_pixels)
        picture_size(next(iter(footage)))
        footage.incidents.clear()
        with closing(videos.survey(footage, source.cache)) as frames:
            for frame in frames:
                _check_frames(frame + 1, max_frames)
                yield None
        count = Timeline.load(source.cache).end
        _check_frames(count, max_frames)
        aspect = float(footage.pixel_aspect)
        found = Survey(frames=count, width=width, height=height, rate=footage.rate, pixel_aspect=aspect)
        yield found.model_dump_json().encode()


def _check_frames(count: int, limit: int) -> None:
    if count > limit:
        detail = f"the video has more than the limit of {limit} frames (max_video_frames)"
        raise ServiceError(ErrorCode.TOO_MANY_FRAMES, detail)


def track(plan: Plan, threads: int) -> Steps:
    if plan.keyframes.objects and plan.tracker.name not in _loaded_trackers:
        yield Kind.SLOW
        flocktrack.warm_up([plan.tracker.name])
        _loaded_trackers.add(plan.tracker.name)
        yield Kind.MORE
    threads = min(threads, MOST_BY_DEFAULT)
    flocktrack.use_threads(threads)
    with (
        _reading(plan.source),
        closing(videos.compute(open_upload(plan.source, threads), plan.tracks())) as steps,
    ):
        for _ in steps:
            yield None


def review(plan: Plan) -> Steps:
    yield Kind.SLOW
    with _reading(plan.source):
        items = plan.tracks().review()[:MAX_REVIEW_ITEMS]
        _check_finished(plan, 0, None)
        yield REVIEW.dump_json([VideoReviewItem(**item._asdict()) for item in items])


def export(plan: Plan, name: str, options: ExportOptions, is_whole: bool) -> Steps:
    with _reading(plan.source):
        tracks = plan.tracks()
        footage = open_upload(plan.source) if options.needs_pictures else None
        if footage:
            tracks.timeline.guide(footage)
        yield from videos.export(tracks, name, options, footage)
        if is_whole:
            _check_finished(plan, options.start, options.stop)


def _check_finished(plan: Plan, start: int, stop: int | None) -> None:
    """After an edit, stretches of the old keyframes are deleted. Their absence must not pass for a result."""
    if not plan.tracks(start, stop).progress().finished:
        raise ServiceError(ErrorCode.OWNERSHIP_MOVED, "the keyframes were changed meanwhile; try again")


def frame(source: Source, number: int) -> Steps:
    with _reading(source):
        yield from _viewer(source).jpeg(number)


@functools.lru_cache(_OPEN_VIDEOS)
def _viewer(source: Source) -> Viewer:
    footage = open_upload(source)
    Timeline.load(source.cache).guide(footage)
    return Viewer(footage)
