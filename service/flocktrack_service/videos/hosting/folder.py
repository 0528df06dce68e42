"""The videos' files. Each video has a folder of its id's name, with its file and its cache."""

import errno
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from platformdirs import user_state_path

from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.settings import Settings
from flocktrack_service.stores import sqlite_file

_MOST_HEADROOM = 500_000_000
"""Uploads leave this, or a tenth of a small disk, for the keyframes and tracks of earlier videos."""


class Source(NamedTuple):
    """All that a worker needs to read a video."""

    folder: Path
    max_pixels: int

    @property
    def file(self) -> Path:
        return self.folder / "video"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"


class VideoFolder:
    """Its calls block. Several replicas may use one folder at once."""

    def __init__(self, settings: Settings) -> None:
        store = sqlite_file(settings.store)
        beside = (
            store.with_name(f"{store.name}-videos") if store else user_state_path("flocktrack") / "videos"
        )
        self._path = Path(settings.video_folder or beside).expanduser().absolute()
        self._max_pixels = settings.max_pixels

    def source(self, id: str) -> Source:
        return Source(self._path / id, self._max_pixels)

    @contextmanager
    def claimed(self, id: str) -> Iterator[BinaryIO]:
        """A new video's file. Until the block or the process ends, no sweep takes it for a stray."""
        source = self.source(id)
        self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
        source.folder.mkdir(mode=0o700)
        with _locked(source.folder):
            source.cache.mkdir()
            with source.file.open("xb", buffering=0) as file:
                yield file

    def check_room(self, nbytes: int) -> None:
        disk = shutil.disk_usage(self._path)
        if disk.free - nbytes < min(_MOST_HEADROOM, disk.total // 10):
            raise _disk_full()

    def append(self, file: BinaryIO, data: bytes) -> None:
        self.check_room(len(data))
        while data:
            data = data[file.write(data) :]

    def sync(self, id: str) -> None:
        """Make a new video outlast a power cut."""
        source = self.source(id)
        for path in (source.file, *source.cache.iterdir(), source.cache, source.folder, self._path):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def remove(self, id: str) -> None:
        """What this cannot remove, a later sweep does."""
        source = self.source(id)
        with suppress(OSError):
            os.truncate(source.file, 0)  # Frees the room even while a worker has the file open.
        shutil.rmtree(source.folder, ignore_errors=True)

    def names(self) -> set[str]:
        return {path.name for path in self._path.glob("*")}

    def remove_stray(self, id: str, is_stored: Callable[[str], bool]) -> None:
        """Unless it is being uploaded, or was stored before its upload let go of it."""
        with suppress(OSError), _locked(self._path / id):
            if not is_stored(id):
                self.remove(id)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with (folder / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def disk_errors() -> Iterator[None]:
    """Words them for clients, who are not to learn the server's paths."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _disk_full() from None
        detail = f"the server cannot use its folder of videos (video_folder): {error.strerror}"
        raise ServiceError(ErrorCode.STORE_UNAVAILABLE, detail) from None


def _disk_full() -> ServiceError:
    return ServiceError(ErrorCode.DISK_FULL, "the server's disk for videos is full; delete some videos")
