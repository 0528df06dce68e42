"""Running one job from its first frame to its outputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from flocktrack import Estimate
from flocktrack.frame import picture_size
from flocktrack_service.exports import Clip, Format
from flocktrack_service.media.footage import Incident, Shot, open_source
from flocktrack_toolkit.errors import raise_all
from flocktrack_toolkit.files import check_outputs
from flocktrack_toolkit.runner import Advance, ignore
from flocktrack_toolkit.tracking.engines import Local, Remote, Server
from flocktrack_toolkit.tracking.job import Job
from flocktrack_toolkit.tracking.marks import Mark, marks_for
from flocktrack_toolkit.tracking.outputs import Outputs, Recorder
from flocktrack_toolkit.tracking.review import Review, Stretch

Estimates = dict[str, Estimate]


class Summary(NamedTuple):
    tracker: str
    frames: int
    review: list[Stretch]
    incidents: list[Incident]


class Tracks(NamedTuple):
    tracker: str
    """With `auto` resolved."""
    frames: dict[int, Estimates]
    """`frames[120]["ball"]`"""
    review: list[Stretch]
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
    footage, review, count = job.footage, Review(), 0
    earlier: dict[int, tuple[float | None, Estimates]] = {}
    recorder: Recorder | None = None

    def recorder_for(shot: Shot) -> Recorder:
        # Made at the first result, so that a job that cannot start leaves no files.
        clip = Clip(footage.name, job.ids, picture_size(shot.pixels), outputs.label)
        opened = Recorder(outputs, clip, footage, files)
        files.callback(write_leftovers, opened)
        return opened

    def write_leftovers(opened: Recorder) -> None:
        for frame in sorted(earlier):
            opened.write_rows(frame, *earlier[frame])

    def name_what_is_kept(_: object, error: BaseException | None, __: object) -> None:
        if error and recorder:
            for path in filter(Path.exists, recorder.unfinished.values()):
                error.add_note(f"What was tracked is in {path}")

    with ExitStack() as files:
        files.push(name_what_is_kept)
        with closing(job.follow_backwards(engine)) as followed:
            for shot, estimates in followed:
                recorder = recorder or recorder_for(shot)
                earlier[shot.frame] = shot.time_s, estimates
                advance(1)
        # The forward pass meets every incident, in order.
        footage.incidents = []
        try:
            with closing(job.follow_forwards(engine)) as followed:
                for shot, estimates in followed:
                    recorder = recorder or recorder_for(shot)
                    estimates = earlier.pop(shot.frame, (None, {}))[1] | estimates
                    estimates = {id: estimates[id] for id in job.ids if id in estimates}
                    recorder.write_rows(shot.frame, shot.time_s, estimates)
                    recorder.write_picture(shot, estimates)
                    review.add(shot.frame, estimates)
                    if on_frame:
                        on_frame(shot.frame, estimates)
                    count += 1
                    advance(1)
        except KeyboardInterrupt:
            # A camera has no other end.
            if not (footage.live and recorder):
                raise
        incidents = list(footage.incidents)
        if recorder:
            recorder.more_frames = not footage.live and job.stop is not None and footage.goes_on_to(job.stop)
    return Summary(engine.tracker, count, review.stretches, incidents)


def check(job: Job, outputs: Outputs, inputs: Iterable[Path] = ()) -> None:
    """Everything that can be found wrong before tracking starts."""
    check_outputs(outputs.paths(job.ids), [*job.footage.files, *inputs])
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
    job = Job(open_source(source, trust), marks, start, stop, backwards)
    outputs = Outputs(
        Path(out) if out else None, Format(format) if format else None, Path(video) if video else None, label
    )
    engine = engine_for(tracker, Server(server) if isinstance(server, str) else server)
    check(job, outputs, inputs)
    frames: dict[int, Estimates] = {}
    summary = run(job, engine, outputs, on_frame=frames.__setitem__)
    return Tracks(summary.tracker, frames, summary.review, summary.incidents)
