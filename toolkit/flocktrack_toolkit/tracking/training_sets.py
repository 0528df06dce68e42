"""Writing a training set with its pictures, as a ZIP file or as a folder."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from flocktrack_service.exports.archive import File
from flocktrack_service.exports.base import pieces
from flocktrack_service.media.footage import Footage
from flocktrack_service.videos import ExportOptions, Tracks, export
from flocktrack_service.videos.export import dataset_files
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import completing
from flocktrack_toolkit.runner import Advance

LISTING = ".flocktrack-files"
"""In a folder, names the files that were written there. Only those are ever replaced."""


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def check_folder(folder: Path) -> None:
    if (
        folder.exists()
        and not (folder / LISTING).is_file()
        and (not folder.is_dir() or any(folder.iterdir()))
    ):
        raise InvalidInput(f"{folder} exists and is no training set from flocktrack; choose a new folder")


def write_training_set(
    path: Path, tracks: Tracks, options: ExportOptions, footage: Footage, advance: Advance
) -> None:
    if not is_archive(path):
        with closing(dataset_files(tracks, footage.name, options, footage)) as files:
            _write_folder(path, files, advance)
        return
    with completing(path) as unfinished:
        try:
            with (
                unfinished.open("wb") as file,
                closing(export(tracks, footage.name, options, footage)) as chunks,
            ):
                for chunk in chunks:
                    file.write(chunk)
                    advance(0)
        except BaseException:
            unfinished.unlink()  # Without its end it cannot be opened.
            raise


def _write_folder(folder: Path, files: Iterable[File], advance: Advance) -> None:
    """An earlier set stays whole until the new one is."""
    listing, staging = folder / LISTING, folder / f"{LISTING}.new"
    with completing(listing) as unfinished:
        listing.touch()
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with unfinished.open("w", encoding="utf-8") as names:
                for given in files:
                    advance(0)
                    if not given:
                        continue
                    name, content = given
                    (staging / name).parent.mkdir(parents=True, exist_ok=True)
                    with (staging / name).open("wb") as file:
                        file.writelines(pieces(content))
                    names.write(f"{name}\n")
            for path in _listed(listing):
                (folder / path).unlink(missing_ok=True)
            # Before the files move, so that a later run knows them even if this one is killed.
            shutil.copyfile(unfinished, listing)
            for path in _listed(listing):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (staging / path).replace(folder / path)
        except BaseException:
            unfinished.unlink()
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _listed(listing: Path) -> Iterable[Path]:
    with listing.open(encoding="utf-8") as lines:
        for path in (Path(line.rstrip("\n")) for line in lines):
            if path.parts and not path.is_absolute() and ".." not in path.parts:
                yield path
