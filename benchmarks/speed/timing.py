"""Clocks, and the tables that show them."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

import flocktrack
from flocktrack.threads import cores

CORES = cores()


@dataclass
class Clock:
    """Seconds, summed over its `running` blocks, and the frames that were done in them."""

    server: int | None = None
    """The id of another process whose CPU time counts."""
    frames: int = 0
    wall: float = 0
    own_cpu: float = 0
    server_cpu: float = 0

    @contextmanager
    def running(self) -> Iterator["Clock"]:
        self._add(-1)
        yield self
        self._add(1)

    def _add(self, sign: int) -> None:
        self.wall += sign * time.perf_counter()
        self.own_cpu += sign * time.process_time()
        if self.server:
            # Linux's CPU clock of a process, which is finer than the ticks that psutil reads.
            self.server_cpu += sign * time.clock_gettime(~self.server << 3 | 2)

    @property
    def rate(self) -> float:
        return self.frames / self.wall

    @property
    def cpu_ms(self) -> float:
        """A frame's, in the process that tracks."""
        return 1000 * (self.server_cpu if self.server else self.own_cpu) / self.frames

    @property
    def client_share(self) -> str:
        return f"{self.own_cpu / self.wall / CORES:.0%}" if self.server else ""


def timed(work: Callable[[], int], server: int | None = None) -> Clock:
    """`work` returns how many frames it got through."""
    with Clock(server).running() as clock:
        clock.frames = work()
    return clock


def at_once(works: list[Callable[[], int]]) -> int:
    with ThreadPoolExecutor(len(works)) as pool:
        return sum(pool.map(lambda work: work(), works))


def count(results: Iterable[object]) -> int:
    return sum(1 for _ in results)


def medians(contestants: list[Callable[[], Clock]], rounds: int) -> list[Clock]:
    """They take turns, so that a change in the machine's speed hits them all."""
    turns = [[run() for run in contestants] for _ in range(rounds)]
    return [sorted(clocks, key=lambda clock: clock.rate)[rounds // 2] for clocks in zip(*turns, strict=True)]


@contextmanager
def on_one_core() -> Iterator[None]:
    """Hold this process, and those that it starts meanwhile, to one core."""
    every = psutil.Process().cpu_affinity()

    def allow(allowed: list[int]) -> None:
        for thread in psutil.Process().threads():
            with suppress(ProcessLookupError):  # It has just ended.
                os.sched_setaffinity(thread.id, allowed)
        flocktrack.use_threads()

    allow(every[:1])
    try:
        yield
    finally:
        allow(every)


def heading(*columns: str) -> None:
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(figure(cell) if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def figure(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 10 else 1 if abs(value) >= 1 else 2}f}"
