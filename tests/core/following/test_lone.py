"""A member on its own: its status and confidence, and where a lost target is sought."""

from importlib.metadata import EntryPoint

import numpy as np
import pytest

import flocktrack
from flocktrack import Box, Frame, Status, members
from flocktrack.errors import UnknownTracker
from flocktrack.following.follower import Follower
from flocktrack.following.lone import Lone, LoneTuning
from flocktrack.member import Sighting
from flocktrack.scenes import Scene, Target
from tests.core.trackers import follow

FRAME, BOX = Frame(np.zeros((240, 320), np.uint8)), Box(100, 100, 20, 20)
CALIBRATION = (0.0, 0.2, 0.8, -3.0)


class Scripted:
    """Answers a little right of where it is asked to look, as sure as its script says."""

    def __init__(self, beliefs, zoom=1.0):
        self.beliefs, self.zoom, self.asked, self.lessons = beliefs, zoom, [], 0

    def start(self, frame, box):
        pass

    def locate(self, frame, expected, skipped):
        self.asked.append(expected)
        box = Box(expected.x + 2, expected.y, BOX.width * self.zoom, BOX.height * self.zoom)
        return Sighting(box, self.beliefs[len(self.asked) - 1])

    def learn(self, frame, box):
        self.lessons += 1


def run(member, **rules):
    tuning = LoneTuning(CALIBRATION, **rules)
    follower = Follower(Lone("scripted", member, tuning), tuning.thresholds)
    follower.start(FRAME, BOX)
    return [follower.step(FRAME, 0, (), False) for _ in member.beliefs]


def test_one_good_frame_after_a_poor_run_is_not_yet_safe():
    estimates = run(Scripted([0.15] * 10 + [0.9] * 10))
    assert (estimates[10].status, estimates[-1].status) == (Status.UNCERTAIN, Status.TRACKING)


def test_a_box_far_from_the_drawn_size_needs_a_better_match_to_be_safe():
    assert run(Scripted([0.8] * 20))[-1].status is Status.TRACKING
    assert run(Scripted([0.8] * 20, zoom=2))[-1].status is Status.UNCERTAIN
    assert run(Scripted([0.99] * 20, zoom=2))[-1].status is Status.TRACKING


def test_doubtful_answers_are_followed_but_not_learned_and_the_last_sure_place_is_not_forgotten():
    member = Scripted([0.05] * 7)
    estimates = run(member, patience=3)
    assert [box.x for box in member.asked] == [100, 102, 104, 106, 108, 110, 100]
    assert [estimate.status for estimate in estimates] == [Status.UNCERTAIN] * 3 + [Status.LOST] * 4
    assert member.lessons == 0


def test_every_tile_is_searched_in_turn():
    member = Scripted([0.0] * 25)
    run(member, patience=0, turns=("home", "tile", "roam", "tile"), tile=4.0)
    assert {box.centre for box in member.asked[2::2]} == {
        (x, y) for x in (40, 120, 200, 280) for y in (40, 120, 200)
    }


def test_dcf_finds_a_target_that_returns_far_away():
    scene = Scene(70, [Target(lambda n: (50, 50) if n < 10 else None if n < 25 else (260, 180))])
    estimates = follow("dcf", scene)
    assert estimates[24].status is Status.LOST
    assert estimates[-1].status is Status.TRACKING
    assert estimates[-1].box.overlap(scene.box(69)) > 0.7


def test_an_installed_member_that_does_not_load_is_named_with_the_cause(monkeypatch):
    entry = EntryPoint("broken", f"{flocktrack.__name__}.absent:Member", members.ENTRY_POINTS)
    monkeypatch.setattr(members, "entry_points", lambda **_: [entry])
    with pytest.raises(UnknownTracker, match=r"'broken'.*No module named 'flocktrack.absent'"):
        members.member_factory("broken")
