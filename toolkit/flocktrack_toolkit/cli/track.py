"""`flocktrack track`."""

import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from flocktrack.threads import cores
from flocktrack_service.exports import Format
from flocktrack_toolkit.cli.terminal import TRACKER_HELP, complain, messages, progress, show_notes
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.runner import prepare_process

if TYPE_CHECKING:
    from flocktrack_service.media.footage import Incident
    from flocktrack_service.videos import ReviewItem
    from flocktrack_toolkit.tracking.batch import Batch
    from flocktrack_toolkit.tracking.engines import Local, Remote

BOX_HELP = (
    "In pixels from the top left. Repeat it for more objects; ID=x,y,w,h@FRAME gives a name and a frame."
)
_ITEMS_SHOWN = 15


def track(
    source: Annotated[
        str | None,
        Argument(
            help="A video, a stack or folder of images, a camera's number, or an rtsp:// or http:// address."
        ),
    ] = None,
    box: Annotated[list[str] | None, Option(metavar="x,y,w,h", help=BOX_HELP)] = None,
    boxes: Annotated[
        Path | None,
        Option(help="A CSV file of frame,id,x,y,width,height[,label]. Without a source, also video."),
    ] = None,
    tracker: Annotated[str, Option(help=TRACKER_HELP)] = "auto",
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            help="The file to write, or a folder for a training set or many videos.",
            show_default="print",
        ),
    ] = None,
    format: Annotated[Format | None, Option(show_default="from the name of --out, or csv")] = None,
    video: Annotated[Path | None, Option(help="Also write a video with the boxes drawn on it.")] = None,
    videos: Annotated[
        bool, Option("--videos", help="With many videos: write such a video for each.")
    ] = False,
    frames: Annotated[
        str, Option(metavar="FIRST-LAST", help="Only these frames: 100-250, 100- or 0-250.")
    ] = "0-",
    backwards: Annotated[
        bool, Option("--backwards", help="Also track back from each object's first box.")
    ] = False,
    label: Annotated[str, Option(help="The class of objects that have no label in --boxes.")] = "object",
    every: Annotated[int, Option(min=1, metavar="N", help="For yolo and coco: only every Nth frame.")] = 1,
    uncertain: Annotated[
        bool, Option("--uncertain", help="For yolo and coco: keep doubtful boxes too.")
    ] = False,
    jobs: Annotated[
        int | None, Option(min=1, help="Videos to track at once.", show_default="one per core")
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Track on this server, not in this process.")
    ] = None,
    api_key: Annotated[
        str | None, Option(envvar="FLOCKTRACK_API_KEY", help="The secret for --server.")
    ] = None,
    encoding: Annotated[
        Literal["raw", "png", "jpeg"], Option(help="How frames travel to --server. jpeg suits a slow link.")
    ] = "raw",
    trust: Annotated[
        Path | None, Option(metavar="FILE", help="The certificate of an https:// or rtsps:// camera, as PEM.")
    ] = None,
) -> None:
    """Follow boxes through a video, an image folder or a camera, or through many videos."""
    from flocktrack_toolkit.tracking import Server, batch, open_source, run
    from flocktrack_toolkit.tracking.job import Job
    from flocktrack_toolkit.tracking.marks import marks_for, parse_marks
    from flocktrack_toolkit.tracking.outputs import STANDARD_OUTPUT, Outputs

    prepare_process()
    start, stop = _frame_range(frames)
    engine = run.engine_for(tracker, Server(server, api_key, encoding) if server else None)
    if source is None:
        if not boxes or not out or box or video:
            raise InvalidInput(
                "name the video first, as in `flocktrack track clip.mp4 --box x,y,w,h`; "
                "or, for many videos, give --boxes FILE and --out FOLDER"
            )
        planned = batch.plan(
            boxes,
            out,
            engine,
            format=format or Format.CSV,
            annotate=videos,
            label=label,
            every=every,
            uncertain=uncertain,
            start=start,
            stop=stop,
            backwards=backwards,
        )
        raise typer.Exit(_track_many(planned, jobs or cores()))

    if not box and not boxes:
        raise InvalidInput("give a box to follow, as --box x,y,w,h or in --boxes FILE")
    if boxes and not boxes.exists() and str(boxes).count(",") == 3:
        raise InvalidInput(f"--boxes takes a file; for one box, give --box {boxes}")
    if videos:
        raise InvalidInput("--videos is for many videos; for one, give --video FILE")
    marks = parse_marks(box or [], start) + (marks_for(source, boxes) if boxes else [])
    job = Job(open_source(source, trust), marks, start, stop, backwards, label)
    outputs = Outputs(out or STANDARD_OUTPUT, format, video, every, uncertain)
    run.check(job, outputs, filter(None, [boxes]))
    for doubt in job.doubts():
        messages.print(f"note: {doubt}")
    _warm_up(engine)
    began = time.perf_counter()
    try:
        with progress("tracking", job.length, shown=bool(out) or not sys.stdout.isatty()) as advance:
            summary = run.run(job, engine, outputs, advance)
    except BaseException as error:
        show_incidents(job.footage.incidents)
        show_notes(error)
        raise
    rate = summary.frames / (time.perf_counter() - began)
    messages.print(f"Tracked {summary.frames} frames with {summary.tracker} at {rate:.0f} frames/s.")
    for path in outputs.paths(job.ids):
        messages.print(f"Wrote {path}")
    show_review(summary.review)
    show_incidents(summary.incidents)


def show_review(items: "list[ReviewItem]") -> None:
    messages.print("Worth reviewing, worst first:" if items else "Nothing stands out for review.")
    for item in items[:_ITEMS_SHOWN]:
        _show_frames(item.first, item.last, f"{item.id}: {item.reason}; draw on frame {item.frame}")
    if rest := items[_ITEMS_SHOWN:]:
        messages.print(f"  … and {len(rest)} lesser ones")


def show_incidents(incidents: "list[Incident]") -> None:
    if incidents:
        messages.print("In the footage:")
    for incident in incidents:
        _show_frames(*incident)


def _show_frames(first: int, last: int, text: str) -> None:
    span = f"frame {first}" if first == last else f"frames {first}-{last}"
    line = f"{span:<20} {text}"
    messages.print(f"  {line if line.isprintable() else repr(line)}")


def _track_many(batch: "Batch", jobs: int) -> int:
    """The exit code."""
    from flocktrack_toolkit.runner import run_all
    from flocktrack_toolkit.tracking.batch import perform

    failed = list(batch.unreadable)
    for name, error in batch.unreadable.items():
        complain(f"{name}: {error}")
    waiting = [task for task in batch.tasks if not task.is_done()]
    for task in waiting:
        for doubt in task.job.doubts():
            messages.print(f"note: {task.job.footage.name}: {doubt}")
    if waiting:
        _warm_up(waiting[0].engine)
    tracked = 0
    with progress("tracking", sum(task.job.length or 0 for task in waiting)) as advance:
        for task, result in run_all(perform, waiting, jobs, advance):
            name = task.job.footage.name
            if isinstance(result, Exception):
                failed.append(name)
                complain(f"{name}: {result}")
                show_notes(result)
            else:
                tracked += 1
                messages.print(
                    f"{name}: {result.frames} frames, {len(result.review)} to review in {task.record}"
                )
                show_incidents(result.incidents)
    done_before = len(batch.tasks) - len(waiting)
    messages.print(f"{tracked} tracked, {done_before} already done, {len(failed)} failed.")
    if failed:
        complain(f"not tracked: {', '.join(failed)}")
    return 1 if failed else 0


def _warm_up(engine: "Local | Remote") -> None:
    from flocktrack_toolkit.tracking.engines import Local

    if isinstance(engine, Local):
        from flocktrack_toolkit.cli.compiling import warm_up

        warm_up([engine.tracker.partition(":")[0]])


def _frame_range(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"(\d*)-(\d*)", text.strip())
    if not match or (match[2] and int(match[2]) < int(match[1] or 0)):
        raise InvalidInput(f"--frames takes the first and the last frame, as 100-250 or 100-, not {text!r}")
    return int(match[1] or 0), int(match[2]) + 1 if match[2] else None
