"""Fits the three logistic models of merging, on passes between true boxes."""

import json
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from benchmarks.keyframes.labelled import RIGHT, videos_in
from flocktrack.keyframes.evidence import logistic, own_signs
from flocktrack.keyframes.geometry import overlaps
from flocktrack.keyframes.merging import Pair
from flocktrack.keyframes.rows import has_box
from flocktrack.keyframes.tuning import TUNING, WEIGHTS

APART = 100
_PENALTY = 10
_POOR, _GOOD = 0.2, 0.8
"""Overlaps. Between them a box counts as partly poor, so that the better of two right passes leads."""


def write(bench, folders):
    tuning = fitted(stretches_in(bench, folders))
    weights = {name: getattr(tuning, name) for name in ("alone", "between", "merged")}
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
    print(f"Wrote {WEIGHTS}")


def stretches_in(bench, folders):
    """The weight of each one's frames, its true boxes, and its two passes."""
    found = []
    for video in (video for folder in folders for video in videos_in(folder)):
        # Long videos count for more than short ones, but not by as much as they are longer.
        weight = (200 / sum(len(target.labelled) for target in video)) ** 0.5
        drawn = {target: {*target.every(APART), target.nearest(target.stop)} for target in video}
        bench.track(drawn)
        for target, frames in drawn.items():
            tracks = bench.track({target: frames})
            for stretch in (stretch for stretch in tracks.stretches() if len(stretch.passes) == 2):
                truth = target.truth[stretch.start : stretch.stop + 1]
                found.append(
                    (weight, truth, *(tracks.cache.file(one).read(0, len(truth)) for one in stretch.passes))
                )
    return found


def fitted(stretches, tuning=TUNING):
    alone, between, merged = [], [], []
    pairs = [Pair.of(forward, backward, tuning) for _, _, forward, backward in stretches]
    for (weight, truth, forward, backward), pair in zip(stretches, pairs, strict=True):
        for rows, boxes in ((forward, truth), (backward, truth[::-1])):
            alone.append((own_signs(rows), overlaps(rows["box"], boxes) < RIGHT, weight * has_box(rows)))
        for index, (rows, boxes) in enumerate(zip(*pair, strict=True)):
            poorness = np.clip((_GOOD - overlaps(boxes, truth)) / (_GOOD - _POOR), 0, 1)
            between.append((pair.signs(index), poorness, weight * has_box(rows)))
    tuning = replace(tuning, alone=_logistic(alone), between=_logistic(between))
    for (weight, truth, *_), pair in zip(stretches, pairs, strict=True):
        track, signs = pair.merged(tuning)
        merged.append((signs, overlaps(track["box"], truth) < RIGHT, weight * has_box(track)))
    return replace(tuning, merged=_logistic(merged))


def _logistic(examples):
    """No sign may speak for a box. That fits a little worse, and holds on footage unlike the examples."""
    signs, wrong, weights = zip(*examples, strict=True)
    table = np.concatenate([np.stack(list(one.values()), 1) for one in signs])
    table, wrong, weights = np.c_[np.ones(len(table)), table], np.concatenate(wrong), np.concatenate(weights)

    def loss(values):
        odds, slopes = table @ values, np.r_[0, values[1:]]
        return (
            weights @ (np.logaddexp(0, odds) - wrong * odds) + _PENALTY * slopes @ slopes / 2,
            table.T @ (weights * (logistic(odds) - wrong)) + _PENALTY * slopes,
        )

    bounds = [(None, None), *[(0, None)] * len(signs[0])]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return dict(zip(["base", *signs[0]], values.round(2).tolist(), strict=True))
