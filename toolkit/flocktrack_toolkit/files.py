"""Reading users' text files, and writing outputs without harming what is there."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from flocktrack_toolkit.errors import InvalidInput


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(
            f"{path} is not UTF-8 text; save it again as UTF-8 (in Excel, CSV UTF-8)"
        ) from None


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


def stamp(path: Path) -> str:
    """Changes when the file does, without reading it."""
    status = path.stat()
    return f"{path.resolve()}:{status.st_size}:{status.st_mtime_ns}"


def partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


@contextmanager
def completing(path: Path) -> Iterator[Path]:
    """The name to write under. It becomes `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    yield partial(path)
    partial(path).replace(path)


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
