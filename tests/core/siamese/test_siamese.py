import subprocess
import sys

import numpy as np
import pytest

import flocktrack
from flocktrack import Box, Frame, errors, models
from flocktrack.siamese import geometry
from flocktrack.siamese.tuning import Tuning


def square_at(x, y):
    picture = np.full((300, 400, 3), 60, np.uint8)
    picture[y : y + 64, x : x + 64] = 30, 200, 250
    return picture


@pytest.mark.parametrize(("skipped", "step"), [(0, 32), (1, 48)])
def test_the_networks_cells_become_picture_coordinates(tiny_weights, skipped, step):
    tracker = flocktrack.create("siamese")
    tracker.init(square_at(100, 150), (100, 150, 64, 64))
    estimate = tracker.update(square_at(100 + step, 150 - 16), skipped=skipped)
    assert estimate.box == pytest.approx(Box(100 + step, 150 - 16, 64, 64), abs=1)
    assert estimate.tracker == "siamese"


def test_a_crop_is_padded_with_the_pictures_mean_colour():
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[:, 32:] = 10, 100, 200
    patch = geometry.crop(Frame(picture).pixels, (0.0, 32.0), (1.0, 1.0), 31)
    assert patch[:, 15, 3].tolist() == pytest.approx([5, 50, 100])
    assert patch[:, 15, 20].tolist() == [0, 0, 0]


def test_of_two_equal_scores_the_nearer_and_less_resized_wins_and_the_others_are_given_too():
    logits, distances = np.zeros((2, 12, 12), np.float32), np.full((4, 12, 12), 32, np.float32)
    logits[0] = 9
    logits[1, 6, [1, 4, 8]] = 18
    distances[:, 6, 4] = 60
    best, resized, far = geometry.peaks(logits, distances, 64.0, 64.0, Tuning()).tolist()
    assert best[:5] == pytest.approx([32, 0, 64, 64, 9], abs=0.01) and best[6] > 0.99
    assert sorted([resized[0], far[0]]) == pytest.approx([-80, -32], abs=0.01)


def test_only_the_first_start_imports_onnx_and_a_damaged_cache_is_made_again(
    tiny_weights, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    program = "import flocktrack.siamese.network as n, flocktrack.models as m, sys; n.network_of(m.load())"

    def imports_onnx():
        return subprocess.check_output(
            [sys.executable, "-c", f"{program}; print('onnx' in sys.modules)"]
        ).strip()

    assert [imports_onnx(), imports_onnx()] == [b"True", b"False"]
    for file in (tmp_path / "cache").rglob("networks/*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert imports_onnx() == b"True"


def test_missing_or_foreign_weights_name_the_fix(tiny_weights):
    (tiny_weights / models.HEAD).write_bytes(b"not a network")
    with pytest.raises(errors.ModelUnavailable, match=r"not NanoTrack v2.*flocktrack models install"):
        flocktrack.create("hybrid").init(square_at(9, 9), (9, 9, 64, 64))
    (tiny_weights / models.HEAD).unlink()
    with pytest.raises(errors.ModelUnavailable, match="flocktrack models install"):
        flocktrack.create("siamese")
    assert {info.name for info in flocktrack.trackers() if not info.available} == {"siamese", "hybrid"}
