"""The state machine: how the best box of each frame moves an object from one phase to the next."""

from enum import IntEnum
from typing import NamedTuple


class Phase(IntEnum):
    SURE = 0
    """`tracking`. The box is learned."""
    LIKELY = 1
    """`uncertain`. The box is learned."""
    DOUBTFUL = 2
    """`uncertain`. Nothing is learned."""
    LOST = 3
    """No box is given, though the following goes on."""


class Thresholds(NamedTuple):
    """Of the chance that the best box is on the target."""

    safe: float
    """From here up the status is `tracking`. Higher gives fewer wrong boxes, and fewer right ones."""
    relearn: float
    """From here up a box is learned after a doubt, a loss or a switch of track."""
    learn: float
    """From here up it is learned otherwise, and a lost target has a box again. Lower follows a changing
    target, and what covers it as well."""
    keep: float
    """Under this the target is missing."""
    patience: int
    """Frames in a row that it may be missing and not lost. More rides out blur, and reports loss later."""


class State(NamedTuple):
    phase: Phase = Phase.SURE
    missing: int = 0
    """Frames in a row."""


def advance(state: State, presence: float, safety: float, switched: bool, thresholds: Thresholds) -> State:
    """The state after a frame whose best box has this chance of being on the target.

    `safety` is the chance that the status goes by, and `switched` says that the box is on another track than
    the last frame's.
    """
    if not presence >= (thresholds.learn if state.phase is Phase.LOST else thresholds.keep):
        missing = state.missing + 1
        return State(Phase.LOST if missing > thresholds.patience else Phase.DOUBTFUL, missing)
    # What is learned soon matches well, right or wrong. So after a break a box has more to prove.
    unbroken = state.phase <= Phase.LIKELY and not switched
    if presence < (thresholds.learn if unbroken else thresholds.relearn):
        return State(Phase.DOUBTFUL)
    return State(Phase.SURE if unbroken and safety >= thresholds.safe else Phase.LIKELY)
