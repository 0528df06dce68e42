"""From labelled evidence to a selector, and how well it does on sequences that it has not seen."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from flocktrack import Selector
from flocktrack.ensemble import evidence as layout
from flocktrack.ensemble.selector import GOOD, Perceptron
from flocktrack_toolkit.evaluation.metrics import auroc, mean
from flocktrack_toolkit.training.collection import NETWORKS, Example, Lessons, stacked

FOLDS = 4


class Shape(NamedTuple):
    units: int
    decay: float
    """L2 penalty. With few sequences it is what keeps a network from recognising them."""
    scene: float
    """How much the scene features are scaled down, which penalises them further; 0 hides them."""


_SHAPES = {
    "chooser": Shape(16, 2.0, 0.4),
    "gate": Shape(8, 3.0, 0.4),
    "judge": Shape(16, 4.5, 0.0),
    "finder": Shape(16, 2.5, 0.0),
}
_UNSEEN_LOGIT = -12.0
_STEPS = 2500


def _rounded(matrix: NDArray[np.floating]) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(float(f"{value:.4g}") for value in row) for row in matrix.round(6).tolist())


def fit_network(name: str, examples: list[Example], members: int, seed: int) -> Perceptron:
    shape, width = _SHAPES[name], layout.width(members)
    classes = {"chooser": members, "gate": 2}.get(name, 3)
    inputs, labels, weights = stacked(examples, width)
    seen = np.unique(labels)
    if len(seen) < 2:
        biases = np.full(classes, _UNSEEN_LOGIT if len(seen) else 0.0)
        biases[seen] = 0
        return Perceptron(hidden=((0.0,) * (width + 1),), output=_rounded(np.c_[np.zeros(classes), biases]))

    centre, gain = inputs.mean(axis=0), 1 / (inputs.std(axis=0) + 0.02)
    gain[: layout.SCENE] *= shape.scene
    batch = min(256, len(labels))
    epochs = max(8, _STEPS * batch // len(labels))
    network = MLPClassifier(
        (shape.units,),
        alpha=shape.decay,
        batch_size=batch,
        learning_rate_init=2e-3,
        max_iter=min(epochs, 200),
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((inputs - centre) * gain, labels, sample_weight=weights / weights.mean())

    # Fold the scaling into the first layer, and give every class a row of the second.
    first = network.coefs_[0].T * gain
    output = np.zeros((classes, shape.units + 1))
    output[:, -1] = _UNSEEN_LOGIT
    output[seen] = 0
    output[seen if len(seen) > 2 else seen[1:]] = np.c_[network.coefs_[1].T, network.intercepts_[1]]
    return Perceptron(
        hidden=_rounded(np.c_[first, network.intercepts_[0] - first @ centre]), output=_rounded(output)
    )


def _examples(name: str, lessons: Sequence[Lessons]) -> list[Example]:
    return [example for lesson in lessons for example in lesson.examples[name]]


def fit_selector(members: tuple[str, ...], lessons: Sequence[Lessons], seed: int) -> Selector:
    counts = np.ones((len(members), len(members)))
    for before, after in (change for lesson in lessons for change in lesson.changes):
        counts[before, after] += 1
    networks = {name: fit_network(name, _examples(name, lessons), len(members), seed) for name in NETWORKS}
    transitions = _rounded((counts / counts.sum(axis=1, keepdims=True)).clip(1e-4))
    return Selector(format=1, members=members, transitions=transitions, **networks)


class Validation(NamedTuple):
    selection_rate: float
    """The share of frames on which the classifier names the best member."""
    majority_rate: float
    repeat_rate: float
    """The same for always naming the commonest best member, and for repeating the last selection."""
    confidence_auroc: float


def selection_hits(chooser: Perceptron, examples: list[Example], commonest: int) -> NDArray[np.bool_]:
    """A row per example: whether the chooser, the commonest best member and the last selection are right."""
    members = len(chooser.output)
    hits = [
        np.array([np.argmax(chooser(evidence)), commonest, layout.last_selection(evidence, members)]) == best
        for evidence, best, _ in examples
    ]
    return np.array(hits, bool).reshape(-1, 3)


def cross_validate(members: int, by_sequence: Sequence[Sequence[Lessons]], seed: int) -> Validation:
    """Each sequence is scored by networks fitted without it. Neighbouring frames are too alike to split."""
    folds = min(FOLDS, len(by_sequence))
    hits, confidences, correct = [], [], []
    for fold in range(folds):
        known = [one for index, each in enumerate(by_sequence) if index % folds != fold for one in each]
        unseen = [one for each in by_sequence[fold::folds] for one in each]
        taught = _examples("chooser", known)
        commonest = int(np.bincount([example.label for example in taught], minlength=members).argmax())
        chooser = fit_network("chooser", taught, members, seed)
        hits.append(selection_hits(chooser, _examples("chooser", unseen), commonest))
        judge = fit_network("judge", _examples("judge", known), members, seed)
        for evidence, label, _ in _examples("judge", unseen):
            confidences.append(judge(evidence)[GOOD])
            correct.append(label == GOOD)
    selected, majority, repeated = (mean(column) for column in np.concatenate(hits).T)
    return Validation(selected, majority, repeated, auroc(np.array(confidences), np.array(correct, bool)))
