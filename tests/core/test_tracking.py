"""What every tracker must do when a target stays, hides, leaves and returns."""

import math
from dataclasses import replace

import numpy as np
import pytest

import flocktrack
from flocktrack import Status
from flocktrack.scenes import Scene, Target, during, line, orbit, through
from tests.core.trackers import follow, overlaps

STILL = Scene(1, [Target((160, 120))])
WANDER = Scene(60, [Target(orbit((160, 120), (70, 40), 90))])


def statuses(estimates):
    return {estimate.status for estimate in estimates}


def test_a_still_target_neither_drifts_nor_is_lost(name):
    estimates = follow(name, STILL, [STILL[0]] * 1000)
    assert statuses(estimates) == {Status.TRACKING}
    assert min(estimate.box.overlap(STILL.box()) for estimate in estimates) > 0.85
    assert estimates[-1].box.overlap(estimates[300].box) > 0.95


@pytest.mark.parametrize("velocity", [(7, 0), (-7, 0), (0, 6), (0, -6)])
def test_a_target_leaving_the_picture_is_reported_lost(name, velocity):
    scene = Scene(44, [Target(line((160, 120), velocity))])
    gone = scene.truths().index(None)
    assert statuses(follow(name, scene)[gone + 10 :]) == {Status.LOST}


@pytest.mark.parametrize(
    "change",
    [
        {"occluders": [Target(during(range(15, 60), (160, 120), None), size=(260, 200), look=7)]},
        {
            "targets": [Target(lambda n: None if n >= 15 else WANDER.box(n).centre)],
            "seed": during(range(15), 0, 5),
        },
    ],
    ids=["occlusion", "cut"],
)
def test_a_hidden_target_is_lost_within_ten_frames(name, change):
    estimates = follow(name, replace(WANDER, frames=40, **change))
    assert estimates[14].status == Status.TRACKING
    assert {replace(one, expected=None) for one in estimates[25:]} == {
        flocktrack.Estimate(Status.LOST, None, 0.0, None)
    }


def test_a_target_that_vanishes_is_expected_further_along_its_course(name):
    path = line((60, 120), (3, 0.5))
    scene = Scene(42, [Target(during(range(30), path, None))], ground=(90, 110, 100))
    estimates = follow(name, scene)
    assert estimates[29].velocity == pytest.approx((3, 0.5), abs=0.8) and estimates[29].expected is None
    assert estimates[41].velocity is None and estimates[41].box is None
    assert math.dist(estimates[41].expected.centre, path(41)) < math.dist(path(29), path(41)) / 2


@pytest.mark.parametrize("level", [0, 128])
def test_flat_frames_teach_nothing(name, level):
    flat = np.full_like(STILL[0], level)
    estimates = follow(name, STILL, [STILL[0]] * 8 + [flat] * (300 if level else 30) + [STILL[0]] * 12)
    assert statuses(estimates[18:-12]) == {Status.LOST}
    assert all(math.isfinite(estimate.confidence) for estimate in estimates)
    assert estimates[-1].status == Status.TRACKING
    assert estimates[-1].box.overlap(STILL.box()) > 0.75


def test_a_late_correction_is_followed_on_the_next_frame(name):
    scene = Scene(12, [Target((60, 60)), Target(line((200, 150), (1.5, 1)), look=3)])
    group = flocktrack.Group(name)
    group.put("it", scene[0], scene.box())
    for frame in range(1, 11):
        group.update(scene[frame])
    group.put("it", scene[5], scene.box(5, target=1))
    assert group.update(scene[11])["it"].box.overlap(scene.box(11, target=1)) > 0.6


def test_missed_frames_that_are_counted_cost_little(name):
    kept = [frame for frame in range(1, 60) if np.random.default_rng(frame).random() > 1 / 3]
    tracker = flocktrack.create(name)
    tracker.init(WANDER[0], WANDER.box())
    sparse = [
        tracker.update(WANDER[frame], skipped=frame - last - 1).box.overlap(WANDER.box(frame))
        for last, frame in zip([0, *kept], kept, strict=False)
    ]
    assert np.mean(sparse) > max(0.6, np.mean(overlaps(follow(name, WANDER), WANDER)) - 0.1)


def test_a_target_that_returns_beside_a_lookalike_is_told_from_it(recovering):
    # The lookalike has the target's own texture, under a patch that covers a quarter of it.
    target = Target(lambda n: (70, 70) if n < 25 else None if n < 50 else (235, 170))
    scene = Scene(70, [target, Target((170, 170))], occluders=[Target((182, 158), size=(24, 24), look=4)])
    estimates = follow(recovering, scene)
    assert statuses(estimates[35:50]) == {Status.LOST}
    found = next(frame for frame in range(50, 70) if estimates[frame].box)
    assert found < 65 and estimates[found].status == Status.UNCERTAIN
    assert estimates[-1].status == Status.TRACKING
    assert min(overlaps(estimates, scene)[found:]) > 0.5


@pytest.mark.parametrize("seed", range(6))
def test_something_that_passes_slowly_in_front_does_not_carry_the_box_off(recovering, seed):
    passing = Target(through({0: (60, 120), 70: (160, 120), 140: (250, 120)}), size=(54, 54), look=seed + 3)
    scene = Scene(160, [Target((160, 120), look=seed, oval=True), passing], seed=seed, noise=2)
    estimates = follow(recovering, scene)
    assert min(overlaps(estimates, scene)[140:]) > 0.7
    assert estimates[-1].status == Status.TRACKING


def test_without_recovery_the_picture_is_not_searched(recovering):
    scene = Scene(45, [Target(lambda n: (60, 60) if n < 10 else None if n < 25 else (250, 180))])
    assert follow(recovering, scene)[-1].status == Status.TRACKING
    assert statuses(follow(recovering, scene, recovery=False)[20:]) == {Status.LOST}


def test_a_sudden_zoom_and_pan_is_held_or_recovered(recovering):
    later = range(15, 50)
    scene = Scene(
        50,
        [Target((320, 240))],
        size=(640, 480),
        zoom=during(later, 2, 1),
        pan=during(later, (50, 0), (0, 0)),
    )
    assert math.dist(scene.box(14).centre, scene.box(15).centre) >= 50
    assert min(overlaps(follow(recovering, scene), scene)[40:]) > 0.6


def group_on(name, scene):
    group = flocktrack.Group(name)
    for target in range(len(scene.targets)):
        group.put(str(target), scene[0], scene.box(0, target))
    return [None] + [list(group.update(scene[frame]).values()) for frame in range(1, len(scene))]


def test_objects_in_a_group_get_the_boxes_that_they_would_alone(plumbed):
    places = [(50 + 75 * (index % 4), 50 + 70 * (index // 4)) for index in range(8)]
    targets = [Target(line(place, (0.7, 0.4)), size=(36, 36), look=look) for look, place in enumerate(places)]
    targets[3] = replace(targets[3], centre=during(range(3), places[3], None))
    scene = Scene(12, targets)
    together = group_on(plumbed, scene)
    for target in (0, 7):
        alone = follow(plumbed, scene, box=scene.box(0, target))
        assert [estimates[target].box for estimates in together[1:]] == [
            estimate.box for estimate in alone[1:]
        ]


def test_identical_targets_that_cross_never_both_stay_tracking_on_one(recovering):
    ends = [(110 * math.cos(turn), 85 * math.sin(turn)) for turn in np.arange(5) * 2 * math.pi / 5]
    targets = [
        Target(through({0: (160 + x, 120 + y), 50: (160 - x, 120 - y)}), size=(32, 32)) for x, y in ends
    ]
    scene = Scene(51, targets)
    results = group_on(recovering, scene)
    assert statuses(results[5]) == {Status.TRACKING}
    assert Status.TRACKING not in statuses(results[25])
    for frame in range(1, 51):
        truths = [scene.box(frame, target) for target in range(5)]
        safe = [estimate.box for estimate in results[frame] if estimate.status == Status.TRACKING]
        assert all(sum(box.overlap(truth) > 0.5 for box in safe) <= 1 for truth in truths)


def test_recovery_leaves_another_objects_target_alone(recovering):
    scene = Scene(30, [Target(during(range(2), (60, 60), None)), Target((240, 170))])
    gone, twin = group_on(recovering, scene)[-1]
    assert (gone.status, twin.status) == (Status.LOST, Status.TRACKING)
