import json

import numpy as np
import pytest

import flocktrack
from tests.toolkit import baseline

TOLERANCE = 0.02
"""Another CPU rounds differently, and a track can amplify that."""
NEEDS_WEIGHTS = {info.name: not info.available for info in flocktrack.trackers()}


def has_dropped(before, now):
    """Most seeds fell by more than chance would make them. One that tips the other way does not count."""
    return np.median(np.subtract(before, now)) > TOLERANCE + np.std(before)


@pytest.mark.parametrize("weights", [False, True], ids=["without weights", "with weights"])
@pytest.mark.parametrize("scene", baseline.SCENES)
def test_no_tracker_scores_below_its_baseline(scene, weights, request):
    if weights:
        request.getfixturevalue("real_weights")
    recorded = json.loads(baseline.FILE.read_text())[scene]
    assert recorded.keys() == NEEDS_WEIGHTS.keys(), "record new trackers with `make baseline`"
    measured = baseline.measure(scene, [name for name in recorded if NEEDS_WEIGHTS[name] == weights])
    drops = [
        f"{name}'s {figure} fell from {recorded[name][figure]} to {now}"
        for name, figures in measured.items()
        for figure, now in figures.items()
        if has_dropped(recorded[name][figure], now)
    ]
    assert not drops


def test_a_small_steady_drop_counts_and_one_unlucky_seed_does_not():
    before = np.array([0.90, 0.91, 0.90, 0.89, 0.90])
    assert has_dropped(before, before - 0.03)
    assert not has_dropped(before, before - [0, 0, 0.5, 0, 0])
