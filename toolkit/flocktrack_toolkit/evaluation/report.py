"""An evaluation as one HTML page that loads nothing from elsewhere."""

import base64
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from flocktrack import Box
from flocktrack_service.media.encoding import canvas
from flocktrack_service.media.footage import Shot
from flocktrack_toolkit import drawing
from flocktrack_toolkit.errors import raise_all
from flocktrack_toolkit.evaluation import metrics
from flocktrack_toolkit.evaluation.evaluate import Results
from flocktrack_toolkit.evaluation.groundtruth import present
from flocktrack_toolkit.evaluation.scores import Outcome
from flocktrack_toolkit.evaluation.summary import (
    crowd_table,
    difference_tables,
    overall_tables,
    sequence_outcomes,
    sequence_table,
)
from flocktrack_toolkit.runner import Advance, run_all

LOSSES_SHOWN = 3
PICTURE_WIDTH = 320
TIMELINE_STEPS = 500
_LINE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#666666")


def as_html(results: Results, summary: dict[str, Any], dataset: str, jobs: int = 1) -> str:
    import jinja2

    by_sequence = list(zip(*map(sequence_outcomes, results.values()), strict=True))
    pictures, problems = {}, []
    for outcomes, result in run_all(_loss_pictures, by_sequence, jobs):
        if isinstance(result, Exception):
            problems.append(str(result))
        pictures[outcomes[0].sequence.name] = result
    raise_all(problems)
    loader = jinja2.PackageLoader(__package__, ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    members = {name.decode() for one in itertools.chain(*by_sequence) for name in set(one.one_pass["member"])}
    return pages.get_template("report.html").render(
        summary,
        dataset=dataset,
        tables=overall_tables(summary),
        differences=difference_tables(summary),
        sequence_table=sequence_table(summary),
        crowd_table=crowd_table(summary),
        lost_colour=drawing.LOST_COLOUR,
        colours=dict(zip(results, itertools.cycle(_LINE_COLOURS), strict=False)),
        members={name: drawing.colour_of(name) for name in sorted(members) if name},
        by_sequence=by_sequence,
        pictures=pictures,
        timeline=_timeline,
        points=_points,
        zip=zip,
    )


def _points(ys: Iterable[float], xs: Iterable[float] | None = None) -> str:
    """An SVG polyline in a 100 by 100 square, from values between 0 and 1."""
    ys = list(ys)
    xs = np.linspace(0, 1, len(ys)) if xs is None else xs
    return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in zip(xs, ys, strict=True))


class _Span(NamedTuple):
    left: float
    width: float
    colour: str


def _timeline(outcome: Outcome) -> dict[str, Any]:
    """At most `TIMELINE_STEPS` steps, each showing its worst frame, so that the page stays small."""
    steps = np.array_split(np.arange(len(outcome.sequence)), min(TIMELINE_STEPS, len(outcome.sequence)))
    overlaps = outcome.overlaps
    worst = [step[overlaps[step].argmin()] for step in steps]
    visible = present(outcome.sequence.truth)
    return {
        "overlap": _points(overlaps[worst]),
        "selected": _spans([_colour(outcome, frame) for frame in worst]),
        "absent": _spans(["" if visible[frame] else "#8884" for frame in worst]),
    }


def _colour(outcome: Outcome, frame: int) -> str:
    if math.isnan(outcome.boxes[frame, 0]):
        return drawing.LOST_COLOUR
    member = outcome.one_pass["member"][frame].decode()
    return drawing.colour_of(member) if member else drawing.OTHER_COLOUR


def _spans(colours: list[str]) -> list[_Span]:
    spans, left = [], 0.0
    for colour, same in itertools.groupby(colours):
        width = 100 * len(list(same)) / len(colours)
        if colour:
            spans.append(_Span(round(left, 2), round(width, 2), colour))
        left += width
    return spans


def losses(outcome: Outcome) -> list[int]:
    """The frames on which the longest stretches of missing a visible target begin."""
    visible = np.flatnonzero(present(outcome.sequence.truth))
    missed = outcome.overlaps[visible] < metrics.MISSED_BELOW
    starts, ends = np.flatnonzero(np.diff(missed, prepend=False, append=False)).reshape(-1, 2).T
    return sorted(visible[starts[np.argsort(starts - ends, kind="stable")[:LOSSES_SHOWN]]].tolist())


def _loss_pictures(outcomes: tuple[Outcome, ...], advance: Advance) -> list[dict[int, str]]:
    wanted = [losses(outcome) for outcome in outcomes]
    pictures: list[dict[int, str]] = [dict.fromkeys(frames, "") for frames in wanted]
    # Last first: once a video has been decoded that far, the others can be sought.
    for frame in sorted(set(itertools.chain(*wanted)), reverse=True):
        if shot := outcomes[0].sequence.footage.shot(frame):
            for outcome, found in zip(outcomes, pictures, strict=True):
                if frame in found:
                    found[frame] = _picture(outcome, shot)
        advance(0)
    return pictures


def _picture(outcome: Outcome, shot: Shot) -> str:
    scale = PICTURE_WIDTH / max(shot.pixels.shape[:2])
    picture = canvas(cv2.resize(shot.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    truth = outcome.sequence.truth[shot.frame], drawing.DRAWN_COLOUR
    for box, colour in (truth, (outcome.boxes[shot.frame], _colour(outcome, shot.frame))):
        if not math.isnan(box[0]):
            drawing.draw_box(picture, Box(*(box * scale).clip(-1e6, 1e6).tolist()), colour)
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
