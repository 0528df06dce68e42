"""Boxes: `[x, y, width, height]` in float pixels from the picture's top-left corner."""

import math
from collections.abc import Iterable
from typing import NamedTuple, SupportsFloat

from flocktrack.errors import BoxOutside, InvalidBox

MIN_SIDE = 4.0
"""Pixels. A smaller box holds too little to tell from noise."""
MAX_EXTENT = 100_000.0
"""Pixels. Bounds every coordinate, so that no kernel's arithmetic overflows."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def checked(cls, values: Iterable[SupportsFloat]) -> "Box":
        """The box that a caller means, or an `InvalidBox` that names the field and the limit."""
        try:
            if isinstance(values, str | bytes):
                raise TypeError
            box = cls(*(float(value) for value in values))
        except (TypeError, ValueError, OverflowError):
            raise InvalidBox(f"a box is four numbers (x, y, width, height), not {values!r:.80}") from None
        for field, value in zip(cls._fields, box, strict=True):
            if not abs(value) <= MAX_EXTENT:
                raise InvalidBox(f"box {field} must be finite and within ±{MAX_EXTENT:g} pixels, not {value}")
            if field in ("width", "height") and value < MIN_SIDE:
                raise InvalidBox(f"box {field} must be at least {MIN_SIDE:g} pixels, not {value:g}")
        return box

    @classmethod
    def around(cls, centre_x: float, centre_y: float, width: float, height: float) -> "Box":
        return cls(centre_x - width / 2, centre_y - height / 2, width, height)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def side(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.width * self.height)

    @property
    def plain(self) -> tuple[float, float, float, float]:
        """Floats in a plain tuple, the one type that kernels are compiled for."""
        return float(self.x), float(self.y), float(self.width), float(self.height)

    def moved(self, right: float, down: float) -> "Box":
        return Box(self.x + right, self.y + down, self.width, self.height)

    def intersection(self, other: "Box") -> float:
        """The area that both cover."""
        (x, y, width, height), (other_x, other_y, other_width, other_height) = self, other
        width = min(x + width, other_x + other_width) - max(x, other_x)
        height = min(y + height, other_y + other_height) - max(y, other_y)
        return width * height if width > 0 and height > 0 else 0.0

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.intersection(other)
        return shared and shared / (self.width * self.height + other.width * other.height - shared)

    def share_inside(self, width: int, height: int) -> float:
        """How much of the box lies in a picture of this size, from 0 to 1."""
        return self.intersection(Box(0, 0, width, height)) / (self.width * self.height)

    def check_inside(self, width: int, height: int) -> None:
        if self.share_inside(width, height) == 0:
            raise BoxOutside(
                f"box (x={self.x:g}, y={self.y:g}, width={self.width:g}, height={self.height:g}) "
                f"lies wholly outside the {width}x{height} picture"
            )

    def bounded(self, width: int, height: int) -> "Box":
        """The nearest box that touches the picture and has a size that trackers can work with.

        A NaN comes out as a bound, so the result is always finite.
        """
        x, y, box_width, box_height = self
        if x >= 0 and y >= 0 and MIN_SIDE <= box_width <= width - x and MIN_SIDE <= box_height <= height - y:
            return self
        longest = min(4.0 * max(width, height), MAX_EXTENT)
        box_width = min(longest, max(MIN_SIDE, self.width))
        box_height = min(longest, max(MIN_SIDE, self.height))
        x = min(float(width), max(-box_width, self.x + (self.width - box_width) / 2))
        y = min(float(height), max(-box_height, self.y + (self.height - box_height) / 2))
        return Box(x, y, box_width, box_height)
