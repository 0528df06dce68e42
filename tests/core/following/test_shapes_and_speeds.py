"""Targets that turn, and small ones that never overlap their last place."""

import math

import numpy as np
import pytest

from flocktrack import Status
from flocktrack.scenes import Scene, Target, line
from tests.core.trackers import follow, overlaps


@pytest.mark.parametrize(
    ("seed", "size", "rate"), [(0, (110, 8), 1.5), (1, (70, 10), -2.5), (2, (150, 12), 1.0)]
)
def test_the_box_stays_around_a_thin_thing_that_turns(recovering, seed, size, rate):
    hand = Target((160, 120), size, angle=lambda frame: 90 + rate * frame, colour=(30, 60 * seed, 190))
    scene = Scene(90, [hand], ground=(200, 205, 200), noise=2, seed=seed)
    assert np.mean(np.array(overlaps(follow(recovering, scene), scene)) > 0.5) > 0.8


@pytest.mark.parametrize(("seed", "size", "rate"), [(0, (84, 28), 2), (1, (60, 24), -3), (2, (40, 90), 1.5)])
def test_a_target_that_has_made_a_quarter_turn_is_tracking_again(recovering, seed, size, rate):
    target = Target(
        line((90, 120), (1.1, 0)), size, seed, angle=lambda frame: max(min(rate * frame, 90), -90)
    )
    scene = Scene(130, [target], noise=2, seed=seed)
    estimates = follow(recovering, scene)
    right = [
        one.status is Status.TRACKING and fit > 0.5
        for one, fit in zip(estimates, overlaps(estimates, scene), strict=True)
    ]
    assert np.mean(right[75:]) > 0.7


@pytest.mark.parametrize(("seed", "side", "speed"), [(0, 12, 38), (1, 16, 50), (2, 10, 22)])
def test_a_small_fast_ball_is_found_again_at_once_when_it_turns_round(recovering, seed, side, speed):
    def place(frame):
        return 50 + abs((frame * speed + 500) % 1000 - 500), 180 + 60 * math.sin(frame * speed / 170)

    ball = Target(place, (side, side), oval=True, colour=(240, 240, 240))
    scene = Scene(80, [ball], size=(600, 360), ground=(120, 70, 30), noise=2, seed=seed)
    estimates = follow(recovering, scene)
    assert sum(estimate.box is None for estimate in estimates) <= 12
    assert np.mean(np.array(overlaps(estimates, scene)) > 0.5) > 0.7
