"""Reading users' text files, and writing outputs without harming what is there."""

import fcntl
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from flocktrack_toolkit.errors import InvalidInput


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(
            f"{path} is not UTF-8 text; save it again as UTF-8 (in Excel, CSV UTF-8)"
        ) from None


def stamp(path: Path) -> str:
    """Changes when the file does, without reading it."""
    status = path.stat()
    return f"{path.resolve()}:{status.st_size}:{status.st_mtime_ns}"


def partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


@contextmanager
def completing(path: Path) -> Iterator[Path]:
    """The name to write under, which no other run can take meanwhile.

    It becomes `path` only if the block ends without an error. Otherwise it stays, unless it is empty.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = partial(path)
    with unfinished.open("ab") as file:
        if not _lock(file, unfinished):
            raise InvalidInput(f"another run is writing {path}; wait for it, or choose another name")
        file.truncate(0)
        try:
            yield unfinished
            # Some file systems say only now that they are full.
            os.fsync(file.fileno())
        except BaseException:
            if not os.fstat(file.fileno()).st_size:
                unfinished.unlink(missing_ok=True)
            raise
        unfinished.replace(path)


def _lock(file: BinaryIO, path: Path) -> bool:
    """The lock ends with the process, so a killed run leaves none behind."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have completed it since it was opened.
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False


def make_folder(path: Path, remedy: str) -> Path:
    """A folder that the user may not have chosen, so a refusal says how to choose another."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InvalidInput(f"cannot write in {path}: {error.strerror}; {remedy}") from None
    return path


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that would replace an input, through a link too, or one another."""
    taken = {_identity(path): f"the input {path}" for path in inputs}
    for output in outputs:
        if output.exists() and not output.is_file():
            raise InvalidInput(f"the output {output} exists and is not a plain file")
        for path in (output, partial(output)):
            if owner := taken.get(_identity(path)):
                raise InvalidInput(f"writing {output} would overwrite {owner}; choose another name")
            taken[_identity(path)] = f"the output {output}"


def _identity(path: Path) -> object:
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino
