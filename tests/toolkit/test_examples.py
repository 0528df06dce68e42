"""The demo, and the examples on the start of its clip."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from flocktrack import Box
from flocktrack.scenes import READY
from flocktrack_service.local import LocalServer
from flocktrack_service.media.footage import open_footage
from tests.toolkit.clips import WALK, text, write_clip, write_images

EXAMPLES = Path(__file__).parents[2] / "examples"
DEMO = replace(READY["demo"], frames=62)
FIRST = text(DEMO.box())


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("demo") / "clip.mp4", DEMO)


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_the_demo_follows_its_target_through_a_real_service(command, tmp_path, monkeypatch):
    monkeypatch.setitem(READY, "demo", DEMO)
    ran = command("demo")
    assert ran.code == 0, ran.err
    assert re.search(r"Streamed 62 frames to \w+ at \d+ frames/s", ran.out)
    assert float(re.search(r"([\d.]+) mean", ran.out)[1]) > 0.75
    assert len(list(open_footage(tmp_path / "flocktrack-demo/tracked.mp4"))) == 62


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["walk.mp4"], "give both a video and --box"),
        (["flocktrack-demo/tracked.mp4", "--box", text(WALK.box())], "would overwrite the input"),
    ],
)
def test_the_demo_checks_its_arguments_before_it_starts_a_service(command, tmp_path, arguments, message):
    write_clip(tmp_path / "flocktrack-demo/tracked.mp4")
    ran = command("demo", *arguments)
    assert (ran.code, ran.out) == (1, "")
    assert message in ran.err


def test_webcam_prints_the_targets_box(example, clip):
    frame, status, _, box = example("webcam.py", clip, FIRST)[-1].split()
    assert (frame, status) == ("61", "tracking")
    assert Box.checked(map(float, box.split(","))).overlap(DEMO.box(61)) > 0.7


def test_pan_tilt_turns_towards_the_target_and_stops_when_it_is_lost(tmp_path):
    covered = write_clip(tmp_path / "covered.mp4", replace(DEMO, frames=50, light=lambda frame: frame < 25))
    # The example gives up on a result that is a second late, so neither side may share this process's pauses.
    with LocalServer() as server:
        command = [sys.executable, EXAMPLES / "pan_tilt.py", server.url, covered, FIRST]
        commands = subprocess.check_output(command, text=True).splitlines()
    assert [command for command in commands if command != "stop"][-1].startswith("pan +")
    assert commands[-3:] == ["stop"] * 3


def test_detector_starts_a_track_and_then_corrects_it(example, clip):
    lines = [line.partition(",")[0] for line in example("detector.py", clip)]
    assert lines == ["frame 0: started 1", "frame 30: corrected 1", "frame 60: corrected 1"]


def test_detector_ends_a_track_that_it_no_longer_confirms(example, tmp_path):
    # The target loses its colour: the tracker can hold it, but the detector no longer sees it.
    pictures = [picture[..., [1, 1, 1]] if frame > 5 else picture for frame, picture in enumerate(DEMO)]
    lines = example("detector.py", write_images(tmp_path, pictures, "{}.bmp"))
    assert lines == ["frame 0: started 1", "frame 60: ended 1"]


def test_curl_gets_a_result_for_each_image(server_url, tmp_path):
    images = sorted(write_images(tmp_path, replace(DEMO, frames=5), "{}.jpg").iterdir())
    printed = subprocess.check_output([EXAMPLES / "curl.sh", server_url, FIRST, *images], text=True)
    results = [json.loads(line) for line in printed.splitlines()]
    assert [result["frame"] for result in results] == [0, 1, 2, 3, 4]
    assert Box(*results[-1]["objects"][0]["box"]).overlap(DEMO.box(4)) > 0.8
