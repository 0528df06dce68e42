"""Runs independent tasks on several processes, going on past those that fail."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event
from typing import TypeVar

import flocktrack
from flocktrack_service.memory import keep_freed_memory
from flocktrack_toolkit.errors import EXPECTED, InvalidInput

Task = TypeVar("Task")
Result = TypeVar("Result")
Advance = Callable[[int], None]
"""Told how many more frames are done."""

_frames_done: "Synchronized[int]"
_stopping: Event


def ignore(frames: int) -> None:
    """An `Advance` for callers without a progress bar."""


def prepare_process(threads: int | None = None) -> None:
    """Process-wide settings for a command or a worker. A library call leaves them to its caller."""
    flocktrack.use_one_thread()
    flocktrack.use_threads(threads)
    keep_freed_memory()
    atexit.register(gc.freeze)  # Or the last collections would spend half a second on numba's objects.


def run_all(
    work: Callable[[Task, Advance], Result], tasks: Sequence[Task], jobs: int, advance: Advance = ignore
) -> Iterator[tuple[Task, Result | Exception]]:
    """Each task as it ends, with its result or with the error that its input caused.

    `work` stores its own result before it returns, which is what lets an interrupted run resume.
    """
    if min(jobs, len(tasks)) <= 1:
        yield from ((task, _attempt(work, task, advance)) for task in tasks)
        return
    context = multiprocessing.get_context("spawn")
    frames_done, stopping, reported = context.Value("q"), context.Event(), 0
    waiting = list(reversed(tasks))
    # A pool for each worker, so that a crash in a decoder takes only its own task with it.
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[Result | Exception], tuple[Task, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                task = waiting.pop()
                pool = (
                    idle.pop() if idle else ProcessPoolExecutor(1, context, _start, (frames_done, stopping))
                )
                running[pool.submit(_attempt, work, task, _count)] = task, pool
            ended, _ = wait(running, timeout=0.1, return_when=FIRST_COMPLETED)
            previously, reported = reported, frames_done.get_obj().value
            advance(reported - previously)
            for future in ended:
                task, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    yield task, InvalidInput("the process that was working on it died")
                else:
                    idle.append(pool)
                    yield task, future.result()
    finally:
        stopping.set()
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown()


def _attempt(work: Callable[[Task, Advance], Result], task: Task, advance: Advance) -> Result | Exception:
    try:
        return work(task, advance)
    except EXPECTED as error:
        return error


def _start(frames_done: "Synchronized[int]", stopping: Event) -> None:
    global _frames_done, _stopping
    _frames_done, _stopping = frames_done, stopping
    # The parent hears Ctrl-C, and stops each worker between two frames.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    prepare_process(threads=1)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _count(frames: int) -> None:
    if _stopping.is_set():
        raise KeyboardInterrupt
    with _frames_done.get_lock():
        _frames_done.value += frames
