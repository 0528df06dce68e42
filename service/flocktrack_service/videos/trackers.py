"""What follows a box through a pass."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from typing import Any, Protocol

import flocktrack
from flocktrack import Box, Estimate
from flocktrack.frame import Picture

Update = Callable[[Picture, int], Estimate]
"""Given the next picture, and how many frames were missed before it."""


class PassTracker(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change the boxes."""

    def following(self, picture: Picture, box: Box) -> AbstractContextManager[Update]: ...


class LocalTracker:
    """Each pass has a tracker of its own, so that no other object can move its boxes."""

    def __init__(self, name: str = "auto", options: Mapping[str, Any] | None = None) -> None:
        self._options = dict(options or {})
        group = flocktrack.Group(name, **self._options)
        self.name = group.name
        """With `auto` resolved."""
        # An empty snapshot holds the options, the selector and the hash of the weights.
        digest = hashlib.sha256(group.snapshot())
        digest.update(_CODE)
        self.fingerprint = digest.hexdigest()

    @contextmanager
    def following(self, picture: Picture, box: Box) -> Iterator[Update]:
        tracker = flocktrack.create(self.name, **self._options)
        tracker.init(picture, box)
        yield tracker.update


_CODE = repr([flocktrack.code_fingerprint(), *map(version, ("av", "numba", "numpy", "onnxruntime"))]).encode()
