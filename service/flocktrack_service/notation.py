"""Numbers, frames and boxes, as people write them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from flocktrack import Box
from flocktrack_service.errors import InvalidInput


def number(cell: str) -> float:
    """A number with a decimal point or comma. Raises a ValueError that quotes the cell."""
    text = cell.strip().replace("−", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"{text!r} could mean {text.replace(',', '')} or {text.replace(',', '.')}; write which"
        )
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"{text!r:.40} is not a number") from None


def frame_number(cell: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,2}\.000", cell):
        raise ValueError(f"frame {cell!r} could mean {cell[:-4]} or {cell[:-4]}000; write which")
    try:
        frame = number(cell)
    except ValueError as error:
        raise ValueError(f"frame {error}") from None
    if not (frame.is_integer() and 0 <= frame < 2**53):
        raise ValueError(f"frame must be a whole number from 0, not {cell!r}")
    return int(frame)


class WrittenBox(NamedTuple):
    frame: int
    id: str
    box: Box
    text: str


def parse_boxes(texts: Iterable[str], first_frame: int = 0, prefix: str = "box=") -> list[WrittenBox]:
    """From `[ID=]x,y,w,h[@FRAME]`. Objects without an id get the free ones of "1", "2", …

    An error quotes the text behind `prefix`.
    """
    parts = [(text, *text.rpartition("=")[::2]) for text in texts]
    named = {id for _, id, _ in parts}
    free = (str(count) for count in range(1, len(parts) + 1) if str(count) not in named)
    boxes = []
    for text, id, rest in parts:
        values, at, frame = rest.partition("@")
        try:
            box = Box.checked([number(value) for value in re.split(r"\s*,\s*|\s+", values.strip(" []()"))])
            boxes.append(WrittenBox(frame_number(frame) if at else first_frame, id or next(free), box, text))
        except ValueError as error:
            raise InvalidInput(f"{prefix}{text}: {error}") from None
    return boxes
