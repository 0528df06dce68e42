import math

import numpy as np
import pytest

from flocktrack_toolkit.evaluation.differences import paired
from flocktrack_toolkit.evaluation.metrics import Share


def test_a_difference_of_means_has_the_standard_error_of_the_pairs():
    first, second = [0.9, 0.2, 0.5, 0.3], [0.85, 0.5, 0.3, 0.45]
    found = paired([*map(Share, first)], [*map(Share, second)])
    assert found == pytest.approx((-0.05, np.subtract(first, second).std(ddof=1) / 2, 2, 1))


def test_the_error_of_a_pooled_share_is_its_spread_over_draws_of_the_footage():
    random = np.random.default_rng(0)

    def draw():
        frames = random.integers(0, 400, 60)
        return paired(*([*map(Share, random.uniform(0, most, 60) * frames, frames)] for most in (0.5, 0.2)))

    differences, errors, *_ = np.transpose([draw() for _ in range(500)])
    assert errors.mean() == pytest.approx(differences.std(), rel=0.1)


def test_one_sequence_gives_no_error_and_no_frames_give_no_difference():
    assert math.isnan(paired([Share(0.5)], [Share(0.3)]).standard_error)
    assert math.isnan(paired([Share(0, 0)] * 2, [Share(1, 2)] * 2).difference)
