"""`flocktrack demo`."""

import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flocktrack_toolkit.cli.terminal import TRACKER_HELP, output, progress, waiting
from flocktrack_toolkit.cli.track import BOX_HELP, show_incidents, show_review
from flocktrack_toolkit.errors import InvalidInput


def demo(
    video: Annotated[
        Path | None, Argument(help="Your own video or image folder.", show_default="a generated clip")
    ] = None,
    box: Annotated[list[str] | None, Option(metavar="x,y,w,h", help=BOX_HELP)] = None,
    tracker: Annotated[str, Option(help=TRACKER_HELP)] = "auto",
    out: Annotated[Path, Option("--out", "-o", help="The folder to write to.")] = Path("flocktrack-demo"),
    port: Annotated[int | None, Option(min=1, max=65535, show_default="a free one")] = None,
    stay: Annotated[
        bool | None,
        Option("--stay/--no-stay", help="Keep the service up afterwards.", show_default="on a terminal"),
    ] = None,
) -> None:
    """Start the service, stream a clip to it, and write the clip with its boxes."""
    from flocktrack.scenes import READY
    from flocktrack_service.local import LocalServer
    from flocktrack_service.media.footage import Generated
    from flocktrack_toolkit.choice import Choice
    from flocktrack_toolkit.drawing import annotate, write_video
    from flocktrack_toolkit.evaluation import groundtruth, metrics
    from flocktrack_toolkit.files import check_outputs
    from flocktrack_toolkit.tracking import Mark, Server, open_source, run
    from flocktrack_toolkit.tracking.job import Job
    from flocktrack_toolkit.tracking.marks import parse_marks
    from flocktrack_toolkit.tracking.outputs import Outputs

    if bool(video) != bool(box):
        raise InvalidInput("give both a video and --box x,y,w,h, or neither for the generated clip")
    Choice.parse(tracker)
    scene, source, drawn = READY["demo"], video or out / "clip.mp4", out / "tracked.mp4"
    if not video:
        clip = Generated("demo", scene)
        with progress("generating a clip", len(scene)) as advance:
            write_video(source, clip.read(), clip.rate, advance)
    job = Job(open_source(source), parse_marks(box) if box else [Mark(0, "1", scene.box())])
    outputs = Outputs(out / "tracked.csv")
    run.check(job, outputs)
    check_outputs([drawn], job.footage.files)

    output.print("Starting the service. The first start compiles the trackers, which takes a minute or two.")
    with ExitStack() as stack:
        with waiting("starting"):
            server = stack.enter_context(LocalServer(port=port))
        frames: dict[int, run.Estimates] = {}
        engine, began = run.engine_for(tracker, Server(server.url)), time.perf_counter()
        with progress("streaming", job.footage.expected) as advance:
            summary = run.run(job, engine, outputs, advance, frames.__setitem__)
        rate = summary.frames / (time.perf_counter() - began)
        output.print(f"Streamed {summary.frames} frames to {summary.tracker} at {rate:.0f} frames/s.")
        if not video:
            boxes = groundtruth.as_boxes(estimates["1"].box for estimates in frames.values())
            overlaps = metrics.overlaps(boxes, groundtruth.as_boxes(scene.truths()))
            output.print(
                f"Overlap with the true box: {overlaps.mean():.2f} mean, {overlaps.min():.2f} worst."
            )
        show_review(summary.review)
        show_incidents(summary.incidents)
        with progress("drawing", summary.frames) as advance, closing(job.footage.read()) as shots:
            pictures = (
                shot._replace(pixels=annotate(shot.pixels, frames[shot.frame], shot.frame, job.ids))
                for shot in shots
            )
            write_video(drawn, pictures, job.footage.rate, advance, job.footage.pixel_aspect)
        output.print(f"Wrote {drawn} and {outputs.table}")
        if sys.stdout.isatty() if stay is None else stay:
            output.print(f"The service and its playground are at {server.url}  (Ctrl-C stops them)")
            with suppress(KeyboardInterrupt):
                server.wait()
