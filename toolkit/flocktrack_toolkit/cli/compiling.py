"""Telling the user about the first compile, which would otherwise look like a hang."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from numba.core import event

import flocktrack
from flocktrack_toolkit.cli.terminal import messages

REMINDER_INTERVAL_S = 10.0

Say = Callable[[str], object]


class _Notices(event.Listener):  # type: ignore[misc]
    """numba reports only what it compiles, so loading from the cache stays silent."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self._began: float | None = None
        self._said_at = 0.0

    def on_start(self, compiling: event.Event) -> None:
        if self._began is None:
            self._began = self._said_at = time.monotonic()
            self._say("Compiling the trackers for this machine, which takes a minute or two.")
            if compiling.data["dispatcher"].stats.cache_path is None:
                self._say("No cache folder is writable, so every start compiles. Set NUMBA_CACHE_DIR to one.")

    def on_end(self, _: event.Event) -> None:
        now = time.monotonic()
        if self._began is not None and now - self._said_at >= REMINDER_INTERVAL_S:
            self._said_at = now
            self._say(f"Still compiling after {now - self._began:.0f} s.")


@contextmanager
def notices(say: Say = messages.print) -> Iterator[None]:
    with event.install_listener("numba:compile", _Notices(say)):
        yield


def warm_up(trackers: Iterable[str] | None = None) -> None:
    """Before the work, so that no progress bar stalls and worker processes find the cache filled."""
    with notices():
        flocktrack.warm_up(trackers, second_process=True)
