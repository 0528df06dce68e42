"""The decorators that compile a function, and where the machine code is kept."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import Linkage
from numba.core import caching
from numba.core.compiler import Compiler
from numpy.typing import NDArray
from platformdirs import user_cache_path

from flocktrack.fingerprint import module_fingerprint

F = TypeVar("F", bound=Callable[..., Any])
Floats = NDArray[np.float32]
f32: Any = np.float32
"""Keeps a constant from widening single-precision arithmetic to double."""

# Every fast-math flag but those that assume there is no NaN or infinity, which clamps rely on.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _Locator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """A folder named for the source and its imports, since numba misses edits to a callee in another file.

    The source's path plays no part, so every installation of one version shares the machine code.
    """

    def get_cache_path(self) -> str:
        root = Path(numba.config.CACHE_DIR or user_cache_path("flocktrack") / "kernels")
        checked = "-checked" if numba.config.BOUNDSCHECK else ""
        return str(root / f"{module_fingerprint(Path(self._py_file))}-{numba.__version__}{checked}")


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Names each file for its signature and CPU. numba numbers them in an index, so two processes that
    compile at once can leave one signature pointing at another's code."""

    def _name(self, key: object) -> str:
        return f"{Path(self._index_name).stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"

    def save(self, key: object, data: object) -> None:
        self._save_data(self._name(key), data)

    def load(self, key: object) -> object:
        with contextlib.suppress(OSError):
            return self._load_data(self._name(key))
        return None


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_Locator,)

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, source_stamp=None)


class _SelfContained(Compiler):  # type: ignore[misc]
    """Gives each kernel private copies of the functions that it calls.

    numba optimises a callee again inside every caller and lets the linker pick any of the copies. Their sums
    round differently, so boxes would depend on which kernels had been compiled or loaded before.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        library = self.state.library = self.state.targetctx.codegen().create_library("kernel")
        library.enable_object_caching()
        optimise = library._optimize_final_module

        def privatise_and_optimise() -> None:
            for function in library._final_module.functions:
                if function.linkage == Linkage.linkonce_odr and function.name.startswith("_ZN"):
                    function.linkage = Linkage.internal
            optimise()

        library._optimize_final_module = privatise_and_optimise


def _compile(function: F, **options: Any) -> F:
    options |= {"pipeline_class": _SelfContained, "no_cfunc_wrapper": True}
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    # With no writable folder the kernel is compiled on every start.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile, with the GIL released."""
    return _compile(function, nogil=True)


def brief(function: F) -> F:
    """A kernel of some microseconds, which keeps the GIL: winning it back would take longer."""
    return _compile(function)


def inlined(function: F) -> F:
    """A brief kernel, small enough to be copied into its callers' inner loops."""
    return _compile(function, forceinline=True)
