"""Files with one box per frame, as OTB, VOT, TLD, GOT-10k and LaSOT ship them."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flocktrack import Box
from flocktrack_service.notation import number
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import read_text

Boxes = NDArray[np.float64]
"""Shape (frames, 4): x, y, width, height from 0. A row of NaN is no box."""

NO_BOX = (math.nan,) * 4
TRUTH_FILES = ("groundtruth.txt", "groundtruth_rect*.txt", "gt.txt")
ABSENT_WHEN = {"absence.label": 1, "cover.label": 0, "full_occlusion.txt": 1, "out_of_view.txt": 1}
"""GOT-10k's and LaSOT's side files, with the value that marks a frame without the target."""
_HEADERS = (["x", "y", "w", "h"], ["x", "y", "width", "height"])
_SPREADSHEET_ERROR = re.compile(r"#[^a-z#]+[!?]|#N/?[A-Z]")
"""#DIV/0!, #NAME? and #N/A, also as other languages spell them."""
_OVERFLOW_OR_NUMBER = re.compile(r"###+|[-+.,0-9]+")


def as_boxes(boxes: Iterable[Box | None]) -> Boxes:
    return np.array([box or NO_BOX for box in boxes], np.float64).reshape(-1, 4)


def present(boxes: Boxes) -> NDArray[np.bool_]:
    return ~np.isnan(boxes[:, 0])


def read_truth(path: Path) -> Boxes:
    """The boxes in a ground-truth file, less those that the side files beside it mark absent."""
    boxes = read_boxes(path, like=path)
    for name, absent in ABSENT_WHEN.items():
        if (side_file := path.with_name(name)).exists():
            flags = re.findall(r"[^\s,]+", read_text(side_file))
            if len(flags) != len(boxes):
                raise InvalidInput(f"{side_file} has {len(flags)} values, but {path} has {len(boxes)} rows")
            try:
                boxes[[number(flag) == absent for flag in flags]] = math.nan
            except ValueError as error:
                raise InvalidInput(f"{side_file}: {error}") from None
    return boxes


def read_boxes(path: Path, like: Path) -> Boxes:
    """Boxes in the convention that the name of the ground-truth file `like` stands for."""
    corners = like.name == "gt.txt"
    origin = 1 if corners or like.name.startswith("groundtruth_rect") else 0
    rows: list[tuple[float, ...]] = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        cells = cells_of(line)
        if is_blank_or_comment(line, cells):
            continue
        if not rows and not corners and {"x", "y"} & set(names := [cell.lower() for cell in cells]):
            if names not in _HEADERS:
                raise InvalidInput(f"{path}, line {line_number}: the columns must be x,y,w,h, in that order")
            continue
        try:
            rows.append(_box([number(cell) for cell in cells], corners))
        except ValueError as error:
            raise InvalidInput(f"{path}, line {line_number}: {error}") from None
    return np.array(rows, np.float64).reshape(-1, 4) - (origin, origin, 0, 0)


def is_blank_or_comment(line: str, cells: list[str]) -> bool:
    """Empty cells and a spreadsheet's errors stand for a frame: to skip them would shift all later rows."""
    if not cells:
        return not re.search(r"[,;]|\t.*\t", line)
    overflows = len(cells) > 1 and all(_OVERFLOW_OR_NUMBER.fullmatch(cell) for cell in cells)
    return cells[0].startswith("#") and not (overflows or _SPREADSHEET_ERROR.fullmatch(cells[0]))


def cells_of(line: str) -> list[str]:
    """Commas split a row only when nothing else does, since they may be decimal commas."""
    line = re.sub(r"\s*,\s+|\s+,", ",", line.replace('"', "").strip())
    cells = re.split(r"\s*;\s*" if ";" in line else r"\s+" if re.search(r"\s", line) else ",", line)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _box(values: list[float], corners: bool) -> tuple[float, ...]:
    if not values:
        raise ValueError(
            "its cells are empty; write nan or zeros for a frame without a box, or delete the line"
        )
    # VOT writes a lone 0, 1 or 2 on a frame that has no region.
    if values in ([0], [1], [2]) or all(map(math.isnan, values)) or (len(values) >= 4 and not any(values)):
        return NO_BOX
    if not all(map(math.isfinite, values)):
        raise ValueError("some of its numbers are not finite")
    if len(values) == 4:
        x, y, width, height = values
        if corners:
            width, height = width - x + 1, height - y + 1
    elif len(values) >= 8 and len(values) % 2 == 0:
        xs, ys = values[::2], values[1::2]
        x, y, width, height = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    else:
        raise ValueError(f"a row is a box of 4 numbers or a polygon of 8 or more, but this has {len(values)}")
    if width < 0 or height < 0:
        raise ValueError(f"the box's size is negative ({width:g} by {height:g})")
    return (x, y, width, height) if width and height else NO_BOX
