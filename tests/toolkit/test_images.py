"""Folders, stacks and animations."""

import os

import cv2
import numpy as np
import pytest
from PIL import Image

from flocktrack_service.media.footage import files_in, open_footage, tiff
from flocktrack_toolkit.errors import CutShort, InvalidInput
from flocktrack_toolkit.tracking import track
from tests.toolkit.clips import WALK, write_images

PICTURES = list(WALK)[:12]
GREYS = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in PICTURES]
SAMPLES = {
    "uint16": lambda grey: 7000 + grey.astype(np.uint16),
    "celsius": lambda grey: (grey / 50 - 3).astype(np.float32),
    "radiance": lambda grey: grey * 1e-9,
    "int16": lambda grey: grey.astype(np.int16) - 100,
    "int32": lambda grey: grey.astype(np.int32) * 9000,
}


def is_followed(path):
    frames = track(path, {"a": WALK.box()}, tracker="fot").frames
    return [frame for frame in frames if frames[frame]["a"].box.overlap(WALK.box(frame)) > 0.8] == [
        *range(12)
    ]


def save(path, pictures, **options):
    first, *others = (Image.fromarray(one[..., ::-1] if one.ndim == 3 else one) for one in pictures)
    first.save(path, save_all=True, append_images=others, **options)
    return path


@pytest.mark.parametrize("samples", SAMPLES)
def test_a_stack_and_a_folder_of_any_samples_are_tracked(tmp_path, samples):
    pictures = [SAMPLES[samples](grey) for grey in GREYS]
    cv2.imwritemulti(str(tmp_path / "a.tif"), pictures)
    assert is_followed(tmp_path / "a.tif")
    assert is_followed(write_images(tmp_path / "a", pictures, "{}.tif"))


@pytest.mark.parametrize(("name", "samples"), [("{}.pgm", "uint16"), ("{}.pfm", "celsius")])
def test_netpbm_folders_are_tracked(tmp_path, name, samples):
    assert is_followed(write_images(tmp_path, map(SAMPLES[samples], GREYS), name))


def test_a_temperature_has_one_level_in_every_frame_wherever_reading_starts(tmp_path):
    warm = SAMPLES["celsius"](GREYS[0])
    hot = warm.copy()
    hot[:20], hot[20] = 60, np.nan
    write_images(tmp_path, [np.zeros_like(warm), warm, hot], "{}.tif")
    first, second = open_footage(tmp_path).shot(1).pixels, open_footage(tmp_path).shot(2).pixels
    assert np.array_equal(first[21:], second[21:])
    assert len(np.unique(first)) == len(np.unique(warm))
    assert first.max() < second[0, 0] < 65535


@pytest.mark.parametrize("options", [{}, {"big_tiff": True}, {"compression": "tiff_adobe_deflate"}])
def test_a_stack_is_read_in_any_range_and_direction(tmp_path, monkeypatch, options):
    monkeypatch.setattr(tiff, "_BATCH_PIXELS", 4 * GREYS[0].size)
    stack = open_footage(save(tmp_path / "a.tif", PICTURES, **options))
    assert np.array_equal([shot.pixels for shot in stack.read(2, 11)], PICTURES[2:11])
    assert [shot[:2] for shot in stack.rewind(0, 12)] == [(frame, None) for frame in range(11, -1, -1)]


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("ImageJ=1.54\nimages=12\nchannels=2\nframes=6\n", "several channels"),
        ('<OME><Pixels SizeC="1" SizeT="4" SizeZ="3"/></OME>', "several channels"),
        ("ImageJ=1.54\nimages=900\nframes=900\n", "save it as an image sequence"),
    ],
)
def test_a_stack_whose_pages_are_not_its_times_is_refused(tmp_path, description, message):
    with pytest.raises(InvalidInput, match=message):
        open_footage(save(tmp_path / "a.tif", GREYS, description=description))


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_is_tracked_with_its_own_times(tmp_path, name):
    path = save(tmp_path / name, PICTURES, duration=[40, 100] * 6, lossless=True)
    assert [shot.time_s for shot in open_footage(path).read(1, 5)] == pytest.approx([0.04, 0.14, 0.18, 0.28])
    assert is_followed(path)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png"])
def test_half_a_stack_or_animation_gives_its_frames_and_says_that_it_is_cut(tmp_path, name):
    path, shots = save(tmp_path / name, PICTURES), []
    os.truncate(path, path.stat().st_size * 13 // 24)
    with pytest.raises(CutShort, match=r"after frame [45]"):
        shots.extend(open_footage(path).read())
    assert len(shots) in (5, 6)


@pytest.mark.parametrize(
    "names",
    [
        ["0.0", "0.033", "0.25", "0.5", "1.0", "9.75", "10.125"],
        ["1700000000.0666", "1700000000.1", "1700000000.13333"],
        ["v1.10_0,25s", "v1.10_0,5s"],
        ["12.30.05.25", "12.30.05.5", "12.30.06.0"],
        ["take1.2", "take1.9", "take1.10", "take1.11", "take2.1"],
        ["1.099", "1.100", "1.250"],
    ],
)
def test_names_with_decimals_come_in_order_of_time_and_counters_in_theirs(tmp_path, names):
    for name in names:
        (tmp_path / f"{name}.png").touch()
    assert [path.stem for path in files_in(tmp_path, {".png"})] == names


def test_a_folder_is_read_past_a_damaged_picture_and_one_of_another_size(tmp_path):
    write_images(tmp_path, [*PICTURES[:8], cv2.resize(PICTURES[8], (320, 240)), *PICTURES[9:]])
    (tmp_path / "4.png").write_bytes(b"junk")
    tracks = track(tmp_path, {"a": WALK.box()}, tracker="fot")
    assert [frame for frame in range(12) if frame not in tracks.frames] == [3]
    assert [incident.first for incident in tracks.incidents] == [3, 8, 9]
    assert "4.png" in tracks.incidents[0].what
    assert tracks.frames[8]["a"].box.overlap(WALK.box(8)) > 0.8


def test_a_folder_of_stacks_or_of_two_pictures_a_frame_is_refused(tmp_path):
    save(tmp_path / "1.tif", GREYS)
    with pytest.raises(InvalidInput, match=r"1\.tif is a stack of 12 pages"):
        list(open_footage(tmp_path))
    write_images(tmp_path, GREYS, "{}.pgm")
    with pytest.raises(InvalidInput, match=r"both 1\.pgm and 1\.tif"):
        open_footage(tmp_path)
