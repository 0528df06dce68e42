"""How selectors did on videos that they were fitted without."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack import Selector
from flocktrack.following.evidence import layout
from flocktrack_toolkit.evaluation.metrics import CORRECT_ABOVE, MISSED_BELOW, auroc, mean
from flocktrack_toolkit.training.collection import Example, Labels, Result


class Validation(NamedTuple):
    selection_rate: float
    """The share of frames on which the classifier names the best member."""
    majority_rate: float
    repeat_rate: float
    """The same for always naming the commonest best member, and for repeating the last selection."""
    confidence_auroc: float
    mean_overlap: float
    wrong: float
    """The share of `tracking` frames that miss the target."""
    right: float
    """The share of labelled frames that are `tracking` with an overlap above 0.5."""


def _selections(selector: Selector, examples: list[Example]) -> NDArray[np.int_]:
    """A row per example: the member that the chooser names, the last one selected, and the best one."""
    features = layout(selector.members).names
    chooser = selector.chooser.reading(features)
    last = [features.index(f"members.{member}.selected_last") for member in selector.members]
    answers = [
        (np.argmax(chooser(evidence)), evidence[last].argmax(), best) for evidence, best, _ in examples
    ]
    return np.array(answers, int).reshape(-1, 3)


def selection_rates(runs: Sequence[tuple[Selector, Labels]]) -> tuple[float, float, float]:
    chosen, last, best = np.concatenate(
        [_selections(selector, labels.chooser) for selector, labels in runs]
    ).T
    return mean(chosen == best), mean(best == np.bincount(best, minlength=1).argmax()), mean(last == best)


def validate(runs: Sequence[tuple[Selector, Labels]]) -> Validation:
    """Each selector with the labels of its own closed-loop runs."""
    results = np.array([one for _, labels in runs for one in labels.results], float).reshape(
        -1, len(Result._fields)
    )
    visible, tracking, overlap, confidence = results.T
    correct = overlap > CORRECT_ABOVE
    return Validation(
        *selection_rates(runs),
        auroc(confidence, correct),
        mean(overlap[visible > 0]),
        mean(overlap[tracking > 0] < MISSED_BELOW),
        mean((correct * tracking)[visible > 0]),
    )
