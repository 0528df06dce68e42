"""Where kernels' machine code is kept. Whatever is wrong with the folder or a file costs only a compile."""

import contextlib
import hashlib
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from platformdirs import user_cache_path

from flocktrack.fingerprint import module_fingerprint

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _Locator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """A folder named for the source and its imports, since numba misses edits to a callee in another file.

    The source's path plays no part, so every installation of one version shares the machine code.
    """

    def get_cache_path(self) -> str:
        root = Path(numba.config.CACHE_DIR or user_cache_path("flocktrack") / "kernels")
        checked = "-checked" if numba.config.BOUNDSCHECK else ""
        return str(root / f"{module_fingerprint(Path(self._py_file))}-{numba.__version__}{checked}")

    def ensure_cache_path(self) -> None:
        """numba would refuse a folder that is full or read-only, though the code in it is good."""


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Names each file for its signature and CPU. numba numbers them in an index, so two processes that
    compile at once can leave one signature pointing at another's code.

    Each starts with a checksum, since damaged machine code crashes the process that loads it.
    """

    def _path(self, key: object) -> Path:
        name = f"{Path(self._index_name).stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"
        return Path(self._cache_path, name)

    def save(self, key: object, data: object) -> None:
        path, content = self._path(key), self._dump(data)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._open_for_write(path) as file:
                file.write(hashlib.sha256(content).digest() + content)

    def load(self, key: object) -> object:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_Locator,)

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, source_stamp=None)

    @property
    def cache_path(self) -> str | None:
        """None if new code cannot be kept, which callers learn from a kernel's `stats`."""
        try:
            Path(self._cache_path).mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self._cache_path) as probe:
                probe.write(b"room")
        except OSError:
            return None
        return str(self._cache_path)
