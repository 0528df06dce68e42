"""Outputs beside another run, on a full disk, and as players show them."""

import csv
import resource
from contextlib import contextmanager
from fractions import Fraction

import av
import pytest

from flocktrack_toolkit.files import completing
from flocktrack_toolkit.tracking import track
from tests.toolkit.clips import WALK, text, write_clip

ARGUMENTS = "track", "walk.mp4", "--box", text(WALK.box()), "--tracker", "fot"


@contextmanager
def files_limited_to(size):
    """Writes then fail part of the way through, as they do on a full disk."""
    track("walk.mp4", {"a": WALK.box()}, tracker="fot", stop=3)  # Or the kernel cache would meet the limit.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_second_run_with_the_same_output_is_refused_and_harms_nothing(command, walk, tmp_path):
    with completing(tmp_path / "t.csv") as first:
        first.write_text("the first run's rows")
        ran = command(*ARGUMENTS, "--out", "t.csv")
    assert ran.code == 1
    assert ran.err.startswith("error: another run is writing t.csv")
    assert (tmp_path / "t.csv").read_text() == "the first run's rows"
    assert command(*ARGUMENTS, "--out", "t.csv").code == 0


def test_a_full_disk_leaves_whole_rows(command, walk, tmp_path):
    with files_limited_to(1000):
        ran = command(*ARGUMENTS, "--out", "t.csv")
    assert (ran.code, "What was tracked is in t.csv.partial" in ran.err) == (1, True)
    rows = list(csv.DictReader((tmp_path / "t.csv.partial").read_text().splitlines()))
    assert [(int(row["frame"]), row["tracker"]) for row in rows[1:]] == [
        (n, "fot") for n in range(1, len(rows))
    ]
    assert len(rows) > 5


@pytest.mark.parametrize(
    ("outputs", "kept"),
    [
        (["--out", "t.xml"], []),
        (["--out", "t.csv", "--video", "t.mp4"], ["t.csv.partial"]),
        (["--out", "t.csv", "--video", "t.mkv"], ["t.csv.partial"]),
    ],
)
def test_a_file_that_a_full_disk_has_broken_is_neither_left_nor_promised(
    command, walk, tmp_path, outputs, kept
):
    with files_limited_to(5000):
        ran = command(*ARGUMENTS, *outputs)
    assert ran.code == 1
    assert ran.err.splitlines()[:-1] == [f"What was tracked is in {name}" for name in kept]
    assert f"{outputs[-1]}.partial: File too large" in ran.err
    assert [path.name for path in tmp_path.glob("t.*")] == kept


@pytest.mark.parametrize("name", ["seen.mp4", "seen.mkv"])
@pytest.mark.parametrize(("rotation", "shown"), [(None, Fraction(4, 3)), ((90, False), Fraction(3, 4))])
def test_the_annotated_video_keeps_the_shape_of_its_pixels(tmp_path, name, rotation, shown):
    path = write_clip(tmp_path / "a.mp4", list(WALK)[:3], rotation=rotation, pixel_aspect=Fraction(4, 3))
    track(path, {"a": WALK.box()}, tracker="fot", video=tmp_path / name)
    with av.open(str(tmp_path / name)) as container:
        assert container.streams.video[0].sample_aspect_ratio == shown
