"""The state machine, on scripted chances."""

import numpy as np
import pytest

from flocktrack import Box, Frame, Status
from flocktrack.following.follower import EXPECTED_FOR, Follower, Verdict
from flocktrack.following.phases import State, Thresholds, advance

THRESHOLDS = Thresholds(safe=0.9, relearn=0.6, learn=0.4, keep=0.2, patience=2)
FRAME, BOX = Frame(np.zeros((240, 320), np.uint8)), Box(10, 100, 20, 20)


@pytest.mark.parametrize(
    ("chances", "phases"),
    [
        ([0.9, 0.8, 0.4, 0.9], "SURE LIKELY LIKELY SURE"),
        ([0.3, 1, 1], "DOUBTFUL LIKELY SURE"),
        ([0.3, 0.5, 0.6, 0.5], "DOUBTFUL DOUBTFUL LIKELY LIKELY"),
        ([0.3] * 4, "DOUBTFUL DOUBTFUL DOUBTFUL DOUBTFUL"),
        ([0.1, 0.1, 0.1, 0.1], "DOUBTFUL DOUBTFUL LOST LOST"),
        ([0.1, 0.1, 0.2, 0.1, 0.1], "DOUBTFUL DOUBTFUL DOUBTFUL DOUBTFUL DOUBTFUL"),
        ([0, 0, 0, 0.39, 0.4, 1, 1], "DOUBTFUL DOUBTFUL LOST LOST DOUBTFUL LIKELY SURE"),
        ([float("nan")] * 3, "DOUBTFUL DOUBTFUL LOST"),
    ],
    ids=["held", "a doubt", "more to prove", "long doubt", "missing", "glimpsed", "found", "no number"],
)
def test_phases_follow_the_chance_of_being_on_the_target(chances, phases):
    state, names = State(), []
    for chance in chances:
        state = advance(state, chance, chance, False, THRESHOLDS)
        names.append(state.phase.name)
    assert names == phases.split()


@pytest.mark.parametrize(
    ("presence", "safety", "switched", "phase"),
    [(1, 0.8, False, "LIKELY"), (1, 1, True, "LIKELY"), (0.5, 1, True, "DOUBTFUL")],
)
def test_a_box_that_is_not_safe_or_is_on_another_track_is_never_sure(presence, safety, switched, phase):
    assert advance(State(), presence, safety, switched, THRESHOLDS).phase.name == phase


class Scripted:
    """Finds a box that moves 3 pixels a frame, with the chances that it is given."""

    def __init__(self, chances):
        self.chances, self.frame, self.asked, self.learned = iter(chances), 0, 0, []

    def start(self, frame, box):
        pass

    def find(self, frame, situation):
        self.frame += 1 + situation.skipped
        self.asked += 1
        chance = next(self.chances)
        return Verdict(BOX.moved(3 * self.frame, 0), chance, chance, chance, "scripted")

    def learn(self, frame, verdict):
        self.learned.append(self.frame)

    def expected(self, situation):
        return situation.last


def run(finder, frames, skipped=0):
    follower = Follower(finder, THRESHOLDS)
    follower.start(FRAME, BOX)
    return [follower.step(FRAME, skipped, (), False) for _ in range(frames)]


def test_only_likely_boxes_are_learned_and_a_lost_target_is_still_followed():
    finder = Scripted([1, 0.5, 0.3, 0, 0, 0, 0, 1])
    estimates = run(finder, 8)
    assert (finder.learned, finder.asked) == ([1, 2, 8], 8)
    assert [estimate.status[0] for estimate in estimates] == list("tuuuullu")
    assert [estimate.box is None for estimate in estimates] == [False] * 5 + [True] * 2 + [False]


@pytest.mark.parametrize("skipped", [0, 3])
def test_the_velocity_is_in_pixels_a_frame_whatever_is_skipped(skipped):
    assert run(Scripted([1] * 12), 12, skipped)[-1].velocity == pytest.approx((3, 0), abs=0.01)


def test_a_lost_target_has_no_velocity_and_is_expected_only_for_a_while():
    held, *missing = run(Scripted([1] + [0] * 99), EXPECTED_FOR + 2)
    lost = [estimate for estimate in missing if estimate.status is Status.LOST]
    assert held.expected is None and {estimate.velocity for estimate in lost} == {None}
    assert [estimate.expected for estimate in lost[-2:]] == [held.box, None]
