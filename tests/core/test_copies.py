import copy
import multiprocessing
import pickle

import pytest

import flocktrack
from flocktrack.scenes import Scene, Target, line

SCENE = Scene(10, [Target(line((100, 80), (3, 1))), Target(line((220, 170), (-2, 0)), look=1)])
COPIERS = [copy.copy, copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))]


def rest_of_the_scene(follower):
    return [follower.update(SCENE[frame]) for frame in range(2, len(SCENE))]


def tracker_of(name):
    tracker = flocktrack.create(name)
    tracker.init(SCENE[0], SCENE.box())
    return tracker


def group_of(name):
    group = flocktrack.Group(name)
    for target in range(2):
        group.put(str(target), SCENE[0], SCENE.box(0, target))
    return group


@pytest.mark.parametrize("start", [tracker_of, group_of])
def test_a_copy_goes_on_as_the_original_does_and_leaves_it_alone(plumbed, start):
    original = start(plumbed)
    original.update(SCENE[1])
    copies = [rest_of_the_scene(copier(original)) for copier in COPIERS]
    assert copies == [rest_of_the_scene(original)] * len(COPIERS)


def test_a_tracker_sent_to_another_process_keeps_its_options_and_its_target():
    unstarted, tracker = flocktrack.create("fot", placement="grid"), tracker_of("classic")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(getattr, [unstarted, "options"])["placement"] == "grid"
        assert pool.apply(tracker.update, [SCENE[1]]) == tracker.update(SCENE[1])
