"""Arithmetic on whole arrays, without the temporary ones and the BLAS calls that numpy's would make."""

from typing import Any

from numpy.typing import NDArray

from flocktrack.imaging.compiler import Floats, f32, inlined


@inlined
def dot(a: Floats, b: NDArray[Any]) -> float:
    left, right = a.ravel(), b.ravel()
    product = f32(0)
    for i in range(len(left)):
        product += left[i] * right[i]
    return product  # type: ignore[no-any-return]
