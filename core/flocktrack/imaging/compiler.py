"""The decorators that compile a function."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import Linkage
from numba.core.compiler import Compiler
from numpy.typing import NDArray

from flocktrack.imaging.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
Floats = NDArray[np.float32]
f32: Any = np.float32
"""Keeps a constant from widening single-precision arithmetic to double."""

# Not the flags that assume there is no NaN or infinity, which clamps rely on, nor those that allow
# approximate division and roots, whose results differ between makes of CPU.
_FAST_MATH = {"reassoc", "contract", "nsz"}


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
    # With no source file or no home folder, the kernel is compiled on every start.
    with contextlib.suppress(RuntimeError):
        compiled._cache = KernelCache(function)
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
