"""From labelled evidence to a selector."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from flocktrack import Selector
from flocktrack.following.evidence import layout
from flocktrack.following.selector import Perceptron
from flocktrack_toolkit.training.collection import Example, Labels


class Shape(NamedTuple):
    units: int
    decay: float
    """L2 penalty. With few sequences it is what keeps a network from recognising them."""
    gains: dict[str, float]
    """By the start of their names, how much features are scaled down, which penalises them further. 0 hides
    them."""
    steps: int


CHOOSER = Shape(12, 2.0, {"scene.": 0.4, "track.": 0.0, "rivals.": 0.0}, 1200)
JUDGE = Shape(24, 4.0, {"scene.": 0.0}, 2500)
_STEERED = {"track.": 0.0, "rivals.lead_belief": 0.0}
"""In runs that the truth steered, these give the answer away."""
_UNSEEN_LOGIT = -12.0
_BATCH = 512


def _rounded(matrix: NDArray[np.floating]) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(float(f"{value:.4g}") for value in row) for row in matrix.round(5).tolist())


def fit_network(
    shape: Shape, examples: list[Example], features: tuple[str, ...], classes: int, seed: int
) -> Perceptron:
    labels = np.array([example.label for example in examples], np.intp)
    seen = np.unique(labels)
    if len(seen) < 2:
        biases = np.full(classes, _UNSEEN_LOGIT if len(seen) else 0.0)
        biases[seen] = 0
        return Perceptron(inputs=(), hidden=((0.0,),), output=_rounded(np.c_[np.zeros(classes), biases]))

    gains = np.array(
        [
            next((gain for start, gain in shape.gains.items() if name.startswith(start)), 1)
            for name in features
        ]
    )
    used = np.flatnonzero(gains)
    inputs = np.array([example.evidence for example in examples])[:, used]
    weights = np.array([example.weight for example in examples], np.float32)
    centre, gain = inputs.mean(axis=0), (gains[used] / (inputs.std(axis=0) + 0.02)).astype(np.float32)
    batch = min(_BATCH, len(labels))
    network = MLPClassifier(
        (shape.units,), alpha=shape.decay, batch_size=batch, random_state=seed, warm_start=True
    )
    # A last stage of small steps, or the weights would depend on the last few batches.
    for rate, share in (3e-3, 0.7), (3e-4, 0.3):
        network.set_params(
            learning_rate_init=rate, max_iter=int(np.clip(share * shape.steps * batch / len(labels), 2, 150))
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((inputs - centre) * gain, labels, sample_weight=weights / weights.mean())

    # Fold the scaling into the first layer, and give every class a row of the second.
    first = network.coefs_[0].T * gain
    output = np.zeros((classes, shape.units + 1))
    output[:, -1] = _UNSEEN_LOGIT
    output[seen] = 0
    output[seen if len(seen) > 2 else seen[1:]] = np.c_[network.coefs_[1].T, network.intercepts_[1]]
    hidden = np.c_[first, network.intercepts_[0] - first @ centre]
    return Perceptron(
        inputs=tuple(features[index] for index in used), hidden=_rounded(hidden), output=_rounded(output)
    )


def fit_selector(
    members: tuple[str, ...], labels: Sequence[Labels], seed: int, steered: bool = False
) -> Selector:
    features, counts = layout(members).names, np.ones((len(members), len(members)))
    for before, after in (change for each in labels for change in each.changes):
        counts[before, after] += 1
    judge = JUDGE._replace(gains=JUDGE.gains | _STEERED) if steered else JUDGE
    return Selector(
        format=2,
        members=members,
        chooser=fit_network(
            CHOOSER, [one for each in labels for one in each.chooser], features, len(members), seed
        ),
        transitions=_rounded((counts / counts.sum(axis=1, keepdims=True)).clip(1e-4)),
        judge=fit_network(judge, [one for each in labels for one in each.judge], features, 3, seed),
    )
