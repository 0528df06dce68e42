"""Messages, tables and progress bars. Users' text is never read as markup."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from flocktrack_service.addresses import without_secrets

output = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)

INTERRUPT_GRACE_S = 2.0
TRACKER_HELP = "A tracker, with any options: fot, or fot:placement=grid:predictors=fb,ncc."


def complain(error: Exception | str) -> None:
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    for line in without_secrets(str(error)).splitlines():
        messages.print(f"error: {line}", style="red")


def show_notes(error: BaseException) -> None:
    for note in getattr(error, "__notes__", ()):
        messages.print(note)


def show_table(title: str, header: list[str], rows: list[list[str]], markdown: bool = False) -> None:
    table = Table(box=box.MARKDOWN if markdown else box.SIMPLE_HEAD, show_edge=markdown, pad_edge=markdown)
    for column, name in enumerate(header):
        longest = max(len(word) for word in (*name.split(), *(row[column] for row in rows)))
        table.add_column(name, justify="right" if column else "left", min_width=longest)
    for row in rows:
        table.add_row(*row)
    output.print(f"\n{title}", style="bold")
    # Only a terminal has a width to fit. Headers wrap there, but no figure is ever cut.
    narrowest = sum((column.min_width or 0) + 3 for column in table.columns)
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = max(output.width, narrowest) if output.is_terminal and not markdown else 10_000
    console.print(table)


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """A running clock on standard error, if that is a terminal."""
    columns = SpinnerColumn(), TextColumn(title), TimeElapsedColumn()
    with Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal) as clock:
        clock.add_task(title, total=None)
        yield


@contextmanager
def progress(
    title: str, total: int | None, shown: bool = True, unit: str = "frames"
) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Ctrl-C and SIGTERM take effect when it advances."""
    columns = (
        TextColumn(title),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn(unit),
        TimeRemainingColumn(),
    )
    hidden = not (shown and messages.is_terminal)
    bar = Progress(*columns, console=messages, transient=True, redirect_stdout=False, disable=hidden)
    with bar, _deferred_interrupts() as stop_if_asked:
        task = bar.add_task(title, total=total)

        def advance(frames: int) -> None:
            bar.advance(task, frames)
            stop_if_asked()

        yield advance


@contextmanager
def _deferred_interrupts() -> Iterator[Callable[[], None]]:
    """Stop between frames, not inside a kernel or half-way through a frame's rows, unless none comes."""
    asked = False
    insist = threading.Timer(INTERRUPT_GRACE_S, os.kill, (os.getpid(), signal.SIGTERM))

    def stop_if_asked() -> None:
        if asked:
            insist.cancel()
            raise KeyboardInterrupt

    def ask(*_: object) -> None:
        nonlocal asked
        stop_if_asked()
        asked = True
        insist.start()

    previous = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop_if_asked
    finally:
        insist.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)
