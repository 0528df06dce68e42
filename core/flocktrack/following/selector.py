"""A trained selector: two small networks and the HMM's transitions, stored as JSON."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from flocktrack.errors import InvalidSelector, first_problem
from flocktrack.following.evidence import layout
from flocktrack.migration.selectors import upgraded

MAX_FILE_BYTES = 1_000_000
MAX_MEMBERS = 8
MISS, LOOSE, GOOD = range(3)
"""A box's classes, by its overlap with the target: under 0.2 or no target, up to 0.5, and above."""

Classifier = Callable[[np.ndarray], list[float]]
"""From a vector of evidence to the classes' probabilities."""
_Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
_Matrix = Annotated[tuple[tuple[_Weight, ...], ...], Field(min_length=1)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Perceptron(_Stored):
    """One hidden layer of rectified units, then a softmax. A row is a unit's weights, its bias last."""

    inputs: tuple[str, ...]
    """The features that it reads."""
    hidden: _Matrix
    output: _Matrix

    def check(self, name: str, features: tuple[str, ...], outputs: int) -> None:
        if unknown := sorted({*self.inputs} - {*features}):
            raise ValueError(
                f"the network {name} reads {unknown[0]!r:.60}, which is no feature of its members"
            )
        fits = (
            {len(row) for row in self.hidden} == {len(self.inputs) + 1}
            and {len(row) for row in self.output} == {len(self.hidden) + 1}
            and len(self.output) == outputs
        )
        if not fits:
            raise ValueError(f"the network {name} must take {len(self.inputs)} inputs to {outputs} outputs")

    def reading(self, features: tuple[str, ...]) -> Classifier:
        """The network, for vectors of these features."""
        from flocktrack.following.inference import probabilities

        hidden, output = (np.array(layer, np.float32) for layer in (self.hidden, self.output))
        first = np.zeros((len(features), len(hidden)), np.float32)
        np.add.at(first, [features.index(name) for name in self.inputs], hidden[:, :-1].T)
        layers = first.T.copy(), hidden[:, -1].copy(), output[:, :-1].copy(), output[:, -1].copy()
        return lambda values: probabilities(values, *layers).tolist()


class Selector(_Stored):
    """What `flocktrack train` writes. It decides which members an ensemble has."""

    format: Literal[2]
    members: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_MEMBERS)]
    """In the order in which they run."""
    chooser: Perceptron
    """Which member's box is the best: the paper's classifier."""
    transitions: tuple[tuple[Annotated[float, Field(ge=1e-6, le=1)], ...], ...]
    """The HMM's chance that the best member changes from a row to a column."""
    judge: Perceptron
    """The class of a box."""

    @model_validator(mode="before")
    @classmethod
    def _of_this_format(cls, stored: Any) -> Any:
        return upgraded(stored)

    @model_validator(mode="after")
    def _fits_its_members(self) -> Self:
        count = len(self.members)
        if len(set(self.members)) != count:
            raise ValueError("a member is named twice")
        if [len(row) for row in self.transitions] != [count] * count:
            raise ValueError(f"transitions must be {count} by {count}")
        self.chooser.check("chooser", layout(self.members).names, count)
        self.judge.check("judge", layout(self.members).names, 3)
        return self

    @functools.cached_property
    def text(self) -> str:
        return self.model_dump_json()

    @staticmethod
    @functools.lru_cache(maxsize=8)
    def parse(text: str | bytes) -> "Selector":
        if len(text) > MAX_FILE_BYTES:
            raise InvalidSelector(f"a selector is at most {MAX_FILE_BYTES} bytes")
        try:
            return Selector.model_validate_json(text)
        except ValidationError as error:
            raise InvalidSelector(f"not a selector: {first_problem(error)}") from None

    @staticmethod
    def load(path: str | Path) -> "Selector":
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                return Selector.parse(file.read(MAX_FILE_BYTES + 1))
        except (OSError, UnicodeError, InvalidSelector) as error:
            raise InvalidSelector(f"{path}: {error}") from None
