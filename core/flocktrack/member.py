"""The protocol that a tracking method follows."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from flocktrack.box import Box
from flocktrack.frame import Frame

Arrays = dict[str, NDArray[Any]]
CUES = 4


class Options(BaseModel):
    """What a caller may choose about a tracker."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Sighting(NamedTuple):
    box: Box
    confidence: float
    """From 0 to 1: how likely the box overlaps the target by more than 0.5."""
    cues: tuple[float, ...] = ()
    """Up to `CUES` raw measures of the match, of order one, for an ensemble's selector to learn from."""
    others: tuple["Sighting", ...] = ()
    """Further places that match, which an ensemble follows as neighbours and rival hypotheses."""


def logistic(weights: Sequence[float], cues: Sequence[float]) -> float:
    """A chance from cues, by logistic regression. The first weight is the intercept."""
    log_odds = weights[0] + sum(weight * cue for weight, cue in zip(weights[1:], cues, strict=True))
    return (1 + math.tanh(log_odds / 2)) / 2


class Stateful(Protocol):
    def arrays(self) -> Arrays:
        """All that is remembered between frames, as the live arrays themselves.

        Their names, shapes and dtypes depend on the options alone, and their values are finite.
        A snapshot is restored by writing into the arrays of a fresh instance, so any finite values must be
        safe to run on.
        """


class Member(Stateful, Protocol):
    """One way of finding a target. It runs alone or in an ensemble, and keeps no reference to a frame."""

    def start(self, frame: Frame, box: Box) -> None:
        """Take the target's first appearance. Called once, on a fresh instance."""

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        """Search around `expected`, further if frames were `skipped`, and learn nothing."""

    def learn(self, frame: Frame, box: Box) -> None:
        """The target is at `box`, which may be another member's answer. Not called on doubtful frames."""


def prefixed(prefix: str, part: Stateful) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in part.arrays().items()}
