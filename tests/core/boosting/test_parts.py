import math

import numpy as np
import pytest

from flocktrack.boosting import channels
from flocktrack.boosting.channels import PATCH, SIDE, integrate
from flocktrack.boosting.learners import teach
from flocktrack.boosting.search import draw_pool, empty_model
from flocktrack.boosting.selectors import select, worst
from flocktrack.boosting.tuning import Tuning
from flocktrack.boosting.windows import gather


def middle(integrals):
    """Each channel's sum over the box."""
    return integrals[:, 34, 34] - integrals[:, 18, 34] - integrals[:, 34, 18] + integrals[:, 18, 18]


def test_gathered_windows_give_the_sums_of_their_cells_at_any_size():
    values = np.random.default_rng(0).random((2, SIDE, SIDE), np.float32)
    lattices = gather(integrate(values), np.float32([(0, 0, 1, 1), (3, -2, 2, 1.5)]))
    cells = np.diff(np.diff(lattices, axis=1), axis=2)
    assert cells[1, 0, 0, 0] == pytest.approx(values[1, 16:18, 16:18].sum(), abs=1e-3)
    assert cells[0, 0, 1, 1] == pytest.approx(values[0, 9:12, 13:17].sum() / 3, abs=1e-3)


@pytest.mark.parametrize("direction", range(8))
def test_a_gradient_falls_in_the_bin_of_its_direction(direction):
    y, x = np.indices((PATCH, PATCH))
    ramp = x * math.cos(direction * math.pi / 4) + y * math.sin(direction * math.pi / 4)
    histogram = middle(channels.orientations(np.float32(ramp[None])))
    assert histogram.argmax() == direction
    assert histogram[(direction + 4) % 8] == 0


def test_colour_bins_tell_the_box_from_surroundings_of_the_same_brightness():
    bgr = np.empty((3, SIDE, SIDE), np.float32)
    bgr[:] = np.reshape((180, 100, 20), (3, 1, 1))
    background = bgr.copy()
    bgr[:, 18:34, 18:34] = np.reshape((20, 100, 180), (3, 1, 1))
    palette = channels.palette_of(bgr)
    box, elsewhere = (middle(channels.colour_bins(patch, palette)) / 256 for patch in (bgr, background))
    assert box.sum() == pytest.approx(1, abs=1e-3)
    assert np.minimum(box, elsewhere).sum() < 0.01


def test_learners_that_see_the_target_learn_to_vote_for_it():
    tuning = Tuning(pool=8, selectors=1)
    model = empty_model(1, tuning)
    draw_pool(model, tuning)
    pool = model.pool
    pool.rectangles[:, 0] = (1, 1, 9, 9)
    square = np.zeros((1, SIDE, SIDE), np.float32)
    square[0, 18:34, 18:34] = 1
    windows = np.float32([(0, 0, 1, 1)] + [(16, down, 1, 1) for down in range(-12, 13, 4)])
    shares = np.float32([[0] + [1 / 7] * 7, [1] + [0] * 7])
    for _ in range(3):
        votes = teach(pool, gather(integrate(square), windows), shares, tuning)
    assert pool.prototypes[0, :, 0] == pytest.approx((0, 4), abs=0.01)
    assert votes[0].tolist() == [1] + [-1] * 7


def test_the_second_selector_takes_the_learner_that_mends_the_first_one_s_mistake():
    labels = np.float32([1] * 4 + [-1] * 4)
    mistakes = [[0], [0, 1], [2, 3, 4]] + [[0, 1, 2, 3, 4]] * 4 + [[0, 1, 2, 3, 4, 5, 6]]
    votes = np.tile(labels, (8, 1))
    for learner, samples in enumerate(mistakes):
        votes[learner, samples] *= -1
    tuning = Tuning(pool=8, selectors=2, error_rate=1.0)
    selectors, ages = empty_model(1, tuning).selectors, np.full(8, 9, np.float32)
    select(selectors, votes, np.float32([labels < 0, labels > 0]) / 4, ages, tuning)

    # The first errs on 1/8. Its one mistake then has importance 1/2, and each other sample 1/14.
    assert selectors.chosen.tolist() == [0, 2]
    assert selectors.errors[1, :3] == pytest.approx((1 / 2, 1 / 2 + 1 / 14, 3 / 14), abs=1e-4)
    assert selectors.says[0] / selectors.says[1] == pytest.approx(math.log(7) / math.log(11 / 3), rel=1e-3)
    assert worst(selectors, ages, 4) == 7
    ages[7] = 1
    assert worst(selectors, ages, 4) == 3
