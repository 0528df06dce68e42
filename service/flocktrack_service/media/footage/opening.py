"""Which kind of footage a name stands for."""

import os
from pathlib import Path

from flocktrack_service.addresses import is_address, public_name
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.base import Footage
from flocktrack_service.media.footage.camera import DEVICE, Camera
from flocktrack_service.media.footage.folders import Images
from flocktrack_service.media.footage.stacks import Stack, open_animation
from flocktrack_service.media.footage.tiff import is_tiff
from flocktrack_service.media.footage.video import Video


def is_remote(source: str | Path) -> bool:
    # Unlike `Path.exists`, this does not raise on a long address.
    return is_address(str(source)) and not os.path.exists(source)  # noqa: PTH110


def source_name(source: str | Path) -> str:
    """As outputs and messages show it."""
    return public_name(str(source)) if is_remote(source) else str(source)


def open_footage(path: Path | str, threads: int = 1) -> Footage:
    """A video file, a stack, an animation or a folder of images, to be read past any damaged frames."""
    if is_remote(path):
        raise InvalidInput(f"{source_name(path)} is an address, but a file or folder is needed here")
    footage = _open(Path(path), threads)
    footage.name, footage.tolerant = str(path), True
    return footage


def _open(path: Path, threads: int) -> Footage:
    if path.is_dir():
        return Images(path)
    if not path.is_file():
        return Video(path, threads)
    return Stack(path) if is_tiff(path) else open_animation(path) or Video(path, threads)


def open_source(source: str | Path, trust: str | Path | None = None) -> Footage:
    """A file or folder, a camera's number or a camera's address. `trust` is a file with its certificate."""
    if isinstance(source, str):
        is_device = DEVICE.fullmatch(source) and (source[0] == "/" or not Path(source).exists())
        if is_device or is_remote(source):
            return Camera(source, Path(trust) if trust else None)
    return open_footage(source, threads=0)
