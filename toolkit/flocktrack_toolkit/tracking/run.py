"""Running one job from its first frame to its outputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from flocktrack import Estimate
from flocktrack_service import videos
from flocktrack_service.exports import Clip, Format
from flocktrack_service.media.footage import Incident, open_source
from flocktrack_service.videos import ReviewItem
from flocktrack_service.videos.timeline import ENDLESS
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.files import check_outputs
from flocktrack_toolkit.runner import Advance, ignore
from flocktrack_toolkit.tracking import following
from flocktrack_toolkit.tracking.caching import cache_for
from flocktrack_toolkit.tracking.engines import Local, Remote, Server
from flocktrack_toolkit.tracking.job import Job
from flocktrack_toolkit.tracking.marks import Mark, marks_for
from flocktrack_toolkit.tracking.outputs import Outputs, Recorder
from flocktrack_toolkit.tracking.training_sets import write_training_set

Estimates = dict[str, Estimate]


class Summary(NamedTuple):
    tracker: str
    frames: int
    review: list[ReviewItem]
    incidents: list[Incident]


class _Span(NamedTuple):
    first: int
    last: int
    id: str
    reason: str


class Stretch(_Span):
    """An item of the review list. It unpacks as its first four fields."""

    frame: int
    """Where one more box would help most."""
    score: float

    @classmethod
    def of(cls, item: ReviewItem) -> "Stretch":
        stretch = cls(item.first, item.last, item.id, item.reason)
        stretch.frame, stretch.score = item.frame, item.score
        return stretch


class Tracks(NamedTuple):
    tracker: str
    """With `auto` resolved."""
    frames: dict[int, Estimates]
    """`frames[120]["ball"]`"""
    review: list[Stretch]
    """The worst first."""
    incidents: list[Incident]
    """The frames that were damaged, missed or of another size."""


def run(
    job: Job,
    engine: Local | Remote,
    outputs: Outputs,
    advance: Advance = ignore,
    on_frame: Callable[[int, Estimates], object] | None = None,
) -> Summary:
    """Track and write. An error or Ctrl-C keeps what was tracked in `.partial` files, named in its notes."""
    footage, count = job.footage, 0
    recorder: Recorder | None = None

    def name_what_is_kept(_: object, error: BaseException | None, __: object) -> None:
        if error and recorder:
            for path in filter(Path.exists, recorder.unfinished.values()):
                error.add_note(f"What was tracked is in {path}")

    # A server's tracker may change unseen, so its passes are not kept.
    with engine.connected(), cache_for(footage.files if isinstance(engine, Local) else ()) as cache:
        tracks = videos.Tracks(cache, job.keyframes, engine, job.start, job.stop)
        if footage.live:
            followed = following.live(job, tracks, engine, advance)
        else:
            followed = following.recorded(job, tracks, bool(outputs.video), advance)
        with ExitStack() as files, closing(followed):
            files.push(name_what_is_kept)
            for tracked, shot in followed:
                # Made at the first result, so that a job that cannot start leaves no files.
                if not recorder:
                    clip = Clip(footage.name, job.ids, footage.size, labels=job.keyframes.labels)
                    recorder = Recorder(outputs, clip, footage, files, cache)
                recorder.write_rows(*tracked)
                if shot:
                    recorder.write_picture(shot, tracked.estimates)
                if on_frame:
                    on_frame(tracked.frame, tracked.estimates)
                count += 1
            if recorder and outputs.table_format is Format.CVAT:
                recorder.frames = _length(job, tracks, advance)
        if outputs.training_set:
            write_training_set(outputs.training_set, tracks, outputs.options, footage, advance)
        return Summary(engine.tracker, count, tracks.review(), list(footage.incidents))


def _length(job: Job, tracks: videos.Tracks, advance: Advance) -> int | None:
    """The whole footage's, which may take reading on to its end."""
    timeline = tracks.timeline
    if timeline.frames is None:
        with closing(timeline.read(job.footage, timeline.read_until(job.start), ENDLESS)) as shots:
            for _ in shots:
                advance(0)
    return timeline.frames


def check(job: Job, outputs: Outputs, inputs: Iterable[Path] = ()) -> None:
    """Everything that can be found wrong before tracking starts."""
    if job.footage.live and outputs.options.format.is_dataset:
        raise InvalidInput("a training set is made from a recording, not from a camera")
    check_outputs(outputs.check(job.ids), [*job.footage.files, *inputs])
    raise_all(job.misfits())


def engine_for(tracker: str, server: Server | None) -> Local | Remote:
    return Remote(tracker, server) if server else Local(tracker)


def track(
    source: str | Path,
    boxes: Mapping[str, Sequence[float]] | Iterable[Mark] | str | Path,
    *,
    tracker: str = "auto",
    start: int = 0,
    stop: int | None = None,
    backwards: bool = False,
    server: Server | str | None = None,
    out: str | Path | None = None,
    format: Format | str | None = None,
    video: str | Path | None = None,
    label: str = "object",
    trust: str | Path | None = None,
    every: int = 1,
    uncertain: bool = False,
) -> Tracks:
    """What `flocktrack track` does, as one call.

    `boxes` maps ids to boxes on frame `start`, or lists marks, or names a boxes file.
    """
    inputs = []
    if isinstance(boxes, str | Path):
        inputs, marks = [Path(boxes)], marks_for(str(source), Path(boxes))
    elif isinstance(boxes, Mapping):
        marks = [Mark(start, id, box) for id, box in boxes.items()]
    else:
        marks = [Mark(*mark) for mark in boxes]
    job = Job(open_source(source, trust), marks, start, stop, backwards, label)
    outputs = Outputs(
        Path(out) if out else None,
        Format(format) if format else None,
        Path(video) if video else None,
        every,
        uncertain,
    )
    engine = engine_for(tracker, Server(server) if isinstance(server, str) else server)
    check(job, outputs, inputs)
    frames: dict[int, Estimates] = {}
    summary = run(job, engine, outputs, on_frame=frames.__setitem__)
    return Tracks(summary.tracker, frames, [*map(Stretch.of, summary.review)], summary.incidents)
