import cv2
import pytest

from flocktrack.flock.appearance import best_match, best_zoom, correlate, thumbnail
from tests.core.flock.test_lucas_kanade import texture, warped


def test_correlation_agrees_with_opencv():
    patch, template = texture(1), thumbnail(texture(2), 30.0, 30.0, 1.0)[0]
    expected = cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED)
    assert correlate(patch, template, 5, 9, 21, 0.0) == pytest.approx(expected[9:30, 5:26], abs=1e-3)


def test_best_match_finds_a_fraction_of_a_pixel():
    template = thumbnail(texture(3), 40.0, 50.0, 1.0)[0]
    x, y, match = best_match(warped(texture(3), 20.3, -7.6), template, (48.0, 48.0), 96, 0.0, 0.0)
    assert (x, y) == pytest.approx((60.3, 42.4), abs=0.15)
    assert match > 0.95


def test_the_nearer_of_two_lookalikes_wins():
    patch = texture(4)
    patch[10:26, 10:26] = patch[60:76, 60:76]
    template = thumbnail(patch, 68.0, 68.0, 1.0)[0]
    assert best_match(patch, template, (30.0, 30.0), 96, 0.003, 0.0)[:2] == pytest.approx((18, 18), abs=0.5)
    assert best_match(patch, template, (55.0, 55.0), 96, 0.003, 0.0)[:2] == pytest.approx((68, 68), abs=0.5)


def test_a_faint_copy_of_the_target_matches_less_well():
    template, energy = thumbnail(texture(5), 40.0, 50.0, 1.0)
    *_, match = best_match(texture(5) / 2, template, (40.0, 50.0), 4, 0.0, energy)
    assert match == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("scale", "steps"), [(0.93, 1), (1.0, 0), (1.07, -1)])
def test_a_box_of_the_wrong_size_is_pulled_towards_the_right_one(scale, steps):
    template, _ = thumbnail(texture(6), 40.0, 50.0, 1.0)
    assert best_zoom(texture(6), template, 40.0, 50.0, scale) == steps
