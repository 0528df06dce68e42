"""Many pictures in one image file: TIFF stacks, and animated GIF, PNG, WebP and AVIF."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from flocktrack.frame import Picture
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.base import UNREADABLE, Events, Footage, Incident, Shot, cut_short
from flocktrack_service.media.footage.stills import Scale, needs_scale
from flocktrack_service.media.footage.tiff import Tiff


class Stills(Footage):
    """Pictures without a clock, each of which is read on its own."""

    @abstractmethod
    def _pictures(self) -> Iterator[Picture]:
        """Those that can be read, as they are stored."""

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self._pictures())

    def _shot(self, frame: int, picture: Picture) -> Shot:
        return Shot(frame, None, self._scale.apply(picture) if needs_scale(picture) else picture)


class Stack(Stills):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), (path,))
        self._tiff = Tiff(path)
        self.expected = len(self._tiff.pages)

    def _pictures(self) -> Iterator[Picture]:
        return (picture for picture in self._tiff.pictures() if picture is not None)

    def _events(self, start: int, stop: int | None) -> Events:
        for frame, picture in enumerate(self._tiff.pictures(start, stop), start):
            yield Incident(frame, frame, UNREADABLE) if picture is None else self._shot(frame, picture)
        pages = len(self._tiff.pages)
        if self._tiff.is_cut and (stop is None or stop > pages):
            raise cut_short(self.name, pages)


class Animation(Footage):
    """Each frame is drawn over the last, so reading always starts from the first."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), (path,))
        self._path = path
        with Image.open(path) as image:
            image.load()
            if period_ms := image.info.get("duration"):
                self.rate = 1000 / period_ms

    def _events(self, start: int, stop: int | None) -> Events:
        with Image.open(self._path) as image:
            # A PNG may begin with a picture for viewers that cannot play it.
            cover, elapsed_ms = bool(image.info.get("default_image")), 0.0
            for frame in itertools.count() if stop is None else range(stop):
                try:
                    image.seek(frame + cover)
                    image.load()
                except EOFError:
                    return
                except Exception:  # Pillow's parsers raise many kinds.
                    raise cut_short(self.name, frame) from None
                duration_ms = image.info.get("duration") or 0
                if frame >= start:
                    pixels = cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
                    yield Shot(frame, elapsed_ms / 1000 if elapsed_ms or duration_ms else None, pixels)
                elapsed_ms += duration_ms


def open_animation(path: Path) -> Animation | None:
    """None if the file is not one."""
    try:
        with Image.open(path, formats=("GIF", "PNG", "WEBP", "AVIF")) as image:
            animated = image.format == "GIF" or getattr(image, "is_animated", False)
        return Animation(path) if animated else None
    except UnidentifiedImageError:
        return None
    except Exception as error:  # Pillow's parsers raise many kinds.
        raise InvalidInput(f"{path} is damaged or cut short: {error}") from None
