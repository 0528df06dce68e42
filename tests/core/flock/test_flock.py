from dataclasses import replace

import cv2
import numpy as np
import pytest

import flocktrack
from flocktrack import Box, Status
from flocktrack.flock.member import Flock
from flocktrack.flock.memory import HOMES, empty_memory, regroup
from flocktrack.flock.options import FlockOptions
from flocktrack.frame import Frame
from flocktrack.scenes import READY, Scene, Target, during, line, orbit


def follow(scene, **options):
    tracker = flocktrack.create("fot", **options)
    return [tracker.init(scene[0], scene.box())] + [tracker.update(scene[n]) for n in range(1, len(scene))]


def overlaps(scene, estimates):
    return np.array([e.box.overlap(scene.box(n)) if e.box else 0 for n, e in enumerate(estimates)])


@pytest.mark.parametrize("placement", ["cell", "grid"])
@pytest.mark.parametrize(
    "predictors", [[], ["ssd"], ["ncc"], ["fb"], ["nh"], ["mp"], ["fb", "ncc"], ["ncc", "nh", "mp"]], ids=str
)
def test_every_variant_follows_known_motion(placement, predictors):
    scene = Scene(20, [Target(line((100, 100), (3.3, 1.7)), size=lambda n: (48 * 1.005**n,) * 2)], noise=2)
    assert overlaps(scene, follow(scene, placement=placement, predictors=predictors)).min() > 0.85


@pytest.mark.parametrize("name", ["shake", "zoom", "blur", "lighting"])
def test_hard_scenes_are_held(name):
    scene = replace(READY[name], frames=70)
    assert overlaps(scene, follow(scene)).min() > 0.5


@pytest.mark.parametrize(
    "box", [(5, 5, 500, 10), (200.25, 150.5, 6, 6), (-30, 100, 60, 60), (0, 0, 640, 360)], ids=str
)
def test_thin_tiny_half_outside_and_frame_filling_boxes_follow_a_pan(box):
    world = Scene(1, [], size=(680, 400))[0]
    tracker = flocktrack.create("fot")
    tracker.init(world[20:380, 20:660], box)
    for shift in range(1, 11):
        estimate = tracker.update(world[20 - shift :, 20 - shift :][:360, :640])
    assert estimate.status is Status.TRACKING
    assert estimate.box.overlap(Box(*box).moved(10, 10)) > 0.75


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-3), (3, 1.0)])
@pytest.mark.noiseless
def test_a_still_target_does_not_drift_in_1000_frames(noise, tolerance):
    scene = Scene(40, [Target((160.3, 120.6))], noise=noise)
    frames = list(scene)
    tracker = flocktrack.create("fot")
    tracker.init(frames[0], scene.box())
    estimates = [tracker.update(frames[n]) for n in np.random.default_rng(0).integers(0, 40, 1000)]
    assert {estimate.status for estimate in estimates} == {Status.TRACKING}
    assert estimates[-1].box == pytest.approx(scene.box(), abs=tolerance)


VANISHING = {
    **{f"leaves {v}": Scene(55, [Target(line((160, 120), v))]) for v in [(5, 0), (-5, 0), (0, 4), (0, -4)]},
    "is covered": Scene(60, [Target((160, 120))], occluders=[Target(line((40, 120), (3, 0)), (130, 120), 9)]),
    "goes behind": Scene(
        50, [Target(line((60, 120), (3, 0)))], occluders=[Target((220, 120), (200, 150), 9)]
    ),
    "creeps behind": Scene(
        110, [Target(line((60, 120), (1.2, 0)))], occluders=[Target((210, 120), (170, 130), 20)]
    ),
    "cut": Scene(40, [Target(during(range(10), (160, 120), None))], seed=during(range(10), 0, 1)),
    "black": Scene(40, [Target(during(range(10), (160, 120), None))], light=during(range(10), 1, 0)),
}


@pytest.mark.parametrize("name", VANISHING)
def test_a_target_that_is_gone_is_lost_within_10_frames(name):
    scene = VANISHING[name]
    gone = [truth is None for truth in scene.truths()]
    overdue = [estimate for n, estimate in enumerate(follow(scene)) if n >= 9 and all(gone[n - 9 : n + 1])]
    assert overdue
    assert {estimate.status for estimate in overdue} == {Status.LOST}


def test_a_target_that_returns_far_away_is_found_and_is_uncertain_at_first():
    scene = Scene(60, [Target(lambda n: (50, 50) if n < 10 else None if n < 25 else (270, 190), (30, 30))])
    estimates = follow(scene)
    assert estimates[24].status is Status.LOST
    assert next(estimate for estimate in estimates[25:] if estimate.box).status is Status.UNCERTAIN
    assert estimates[-1].box.overlap(scene.box(59)) > 0.8


def test_a_target_is_held_through_a_sudden_change_of_side_light():
    scene = Scene(50, [Target(orbit((160, 120), (40, 20), 100))], noise=2)
    bands = np.exp(0.7 * np.sin(np.arange(320) / 7))[:, None]
    frames = [
        (scene[n] * bands ** np.clip((n - 24) / 2, 0, 1)).clip(0, 255).astype(np.uint8) for n in range(50)
    ]
    tracker = flocktrack.create("fot")
    estimates = [tracker.init(frames[0], scene.box()), *map(tracker.update, frames[1:])]
    assert overlaps(scene, estimates).min() > 0.6


def test_a_jump_of_twice_the_box_is_followed():
    scene = Scene(8, [Target(during(range(4), (100, 120), (160, 100)), (30, 30))])
    assert overlaps(scene, follow(scene)).min() > 0.7


def test_skipped_frames_carry_the_search_ahead():
    scene = Scene(40, [Target(line((40, 120), (7, 0)), (24, 24))])
    tracker = flocktrack.create("fot")
    tracker.init(scene[0], scene.box())
    for n in range(1, 8):
        tracker.update(scene[n])
    assert tracker.update(scene[30], skipped=22).box.overlap(scene.box(30)) > 0.7


def test_cell_keeps_a_point_that_drifted_within_its_cell_and_grid_does_not():
    box = (0.0, 0.0, 100.0, 100.0)
    landed = (HOMES + 0.5) * 100
    landed[0] += 3
    landed[1] += 7
    cell, grid = empty_memory(), empty_memory()
    regroup(cell, box, landed, np.ones(100, bool), True)
    regroup(grid, box, landed, np.ones(100, bool), False)
    assert cell.points[:2] == pytest.approx(np.float32([HOMES[0] + 0.03, HOMES[1]]), abs=1e-6)
    assert (grid.points == HOMES).all()


def test_locate_learns_nothing_and_measures_from_the_last_learned_box():
    scene = Scene(12, [Target(orbit((160, 120), (60, 40), 60))])
    flock = Flock(FlockOptions())
    flock.start(Frame(scene[0]), scene.box())
    flock.learn(Frame(scene[4]), scene.box(4))
    before = {name: array.copy() for name, array in flock.arrays().items()}
    sighting = flock.locate(Frame(scene[11]), scene.box(9), 0)
    assert sighting.box.overlap(scene.box(11)) > 0.9
    assert all((array == before[name]).all() for name, array in flock.arrays().items())


def test_state_is_small_at_any_picture_size():
    tracker = flocktrack.create("fot")
    tracker.init(cv2.resize(Scene(1, [])[0], (3840, 2160)), (100, 100, 3000, 2000))
    assert len(tracker.snapshot()) < 20_000
