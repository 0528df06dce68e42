"""The boxes that a user drew, from the command line or from a file."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flocktrack import Box
from flocktrack_service.exports import from_cell
from flocktrack_service.media.footage import is_remote, source_name
from flocktrack_service.notation import frame_number, number, parse_boxes
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.files import read_text

_NEEDED = ("frame", "id", *Box._fields)
_SYNONYMS = {"w": "width", "h": "height"}


class Mark(NamedTuple):
    """An object's first box starts it, and later ones correct it."""

    frame: int
    id: str
    box: Sequence[float] | None
    """None says that the object is absent until its next box."""
    origin: str = ""
    """Where the mark was written, for messages."""
    label: str = ""
    """The object's class. One of its marks is enough to give it."""

    def problem(self, text: object) -> str:
        return f"{self.origin or f'object {self.id!r} on frame {self.frame}'}: {text}"


def parse_marks(texts: Sequence[str], first_frame: int = 0) -> list[Mark]:
    """From the values of `--box`."""
    for text in texts:
        if text.lower().endswith(".csv"):
            raise InvalidInput(f"--box {text}: for a file, give --boxes")
    boxes = parse_boxes(texts, first_frame, "--box ")
    return [Mark(frame, id, box, f"--box {text}") for frame, id, box, text in boxes]


def read_marks(path: Path) -> dict[str, list[Mark]]:
    """The marks in a CSV file by video, or under "" without that column. One error lists all bad rows."""
    videos: dict[str, list[Mark]] = {}
    problems = []
    for line, columns, cells in _rows(path):
        origin = f"{path}, line {line}"
        row = dict(zip(columns, cells, strict=False))
        try:
            if any(cells[len(columns) :]) or not row.keys() >= set(_NEEDED):
                raise ValueError(f"it has {len(cells)} cells, but the header has {len(columns)}")
            if empty := [name for name in ("video", "id") if name in columns and not row.get(name)]:
                raise ValueError(f"{empty[0]} is empty")
            id, label = from_cell(row["id"]), from_cell(row.get("label", ""))
            mark = Mark(frame_number(row["frame"]), id, _box(row), origin, label)
            videos.setdefault(from_cell(row.get("video", "")), []).append(mark)
        except ValueError as error:
            problems.append(f"{origin}: {error}")
    raise_all(problems)
    if not videos:
        raise InvalidInput(f"{path} has a header but no boxes")
    return videos


def marks_for(source: str, path: Path) -> list[Mark]:
    """The marks in a file that belong to this video: by its path, or else by its file name."""
    videos = read_marks(path)
    if "" in videos:
        return videos[""]
    given = Path(source).resolve()
    names = [name for name in videos if name == source or locate(name, path) == given]
    if not names:
        wanted = _short_name(source)
        names = [name for name in videos if _short_name(name) == wanted and not locate(name, path).exists()]
        if len(names) != 1:
            known = ", ".join(map(source_name, videos))
            raise InvalidInput(f"{path} has no boxes for {wanted}; its videos are {known:.300}")
    return [mark for name in names for mark in videos[name]]


def _short_name(video: str) -> str:
    return source_name(video) if is_remote(video) else Path(video).resolve().name


def locate(video: str, boxes_file: Path) -> Path:
    """A video that a boxes file names is beside that file, or else in the working folder."""
    beside = boxes_file.parent / video
    return (Path(video) if Path(video).exists() and not beside.exists() else beside).resolve()


def _box(row: dict[str, str]) -> Box | None:
    if all(row[field].lower() in ("", "nan") for field in Box._fields):
        return None
    values = []
    for field in Box._fields:
        try:
            values.append(number(row[field]))
        except ValueError as error:
            raise ValueError(f"{field} {error}") from None
    return Box.checked(values)


def _rows(path: Path) -> Iterator[tuple[int, list[str], list[str]]]:
    """Line number, columns and cells of each row. The header is the first line with the needed columns."""
    lines = io.StringIO(read_text(path))
    header_line, delimiter, columns = _header(lines, path)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and _names(cells) != columns:
                yield header_line + reader.line_num, columns, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InvalidInput(f"{path}, line {header_line + reader.line_num}: {error}") from None


def _header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str]]:
    fewest_missing = list(_NEEDED)
    for line_number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            columns = _names(line.split(delimiter))
            missing = [name for name in _NEEDED if name not in columns]
            if not missing:
                if twice := [name for name in ("video", "label", *_NEEDED) if columns.count(name) > 1]:
                    raise InvalidInput(f"{path}, line {line_number}: there are two columns named {twice[0]}")
                return line_number, delimiter, _names(next(csv.reader([line], delimiter=delimiter)))
            fewest_missing = min(fewest_missing, missing, key=len)
    lacks = f"; it lacks {','.join(fewest_missing)}" if len(fewest_missing) < len(_NEEDED) else ""
    raise InvalidInput(f"{path} must be a CSV file with the header {','.join(_NEEDED)}{lacks}")


def _names(cells: list[str]) -> list[str]:
    names = (cell.strip().strip('"').strip().lower() for cell in cells)
    return [_SYNONYMS.get(name, name) for name in names]
