"""Process-wide matters: compiling ahead, and threads."""

from collections.abc import Iterable

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from flocktrack.presets import resolve, trackers
from flocktrack.threads import cores, use_threads
from flocktrack.tracker import create


def warm_up(names: Iterable[str] | None = None, *, second_process: bool = False) -> None:
    """Compile, or load from the cache, every kernel of these trackers; by default of all that can run.

    With `second_process`, another Python shares any compiling, which nearly halves the wait.
    """
    available = (info.name for info in trackers() if info.available)
    names = [resolve(name) for name in (available if names is None else names)]
    # The correlation filter is about half of the work, and the ensembles come to it last.
    if second_process and cores() > 1 and {"classic", "hybrid"} & {*names}:
        from flocktrack.imaging.assistant import assisted

        with assisted(["dcf", *reversed(names)]):
            _exercise(names)
    else:
        _exercise(names)


def _exercise(names: Iterable[str]) -> None:
    picture = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    picture = cv2.GaussianBlur(picture, (0, 0), 1.5)
    for name in names:
        tracker = create(name)
        tracker.init(picture, (48, 32, 32, 32))
        # Held, then lost, then found again: the three paths through a tracker.
        for frame in [picture] * 6 + [np.zeros_like(picture)] * 12 + [picture] * 4:
            tracker.update(frame)


def use_one_thread() -> None:
    """Keep groups, OpenCV and BLAS on the calling thread, for programs that run several trackers at once."""
    use_threads(1)
    cv2.setNumThreads(1)
    threadpool_limits(1)
