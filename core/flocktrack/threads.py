"""Sharing a group's objects among the cores."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from loky import cpu_count

from flocktrack.errors import InvalidOption

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_BY_DEFAULT = 4
"""A fifth or more of a frame's work holds the GIL, so further threads would only wait for it."""


def cores() -> int:
    """Those that this process may use, within its affinity and its container's CPU quota."""
    return int(cpu_count())


def use_threads(count: int | None = None) -> None:
    """Track a group's objects on this many threads; by default one for each core, up to four.

    The boxes are the same for any count.
    """
    global _helpers, _pool
    if count is not None and (not isinstance(count, int) or count < 1):
        raise InvalidOption(f"the count of threads is a whole number from 1 up, not {count!r:.60}")
    _helpers = (count or min(cores(), MOST_BY_DEFAULT)) - 1
    _pool = ThreadPoolExecutor(max(_helpers, 1), "flocktrack-objects")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The caller works through the items, and idle helpers join in. It never waits for a busy one."""
    if len(items) < 2 or not _helpers:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}

    def work_through() -> None:
        while True:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            results[index] = work(item)

    offers = []
    try:
        # Once the main thread has ended, a pool takes no more work.
        with contextlib.suppress(RuntimeError):
            offers = [_pool.submit(work_through) for _ in range(min(_helpers, len(items) - 1))]
        work_through()
    finally:
        waiting.clear()
        for offer in offers:
            if not offer.cancel():
                offer.result()
    return [results[index] for index in range(len(items))]


_helpers: int
_pool: ThreadPoolExecutor
use_threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: use_threads(_helpers + 1))
