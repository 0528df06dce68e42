"""Running a perceptron. Compiled, because at this size numpy's calls cost more than the arithmetic."""

import numpy as np

from flocktrack.imaging.compiler import Floats, brief, inlined

_LIMIT = 1e4


@inlined
def _layer(values: Floats, weights: Floats, biases: Floats, floor: float) -> Floats:
    out = np.empty(len(biases), np.float32)
    for unit in range(len(out)):
        activation = biases[unit]
        for index in range(len(values)):
            activation += weights[unit, index] * values[index]
        out[unit] = min(activation, _LIMIT) if activation > floor else floor
    return out


@brief
def probabilities(
    values: Floats, hidden: Floats, hidden_biases: Floats, output: Floats, biases: Floats
) -> Floats:
    """Always finite and summing to one, whatever the values."""
    logits = _layer(_layer(values, hidden, hidden_biases, 0.0), output, biases, -_LIMIT)
    top, summed = logits.max(), 0.0
    for index in range(len(logits)):
        logits[index] = np.exp(logits[index] - top)
        summed += logits[index]
    for index in range(len(logits)):
        logits[index] /= summed
    return logits
