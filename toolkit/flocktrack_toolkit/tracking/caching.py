"""Where a video's passes are kept from one run to the next."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from flocktrack_toolkit.files import stamp

KEPT_S = 14 * 24 * 3600
"""How long after its last run a video's passes are kept."""
_SUFFIX = ".passes"


@contextmanager
def cache_for(files: Sequence[Path]) -> Iterator[Path]:
    """The folder for the footage in these files. With none, or nowhere to write, a temporary one."""
    if files and (folder := _lasting(files)):
        yield folder
    else:
        with tempfile.TemporaryDirectory(prefix="flocktrack-") as name:
            yield Path(name)


def _lasting(files: Sequence[Path]) -> Path | None:
    root = Path(os.environ.get("FLOCKTRACK_TRACKS") or user_cache_path("flocktrack") / "tracks").expanduser()
    try:
        # Copying can keep a file's other time, but not this one.
        stamps = [(stamp(path), path.stat().st_ctime_ns) for path in files]
        folder = root / (hashlib.sha256(ascii(stamps).encode()).hexdigest()[:32] + _SUFFIX)
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    for other in root.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # Another run may be deleting it.
            if other.stat().st_mtime < time.time() - KEPT_S:
                shutil.rmtree(other)
    return folder
