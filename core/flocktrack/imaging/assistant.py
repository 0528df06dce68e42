"""A second process that shares the first compile, by way of the kernels' cache."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from numba.core import event

_PROGRAM = "import sys, flocktrack; flocktrack.warm_up(sys.argv[1:])"


class _Assistant(event.Listener):  # type: ignore[misc]
    def __init__(self, trackers: Sequence[str]) -> None:
        self._command = [sys.executable, "-P", "-c", _PROGRAM, *trackers]
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, compiling: event.Event) -> None:
        if not self.process and compiling.data["dispatcher"].stats.cache_path:
            self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def assisted(trackers: Sequence[str]) -> Iterator[None]:
    """If the block compiles anything, another process compiles these trackers until the block ends."""
    assistant = _Assistant(trackers)
    try:
        with event.install_listener("numba:compile", assistant):
            yield
    finally:
        if assistant.process:
            assistant.process.kill()
            assistant.process.wait()
