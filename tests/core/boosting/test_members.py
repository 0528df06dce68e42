import numpy as np
import pytest

from flocktrack import Box, Status
from flocktrack.boosting.member import Haar, Hoc, Hog
from flocktrack.boosting.options import ALONE
from flocktrack.following.follower import Follower
from flocktrack.following.lone import Lone
from flocktrack.frame import Frame
from flocktrack.member import Options
from flocktrack.scenes import Scene, Target, orbit
from tests.core.flock.test_flock import VANISHING

every_kind = pytest.mark.parametrize("kind", [Haar, Hog, Hoc])


def follow(kind, frames, box):
    follower = Follower(Lone("member", kind(Options()), ALONE), ALONE.thresholds)
    follower.start(Frame(frames[0]), box)
    return [follower.step(Frame(frames[n]), 0, (), False) for n in range(1, len(frames))]


@every_kind
def test_known_motion_is_followed(kind):
    scene = Scene(40, [Target(orbit((160, 120), (70, 50), 50))], noise=2)
    estimates = follow(kind, scene, scene.box())
    assert min(estimate.box.overlap(scene.box(n)) for n, estimate in enumerate(estimates, 1)) > 0.8
    assert np.median([estimate.confidence for estimate in estimates]) > 0.7


@pytest.mark.parametrize(("kind", "share"), [(Haar, 0.6), (Hog, 0.25), (Hoc, 0.6)])
@pytest.mark.parametrize("growth", [0.994, 1.006])
def test_the_box_makes_a_share_of_the_target_s_change_of_size(kind, share, growth):
    scene = Scene(50, [Target((160, 120), lambda n: (48 * growth**n,) * 2)])
    side = follow(kind, scene, scene.box())[-1].box.side
    assert share < (side - 48) / (scene.box(49).side - 48) < 1.2


@every_kind
def test_a_still_target_does_not_drift(kind):
    scene = Scene(1, [Target((160, 120))])
    assert follow(kind, [scene[0]] * 1000, scene.box())[-1].box.overlap(scene.box()) > 0.9


@every_kind
@pytest.mark.parametrize("name", ["leaves (5, 0)", "is covered", "goes behind", "cut", "black"])
def test_a_target_that_is_gone_is_lost(kind, name):
    scene = VANISHING[name]
    assert follow(kind, scene, scene.box())[-1].status is Status.LOST


def test_hoc_follows_a_target_that_has_no_contrast_in_grey():
    frames = np.full((15, 120, 200, 3), (40, 130, 60), np.uint8)
    for n, frame in enumerate(frames):
        frame[40:70, 30 + 6 * n : 60 + 6 * n] = (40, 70, 178)
    assert follow(Hoc, frames, Box(30, 40, 30, 30))[-1].box.overlap(Box(114, 40, 30, 30)) > 0.8


@every_kind
def test_locate_learns_nothing_and_the_state_is_small(kind):
    scene = Scene(2, [Target(orbit((160, 120), (70, 50), 50))])
    member = kind(Options())
    member.start(Frame(scene[0]), scene.box())
    before = {name: array.copy() for name, array in member.arrays().items()}
    member.locate(Frame(scene[1]), scene.box(), 0)
    assert all((array == before[name]).all() for name, array in member.arrays().items())
    assert sum(array.nbytes for array in before.values()) < 100_000
