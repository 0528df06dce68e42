"""Many labelled people in one video, as MOTChallenge ships them, and the box that each is followed from."""

import configparser
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack import MIN_SIDE, Box
from flocktrack_service.notation import number
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.evaluation.groundtruth import cells_of, is_blank_or_comment
from flocktrack_toolkit.files import read_text
from flocktrack_toolkit.tracking.marks import read_marks

PLAIN_VIEW = 0.8
"""The share of a person that must show on the frame that they are followed from."""
MAX_FRAMES = 1_000_000
_LEAST_COLUMNS = 6
_COLUMNS_WITH_VISIBILITY = 9
"""MOT15 has ten, of which the last three are a place in the world."""


class Label(NamedTuple):
    box: Box
    visibility: float
    """The share of the person that shows. NaN where unknown."""


class Labels(NamedTuple):
    people: dict[str, dict[int, Label]]
    """By id and by frame, counted from 0."""
    frames: int
    """Up to the last that has a row."""


class Start(NamedTuple):
    frame: int
    box: Box


def is_mot(path: Path) -> bool:
    """TLD names its file `gt.txt` too, and has four numbers in a row."""
    if path.name != "gt.txt":
        return False
    _, cells = next(_rows(path), (0, ()))
    return len(cells) >= _LEAST_COLUMNS


def read_labels(path: Path) -> Labels:
    """Without the rows that the file says to ignore. One error lists all bad rows."""
    people: dict[str, dict[int, Label]] = {}
    frames, problems = 0, []
    for line_number, cells in _rows(path):
        try:
            frame, id, label = _label(cells)
            frames = max(frames, frame + 1)
            if label and people.setdefault(id, {}).setdefault(frame, label) is not label:
                raise ValueError(f"id {id} has a box on frame {frame + 1} already")
        except ValueError as error:
            problems.append(f"{path}, line {line_number}: {error}")
    raise_all(problems)
    return Labels(people, frames)


def declared_frames(path: Path) -> int:
    """The length that a `seqinfo.ini` gives."""
    info = configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(read_text(path))
        return info.getint("Sequence", "seqLength")
    except (configparser.Error, ValueError):
        raise InvalidInput(f"{path} needs a [Sequence] section with a whole number as seqLength") from None


def read_starts(path: Path, labels: Labels) -> dict[str, Start]:
    """From a boxes file with one box for each person to follow."""
    starts, problems = {}, []
    for mark in (mark for marks in read_marks(path).values() for mark in marks):
        if mark.id in starts or not mark.box:
            problems.append(mark.problem("each person needs exactly one row, with a box"))
        elif mark.frame not in labels.people.get(mark.id, ()):
            problems.append(
                mark.problem(f"id {mark.id} has no label on frame {mark.frame}, counted from 0 as here")
            )
        else:
            starts[mark.id] = Start(mark.frame, Box(*mark.box))
    raise_all(problems)
    return starts


def choose_starts(labels: Labels, width: int, height: int) -> dict[str, Start]:
    """Each person's first frame in plain view. Someone who never is in plain view is not followed."""
    by_frame: dict[int, dict[str, Box]] = {}
    for id, track in labels.people.items():
        for frame, label in track.items():
            by_frame.setdefault(frame, {})[id] = label.box

    def in_plain_view(id: str, frame: int) -> bool:
        box, visibility = labels.people[id][frame]
        if math.isnan(visibility):
            others = (other for name, other in by_frame[frame].items() if name != id)
            visibility = 1 - sum(map(box.intersection, others)) / (box.width * box.height)
        # A person who is walking in has a box that ends at the border.
        inside = box.x > 0 and box.y > 0 and box.x + box.width < width and box.y + box.height < height
        return inside and min(box.width, box.height) >= MIN_SIDE and visibility >= PLAIN_VIEW

    starts = {}
    for id, track in labels.people.items():
        for frame in sorted(track):
            if in_plain_view(id, frame):
                starts[id] = Start(frame, track[frame].box)
                break
    return starts


def as_arrays(
    track: dict[int, Label], start: Start, frames: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A box and a visibility for each of so many frames. Those before the start have neither."""
    boxes, visibility = np.full((frames, 4), math.nan), np.full(frames, math.nan)
    for frame, label in track.items():
        if frame >= start.frame:
            boxes[frame], visibility[frame] = label
    boxes[start.frame] = start.box
    return boxes, visibility


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Without comments and a header."""
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        cells = cells_of(line)
        if cells and not is_blank_or_comment(line, cells) and not cells[0].lower().startswith("frame"):
            yield line_number, cells


def _label(cells: list[str]) -> tuple[int, str, Label | None]:
    if len(cells) < _LEAST_COLUMNS:
        raise ValueError(f"a row starts with frame,id,x,y,width,height, but this has {len(cells)} cells")
    frame, id, x, y, width, height, *rest = values = [number(cell) for cell in cells]
    if not all(map(math.isfinite, values)):
        raise ValueError("some of its numbers are not finite")
    if not (frame.is_integer() and 1 <= frame <= MAX_FRAMES):
        raise ValueError(f"frame must be a whole number from 1 to {MAX_FRAMES}, not {cells[0]!r}")
    if not id.is_integer() or id < 0:
        raise ValueError(f"id must be a whole number from 0, not {cells[1]!r}")
    if rest and not rest[0]:
        return int(frame) - 1, str(int(id)), None
    if width <= 0 or height <= 0:
        raise ValueError(f"the box's size must be positive, not {width:g} by {height:g}")
    known = len(values) == _COLUMNS_WITH_VISIBILITY and values[-1] >= 0
    return (
        int(frame) - 1,
        str(int(id)),
        Label(Box(x - 1, y - 1, width, height), values[-1] if known else math.nan),
    )
