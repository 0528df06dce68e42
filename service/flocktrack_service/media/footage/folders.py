"""Folders with a picture for each frame."""

import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from natsort import natsorted, ns

from flocktrack.frame import Picture
from flocktrack.threads import cores
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.base import Events, Incident, Shot, Shots, ahead
from flocktrack_service.media.footage.stacks import Stills
from flocktrack_service.media.footage.stills import NETPBM_SUFFIXES, read_image
from flocktrack_service.media.footage.tiff import Tiff, is_tiff

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", *NETPBM_SUFFIXES}
_MOST_DECODERS = 8
_FRACTION = re.compile(r"(?<=[0-9][.,])[0-9]++(?![.,][0-9])")


class Images(Stills):
    """A folder of pictures in natural order: 2.jpg comes before 10.jpg, and 0.25.jpg before 0.5.jpg."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder.resolve().name, tuple(files_in(folder, IMAGE_SUFFIXES)))
        self.expected = len(self.files)
        if not self.files:
            raise InvalidInput(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        for one, other in itertools.pairwise(self.files):
            if one.stem == other.stem:
                raise InvalidInput(f"{folder} holds both {one.name} and {other.name}; keep one kind in it")

    def _events(self, start: int, stop: int | None) -> Events:
        yield from map(self._event, range(len(self.files))[start:stop])

    def read_ahead(self, start: int = 0, stop: int | None = None) -> Shots:
        return self._in_parallel(range(len(self.files))[start:stop])

    def rewind(self, start: int, stop: int) -> Shots:
        return self._in_parallel(range(len(self.files))[start:stop][::-1])

    def _in_parallel(self, frames: range) -> Shots:
        fetches = (partial(self._event, frame) for frame in frames)
        return self._shots(ahead(fetches, min(cores(), _MOST_DECODERS)), frames.start)

    def _event(self, frame: int) -> Shot | Incident:
        picture = _read(self.files[frame])
        return Incident(frame, frame, picture) if isinstance(picture, str) else self._shot(frame, picture)

    def _pictures(self) -> Iterator[Picture]:
        return (picture for picture in map(_read, self.files) if not isinstance(picture, str))


def _read(path: Path) -> Picture | str:
    """The picture, or what is wrong with it."""
    if is_tiff(path):
        tiff = Tiff(path)
        if len(tiff.pages) > 1:
            raise InvalidInput(f"{path} is a stack of {len(tiff.pages)} pages; track it on its own")
        picture = next(tiff.pictures(), None)
        return f"{path}: the TIFF image is damaged or cut off" if picture is None else picture
    try:
        return read_image(path)
    except InvalidInput as error:
        return str(error)


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """In natural order, without the hidden files that some systems leave beside pictures."""
    paths = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    columns = itertools.zip_longest(*(_FRACTION.findall(path.stem) for path in paths), fillvalue="")
    widths = [_decimal_places(set(column)) for column in columns]

    def padded(path: Path) -> str:
        width = iter(widths)
        return _FRACTION.sub(lambda digits: digits[0].ljust(next(width), "0"), path.stem) + path.suffix

    return natsorted(sorted(paths), key=padded, alg=ns.IGNORECASE)


def _decimal_places(fractions: set[str]) -> int:
    """0 if these digits after a point are a counter, as in take1.10: it has a 10, but never an 01."""
    long = [digits for digits in fractions if len(digits) > 1]
    counts = any(digits[-1] == "0" for digits in long) and not any(digits[0] == "0" for digits in long)
    return 0 if counts else max(map(len, fractions))
