"""A clip that is drawn frame by frame, on request."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import cast

import cv2
import numpy as np

from flocktrack.box import Box
from flocktrack.frame import Pixels
from flocktrack.scenes import textures
from flocktrack.scenes.paths import Pair, Varying, at

LARGEST_BACKDROP = 1024
"""Pixels a side. Beyond its edges the backdrop is mirrored."""
LEAST_VISIBLE = 0.1
"""A target counts as absent when a smaller share of it can be seen."""
_GRAIN_OFFSETS = 1 << 16


@dataclass(frozen=True)
class Target:
    """A textured patch. It lives in the world, which is the picture until the camera moves."""

    centre: Varying[Pair | None]
    """None takes it out of the scene."""
    size: Varying[Pair] = (48, 48)
    look: int = 0
    """Seeds the texture: targets of the same look and first size are identical."""
    oval: bool = False
    """An oval leaves background in the corners of its box."""
    angle: Varying[float] = 0.0
    """Degrees anticlockwise. Its box is the upright one around it."""
    colour: tuple[int, int, int] | None = None
    """BGR, in place of the texture."""


@dataclass(frozen=True)
class Scene:
    """A sequence of BGR frames. `scene[n]` depends on `n` alone, so frames can be drawn in any order."""

    frames: int
    targets: Sequence[Target]
    """Later ones are drawn over earlier ones."""
    _: KW_ONLY
    size: tuple[int, int] = (320, 240)
    occluders: Sequence[Target] = ()
    """Drawn over all targets, with the backdrop's kind of texture."""
    pan: Varying[Pair] = (0, 0)
    """How far the camera has moved, in world pixels."""
    zoom: Varying[float] = 1.0
    """About the picture's centre."""
    shake: Varying[float] = 0.0
    """The standard deviation of the camera's jitter, in pixels."""
    blur: Varying[float] = 0.0
    """The length of a horizontal streak, in pixels."""
    light: Varying[float] = 1.0
    """A gain. 0 is a black frame."""
    noise: float = 0.0
    """The standard deviation of sensor noise, in grey levels."""
    seed: Varying[int] = 0
    """Chooses the backdrop, the jitter and the noise. A change of seed is a cut."""
    ground: tuple[int, int, int] | None = None
    """BGR: a nearly plain backdrop."""

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[Pixels]:
        return (self[frame] for frame in range(self.frames))

    def __getitem__(self, frame: int) -> Pixels:
        frame = range(self.frames)[frame]
        width, height = self.size
        seed = at(self.seed, frame)
        ground = min(width + 256, LARGEST_BACKDROP), min(height + 256, LARGEST_BACKDROP)
        spread = self._seen(Box.around(width / 2, height / 2, *ground), frame)
        picture = _warp(textures.backdrop(seed, *ground), spread, self.size)
        if self.ground:
            cv2.add(picture // 12, (*self.ground, 0), picture)
        for things, texture in ((self.targets, textures.coat), (self.occluders, textures.backdrop)):
            for thing in things:
                if box := self._unturned(thing, frame):
                    surface = texture(thing.look, *(max(2, round(side)) for side in at(thing.size, 0)))
                    surface = np.full_like(surface, thing.colour) if thing.colour else surface
                    _paste(picture, surface, box, thing.oval, at(thing.angle, frame))
        if reach := round(at(self.blur, frame) / 2):
            cv2.blur(picture, (2 * reach + 1, 1), dst=picture)
        if (light := at(self.light, frame)) != 1:
            cv2.convertScaleAbs(picture, picture, float(light))
        if self.noise:
            start = np.random.default_rng([3, seed, frame]).integers(_GRAIN_OFFSETS)
            grain = textures.grain(picture.size + _GRAIN_OFFSETS, self.noise)[start : start + picture.size]
            cv2.add(picture, grain.reshape(picture.shape), picture, dtype=cv2.CV_8U)
        return picture

    def box(self, frame: int = 0, target: int = 0) -> Box:
        """Where a target is, whether or not it can be seen. By default, the box to start a tracker from."""
        box = self._box(self.targets[target], frame)
        if box is None:
            raise LookupError(f"target {target} is not in the scene on frame {frame}")
        return box

    def visible(self, frame: int, target: int = 0) -> float:
        """The share of a target's box that is lit, in the picture, and not covered by another's box."""
        box = self._box(self.targets[target], frame)
        if box is None or at(self.light, frame) == 0:
            return 0.0
        steps = (np.arange(20) + 0.5) / 20
        xs, ys = box.x + box.width * steps, box.y + box.height * steps[:, None]

        def covered_by(other: Box) -> np.ndarray:
            across = (other.x <= xs) & (xs < other.x + other.width)
            return cast(np.ndarray, across & (other.y <= ys) & (ys < other.y + other.height))

        seen = covered_by(Box(0, 0, *self.size))
        for thing in (*self.targets[target + 1 :], *self.occluders):
            if cover := self._box(thing, frame):
                seen &= ~covered_by(cover)
        return float(seen.mean())

    def truth(self, frame: int, target: int = 0) -> Box | None:
        """A target's whole box, or None when it is hidden or out of the picture."""
        return self.box(frame, target) if self.visible(frame, target) >= LEAST_VISIBLE else None

    def truths(self, target: int = 0) -> list[Box | None]:
        return [self.truth(frame, target) for frame in range(self.frames)]

    def _box(self, thing: Target, frame: int) -> Box | None:
        box = self._unturned(thing, frame)
        return box and _around_turned(box, thing.oval, at(thing.angle, frame))

    def _unturned(self, thing: Target, frame: int) -> Box | None:
        centre = at(thing.centre, frame)
        return centre and self._seen(Box.around(*centre, *at(thing.size, frame)), frame)

    def _seen(self, box: Box, frame: int) -> Box:
        """A box in the world as the camera shows it."""
        (pan_x, pan_y), zoom = at(self.pan, frame), at(self.zoom, frame)
        middle_x, middle_y = self.size[0] / 2, self.size[1] / 2
        x, y = (box.x - pan_x - middle_x) * zoom + middle_x, (box.y - pan_y - middle_y) * zoom + middle_y
        seen = Box(x, y, box.width * zoom, box.height * zoom)
        if shake := at(self.shake, frame):
            jitter = np.random.default_rng([2, at(self.seed, frame), frame]).normal(0, shake, 2)
            return seen.moved(*jitter.tolist())
        return seen


def _around_turned(box: Box, oval: bool, angle: float) -> Box:
    if not angle:
        return box
    cosine, sine = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
    reaches = (box.width * cosine, box.height * sine), (box.width * sine, box.height * cosine)
    return Box.around(*box.centre, *(math.hypot(*reach) if oval else sum(reach) for reach in reaches))


def _warp(texture: Pixels, box: Box, size: tuple[int, int], angle: float = 0.0) -> Pixels:
    """A picture of this size in which the texture fills the box, turned about its centre."""
    scale_x, scale_y = box.width / texture.shape[1], box.height / texture.shape[0]
    # Boxes measure from pixels' corners, OpenCV from their centres.
    placed = [[scale_x, 0, box.x + (scale_x - 1) / 2], [0, scale_y, box.y + (scale_y - 1) / 2], [0, 0, 1]]
    matrix = cv2.getRotationMatrix2D(box.moved(-0.5, -0.5).centre, angle, 1) @ np.array(placed)
    return cast(Pixels, cv2.warpAffine(texture, matrix, size, borderMode=cv2.BORDER_REFLECT))


def _paste(picture: Pixels, texture: Pixels, box: Box, oval: bool, angle: float) -> None:
    """Blend the texture in, each pixel by the share of it that the shape covers."""
    x, y, wide, high = _around_turned(box, oval, angle)
    left, top = max(0, math.floor(x)), max(0, math.floor(y))
    region = picture[top : max(0, math.ceil(y + high)), left : max(0, math.ceil(x + wide))]
    if not region.size:
        return
    height, width = region.shape[:2]
    box = box.moved(-left, -top)
    right, below = np.arange(width) + 0.5 - box.centre[0], (np.arange(height) + 0.5 - box.centre[1])[:, None]
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    across, down = np.abs(right * cosine - below * sine), np.abs(right * sine + below * cosine)
    if oval:
        depth = (1 - np.hypot(2 * across / box.width, 2 * down / box.height)) * box.side / 2
        cover = np.clip(depth + 0.5, 0, 1)
    else:
        cover = np.clip(box.width / 2 + 0.5 - across, 0, 1) * np.clip(box.height / 2 + 0.5 - down, 0, 1)
    weights = cover.astype(np.float32)
    region[:] = cv2.blendLinear(_warp(texture, box, (width, height), angle), region, weights, 1 - weights)
