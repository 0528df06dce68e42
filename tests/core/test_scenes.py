import cv2
import numpy as np
import pytest

from flocktrack.scenes import READY, Scene, Target, during, line, through

pytestmark = pytest.mark.noiseless


@pytest.mark.parametrize("name", READY)
def test_a_frame_is_the_same_whenever_it_is_drawn(name):
    scene = READY[name]
    late, early = scene[7], scene[3]
    assert np.array_equal(scene[7], late)
    assert not np.array_equal(early, late)
    assert late.shape == (*scene.size[::-1], 3)
    assert scene.truth(0) == scene.box()


@pytest.mark.parametrize("frame", [1, 4, 9])
def test_truth_is_exact_to_a_twentieth_of_a_pixel(frame):
    scene = Scene(
        10,
        [Target(line((150.3, 110.6), (0.37, -0.21)), (80, 80))],
        pan=line((0, 0), (0.13, 0.2)),
        zoom=lambda n: 1 + n / 100,
        shake=0.5,
    )

    def upright(n):
        """The middle of the target, resampled by its true box."""
        x, y, width, _ = scene.truth(n)
        scale = width / 80
        matrix = np.array([[scale, 0, x + 8.5 * scale - 0.5], [0, scale, y + 8.5 * scale - 0.5]])
        grey = cv2.cvtColor(scene[n], cv2.COLOR_BGR2GRAY).astype(np.float32)
        return cv2.warpAffine(grey, matrix, (64, 64), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    _, shift = cv2.findTransformECC(
        upright(0), upright(frame), np.eye(2, 3, dtype=np.float32), cv2.MOTION_TRANSLATION
    )
    assert np.abs(shift[:, 2]).max() < 0.05


def test_a_target_is_drawn_in_its_box_and_nowhere_else():
    changed = (Scene(1, [Target((100, 60), (40, 20))])[0] != Scene(1, [])[0]).any(axis=2)
    assert cv2.boundingRect(changed.astype(np.uint8)) == (80, 50, 40, 20)


@pytest.mark.parametrize(
    "scene",
    [
        Scene(3, [Target(through({0: (50, 50), 2: (-40, 50)}))]),
        Scene(3, [Target(during(range(2), (50, 50), None))]),
        Scene(3, [Target((50, 50))], occluders=[Target(line((250, 50), (-100, 0)), (60, 60))]),
        Scene(3, [Target((50, 50))], light=lambda n: 1 - n / 2),
    ],
    ids=["left", "removed", "covered", "dark"],
)
def test_a_target_that_cannot_be_seen_has_no_truth(scene):
    assert [truth is None for truth in scene.truths()] == [False, False, True]
    assert len(list(scene)) == 3


def test_targets_of_one_look_are_identical():
    frame = Scene(1, [Target((50, 50)), Target((150, 50)), Target((250, 50), look=1)])[0]
    first, twin, other = (frame[26:74, x - 24 : x + 24] for x in (50, 150, 250))
    assert np.array_equal(first, twin)
    assert not np.array_equal(first, other)
